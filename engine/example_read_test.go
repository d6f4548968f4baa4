package engine_test

import (
	"fmt"

	"github.com/ringstone/ringstone/engine"
)

// A Reader is made once, and then serves one goroutine's reads of any key.
func ExampleTable_Reader() {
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
	// Output:
	// first: [{go 2 anyone?}]
}

func ExampleQuery_Count() {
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
	db, messages := openChat()
	defer db.Close()

	check(messages.Partition("go").EachBatch(ctx, func(b *engine.ColumnBatch) error {
		fmt.Printf("%v %q\n", b.Int64s(0), b.Bytes(1))
		return nil
	}, "id", "text"))
	// Output:
	// [1 2 3] ["hello" "anyone?" "bye"]
}

func ExampleQuery_Parallel() {
	db, messages := openChat()
	defer db.Close()

	greatest, err := messages.Scan().Parallel(0).Max(ctx, "id")
	check(err)
	fmt.Println(greatest)
	// Output:
	// 3
}
