package store_test

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/ringstone/ringstone/internal/testing/crashfs"
	"github.com/ringstone/ringstone/internal/testing/storetest"
	"github.com/ringstone/ringstone/sstable"
)

func TestRowSeenToExpireStaysExpiredAfterCloseAndAStepBack(t *testing.T) {
	db := storetest.Open(t)
	table := db.CreateTable("t")
	db.PutExpiring(table, first, time.Hour)
	storetest.Must(t, db.Close())
	db = db.Recover(0) // with no WAL, so that Close has no flush to write a manifest for
	db.Advance(2 * time.Hour)
	db.Expect(table)

	storetest.Must(t, db.Close())
	db.Advance(-2 * time.Hour)

	db.Recover(0).Expect(table)
}

func TestResetClockUndoesAMistakenStepForGood(t *testing.T) {
	db := storetest.Open(t)
	table := db.CreateTable("t")
	db.PutExpiring(table, first, time.Hour)
	db.Advance(2 * time.Hour)
	db.Put(table, second) // the WAL now has the mistaken time
	db.Advance(-2 * time.Hour)
	db.Expect(table, second)

	storetest.Must(t, db.ResetClock(t.Context()))

	db.Expect(table, first, second)
	db.Recover(0).Expect(table, first, second)
}

func TestResetClockAlsoFlushesACommitMadeMeanwhile(t *testing.T) {
	db := storetest.Open(t)
	table := db.CreateTable("t")
	db.Put(table, first)
	db.Disk.SetHook(func(op crashfs.Op) error {
		if _, ok := sstable.ParseName(filepath.Base(op.Name)); ok {
			db.Disk.SetHook(nil)
			db.Put(table, second)
		}
		return nil
	})

	storetest.Must(t, db.ResetClock(t.Context()))

	if segments := db.Segments(); len(segments) > 0 {
		t.Errorf("replay would read the old clock from %v", segments)
	}
	db.Expect(table, first, second)
}
