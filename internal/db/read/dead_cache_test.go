package read_test

import (
	"slices"
	"testing"

	"github.com/ringstone/ringstone/internal/db/read"
	"github.com/ringstone/ringstone/internal/testing/storetest"
)

// deleteRows writes the rows [0, 100) of partition 1, and deletes them one by one, as a queue's consumer does.
func deleteRows(t *testing.T, db *storetest.DB, table uint32) {
	t.Helper()
	for _, r := range rowsOf(1, 0, 100) {
		db.Put(table, r)
		db.Commit(storetest.DeleteRow(t, table, r.Partition, r.Clustering))
	}
}

// knownDead reports whether the database's cache has a row of partition 1.
func knownDead(db *storetest.DB, clustering int32) bool {
	holdsKey := func(r read.DeadRange) bool { return r.Contains(storetest.Key(1, clustering)) }
	return slices.ContainsFunc(db.Reads.DeadRanges.Load().All(), holdsKey)
}

func TestCommitTakesItsKeysOutOfTheDeadRanges(t *testing.T) {
	db := storetest.Open(t)
	table := db.CreateTable("t")
	deleteRows(t, db, table)
	db.Expect(table)
	if !knownDead(db, 50) {
		t.Fatal("the scan left no dead range")
	}
	revived := storetest.Row{Partition: 1, Clustering: 50}
	db.Put(table, revived)
	db.Expect(table, revived)
}

func TestRowWrittenDuringAScanIsNotRememberedAsDead(t *testing.T) {
	for name, flush := range map[string]bool{"still in the memtable": false, "already flushed": true} {
		t.Run(name, func(t *testing.T) {
			db := storetest.Open(t)
			table := db.CreateTable("t")
			deleteRows(t, db, table)
			r := openReader(t, db, table, nil)
			expectScan(t, r, storetest.Everything())
			if flush {
				db.Flush() // so that the row goes to a memtable which the reader has not pinned
			}
			revived := storetest.Row{Partition: 1, Clustering: 50}
			db.Put(table, revived)
			if flush {
				db.Flush()
			}
			r.Close()
			db.Expect(table, revived)
		})
	}
}

func TestClearAlsoForgetsWhatTheScansUnderWayFind(t *testing.T) {
	db := storetest.Open(t)
	table := db.CreateTable("t")
	deleteRows(t, db, table)
	r := openReader(t, db, table, nil)
	expectScan(t, r, storetest.Everything())
	db.Reads.DeadRanges.Clear()
	r.Close()
	if knownDead(db, 50) {
		t.Error("a scan that began before Clear added its range")
	}
}
