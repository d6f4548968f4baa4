package engine_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/ringstone/ringstone/engine"
)

// Email is stored in lower case.
type Email string

func (e Email) MarshalText() ([]byte, error) { return []byte(strings.ToLower(string(e))), nil }

func (e *Email) UnmarshalText(text []byte) error {
	*e = Email(text)
	return nil
}

// A named type with a pair of marshaling methods is stored, and looked up, as they format it.
func ExampleOpenTable_marshaled() {
	ctx := context.Background()
	db, err := engine.Open("", &engine.Options{InMemory: true})
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()

	type Account struct {
		Email Email `ringstone:"email,partition"`
		Name  string
	}
	accounts, err := engine.OpenTable[Account](db, "accounts", nil)
	if err != nil {
		log.Fatal(err)
	}
	if err := accounts.Put(ctx, Account{"Ann@Example.com", "Ann"}); err != nil {
		log.Fatal(err)
	}
	account, err := accounts.Get(ctx, "ANN@example.com")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(account, accounts.Columns()[0].Marshaled)
	// Output: {ann@example.com Ann} true
}
