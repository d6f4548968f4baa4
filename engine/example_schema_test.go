package engine_test

import (
	"errors"
	"fmt"
	"time"

	"github.com/ringstone/ringstone/engine"
)

// A struct that lacks one column and adds another looks like a rename, which
// would leave the old values behind.
func ExampleAllowNewColumns() {
	db, _ := openChat()
	defer db.Close()

	type Message struct {
		Channel string `ringstone:"channel,partition"`
		ID      int    `ringstone:"id,clustering"`
		Body    string // the table has "text"
	}
	_, err := engine.OpenTable[Message](db, "messages", nil)
	fmt.Println("refused:", errors.Is(err, engine.ErrSchema))
	messages, err := engine.OpenTable[Message](db, "messages", nil, engine.AllowNewColumns())
	check(err)
	m, err := messages.Get(ctx, "go", 1)
	check(err)
	fmt.Printf("body: %q\n", m.Body)
	// Output:
	// refused: true
	// body: ""
}

// A default TTL applies to the rows written after it is set.
func ExampleDB_SetTableOptions() {
	db, messages := openChat()
	defer db.Close()

	check(db.SetTableOptions(ctx, "messages", engine.TableOptions{TTL: 24 * time.Hour}))
	check(messages.Put(ctx, Message{"ops", 2, "done"}))
	for id := 1; id <= 2; id++ {
		info, err := messages.Row("ops", id).Info(ctx)
		check(err)
		fmt.Println(id, "expires:", !info.Expires.IsZero())
	}
	// Output:
	// 1 expires: false
	// 2 expires: true
}

// An option that is left unset keeps its stored value, so removing one takes a constant.
func ExampleTableOptions() {
	db, _ := openChat()
	defer db.Close()

	for _, opts := range []engine.TableOptions{
		{TTL: time.Hour},
		{Grace: new(time.Minute)},
		{TTL: engine.NoTTL},
		{Grace: new(engine.AutomaticGrace)},
	} {
		check(db.SetTableOptions(ctx, "messages", opts))
		schema, err := db.Schema("messages")
		check(err)
		fmt.Println(schema.Options.TTL, schema.Options.Grace)
	}
	// Output:
	// 1h0m0s <nil>
	// 1h0m0s 1m0s
	// 0s 1m0s
	// 0s <nil>
}

func ExampleDB_DropTable() {
	db, messages := openChat()
	defer db.Close()

	check(db.DropTable(ctx, "messages"))
	schemas, err := db.Schemas()
	check(err)
	_, err = messages.Get(ctx, "go", 1)
	fmt.Println(len(schemas), "tables;", errors.Is(err, engine.ErrNoTable))
	// Output: 0 tables; true
}

// A table's figures are of its files, so they leave out what is not yet flushed.
func ExampleDB_Stats() {
	db, _ := openChat()
	defer db.Close()

	check(db.Flush(ctx))
	for _, table := range db.Stats().Tables {
		fmt.Println(table.Name, "files:", table.Files, "rows:", table.Rows)
	}
	// Output: messages files: 1 rows: 4
}
