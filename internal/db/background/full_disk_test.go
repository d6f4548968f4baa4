package background_test

import (
	"slices"
	"testing"

	"github.com/ringstone/ringstone/internal/testing/storetest"
)

// fillDisk leaves no byte free.
func fillDisk(db *storetest.DB) { db.Disk.SetCapacity(db.Disk.Used()) }

func TestFlushOnAFullDiskUsesTheReserve(t *testing.T) {
	db := storetest.Open(t)
	table := db.CreateTable("t")
	db.Put(table, first)
	fillDisk(db)

	db.Flush()

	expectRuns(t, db, table, 1)
	db.Recover(0).Expect(table, first)
}

func TestDropFreesTheWALAtOnceOnlyIfTheDiskIsFull(t *testing.T) {
	db := storetest.Open(t)
	kept := db.CreateTable("kept")
	early := db.CreateTable("early")
	late := db.CreateTable("late")
	db.Put(kept, first)
	db.Put(late, second)

	storetest.Must(t, db.Catalog.Drop(t.Context(), []uint32{early}))
	db.ExpectSSTables(0)

	fillDisk(db)
	storetest.Must(t, db.Catalog.Drop(t.Context(), []uint32{late}))
	if segments := db.Segments(); len(segments) > 0 {
		t.Errorf("the WAL still has %v", segments)
	}
	db.Recover(0).Expect(kept, first)
}

func TestRangeDropOnAFullDiskRewritesTheFilesLeftPartlyInUse(t *testing.T) {
	db := storetest.Open(t)
	table := db.CreateTable("t")
	db.Put(table, first, second)
	db.Flush()
	original := db.SSTables()[0]
	fillDisk(db)
	storetest.Must(t, excise(t, db, table, storetest.Partition(first.Partition)))

	db.Catalog.Reclaimer.AfterRangeDrop(t.Context())

	if slices.Contains(db.SSTables(), original) {
		t.Errorf("%s is still there", original)
	}
	db.Expect(table, second)
}
