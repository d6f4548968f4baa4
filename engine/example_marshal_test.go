package engine_test

import (
	"fmt"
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

// A named type with a pair of marshaling methods is stored, and looked up, as they formatItems it.
func ExampleOpenTable_marshaled() {
	db, _ := openChat()
	defer db.Close()

	type Account struct {
		Email Email `ringstone:"email,partition"`
		Name  string
	}
	accounts, err := engine.OpenTable[Account](db, "accounts", nil)
	check(err)
	check(accounts.Put(ctx, Account{"Ann@Example.com", "Ann"}))
	account, err := accounts.Get(ctx, "ANN@example.com")
	check(err)
	fmt.Println(account, accounts.Columns()[0].Marshaled)
	// Output: {ann@example.com Ann} true
}
