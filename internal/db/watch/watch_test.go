package watch_test

import (
	"testing"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/watch"
	"github.com/ringstone/ringstone/internal/testing/storetest"
)

var (
	watched   = storetest.Row{Partition: 1}
	unwatched = storetest.Row{Partition: 2}
)

// start watches one partition from now on, in the registry that db's flushes report to.
func start(t *testing.T, db *storetest.DB, table uint32) *watch.Watch {
	var keys watch.KeySet
	keys.Add(table, storetest.Partition(watched.Partition))
	keys.Normalize()
	w := watch.New(keys)
	point, err := db.Flusher.Watches.Start(w, db.Current)
	storetest.Must(t, err)
	point.Unpin()
	return w
}

// written is where a watch has found a write.
type written struct{ inMemory, toFiles bool }

func expect(t *testing.T, db *storetest.DB, w *watch.Watch, want written) {
	t.Helper()
	got := written{inMemory: w.WrittenInMemory(db.Current.Peek()), toFiles: w.WrittenToFiles()}
	if got != want {
		t.Fatalf("got %+v, want %+v", got, want)
	}
}

func TestWatchFollowsAWriteFromTheMemtableToTheFiles(t *testing.T) {
	db := storetest.Open(t)
	table := db.CreateTable("t")
	w := start(t, db, table)
	db.Put(table, watched)
	expect(t, db, w, written{inMemory: true})
	db.Flush()
	expect(t, db, w, written{toFiles: true})
}

func TestWatchIgnoresWritesBeforeItsStart(t *testing.T) {
	db := storetest.Open(t)
	table := db.CreateTable("t")
	db.Put(table, watched) // in an immutable memtable
	storetest.Must(t, db.Pipeline.Rotate(t.Context()))
	db.Put(table, watched) // and in the active one
	w := start(t, db, table)
	expect(t, db, w, written{})
	db.Flush()
	expect(t, db, w, written{})
}

func TestWatchIgnoresOtherKeysAndTables(t *testing.T) {
	db := storetest.Open(t)
	table := db.CreateTable("t")
	other := db.CreateTable("other")
	w := start(t, db, table)
	db.Put(table, unwatched)
	db.Put(other, watched)
	expect(t, db, w, written{})
}

func TestWatchNoticesAnImportOfItsKeys(t *testing.T) {
	db := storetest.Open(t)
	table := db.CreateTable("t")
	w := start(t, db, table)
	db.Flusher.Watches.NoteImport(table, []row.Range{storetest.Partition(unwatched.Partition)})
	db.Flusher.Watches.NoteImport(table+1, []row.Range{row.Everything})
	expect(t, db, w, written{})
	db.Flusher.Watches.NoteImport(table, []row.Range{row.Everything})
	expect(t, db, w, written{toFiles: true})
}

func TestStoppedWatchIsNotToldOfFlushes(t *testing.T) {
	db := storetest.Open(t)
	table := db.CreateTable("t")
	stopped := start(t, db, table)
	running := start(t, db, table)
	db.Flusher.Watches.Stop(stopped)
	db.Put(table, watched)
	db.Flush()
	expect(t, db, stopped, written{})
	expect(t, db, running, written{toFiles: true})
}
