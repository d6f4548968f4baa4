package background_test

import (
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ringstone/ringstone/compaction"
	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/store"
	"github.com/ringstone/ringstone/internal/format/batch"
	"github.com/ringstone/ringstone/internal/testing/crashfs"
	"github.com/ringstone/ringstone/internal/testing/storetest"
	"github.com/ringstone/ringstone/sstable"
	"github.com/ringstone/ringstone/wal"
)

// Rows that the tests write.
var (
	first  = storetest.Row{Partition: 1, Value: 10}
	second = storetest.Row{Partition: 2, Value: 20}
)

// automatic starts the store's goroutines, on the clock of the test's synctest bubble.
func automatic(c *store.Config) {
	c.Manual = false
	c.Env = env.New(c.Env.FS(), nil)
}

// pass lets time pass in a synctest bubble, and waits for the work that falls due.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func expectRuns(t *testing.T, db *storetest.DB, table uint32, want int) {
	t.Helper()
	if got := len(db.Current.Peek().Table(table).Runs); got != want {
		t.Fatalf("table %d has %d sorted runs, want %d", table, got, want)
	}
}

// isOnSSTable reports whether op is a call of the given kind on an SSTable.
func isOnSSTable(op crashfs.Op, kind crashfs.Kind) bool {
	_, ok := sstable.ParseName(filepath.Base(op.Name))
	return ok && op.Kind == kind
}

// duringNextJob calls fn once, when a flush or a compaction has written a file and has not yet
// installed it. An error from fn fails the job.
func duringNextJob(db *storetest.DB, fn func() error) {
	db.Disk.SetHook(func(op crashfs.Op) error {
		if !isOnSSTable(op, crashfs.Sync) {
			return nil
		}
		db.Disk.SetHook(nil)
		return fn()
	})
}

// fillLevel flushes just enough sorted runs for a merge to be due. They all have the same two
// rows, so the merge is one step.
func fillLevel(db *storetest.DB, table uint32) {
	for range compaction.Fanout {
		db.Put(table, first, second)
		db.Flush()
	}
}

// createTableWithoutGrace makes a table that takes user timestamps, and yet may purge at once.
func createTableWithoutGrace(t *testing.T, db *storetest.DB) uint32 {
	t.Helper()
	definition := storetest.Definition("t")
	definition.Grace = 0
	definition.UserTimestamps = true
	storetest.Must(t, db.Catalog.Create(t.Context(), definition))
	return db.Current.Peek().Named("t").Schema.ID
}

// putBackdated writes a row with a timestamp older than that of any commit.
func putBackdated(t *testing.T, db *storetest.DB, table uint32, r storetest.Row) error {
	t.Helper()
	stamp := row.Pending
	stamp.Time = 1
	b := new(batch.Batch)
	storetest.AddPut(t, b, table, r, stamp)
	return db.Pipeline.Commit(t.Context(), b, wal.Synced)
}
