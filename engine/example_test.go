package engine_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/keycodec"
)

type Message struct {
	Channel string `ringstone:"channel,partition"`
	ID      int    `ringstone:"id,clustering"`
	Text    string
}

// openChat returns a database in memory, with four messages in two channels.
func openChat() (*engine.DB, *engine.Table[Message]) {
	db, err := engine.Open("", &engine.Options{InMemory: true})
	check(err)
	messages, err := engine.OpenTable[Message](db, "messages", nil)
	check(err)
	for _, m := range []Message{{"go", 1, "hello"}, {"go", 2, "anyone?"}, {"go", 3, "bye"}, {"ops", 1, "deploying"}} {
		check(messages.Put(ctx, m))
	}
	return db, messages
}

func ExampleOpen() {
	dir, err := os.MkdirTemp("", "ringstone")
	check(err)
	defer os.RemoveAll(dir)

	db, err := engine.Open(dir, nil)
	check(err)
	defer db.Close()
	messages, err := engine.OpenTable[Message](db, "messages", nil)
	check(err)
	check(messages.Put(ctx, Message{"go", 1, "hello"}))

	// There is one writer, and any number of read-only opens at the same time.
	_, err = engine.Open(dir, nil)
	fmt.Println("locked:", errors.Is(err, engine.ErrLocked))
	reader, err := engine.Open(dir, &engine.Options{ReadOnly: true})
	check(err)
	defer reader.Close()
	seen, err := engine.OpenTable[Message](reader, "messages", nil)
	check(err)
	show("read-only:", seen.Scan())
	// Output:
	// locked: true
	// read-only: [{go 1 hello}]
}

// A new field adds a column, which is null in the rows that are already there.
func ExampleOpenTable() {
	db, _ := openChat()
	defer db.Close()

	type Message struct {
		Channel string `ringstone:"channel,partition"`
		ID      int    `ringstone:"id,clustering"`
		Text    string
		ReplyTo *int
	}
	messages, err := engine.OpenTable[Message](db, "messages", nil)
	check(err)
	fmt.Println(messages.Columns()[3].Name)
	show("ops:", messages.Partition("ops").Query)
	// Output:
	// reply_to
	// ops: [{ops 1 deploying <nil>}]
}

func ExampleTable_Get() {
	db, messages := openChat()
	defer db.Close()

	m, err := messages.Get(ctx, "go", 2)
	check(err)
	fmt.Println(m.Text)
	_, err = messages.Get(ctx, "go", 99)
	fmt.Println(errors.Is(err, engine.ErrNotFound))
	// Output:
	// anyone?
	// true
}

func ExampleTable_Put() {
	db, messages := openChat()
	defer db.Close()

	// These return without waiting for the disk, and share the one sync that follows.
	check(messages.Put(ctx, Message{"ops", 1, "deployed"}, engine.Buffered))
	check(messages.Put(ctx, Message{"ops", 2, "all green"}, engine.Buffered))
	check(db.Sync(ctx))
	show("ops:", messages.Partition("ops").Query)
	// Output: ops: [{ops 1 deployed} {ops 2 all green}]
}

func ExampleTable_PutIfAbsent() {
	db, messages := openChat()
	defer db.Close()

	for _, id := range []int{3, 4} {
		written, err := messages.PutIfAbsent(ctx, Message{"go", id, "wait"})
		check(err)
		fmt.Println(id, written)
	}
	// Output:
	// 3 false
	// 4 true
}

func ExampleTable_Lend() {
	db, messages := openChat()
	defer db.Close()

	check(messages.Lend(ctx, func(row engine.Row) error {
		_, err := os.Stdout.Write(row[2].Bytes())
		return err
	}, "go", 1))
	// Output: hello
}

func ExampleTable_Partition() {
	db, messages := openChat()
	defer db.Close()

	channel := messages.Partition("go")
	show("newest two:", channel.Reverse().Limit(2))
	show("from 1 to 3:", channel.GE(1).LT(3).Query)
	show("after 2:", channel.StartAfter(2))
	// Output:
	// newest two: [{go 3 bye} {go 2 anyone?}]
	// from 1 to 3: [{go 1 hello} {go 2 anyone?}]
	// after 2: [{go 3 bye}]
}

// Each range of the ring can be read by a goroutine of its own.
func ExampleTable_Tokens() {
	db, messages := openChat()
	defer db.Close()

	ranges := keycodec.SplitRing(4)
	counts := make(chan int)
	for _, r := range ranges {
		go func() {
			rows, err := messages.Tokens(r).All(ctx)
			check(err)
			counts <- len(rows)
		}()
	}
	total := 0
	for range ranges {
		total += <-counts
	}
	fmt.Println(total, "messages")
	// Output: 4 messages
}

