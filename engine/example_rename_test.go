package engine_test

import (
	"context"
	"fmt"
	"log"

	"github.com/ringstone/ringstone/engine"
)

// A table that was filled on the side takes the place of the one in use, in one step.
func ExampleDB_RenameTables() {
	type User struct {
		ID   int `ringstone:",partition"`
		Name string
	}
	ctx := context.Background()
	db, err := engine.Open("", &engine.Options{InMemory: true})
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()
	for _, name := range []string{"users", "users_next"} {
		if _, err := engine.OpenTable[User](db, name, nil); err != nil {
			log.Fatal(err)
		}
	}

	if err := db.RenameTables(ctx, map[string]string{"users": "users_old", "users_next": "users"}); err != nil {
		log.Fatal(err)
	}
	schemas, err := db.Schemas()
	if err != nil {
		log.Fatal(err)
	}
	for _, schema := range schemas {
		fmt.Println(schema.Name)
	}
	// Output:
	// users
	// users_old
}

func ExampleDB_RenameColumns() {
	type User struct {
		ID   int `ringstone:",partition"`
		Name string
	}
	ctx := context.Background()
	db, err := engine.Open("", &engine.Options{InMemory: true})
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()
	users, err := engine.OpenTable[User](db, "users", nil)
	if err != nil {
		log.Fatal(err)
	}
	if err := users.Put(ctx, User{ID: 1, Name: "Ada"}); err != nil {
		log.Fatal(err)
	}

	if err := db.RenameColumns(ctx, "users", map[string]string{"id": "user_id", "name": "nickname"}); err != nil {
		log.Fatal(err)
	}
	type Renamed struct {
		UserID   int `ringstone:"user_id,partition"`
		Nickname string
	}
	renamed, err := engine.OpenTable[Renamed](db, "users", nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(renamed.Get(ctx, 1))
	// Output: {1 Ada} <nil>
}
