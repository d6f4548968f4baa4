package engine_test

import (
	"context"
	"fmt"
	"log"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/keycodec"
)

// With a partition key alone a table is a map: a second put to a key replaces the first.
func Example_partitionKey() {
	ctx := context.Background()
	type User struct {
		Email string `ringstone:"email,partition"`
		Name  string
	}
	db, err := engine.Open("", &engine.Options{InMemory: true})
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()
	users, err := engine.OpenTable[User](db, "users", nil)
	if err != nil {
		log.Fatal(err)
	}

	if err := users.Put(ctx, User{"ada@example.com", "Ada Byron"}); err != nil {
		log.Fatal(err)
	}
	if err := users.Put(ctx, User{"ada@example.com", "Ada Lovelace"}); err != nil {
		log.Fatal(err)
	}

	ada, err := users.Get(ctx, "ada@example.com")
	if err != nil {
		log.Fatal(err)
	}
	all, err := users.Scan().All(ctx)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(ada.Name)
	fmt.Println("users:", len(all))
	// Output:
	// Ada Lovelace
	// users: 1
}

// A sort key lets a partition hold many rows. Get one by both keys, or all of them, in
// order, by the partition key.
func Example_sortKey() {
	ctx := context.Background()
	type Job struct {
		Email   string `ringstone:"email,partition"`
		Company string `ringstone:"company,clustering"`
		Title   string
	}
	db, err := engine.Open("", &engine.Options{InMemory: true})
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()
	jobs, err := engine.OpenTable[Job](db, "jobs", nil)
	if err != nil {
		log.Fatal(err)
	}
	for _, job := range []Job{
		{"grace@example.com", "Remington Rand", "director"},
		{"grace@example.com", "Digital", "consultant"},
		{"grace@example.com", "Harvard", "research fellow"},
		{"alan@example.com", "Manchester", "reader"},
	} {
		if err := jobs.Put(ctx, job); err != nil {
			log.Fatal(err)
		}
	}

	job, err := jobs.Get(ctx, "grace@example.com", "Harvard")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("At Harvard:", job.Title)

	history, err := jobs.Partition("grace@example.com").All(ctx)
	if err != nil {
		log.Fatal(err)
	}
	for _, job := range history {
		fmt.Printf("%s, %s\n", job.Company, job.Title)
	}
	// Output:
	// At Harvard: research fellow
	// Digital, consultant
	// Harvard, research fellow
	// Remington Rand, director
}

// Each clustering column has its own direction, and a query can reverse them all.
func Example_clusteringOrder() {
	ctx := context.Background()
	type Store struct {
		Country   string `ringstone:"country,partition"`
		State     string `ringstone:"state,clustering,desc"`
		City      string `ringstone:"city,clustering"`
		StoreName string `ringstone:"store_name,clustering"`
	}
	db, err := engine.Open("", &engine.Options{InMemory: true})
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()
	stores, err := engine.OpenTable[Store](db, "stores", nil)
	if err != nil {
		log.Fatal(err)
	}
	for _, store := range []Store{
		{"US", "CA", "Oakland", "Lakeside"},
		{"US", "TX", "Dallas", "Uptown"},
		{"US", "TX", "Austin", "Riverside"},
		{"US", "TX", "Austin", "Capitol"},
	} {
		if err := stores.Put(ctx, store); err != nil {
			log.Fatal(err)
		}
	}

	list := func(s Store) error {
		fmt.Println(s.State, s.City, s.StoreName)
		return nil
	}
	if err := stores.Partition("US").Each(ctx, list); err != nil {
		log.Fatal(err)
	}
	fmt.Println("In reverse:")
	if err := stores.Partition("US").Reverse().Each(ctx, list); err != nil {
		log.Fatal(err)
	}
	// Output:
	// TX Austin Capitol
	// TX Austin Riverside
	// TX Dallas Uptown
	// CA Oakland Lakeside
	// In reverse:
	// CA Oakland Lakeside
	// TX Dallas Uptown
	// TX Austin Riverside
	// TX Austin Capitol
}

// Both keys can have several columns. Prefix fixes the first clustering columns, and
// bounds then apply to the next.
func Example_compositeKey() {
	ctx := context.Background()
	type Booking struct {
		Hotel string `ringstone:"hotel,partition"`
		Night string `ringstone:"night,partition"`
		Floor int    `ringstone:"floor,clustering"`
		Room  int    `ringstone:"room,clustering"`
		Guest string
	}
	db, err := engine.Open("", &engine.Options{InMemory: true})
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()
	bookings, err := engine.OpenTable[Booking](db, "bookings", nil)
	if err != nil {
		log.Fatal(err)
	}
	for _, booking := range []Booking{
		{"Seaview", "2030-06-01", 2, 14, "Okafor"},
		{"Seaview", "2030-06-01", 2, 3, "Silva"},
		{"Seaview", "2030-06-01", 2, 11, "Tanaka"},
		{"Seaview", "2030-06-01", 1, 12, "Novak"},
		{"Seaview", "2030-06-02", 2, 11, "Haddad"},
	} {
		if err := bookings.Put(ctx, booking); err != nil {
			log.Fatal(err)
		}
	}

	wing, err := bookings.Partition("Seaview", "2030-06-01").Prefix(2).GE(10).All(ctx)
	if err != nil {
		log.Fatal(err)
	}
	for _, b := range wing {
		fmt.Println("floor", b.Floor, "room", b.Room, b.Guest)
	}
	// Output:
	// floor 2 room 11 Tanaka
	// floor 2 room 14 Okafor
}

