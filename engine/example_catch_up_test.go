package engine_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/ringstone/ringstone/engine"
)

func ExampleDB_CatchUp() {
	type User struct {
		ID   int `ringstone:",partition"`
		Name string
	}
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "users")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	db, err := engine.Open(dir, nil)
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()
	users, err := engine.OpenTable[User](db, "users", nil)
	if err != nil {
		log.Fatal(err)
	}

	// This would usually be in another process.
	follower, err := engine.Open(dir, &engine.Options{ReadOnly: true})
	if err != nil {
		log.Fatal(err)
	}
	defer follower.Close()
	followed, err := engine.OpenTable[User](follower, "users", nil)
	if err != nil {
		log.Fatal(err)
	}

	if err := users.Put(ctx, User{ID: 1, Name: "Ada"}); err != nil {
		log.Fatal(err)
	}
	fmt.Println(followed.Scan().Count(ctx))
	if err := follower.CatchUp(ctx); err != nil {
		log.Fatal(err)
	}
	fmt.Println(followed.Scan().Count(ctx))
	// Output:
	// 0 <nil>
	// 1 <nil>
}