func ExampleQuery_Page() {
	db, messages := openChat()
	defer db.Close()

	for token := ""; ; {
		page, next, err := messages.Partition("go").Page(ctx, 2, token)
		check(err)
		fmt.Println(page)
		if token = next; token == "" {
			break
		}
	}
	// Output:
	// [{go 1 hello} {go 2 anyone?}]
	// [{go 3 bye}]
}

func ExampleQuery_Cursor() {
	db, messages := openChat()
	defer db.Close()

	cursor := messages.Scan().Cursor(ctx)
	defer cursor.Close()
	size := 0
	for cursor.Next() {
		size += len(cursor.Row()[2].Bytes())
	}
	check(cursor.Err())
	fmt.Println(size, "bytes of text")
	// Output: 24 bytes of text
}

func ExampleQuery_Partitions() {
	db, messages := openChat()
	defer db.Close()

	check(messages.Scan().Partitions().Each(ctx, func(m Message) error {
		fmt.Println(m.Channel)
		return nil
	}))
	// Unordered output:
	// go
	// ops
}

func ExampleSlice_DeleteRange() {
	db, messages := openChat()
	defer db.Close()

	check(messages.Partition("go").LT(3).DeleteRange(ctx))
	show("left:", messages.Partition("go").Query)
	// Output: left: [{go 3 bye}]
}

func ExampleRowRef() {
	db, messages := openChat()
	defer db.Close()

	check(messages.Row("go", 1).Modify(ctx, func(m *Message) error {
		m.Text += ", world"
		return nil
	}))
	check(messages.Row("go", 2).Set(ctx, engine.Columns{"text": "(removed)"}))
	check(messages.Row("go", 3).Delete(ctx))
	show("go:", messages.Partition("go").Query)
	// Output: go: [{go 1 hello, world} {go 2 (removed)}]
}

// A static column has one value for its partition, which every row shows.
func ExamplePartition_SetStatics() {
	db, _ := openChat()
	defer db.Close()

	type Message struct {
		Channel string `ringstone:"channel,partition"`
		ID      int    `ringstone:"id,clustering"`
		Topic   string `ringstone:"topic,static"`
		Text    string
	}
	messages, err := engine.OpenTable[Message](db, "messages", nil)
	check(err)
	check(messages.Partition("go").SetStatics(ctx, engine.Columns{"topic": "generics"}))
	show("go:", messages.Partition("go").Limit(2))
	// Output: go: [{go 1 generics hello} {go 2 generics anyone?}]
}

func ExampleTTL() {
	db, messages := openChat()
	defer db.Close()

	check(messages.Put(ctx, Message{"go", 4, "back soon"}, engine.TTL(time.Hour)))
	info, err := messages.Row("go", 4).Info(ctx)
	check(err)
	fmt.Println("expires in", time.Until(info.Expires).Round(time.Hour))
	// Output: expires in 1h0m0s
}

// The later timestamp wins, whichever write comes first.
func ExampleTimestamp() {
	db, messages := openChat()
	defer db.Close()

	sent := time.Now()
	check(messages.Put(ctx, Message{"dev", 1, "edited"}, engine.Timestamp(sent.Add(time.Second))))
	check(messages.Put(ctx, Message{"dev", 1, "original"}, engine.Timestamp(sent)))
	show("dev:", messages.Partition("dev").Query)
	// Output: dev: [{dev 1 edited}]
}

func ExampleDB_NewBatch() {
	db, messages := openChat()
	defer db.Close()

	batch := db.NewBatch()
	check(messages.In(batch).Partition("go").DeleteAll(ctx))
	check(messages.In(batch).Put(ctx, Message{"go", 1, "history cleared"}))
	check(batch.Commit(ctx))
	show("go:", messages.Partition("go").Query)
	// Output: go: [{go 1 history cleared}]
}

// In a batch the later write wins. Tied writes have no order, as in CQL, and the delete wins.
func ExampleTied() {
	db, messages := openChat()
	defer db.Close()

	batch := db.NewBatch()
	check(messages.In(batch).Partition("go").DeleteAll(ctx))
	check(messages.In(batch).Put(ctx, Message{"go", 1, "history cleared"}))
	check(batch.Commit(ctx, engine.Tied()))
	show("go:", messages.Partition("go").Query)
	// Output: go: []
}

