package throttle_test

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ringstone/ringstone/compaction"
	"github.com/ringstone/ringstone/internal/db/lifecycle"
	"github.com/ringstone/ringstone/internal/db/metrics"
	"github.com/ringstone/ringstone/internal/db/throttle"
	"github.com/ringstone/ringstone/internal/testing/storetest"
)

const memtableSize = 1 << 20

// newController returns a controller for db as it is now. The store's own is disabled.
func newController(db *storetest.DB, memory int64) *throttle.Controller {
	return throttle.New(throttle.Config{
		Life:         lifecycle.New(storetest.Dir, false),
		Current:      db.Current,
		Metrics:      new(metrics.Counters),
		Logger:       slog.New(slog.DiscardHandler),
		Policy:       compaction.Policy{FileSize: 8 << 20, LevelBase: 1 << 20, Slack: 16 << 20},
		Memory:       memory,
		MemtableSize: memtableSize,
	})
}

// ampleMemory is a budget in which the files of a test take no room to speak of.
const ampleMemory = 1 << 30

// runsInDebt is more sorted runs than a table may have before writes stall.
const runsInDebt = 12

// withRuns returns a store whose one table has some small sorted runs, of one file each.
func withRuns(t *testing.T, runs int32) (db *storetest.DB, table uint32) {
	db = storetest.Open(t)
	table = db.CreateTable("t")
	for partition := range runs {
		db.Put(table, storetest.Row{Partition: partition})
		db.Flush()
	}
	return db, table
}

// stall returns how long a write of 1 MiB waits. It must be called within synctest.Test.
func stall(t *testing.T, c *throttle.Controller) time.Duration {
	start := time.Now()
	storetest.Must(t, c.Wait(t.Context(), 1<<20))
	return time.Since(start)
}

// steadyStall is the stall of a write that comes straight after another, for which it pays.
func steadyStall(t *testing.T, c *throttle.Controller) time.Duration {
	stall(t, c)
	return stall(t, c)
}

func TestWritesStallWhileCompactionIsInDebt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, table := withRuns(t, runsInDebt)
		c := newController(db, ampleMemory)
		stalled := steadyStall(t, c)
		counted := time.Duration(c.Metrics.StalledByCompaction.Load())
		if stalled == 0 || counted != stalled {
			t.Fatalf("at a debt of %d a write stalled for %v, and %v was counted", c.Debt(), stalled, counted)
		}

		storetest.Must(t, db.CompactRange(t.Context(), table, storetest.Everything().Keys))
		c.OnVersion(db.Current.Peek().Version)
		if stalled := steadyStall(t, c); stalled != 0 {
			t.Fatalf("after the compaction a write stalled for %v", stalled)
		}
	})
}

func TestSlowerCompactionStallsWritesForLonger(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, _ := withRuns(t, runsInDebt)
		fast := newController(db, ampleMemory)
		fast.OnCompaction(100<<20, time.Second)
		slow := newController(db, ampleMemory)
		slow.OnCompaction(10<<20, time.Second)
		behindFast := steadyStall(t, fast)
		behindSlow := steadyStall(t, slow)
		if behindSlow <= behindFast {
			t.Fatalf("stalled for %v behind slow compaction, and %v behind fast", behindSlow, behindFast)
		}
	})
}

func TestWritesStallAsTheMemtableFillsDuringAFlush(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, table := withRuns(t, 0)
		c := newController(db, ampleMemory)
		db.Put(table, storetest.Row{})
		storetest.Must(t, db.Pipeline.Rotate(t.Context()))
		whenEmpty := steadyStall(t, c)
		for partition := int32(0); db.Current.Peek().Active().Size() < memtableSize/2; partition++ {
			db.Put(table, storetest.Row{Partition: partition})
		}
		whenHalfFull := steadyStall(t, c)
		if whenHalfFull <= whenEmpty || c.Metrics.StalledByFlush.Load() == 0 {
			t.Fatalf("stalled for %v when empty and %v when half full, and counted %d ns",
				whenEmpty, whenHalfFull, c.Metrics.StalledByFlush.Load())
		}
	})
}

// fillDuringAFlush leaves db with an immutable memtable, and an active one of the given size.
func fillDuringAFlush(t *testing.T, size int64) *storetest.DB {
	db, table := withRuns(t, 0)
	db.Put(table, storetest.Row{})
	storetest.Must(t, db.Pipeline.Rotate(t.Context()))
	for partition := int32(0); db.Current.Peek().Active().Size() < size; partition++ {
		db.Put(table, storetest.Row{Partition: partition})
	}
	return db
}

func TestSmallWritesStallAsLongAsOneLargeOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := fillDuringAFlush(t, memtableSize*9/10)
		want := steadyStall(t, newController(db, ampleMemory))
		c := newController(db, ampleMemory)
		start := time.Now()
		for range 1 << 20 / 16 {
			storetest.Must(t, c.Wait(t.Context(), 16))
		}
		if got := time.Since(start); got < want*9/10 || got > want {
			t.Fatalf("small writes stalled for %v, and a large one for %v", got, want)
		}
	})
}

func TestFlushIsHurriedIfWritersWouldSoonFillTheMemtable(t *testing.T) {
	for _, test := range []struct {
		filled  int64
		elapsed time.Duration
		want    bool
	}{
		{memtableSize / 200, 0, false},
		{memtableSize / 10, 50 * time.Millisecond, true},
		{memtableSize / 10, 200 * time.Millisecond, false},
		{memtableSize / 3, time.Minute, true},
	} {
		synctest.Test(t, func(t *testing.T) {
			c := newController(fillDuringAFlush(t, test.filled), ampleMemory)
			defer c.TimeFlush(memtableSize)()
			time.Sleep(test.elapsed)
			if got := c.Hurried(); got != test.want {
				t.Errorf("with %d bytes written in %v, Hurried is %v", test.filled, test.elapsed, got)
			}
		})
	}
}

func TestWriteThatGivesUpCostsLaterOnesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, _ := withRuns(t, runsInDebt)
		c := newController(db, ampleMemory)
		usual := steadyStall(t, c)
		ended, cancel := context.WithCancel(t.Context())
		cancel()
		if err := c.Wait(ended, 1<<20); !errors.Is(err, context.Canceled) {
			t.Fatalf("got %v, want the context's error", err)
		}
		if stalled := stall(t, c); stalled != usual {
			t.Fatalf("the next write stalled for %v, want %v", stalled, usual)
		}
	})
}

func TestCloseEndsAStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, _ := withRuns(t, runsInDebt)
		c := newController(db, ampleMemory)
		stall(t, c)
		time.AfterFunc(time.Millisecond, c.Life.BeginClose)
		if stalled := stall(t, c); stalled != time.Millisecond {
			t.Fatalf("stalled for %v, though Close began after 1ms", stalled)
		}
	})
}

func TestFilesBeyondTheirShareOfMemoryShrinkTheMemtable(t *testing.T) {
	db, _ := withRuns(t, 2)
	if limit := newController(db, ampleMemory).MemtableLimit(); limit != memtableSize {
		t.Errorf("with ample memory the limit is %d, want %d", limit, memtableSize)
	}
	if limit := newController(db, 16<<10).MemtableLimit(); limit >= memtableSize {
		t.Errorf("with little memory the limit is %d, want less than %d", limit, memtableSize)
	}
}