// In PRIMARY KEY (([tenant], customer), number) only the tenant is hashed. Each customer
// is a partition, and a tenant's partitions lie together as a route, which is read with
// one seek and deleted with one write.
func Example_routingKey() {
	ctx := context.Background()
	type Order struct {
		Tenant   string `ringstone:"tenant,routing"`
		Customer string `ringstone:"customer,partition"`
		Number   int    `ringstone:"number,clustering"`
	}
	db, err := engine.Open("", &engine.Options{InMemory: true})
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()
	orders, err := engine.OpenTable[Order](db, "orders", nil)
	if err != nil {
		log.Fatal(err)
	}
	for _, order := range []Order{{"acme", "bo", 3}, {"acme", "al", 2}, {"acme", "al", 1}, {"zenith", "al", 1}} {
		if err := orders.Put(ctx, order); err != nil {
			log.Fatal(err)
		}
	}

	show := func(label string, query engine.Query[Order]) {
		rows, err := query.All(ctx)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(label, rows)
	}
	show("one customer:", orders.Partition("acme", "al").Query)
	show("one tenant:", orders.Route("acme").Query)
	if err := orders.Partition("acme", "al").DeleteAll(ctx); err != nil {
		log.Fatal(err)
	}
	show("without al:", orders.Route("acme").Query)
	if err := orders.Route("acme").DeleteAll(ctx); err != nil {
		log.Fatal(err)
	}
	show("without acme:", orders.Scan())
	// Output:
	// one customer: [{acme al 1} {acme al 2}]
	// one tenant: [{acme al 1} {acme al 2} {acme bo 3}]
	// without al: [{acme bo 3}]
	// without acme: [{zenith al 1}]
}

// Slices and maps are columns too. A set comes back sorted, with each element once.
func Example_collections() {
	ctx := context.Background()
	type Hotel struct {
		Name  string   `ringstone:"name,partition"`
		Tags  []string `ringstone:"tags,type=set"`
		Rates map[string]int
	}
	db, err := engine.Open("", &engine.Options{InMemory: true})
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()
	hotels, err := engine.OpenTable[Hotel](db, "hotels", nil)
	if err != nil {
		log.Fatal(err)
	}

	if err := hotels.Put(ctx, Hotel{"Savoy", []string{"spa", "bar", "spa"}, map[string]int{"single": 90}}); err != nil {
		log.Fatal(err)
	}
	err = hotels.Row("Savoy").Modify(ctx, func(h *Hotel) error {
		h.Rates["double"] = 140
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(hotels.Get(ctx, "Savoy"))
	// Output: {Savoy [bar spa] map[double:140 single:90]} <nil>
}

// Add creates the row if need be, and a Put does not undo it.
func ExampleRowRef_Add() {
	ctx := context.Background()
	type Page struct {
		URL   string `ringstone:"url,partition"`
		Title string
		Views int64 `ringstone:"views,type=counter"`
	}
	db, err := engine.Open("", &engine.Options{InMemory: true})
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()
	pages, err := engine.OpenTable[Page](db, "pages", nil)
	if err != nil {
		log.Fatal(err)
	}

	fmt.Println(pages.Row("/").Add(ctx, "views", 1))
	if err := pages.Put(ctx, Page{URL: "/", Title: "Home"}); err != nil {
		log.Fatal(err)
	}
	fmt.Println(pages.Row("/").Add(ctx, "views", 2))
	// Output:
	// 1 <nil>
	// 3 <nil>
}

// A program that learns its tables at run time needs no struct.
func ExampleDB_CreateTable() {
	ctx := context.Background()
	db, err := engine.Open("", &engine.Options{InMemory: true})
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()

	err = db.CreateTable(ctx, engine.Schema{Name: "prices", Columns: []engine.Column{
		{Name: "product", Type: keycodec.Text, Role: engine.PartitionKey},
		{Name: "price", Type: keycodec.Decimal},
	}})
	if err != nil {
		log.Fatal(err)
	}
	prices, err := db.Table("prices")
	if err != nil {
		log.Fatal(err)
	}
	if err := prices.Row("tea").Set(ctx, engine.Columns{"price": "3.50"}); err != nil {
		log.Fatal(err)
	}
	row, err := prices.Get(ctx, "tea")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(row[0], row[1])
	// Output: tea 3.50
}