func ExampleDB_Snapshot() {
	db, messages := openChat()
	defer db.Close()

	snapshot, err := db.Snapshot()
	check(err)
	defer snapshot.Close()
	check(messages.Partition("ops").DeleteAll(ctx))
	show("now:", messages.Partition("ops").Query)
	show("then:", messages.In(snapshot).Partition("ops").Query)
	// Output:
	// now: []
	// then: [{ops 1 deploying}]
}

// No other writer can take the next id between the read and the write.
func ExampleDB_Transact() {
	db, messages := openChat()
	defer db.Close()

	check(db.Transact(ctx, func(ctx context.Context) error {
		newest, err := messages.Partition("ops").Reverse().Limit(1).All(ctx)
		if err != nil {
			return err
		}
		return messages.Put(ctx, Message{"ops", newest[0].ID + 1, "done"})
	}))
	show("ops:", messages.Partition("ops").Query)
	// Output: ops: [{ops 1 deploying} {ops 2 done}]
}

func ExampleRowRef_SetTTL() {
	db, messages := openChat()
	defer db.Close()

	message := messages.Row("go", 1)
	for _, ttl := range []time.Duration{time.Hour, 0} {
		check(message.SetTTL(ctx, ttl))
		info, err := message.Info(ctx)
		check(err)
		fmt.Println("expires:", !info.Expires.IsZero())
	}
	// Output:
	// expires: true
	// expires: false
}

func ExampleExpireApart() {
	db, messages := openChat()
	defer db.Close()

	message := messages.Row("go", 4)
	check(messages.Put(ctx, Message{"go", 4, "draft"}, engine.TTL(time.Hour)))
	for _, opt := range []engine.WriteOption{nil, engine.ExpireApart()} {
		check(message.Set(ctx, engine.Columns{"text": "edited"}, opt))
		info, err := message.Info(ctx)
		check(err)
		fmt.Println("the text outlives the row:", info.Expires.IsZero())
	}
	// Output:
	// the text outlives the row: false
	// the text outlives the row: true
}

func ExampleDB_ForgetDeletes() {
	db, messages := openChat()
	defer db.Close()
	check(messages.Row("ops", 1).Delete(ctx))
	check(db.Compact(ctx))

	lastYear := engine.Timestamp(time.Now().AddDate(-1, 0, 0))
	err := messages.Put(ctx, Message{"ops", 1, "from the archive"}, lastYear)
	fmt.Println("refused:", errors.Is(err, engine.ErrTimestamp))
	check(db.ForgetDeletes(ctx, "messages"))
	check(messages.Put(ctx, Message{"ops", 1, "from the archive"}, lastYear))
	show("ops:", messages.Partition("ops").Query)
	// Output:
	// refused: true
	// ops: [{ops 1 from the archive}]
}

// A program that learns its tables at run time needs no struct.
func ExampleDB_CreateTable() {
	db, err := engine.Open("", &engine.Options{InMemory: true})
	check(err)
	defer db.Close()

	check(db.CreateTable(ctx, engine.Schema{Name: "prices", Columns: []engine.Column{
		{Name: "product", Type: keycodec.Text, Role: engine.PartitionKey},
		{Name: "price", Type: keycodec.Decimal},
	}}))
	prices, err := db.Table("prices")
	check(err)
	check(prices.Row("tea").Set(ctx, engine.Columns{"price": "3.50"}))
	row, err := prices.Get(ctx, "tea")
	check(err)
	fmt.Println(row[0], row[1])
	// Output: tea 3.50
}

func ExampleDB_AddColumns() {
	db, _ := openChat()
	defer db.Close()

	check(db.AddColumns(ctx, "messages", engine.Column{Name: "body", Type: keycodec.Blob}))
	check(db.DropColumns(ctx, "messages", "text"))
	schema, err := db.Schema("messages")
	check(err)
	for _, c := range schema.Columns {
		fmt.Println(c.Name, c.Type)
	}
	// Output:
	// channel text
	// id bigint
	// body blob
}

func ExampleDB_Truncate() {
	db, messages := openChat()
	defer db.Close()

	check(db.Truncate(ctx, "messages"))
	show("left:", messages.Scan())
	// Output: left: []
}

func ExampleDB_Compact() {
	db, messages := openChat()
	defer db.Close()

	check(messages.Partition("go").DeleteAll(ctx))
	check(db.Compact(ctx))
	table := db.Stats().Tables[0]
	fmt.Println(table.Name, "files:", table.Files, "rows:", table.Rows)
	// Output: messages files: 1 rows: 1
}
