package background_test

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/format/batch"
	"github.com/ringstone/ringstone/internal/testing/crashfs"
	"github.com/ringstone/ringstone/internal/testing/storetest"
)

func TestRotationWakesTheFlusher(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := storetest.Open(t, automatic)
		table := db.CreateTable("t")
		db.Put(table, first)
		synctest.Wait()

		storetest.Must(t, db.Pipeline.Rotate(t.Context()))
		synctest.Wait()

		expectRuns(t, db, table, 1)
	})
}

func TestFlushWakesTheCompactor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := storetest.Open(t, automatic)
		table := db.CreateTable("t")
		synctest.Wait()

		fillLevel(db, table)
		synctest.Wait()

		expectRuns(t, db, table, 1)
	})
}

func TestFailedJobIsRetriedWithBackoffAndShowsUntilItSucceeds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := storetest.Open(t, automatic)
		db.Put(db.CreateTable("t"), first)
		synctest.Wait()
		start := time.Now()
		attempts := make(chan time.Duration, 100)
		db.Disk.SetHook(func(op crashfs.Op) error {
			if !isOnSSTable(op, crashfs.Create) {
				return nil
			}
			attempts <- time.Since(start)
			return crashfs.ErrInjected
		})

		storetest.Must(t, db.Pipeline.Rotate(t.Context()))
		for _, milliseconds := range []time.Duration{0, 100, 300, 700} {
			if at := <-attempts; at != milliseconds*time.Millisecond {
				t.Errorf("an attempt came after %v, want %v", at, milliseconds*time.Millisecond)
			}
		}
		synctest.Wait()
		if busy, failure := db.Scheduler.Status(); !busy || !errors.Is(failure, crashfs.ErrInjected) {
			t.Errorf("while failing, Status returned %v, %v", busy, failure)
		}

		db.Disk.SetHook(nil)
		pass(time.Second)
		if busy, failure := db.Scheduler.Status(); busy || failure != nil {
			t.Errorf("after the flush, Status returned %v, %v", busy, failure)
		}
	})
}

func TestCompactorWakesByItselfWhenAFileExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := storetest.Open(t, automatic)
		stamp := row.Pending
		stamp.TTL = (3 * time.Hour).Microseconds()
		b := new(batch.Batch)
		storetest.AddPut(t, b, db.CreateTable("t"), first, stamp)
		db.Commit(b)
		db.Flush()

		pass(3*time.Hour - time.Minute)
		db.ExpectSSTables(1)
		pass(2 * time.Minute)
		db.ExpectSSTables(0)
	})
}
