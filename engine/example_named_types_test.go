package engine_test

import (
	"context"
	"fmt"
	"log"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/keycodec"
)

func ExampleDB_CreateType() {
	ctx := context.Background()
	db, err := engine.Open("", &engine.Options{InMemory: true})
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()

	point, err := keycodec.StructOf("point", keycodec.Field{Name: "x", Type: keycodec.Int})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(db.CreateType(ctx, point))
	fmt.Println(db.CreateType(ctx, point))
	// Output:
	// <nil>
	// type "point": schema does not fit: it exists already
}

func ExampleDB_Types() {
	ctx := context.Background()
	db, err := engine.Open("", &engine.Options{InMemory: true})
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()
	if err := db.CreateType(ctx, "struct point<x int>"); err != nil {
		log.Fatal(err)
	}

	types, err := db.Types()
	if err != nil {
		log.Fatal(err)
	}
	for _, t := range types {
		fmt.Println(t.Name(), t.Fields())
	}
	// Output:
	// point [{x int}]
}

// A column that uses the type gains the field too.
func ExampleDB_AddFields() {
	ctx := context.Background()
	db, err := engine.Open("", &engine.Options{InMemory: true})
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()
	if err := db.CreateType(ctx, "struct point<x int>"); err != nil {
		log.Fatal(err)
	}
	shapes := engine.Schema{Name: "shapes", Columns: []engine.Column{
		{Name: "id", Type: keycodec.Int, Role: engine.PartitionKey},
		{Name: "corners", Type: "list<frozen<struct point<x int>>>"},
	}}
	if err := db.CreateTable(ctx, shapes); err != nil {
		log.Fatal(err)
	}

	if err := db.AddFields(ctx, "point", keycodec.Field{Name: "y", Type: keycodec.Int}); err != nil {
		log.Fatal(err)
	}
	altered, err := db.Schema("shapes")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(altered.Columns[1].Type)
	// Output:
	// list<frozen<struct point<x int, y int>>>
}

func ExampleDB_RenameFields() {
	ctx := context.Background()
	db, err := engine.Open("", &engine.Options{InMemory: true})
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()
	if err := db.CreateType(ctx, "struct point<x int>"); err != nil {
		log.Fatal(err)
	}

	if err := db.RenameFields(ctx, "point", map[string]string{"x": "east"}); err != nil {
		log.Fatal(err)
	}
	fmt.Println(db.Types())
	// Output:
	// [frozen<struct point<east int>>] <nil>
}

func ExampleDB_DropType() {
	ctx := context.Background()
	db, err := engine.Open("", &engine.Options{InMemory: true})
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()
	if err := db.CreateType(ctx, "struct point<x int>"); err != nil {
		log.Fatal(err)
	}

	if err := db.DropType(ctx, "point"); err != nil {
		log.Fatal(err)
	}
	fmt.Println(db.Types())
	// Output:
	// [] <nil>
}
