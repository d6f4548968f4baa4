package engine_test

import (
	"errors"
	"fmt"
	"time"

	"github.com/ringstone/ringstone/engine"
)

// Each holds one row at a time, and stops at its function's first error.
func ExampleQuery_Each() {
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
