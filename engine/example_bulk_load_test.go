package engine_test

import (
	"fmt"

	"github.com/ringstone/ringstone/engine"
)

func ExampleDB_BulkLoad() {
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
