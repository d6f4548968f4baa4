package background_test

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/testing/crashfs"
	"github.com/ringstone/ringstone/internal/testing/storetest"
	"github.com/ringstone/ringstone/wal"
)

func TestBufferedCommitIsWrittenSoonAndSyncedInAPause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := storetest.Open(t, automatic)
		table := db.CreateTable("t")
		db.Put(table, first)
		pass(time.Minute)
		writes := db.Disk.Count(crashfs.Write)

		storetest.Must(t, db.Pipeline.Commit(t.Context(), storetest.Puts(t, table, second), wal.Buffered))

		pass(50 * time.Millisecond)
		if db.Disk.Count(crashfs.Write) == writes {
			t.Error("the commit is still in the WAL's buffer")
		}
		db.Recover(0).Expect(table, first) // seed 0 keeps only what was synced
		pass(time.Second)
		db.Recover(0).Expect(table, first, second)
	})
}

func TestIdleMemtableIsFlushedOnlyIfDiskMayComeBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := storetest.Open(t, automatic)
		table := db.CreateTable("t")
		db.Put(table, first, second)
		pass(time.Minute)
		expectRuns(t, db, table, 0)

		db.Commit(storetest.DeletePartition(t, table, first.Partition))
		pass(4 * time.Second) // not yet idle
		expectRuns(t, db, table, 0)
		pass(2 * time.Second)
		expectRuns(t, db, table, 1)
	})
}

func TestRowsOfADroppedTableLeaveTheWALWhenIdle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := storetest.Open(t, automatic)
		table := db.CreateTable("t")
		db.Put(table, first)
		pass(time.Minute)
		segment := db.Segments()[0]

		storetest.Must(t, db.Catalog.Drop(t.Context(), []uint32{table}))
		pass(time.Minute)

		if slices.Contains(db.Segments(), segment) {
			t.Errorf("%s is still there", segment)
		}
	})
}

func TestDeleteIsFlushedAfterAMinuteOfWritesThatNeverPause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := storetest.Open(t, automatic)
		table := db.CreateTable("t")
		trickle := func(seconds int) {
			for range seconds {
				db.Put(table, second)
				pass(time.Second)
			}
		}
		db.Commit(storetest.DeletePartition(t, table, first.Partition))

		trickle(58)
		expectRuns(t, db, table, 0)
		trickle(4)
		expectRuns(t, db, table, 1)
	})
}

func TestCompactionIsToldOfIdlenessUntilTheNextCommit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := storetest.Open(t, automatic)
		table := db.CreateTable("t")
		pass(time.Minute)
		if !db.Compactor.Conditions(new(version.Sources)).Idle {
			t.Error("not idle after a minute")
		}

		db.Put(table, first)
		pass(time.Second)
		if db.Compactor.Conditions(new(version.Sources)).Idle {
			t.Error("still idle after a commit")
		}
	})
}
