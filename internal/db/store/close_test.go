package store_test

import (
	"errors"
	"testing"

	"github.com/ringstone/ringstone/compaction"
	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/testing/crashfs"
	"github.com/ringstone/ringstone/internal/testing/storetest"
	"github.com/ringstone/ringstone/wal"
)

func TestCloseLeavesNoWALAndNoOpenFile(t *testing.T) {
	db := storetest.Open(t)
	table := db.CreateTable("t")
	storetest.Must(t, db.Pipeline.Commit(t.Context(), storetest.Puts(t, table, first), wal.Buffered))

	storetest.Must(t, db.Close())

	if segments := db.Segments(); len(segments) > 0 || db.Disk.OpenFiles() > 0 {
		t.Errorf("the WAL has %v, and %d files are open", segments, db.Disk.OpenFiles())
	}
	db.Recover(0).Expect(table, first)
	if err := db.Close(); !errors.Is(err, errs.ErrClosed) {
		t.Errorf("a second Close returned %v", err)
	}
}

func TestCloseThatCannotFlushSyncsTheWAL(t *testing.T) {
	db := storetest.Open(t)
	table := db.CreateTable("t")
	storetest.Must(t, db.Pipeline.Commit(t.Context(), storetest.Puts(t, table, first), wal.Buffered))
	db.Disk.SetHook(failSSTables)

	storetest.Must(t, db.Close())

	db.Recover(0).Expect(table, first)
}

func TestCloseFailsIfACommitMayNotBeDurable(t *testing.T) {
	db := storetest.Open(t)
	table := db.CreateTable("t")
	storetest.Must(t, db.Pipeline.Commit(t.Context(), storetest.Puts(t, table, first), wal.Buffered))
	db.Disk.SetHook(crashfs.FailFrom(1, crashfs.Sync))

	if err := db.Close(); !errors.Is(err, crashfs.ErrInjected) {
		t.Errorf("Close returned %v", err)
	}
}

func TestShortSessionsDoNotPileUpSortedRuns(t *testing.T) {
	disk := crashfs.New()
	db := storetest.Open(t, on(disk))
	table := db.CreateTable("t")
	for range compaction.Fanout {
		db.Put(table, first)
		storetest.Must(t, db.Close())
		db = storetest.Open(t, on(disk))
	}

	if runs := len(db.Current.Peek().Table(table).Runs); runs != 1 {
		t.Errorf("the table has %d sorted runs", runs)
	}
}
