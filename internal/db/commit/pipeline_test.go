package commit_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/commit"
	"github.com/ringstone/ringstone/internal/db/store"
	"github.com/ringstone/ringstone/internal/format/batch"
	"github.com/ringstone/ringstone/internal/testing/crashfs"
	"github.com/ringstone/ringstone/internal/testing/storetest"
	"github.com/ringstone/ringstone/wal"
)

var (
	first  = storetest.Row{Partition: 1, Value: 10}
	second = storetest.Row{Partition: 2, Value: 20}
	third  = storetest.Row{Partition: 3, Value: 30}
)

// holdSyncs makes every sync of a file wait until release is called.
func holdSyncs(t *testing.T, db *storetest.DB) (release func()) {
	held, release := context.WithCancel(t.Context())
	db.Disk.SetHook(func(op crashfs.Op) error {
		if op.Kind == crashfs.Sync {
			<-held.Done()
		}
		return nil
	})
	return release
}

// startCommit commits a row on another goroutine, and returns once that has ended or is blocked.
// It must be called within synctest.Test.
func startCommit(t *testing.T, db *storetest.DB, table uint32, r storetest.Row, d wal.Durability) <-chan error {
	b := storetest.Puts(t, table, r)
	result := make(chan error, 1)
	go func() { result <- db.Pipeline.Commit(context.Background(), b, d) }()
	synctest.Wait()
	return result
}

func TestSyncedCommitAndThoseBehindItAreInvisibleUntilItIsDurable(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := storetest.Open(t)
		table := db.CreateTable("t")
		db.Put(table, first)
		release := holdSyncs(t, db)
		synced := startCommit(t, db, table, second, wal.Synced)
		buffered := startCommit(t, db, table, third, wal.Buffered)
		db.Expect(table, first)

		release()
		storetest.Must(t, <-synced)
		storetest.Must(t, <-buffered)
		db.Expect(table, first, second, third)
	})
}

func TestCommitsThatQueueBehindASyncShareTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := storetest.Open(t)
		table := db.CreateTable("t")
		db.Put(table, first)
		before := db.Disk.Count(crashfs.Sync)
		release := holdSyncs(t, db)
		var results []<-chan error
		for range 10 {
			results = append(results, startCommit(t, db, table, second, wal.Synced))
		}
		release()
		for _, result := range results {
			storetest.Must(t, <-result)
		}
		if syncs := db.Disk.Count(crashfs.Sync) - before; syncs != 2 {
			t.Fatalf("ten commits took %d syncs, want one for the first and one for the rest", syncs)
		}
	})
}

func TestBufferedCommitIsVisibleAtOnceAndDurableAfterSync(t *testing.T) {
	db := storetest.Open(t)
	table := db.CreateTable("t")
	storetest.Must(t, db.Pipeline.Commit(t.Context(), storetest.Puts(t, table, first), wal.Buffered))
	db.Expect(table, first)
	db.Recover(0).Expect(table) // seed 0 keeps only what was synced

	storetest.Must(t, db.Pipeline.Sync(t.Context()))
	db.Recover(0).Expect(table, first)
}

func TestFailedSyncHasAnUnknownOutcomeAndWritesResumeAfterAFlush(t *testing.T) {
	db := storetest.Open(t)
	table := db.CreateTable("t")
	db.Put(table, first)
	db.Disk.SetHook(crashfs.FailOnce(1, crashfs.Sync))
	err := db.Pipeline.Commit(t.Context(), storetest.Puts(t, table, second), wal.Synced)
	storetest.ExpectError(t, err, errs.ErrOutcomeUnknown)
	db.Expect(table, first)

	// The next commit ends the failed WAL. The flush makes all of that durable, and so visible.
	db.Put(table, third)
	db.Expect(table, first, second, third)
	db.Recover(0).Expect(table, first, second, third)
}

