package engine_test

import (
	"runtime"
	"runtime/debug"
	"testing"
	"weak"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/db/store"
)

// A sync.Pool holds its contents through one collection. If each closed database lasted that long,
// it would count as live and put off the next collection, and with a GOGC of 200 or more the heap
// of a program that opens one database after another would grow without bound.
func TestOneCollectionFreesTheClosedDatabases(t *testing.T) {
	type item struct {
		Key   int64 `ringstone:"key,partition"`
		Value string
	}
	before := debug.SetGCPercent(-1)
	defer debug.SetGCPercent(before)
	var stores []weak.Pointer[store.Store]
	// The pool keeps an idle workspace for each processor.
	allowed := runtime.GOMAXPROCS(0) + 1
	for range allowed + 8 {
		db, err := engine.Open("", &engine.Options{InMemory: true})
		succeeds(t, err)
		table, err := engine.OpenTable[item](db, "items", nil)
		succeeds(t, err)
		succeeds(t, table.Put(t.Context(), item{Key: 1, Value: "one"}))
		_, err = table.Get(t.Context(), 1)
		succeeds(t, err)
		succeeds(t, db.Close())
		stores = append(stores, weak.Make(db.Store()))
	}
	runtime.GC()
	live := 0
	for _, s := range stores {
		if s.Value() != nil {
			live++
		}
	}
	if live > allowed {
		t.Errorf("%d of %d closed databases are still reachable", live, len(stores))
	}
}
