package engine_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/ringstone/ringstone/engine"
)

// writeAndReadFile puts a row that compresses into a file, and reads it from there.
func writeAndReadFile(t *testing.T, db *engine.DB, id int) {
	messages := try(engine.OpenTable[Message](db, "messages", nil)).in(t)
	want := Message{"ops", id, strings.Repeat(fmt.Sprint("message ", id), 20_000)}
	succeeds(t, messages.Put(ctx, want))
	succeeds(t, db.Flush(ctx))
	same(t, try(messages.Get(ctx, "ops", id)).in(t), want)
}

// A channel or a timer that is made in one bubble ends the process if it is used in another.
func TestDatabasesShareNothingAcrossSynctestBubbles(t *testing.T) {
	for _, compression := range []engine.Compression{engine.S2, engine.Zstd} {
		use := func(t *testing.T) {
			db := try(engine.Open("db", &engine.Options{InMemory: true, Compression: compression})).in(t)
			writeAndReadFile(t, db, 1)
			succeeds(t, db.Close())
		}
		synctest.Test(t, use)
		synctest.Test(t, use)
		use(t)
	}
}