func TestAtMostOneMemtableWaitsWhileAnotherFills(t *testing.T) {
	oneCommitEach := func(c *store.Config) { c.MemtableSize = 1 }
	db := storetest.Open(t, oneCommitEach)
	table := db.CreateTable("t")
	db.Put(table, first)
	for _, r := range []storetest.Row{second, third} {
		db.Put(table, r)
		if waiting := db.Current.ImmutableCount(); waiting != 1 {
			t.Fatalf("%d memtables wait after the put of %v, want 1", waiting, r)
		}
	}
	db.Recover(0).Expect(table, first, second, third)
}

func TestBatchWithADroppedTableWritesNothing(t *testing.T) {
	db := storetest.Open(t)
	kept := db.CreateTable("kept")
	dropped := db.CreateTable("dropped")
	b := storetest.Puts(t, kept, first)
	storetest.AddPut(t, b, dropped, second, row.Pending)
	storetest.Must(t, db.Catalog.Drop(t.Context(), []uint32{dropped}))

	storetest.ExpectError(t, db.Pipeline.Commit(t.Context(), b, wal.Synced), errs.ErrNoTable)
	db.Expect(kept)
}

func TestBackdatedWriteThatMightUndoAPurgedDeleteIsRefused(t *testing.T) {
	db := storetest.Open(t)
	table := db.CreateTable("t")
	beforeDelete := row.Pending
	beforeDelete.Time = db.Clock.Now().Clock
	db.Advance(time.Hour)
	db.Commit(storetest.DeleteRow(t, table, first.Partition, first.Clustering))
	db.Advance(time.Hour)
	db.Flush() // the tombstone hides nothing, so it is purged

	backdated := new(batch.Batch)
	storetest.AddPut(t, backdated, table, first, beforeDelete)
	storetest.ExpectError(t, db.Pipeline.Commit(t.Context(), backdated, wal.Synced), errs.ErrTimestamp)

	storetest.Must(t, db.Catalog.ForgetPurges(t.Context(), []uint32{table}))
	db.Commit(backdated)
	db.Expect(table, first)
}

func TestWriterGivesUpOnTheCommitLockWhenItsContextEnds(t *testing.T) {
	db := storetest.Open(t)
	table := db.CreateTable("t")
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	nothing := func(*commit.Appender) error { return nil }
	err := db.Pipeline.Exclusive(t.Context(), func(*commit.Appender) error {
		return db.Pipeline.Exclusive(ended, nothing)
	})
	storetest.ExpectError(t, err, context.Canceled)
	db.Put(table, first) // the abandoned wait has not kept the lock
}

func TestCommitThatIsWaitingWhenCloseBeginsIsRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := storetest.Open(t)
		table := db.CreateTable("t")
		db.Put(table, first)
		lease := db.Pipeline.Priority.Acquire(t.Context(), time.Hour)
		waiting := startCommit(t, db, table, second, wal.Synced)
		db.Pipeline.BeginClose()
		lease.Release()
		storetest.ExpectError(t, <-waiting, errs.ErrClosed)
		db.Expect(table, first)
	})
}

func TestFailedCommitDoesNotMoveItsTablesTimestampsAhead(t *testing.T) {
	db := storetest.Open(t)
	table := db.CreateTable("t")
	storetest.Must(t, db.Catalog.EnableUserTimestamps(t.Context(), table))
	db.Put(table, first)
	ahead := row.Pending
	ahead.Time = db.Clock.Now().Clock + time.Minute.Microseconds()
	// The batch outgrows the room that the WAL has reserved. It fails there, after it has been given a timestamp.
	large := new(batch.Batch)
	for range 20_000 {
		storetest.AddPut(t, large, table, second, ahead)
	}
	db.Disk.SetHook(crashfs.FailFrom(1, crashfs.Allocate))
	storetest.ExpectError(t, db.Pipeline.Commit(t.Context(), large, wal.Synced), crashfs.ErrInjected)
	db.Disk.SetHook(nil)

	// This delete follows the clock, so it is a minute older than the batch.
	db.Commit(storetest.DeletePartition(t, table, second.Partition))
	db.Commit(large)
	db.Expect(table, first, second)
}
