package engine_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/keycodec"
)

// These examples share one file because go/doc shows each as a whole program, with the declarations
// that it needs from its own file and from no other.

type Message struct {
	Channel string `ringstone:"channel,partition"`
	ID      int    `ringstone:"id,clustering"`
	Text    string
}

// openChat returns a database in memory, with four messages in two channels.
func openChat() (*engine.DB, *engine.Table[Message]) {
	ctx := context.Background()
	db, err := engine.Open("", &engine.Options{InMemory: true})
	check(err)
	messages, err := engine.OpenTable[Message](db, "messages", nil)
	check(err)
	for _, m := range []Message{{"go", 1, "hello"}, {"go", 2, "anyone?"}, {"go", 3, "bye"}, {"ops", 1, "deploying"}} {
		check(messages.Put(ctx, m))
	}
	return db, messages
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func show[T any](label string, q engine.Query[T]) {
	ctx := context.Background()
	rows, err := q.All(ctx)
	check(err)
	fmt.Println(label, rows)
}

func ExampleOpen() {
	ctx := context.Background()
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
	ctx := context.Background()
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
	ctx := context.Background()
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
	ctx := context.Background()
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

// Of two edits to the same text, only the first is made.
func ExampleIf() {
	ctx := context.Background()
	db, messages := openChat()
	defer db.Close()

	for _, text := range []string{"hi", "hey"} {
		err := messages.Put(ctx, Message{"go", 1, text}, engine.If("text", "=", "hello"))
		if errors.Is(err, engine.ErrConditionFailed) {
			fmt.Println("too late for", text)
			continue
		}
		check(err)
	}
	show("go:", messages.Partition("go").Limit(1))
	// Output:
	// too late for hey
	// go: [{go 1 hi}]
}

func ExampleIfExists() {
	ctx := context.Background()
	db, messages := openChat()
	defer db.Close()

	check(messages.Row("go", 1).Delete(ctx, engine.IfExists()))
	err := messages.Row("go", 1).Delete(ctx, engine.IfExists())
	fmt.Println("already gone:", errors.Is(err, engine.ErrConditionFailed))
	// Output: already gone: true
}

func ExampleTable_Lend() {
	ctx := context.Background()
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

func ExampleQuery_Rows() {
	ctx := context.Background()
	db, messages := openChat()
	defer db.Close()

	for message, err := range messages.Partition("go").Rows(ctx) {
		check(err)
		fmt.Println(message.Text)
		if message.ID == 2 {
			break
		}
	}
	// Output:
	// hello
	// anyone?
}

func ExampleQuery_First() {
	ctx := context.Background()
	db, messages := openChat()
	defer db.Close()

	newest, err := messages.Partition("go").Reverse().First(ctx)
	check(err)
	fmt.Println(newest.Text)
	_, err = messages.Partition("empty").First(ctx)
	fmt.Println(errors.Is(err, engine.ErrNotFound))
	// Output:
	// bye
	// true
}

func ExampleQuery_Exists() {
	ctx := context.Background()
	db, messages := openChat()
	defer db.Close()

	unread, err := messages.Partition("go").GT(2).Exists(ctx)
	check(err)
	fmt.Println(unread)
	// Output: true
}

// The fields that are not selected stay zero.
func ExampleQuery_Select() {
	ctx := context.Background()
	db, messages := openChat()
	defer db.Close()

	message, err := messages.Partition("go").Select("id").First(ctx)
	check(err)
	fmt.Printf("%d %q\n", message.ID, message.Text)
	// Output: 1 ""
}

// Each range of the ring can be read by a goroutine of its own.
func ExampleTable_Tokens() {
	ctx := context.Background()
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
	ctx := context.Background()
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
	ctx := context.Background()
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
	ctx := context.Background()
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
	ctx := context.Background()
	db, messages := openChat()
	defer db.Close()

	check(messages.Partition("go").LT(3).DeleteRange(ctx))
	show("left:", messages.Partition("go").Query)
	// Output: left: [{go 3 bye}]
}

func ExampleRowRef() {
	ctx := context.Background()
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
	ctx := context.Background()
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
	ctx := context.Background()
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
	ctx := context.Background()
	db, messages := openChat()
	defer db.Close()

	sent := time.Now()
	check(messages.Put(ctx, Message{"dev", 1, "edited"}, engine.Timestamp(sent.Add(time.Second))))
	check(messages.Put(ctx, Message{"dev", 1, "original"}, engine.Timestamp(sent)))
	show("dev:", messages.Partition("dev").Query)
	// Output: dev: [{dev 1 edited}]
}

func ExampleDB_NewBatch() {
	ctx := context.Background()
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
	ctx := context.Background()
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
	ctx := context.Background()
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
	ctx := context.Background()
	db, messages := openChat()
	defer db.Close()

	check(db.Transact(ctx, func(ctx context.Context) error {
		newest, err := messages.Partition("ops").Reverse().First(ctx)
		if err != nil {
			return err
		}
		return messages.Put(ctx, Message{"ops", newest.ID + 1, "done"})
	}))
	show("ops:", messages.Partition("ops").Query)
	// Output: ops: [{ops 1 deploying} {ops 2 done}]
}

func ExampleRowRef_SetTTL() {
	ctx := context.Background()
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
	ctx := context.Background()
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
	ctx := context.Background()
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

func ExampleDB_AddColumns() {
	ctx := context.Background()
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
	ctx := context.Background()
	db, messages := openChat()
	defer db.Close()

	check(db.Truncate(ctx, "messages"))
	show("left:", messages.Scan())
	// Output: left: []
}

func ExampleDB_Compact() {
	ctx := context.Background()
	db, messages := openChat()
	defer db.Close()

	check(messages.Partition("go").DeleteAll(ctx))
	check(db.Compact(ctx))
	table := db.Stats().Tables[0]
	fmt.Println(table.Name, "files:", table.Files, "rows:", table.Rows)
	// Output: messages files: 1 rows: 1
}

// Each holds one row at a time, and stops at its function's first error.
func ExampleQuery_Each() {
	ctx := context.Background()
	db, messages := openChat()
	defer db.Close()

	enough := errors.New("enough")
	err := messages.Partition("go").Each(ctx, func(m Message) error {
		fmt.Println(m.Text)
		if m.ID == 2 {
			return enough
		}
		return nil
	})
	fmt.Println(errors.Is(err, enough))
	// Output:
	// hello
	// anyone?
	// true
}

// StartAfter follows the direction of reading, so it pages both ways from a row.
func ExampleQuery_StartAfter() {
	db, messages := openChat()
	defer db.Close()

	channel := messages.Partition("go")
	show("newer:", channel.StartAfter(2).Limit(20))
	show("older:", channel.Reverse().StartAfter(2).Limit(20))
	// Output:
	// newer: [{go 3 bye}]
	// older: [{go 1 hello}]
}

// This reads the last message of every channel, and skips the others unread.
func ExampleQuery_LimitPerPartition() {
	ctx := context.Background()
	db, messages := openChat()
	defer db.Close()

	latest, err := messages.Scan().Reverse().LimitPerPartition(1).All(ctx)
	check(err)
	for _, m := range latest {
		fmt.Println(m.Channel, m.Text)
	}
	// Unordered output:
	// go bye
	// ops deploying
}

// Prefix fixes the first clustering columns, and a bound applies to the next.
func ExamplePartition_Prefix() {
	ctx := context.Background()
	type File struct {
		Owner  string `ringstone:"owner,partition"`
		Folder string `ringstone:"folder,clustering"`
		Name   string `ringstone:"name,clustering"`
	}
	db, err := engine.Open("", &engine.Options{InMemory: true})
	check(err)
	defer db.Close()
	files, err := engine.OpenTable[File](db, "files", nil)
	check(err)
	for _, f := range []File{{"al", "docs", "cv.pdf"}, {"al", "img", "cat.png"}, {"al", "img", "dog.png"}} {
		check(files.Put(ctx, f))
	}

	images := files.Partition("al").Prefix("img")
	show("images:", images.Query)
	show("with c:", images.BeginsWith("c").Query)
	// Output:
	// images: [{al img cat.png} {al img dog.png}]
	// with c: [{al img cat.png}]
}

// A route is all the partitions of one routing key: here, of one tenant.
func ExampleTable_Route() {
	ctx := context.Background()
	type User struct {
		Tenant string `ringstone:"tenant,routing"`
		Name   string `ringstone:"name,partition"`
	}
	db, err := engine.Open("", &engine.Options{InMemory: true})
	check(err)
	defer db.Close()
	users, err := engine.OpenTable[User](db, "users", nil)
	check(err)
	for _, u := range []User{{"acme", "bo"}, {"zenith", "cy"}, {"acme", "al"}} {
		check(users.Put(ctx, u))
	}

	acme := users.Route("acme")
	show("acme:", acme.Query)
	check(acme.DeleteAll(ctx))
	check(acme.Compact(ctx)) // takes the rows out of the files now
	show("left:", users.Scan())
	// Output:
	// acme: [{acme al} {acme bo}]
	// left: [{zenith cy}]
}

// A table without a struct has rows of values, in the order of the columns asked for.
func ExampleDB_Table() {
	ctx := context.Background()
	db, _ := openChat()
	defer db.Close()

	texts, err := db.Table("messages", "text", "id")
	check(err)
	row, err := texts.Get(ctx, "go", 2)
	check(err)
	fmt.Println(row[0].String(), row[1].Int64())
	// Output: anyone? 2
}

// A bound need not be a value that its column can hold.
func ExampleSlice_GE() {
	ctx := context.Background()
	db, _ := openChat()
	defer db.Close()

	type Visit struct {
		User string    `ringstone:"user,partition"`
		Day  time.Time `ringstone:"day,clustering,type=date"`
	}
	visits, err := engine.OpenTable[Visit](db, "visits", nil)
	check(err)
	for day := 1; day <= 3; day++ {
		check(visits.Put(ctx, Visit{"ann", time.Date(2030, 1, day, 0, 0, 0, 0, time.UTC)}))
	}
	noon := time.Date(2030, 1, 2, 12, 0, 0, 0, time.UTC)
	rows, err := visits.Partition("ann").Prefix().GE(noon).All(ctx)
	check(err)
	for _, v := range rows {
		fmt.Println(v.Day.Format(time.DateOnly))
	}
	// Output: 2030-01-03
}

// A Reader is made once, and then serves one goroutine's reads of any key.
func ExampleTable_Reader() {
	ctx := context.Background()
	db, messages := openChat()
	defer db.Close()

	newest := messages.Reader().Reverse().Limit(2)
	check(newest.Each(ctx, func(m Message) error {
		fmt.Println(m.Text)
		return nil
	}, "go"))
	first, err := newest.Get(ctx, "go", 1)
	check(err)
	fmt.Println(first.Text)
	// Output:
	// bye
	// anyone?
	// hello
}

func ExampleTable_GetMany() {
	ctx := context.Background()
	db, messages := openChat()
	defer db.Close()

	keys := [][]any{{"go", 3}, {"go", 99}, {"go", 1}}
	check(messages.GetMany(ctx, keys, func(i int, m Message) error {
		fmt.Println(i, m.Text)
		return nil
	}))
	// Output:
	// 0 bye
	// 2 hello
}

func ExampleQuery_Where() {
	db, messages := openChat()
	defer db.Close()

	show("first:", messages.Partition("go").Where("text", "!=", "hello").Limit(1))
	show("null:", messages.Scan().Where("text", "=", nil))
	// Output:
	// first: [{go 2 anyone?}]
	// null: []
}

// This seeks to the range in each partition, and does not read the other rows.
func ExampleQuery_Where_clusteringRange() {
	db, messages := openChat()
	defer db.Close()

	show("from 2 to 3:", messages.Scan().Where("id", ">=", 2).Where("id", "<", 3))
	// Output: from 2 to 3: [{go 2 anyone?}]
}

func ExampleQuery_Count() {
	ctx := context.Background()
	db, messages := openChat()
	defer db.Close()

	channel := messages.Partition("go")
	count, err := channel.Count(ctx)
	check(err)
	sum, err := channel.Sum(ctx, "id")
	check(err)
	least, err := channel.Min(ctx, "text")
	check(err)
	fmt.Println(count, sum.Int64(), least)
	// Output:
	// 3 6 anyone?
}

func ExampleQuery_EachBatch() {
	ctx := context.Background()
	db, messages := openChat()
	defer db.Close()

	check(messages.Partition("go").Select("id", "text").EachBatch(ctx, func(b *engine.ColumnBatch) error {
		fmt.Printf("%v %q\n", b.Int64s(0), b.Bytes(1))
		return nil
	}))
	// Output:
	// [1 2 3] ["hello" "anyone?" "bye"]
}

func ExampleQuery_Parallel() {
	ctx := context.Background()
	db, messages := openChat()
	defer db.Close()

	greatest, err := messages.Scan().Parallel(0).Max(ctx, "id")
	check(err)
	fmt.Println(greatest)
	// Output:
	// 3
}

// An Edit appends to a list in one atomic step, whether or not the row exists.
func ExampleEdit() {
	ctx := context.Background()
	db, _ := openChat()
	defer db.Close()
	const names keycodec.Type = "list<text>"
	check(db.AddColumns(ctx, "messages", engine.Column{Name: "read_by", Type: names}))
	readers, err := db.Table("messages", "read_by")
	check(err)

	for _, name := range []string{"bob", "ann"} {
		add := engine.Edit(func(old keycodec.Value) (keycodec.Value, error) {
			list, _ := old.Any().([]any) // nil for null
			return names.ValueOf(append(list, name))
		})
		check(readers.Row("go", 1).Set(ctx, engine.Columns{"read_by": add}))
	}
	fmt.Println(readers.Get(ctx, "go", 1))
	// Output: [['bob', 'ann']] <nil>
}

func ExampleDB_BulkLoad() {
	ctx := context.Background()
	db, messages := openChat()
	defer db.Close()
	check(db.BulkLoad(ctx, func(load *engine.BulkLoad) error {
		archive := messages.In(load)
		for id := range 10_000 {
			if err := archive.Put(ctx, Message{"archive", id, "an old message"}); err != nil {
				return err
			}
		}
		return nil
	}))
	n, err := messages.Partition("archive").Count(ctx)
	check(err)
	fmt.Println(n)
	// Output: 10000
}

// A struct that lacks one column and adds another looks like a rename, which
// would leave the old values behind.
func ExampleAllowNewColumns() {
	ctx := context.Background()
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
	ctx := context.Background()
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
	ctx := context.Background()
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
	ctx := context.Background()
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
	ctx := context.Background()
	db, _ := openChat()
	defer db.Close()

	check(db.Flush(ctx))
	for _, table := range db.Stats().Tables {
		fmt.Println(table.Name, "files:", table.Files, "rows:", table.Rows)
	}
	// Output: messages files: 1 rows: 4
}

func ExampleDB_Backup() {
	ctx := context.Background()
	db, messages := openChat()
	defer db.Close()
	dir, err := os.MkdirTemp("", "backup")
	check(err)
	defer os.RemoveAll(dir)

	check(db.Flush(ctx))
	for id := 2; id <= 3; id++ {
		stats, err := db.Backup(ctx, dir)
		check(err)
		fmt.Println("copied", stats.NewFiles, "of", stats.Files)
		check(messages.Put(ctx, Message{"ops", id, "done"}))
	}
	// Output:
	// copied 1 of 1
	// copied 1 of 2
}

// After going back to Monday's backup, Tuesday's is the only copy of a day's commits.
func ExampleDB_BackupWith() {
	ctx := context.Background()
	db, messages := openChat()
	defer db.Close()
	dir, err := os.MkdirTemp("", "backups")
	check(err)
	defer os.RemoveAll(dir)
	monday := filepath.Join(dir, "monday")
	tuesday := filepath.Join(dir, "tuesday")

	check(db.Checkpoint(ctx, monday))
	check(messages.Put(ctx, Message{"ops", 2, "done"}))
	check(db.Checkpoint(ctx, tuesday))

	restored, err := engine.Open(monday, nil)
	check(err)
	defer restored.Close()
	_, err = restored.Backup(ctx, tuesday)
	fmt.Println("refused:", errors.Is(err, engine.ErrNewerBackup))
	_, err = restored.BackupWith(ctx, tuesday, engine.BackupOptions{DiscardNewer: true})
	fmt.Println("when asked:", err)
	// Output:
	// refused: true
	// when asked: <nil>
}

// A checkpoint is a cheap way back from a change that may go wrong.
func ExampleDB_Checkpoint() {
	ctx := context.Background()
	db, messages := openChat()
	defer db.Close()
	dir, err := os.MkdirTemp("", "checkpoint")
	check(err)
	defer os.RemoveAll(dir)

	check(db.Checkpoint(ctx, dir))
	check(messages.Partition("ops").DeleteAll(ctx))

	before, err := engine.Open(dir, &engine.Options{ReadOnly: true})
	check(err)
	defer before.Close()
	kept, err := engine.OpenTable[Message](before, "messages", nil)
	check(err)
	show("before:", kept.Partition("ops").Limit(5))
	// Output:
	// before: [{ops 1 deploying}]
}

// A move is an export, an import, and a drop of what was exported.
func ExampleSnapshot_ExportRange() {
	ctx := context.Background()
	source, messages := openChat()
	defer source.Close()
	target, err := engine.Open("", &engine.Options{InMemory: true})
	check(err)
	defer target.Close()

	var parcel bytes.Buffer
	snapshot, err := source.Snapshot()
	check(err)
	defer snapshot.Close()
	receipt, err := snapshot.ExportRange(ctx, &parcel, engine.Range{Tables: []string{"messages"}, Route: []any{"go"}})
	check(err)
	_, err = target.ImportRange(ctx, &parcel)
	check(err)
	check(source.DropExported(ctx, receipt))

	moved, err := engine.OpenTable[Message](target, "messages", nil)
	check(err)
	show("source:", messages.Scan())
	show("target:", moved.Scan())
	// Output:
	// source: [{ops 1 deploying}]
	// target: [{go 1 hello} {go 2 anyone?} {go 3 bye}]
}

// An import merges, so a later write outlasts it.
func ExampleDB_ImportRange() {
	ctx := context.Background()
	db, messages := openChat()
	defer db.Close()
	var parcel bytes.Buffer
	snapshot, err := db.Snapshot()
	check(err)
	defer snapshot.Close()
	_, err = snapshot.ExportRange(ctx, &parcel, engine.Range{WholeRing: true})
	check(err)

	// A drop leaves no tombstone, and a delete does.
	check(db.DropRange(ctx, engine.Range{Tables: []string{"messages"}, Route: []any{"go"}}))
	check(messages.Row("go", 2).Delete(ctx))
	_, err = db.ImportRange(ctx, &parcel)
	check(err)
	show("go:", messages.Partition("go").Query)
	// Output:
	// go: [{go 1 hello} {go 3 bye}]
}

func ExampleDB_DropExported() {
	ctx := context.Background()
	db, messages := openChat()
	defer db.Close()
	snapshot, err := db.Snapshot()
	check(err)
	defer snapshot.Close()
	receipt, err := snapshot.ExportRange(ctx, io.Discard, engine.Range{Route: []any{"ops"}})
	check(err)
	check(messages.Put(ctx, Message{"ops", 2, "rolling back"}))

	fmt.Println("refused:", errors.Is(db.DropExported(ctx, receipt), engine.ErrConflict))
	show("ops:", messages.Partition("ops").Query)
	// Output:
	// refused: true
	// ops: [{ops 1 deploying} {ops 2 rolling back}]
}

// The process that drops a range need not be the one that exported it.
func ExampleReadReceipt() {
	ctx := context.Background()
	db, _ := openChat()
	defer db.Close()
	snapshot, err := db.Snapshot()
	check(err)
	defer snapshot.Close()
	var parcel bytes.Buffer
	_, err = snapshot.ExportRange(ctx, &parcel, engine.Range{Route: []any{"go"}})
	check(err)

	receipt, err := engine.ReadReceipt(ctx, &parcel)
	check(err)
	fmt.Println(receipt.Rows(), "rows of", receipt.Range().Route, "in", receipt.Range().Tables)
	// Output: 3 rows of [go] in [messages]
}

func ExampleTable_Split() {
	ctx := context.Background()
	db, messages := openChat()
	defer db.Close()
	for i := range 996 {
		check(messages.Put(ctx, Message{fmt.Sprintf("channel %03d", i), 1, "hello"}))
	}
	ranges, err := messages.Split(ctx, 4)
	check(err)
	for _, r := range ranges {
		rows, err := messages.Tokens(r).All(ctx)
		check(err)
		fmt.Println("about", (len(rows)+5)/10*10, "rows")
	}
	// Output:
	// about 250 rows
	// about 250 rows
	// about 250 rows
	// about 250 rows
}

func ExampleBatch_Seal() {
	ctx := context.Background()
	leader, messages := openChat()
	defer leader.Close()
	b := leader.NewBatch()
	check(messages.In(b).Put(ctx, Message{"ops", 2, "deployed"}, engine.TTL(time.Hour)))
	sealed, err := b.Seal() // for a replicated log to carry
	check(err)

	follower, copies := openChat()
	defer follower.Close()
	for _, db := range []*engine.DB{leader, follower} {
		b := db.NewBatch()
		check(b.AddSealed(sealed))
		check(b.Commit(ctx))
	}
	here, err := messages.Row("ops", 2).Info(ctx)
	check(err)
	there, err := copies.Row("ops", 2).Info(ctx)
	check(err)
	fmt.Println("same timestamp and expiry:", here == there)
	// Output: same timestamp and expiry: true
}

func ExampleBatch_AddSealed() {
	ctx := context.Background()
	db, messages := openChat()
	defer db.Close()
	b := db.NewBatch()
	check(messages.In(b).Partition("go").DeleteAll(ctx))
	entry, err := b.Seal()
	check(err)

	// The entry and the record that it was applied survive a crash together, or not at all.
	type Applied struct {
		Log   string `ringstone:"log,partition"`
		Index uint64
	}
	applied, err := engine.OpenTable[Applied](db, "applied", nil)
	check(err)
	check(b.AddSealed(entry))
	check(applied.In(b).Put(ctx, Applied{"raft", 42}))
	check(b.Commit(ctx))

	fmt.Println(messages.Scan().All(ctx))
	fmt.Println(applied.Get(ctx, "raft"))
	// Output:
	// [{ops 1 deploying}] <nil>
	// {raft 42} <nil>
}
