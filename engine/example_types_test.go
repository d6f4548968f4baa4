package engine_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"net/netip"
	"os"

	"github.com/ringstone/ringstone/engine"
)

// A nested struct is stored as a user-defined type, or as a tuple if its tag says so.
func ExampleOpenTable_nested() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	db, err := engine.Open(dir, nil)
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()

	type Cell struct{ X, Y int32 }
	type Item struct {
		Name  string
		Count int32
	}
	type Shelf struct {
		Cell      Cell `ringstone:",partition,type=tuple"`
		Items     []Item
		Embedding [3]float32
	}
	shelves, err := engine.OpenTable[Shelf](db, "shelves", nil)
	if err != nil {
		log.Fatal(err)
	}
	for _, column := range shelves.Columns() {
		fmt.Println(column.Name, column.Type)
	}
	if err := shelves.Put(ctx, Shelf{Cell: Cell{2, 5}, Items: []Item{{"bolt", 40}}}); err != nil {
		log.Fatal(err)
	}
	shelf, err := shelves.Get(ctx, Cell{2, 5})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(shelf.Items)
	// Output:
	// cell frozen<tuple<int, int>>
	// items list<frozen<struct item<name text, count int>>>
	// embedding vector<float, 3>
	// [{bolt 40}]
}

// The standard library's types need no tag, and the option json stores any other value.
func ExampleOpenTable_json() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	db, err := engine.Open(dir, nil)
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()

	type Subnet struct {
		Prefix netip.Prefix `ringstone:",partition"`
		VLAN   sql.NullInt32
		Labels map[string]any `ringstone:",json"`
	}
	subnets, err := engine.OpenTable[Subnet](db, "subnets", nil)
	if err != nil {
		log.Fatal(err)
	}
	office := netip.MustParsePrefix("10.1.0.0/16")
	if err := subnets.Put(ctx, Subnet{Prefix: office, Labels: map[string]any{"floors": []int{1, 2}}}); err != nil {
		log.Fatal(err)
	}
	subnet, err := subnets.Get(ctx, office)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(subnet.Prefix, subnet.VLAN.Valid, subnet.Labels)
	// Output: 10.1.0.0/16 false map[floors:[1 2]]
}
