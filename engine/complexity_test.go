package engine_test

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"testing"
	"time"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/testing/crashfs"
	"github.com/ringstone/ringstone/keycodec"
)

// growth returns the work of a loop's last tenth over that of its second, which is 1 if it takes
// linear time. Work is the column batches that scans take from their sources, and the blocks that
// they ask for.
func growth(t *testing.T, rounds int, prepare func(*maintenanceRig), round func(r *maintenanceRig, ctx context.Context, i int)) (ratio float64) {
	withMaintenanceRig(t, func(r *maintenanceRig) {
		// A grace period keeps the tombstones through the flush.
		r.ok(r.db.SetTableOptions(r.ctx, "rows", engine.TableOptions{Grace: new(longGrace)}))
		prepare(r)
		var cost [10]float64
		for tenth := range cost {
			if tenth == 1 {
				r.flush()
			}
			work := &workCounter{Context: r.ctx}
			blocks := r.blocks(func() {
				for i := range rounds / 10 {
					round(r, work, tenth*rounds/10+i)
				}
			})
			cost[tenth] = blocks + float64(work.asked)
		}
		ratio = cost[9] / cost[1]
	}, manualMaintenance, defaultSizes, noAutomaticFlush)
	return ratio
}

func TestDeadRowsCostNothingWhereverTheyLie(t *testing.T) {
	const rounds = 5000
	scattered := func(i int) int { return i * 7919 % 100_003 }
	reads := func(r *maintenanceRig, ctx context.Context, q engine.Query[tenantRow], want int) {
		rows, err := q.All(ctx)
		r.ok(err)
		if len(rows) != want {
			r.Fatalf("got %d rows, want %d", len(rows), want)
		}
	}
	stuck := func(r *maintenanceRig) { r.ok(r.table.Put(r.ctx, tenantRow{Seq: -1})) }
	// putReadDelete runs a query while one more row is there.
	putReadDelete := func(key func(int) tenantRow, q func(*engine.Table[tenantRow]) engine.Query[tenantRow]) func(*maintenanceRig, context.Context, int) {
		return func(r *maintenanceRig, ctx context.Context, i int) {
			row := key(i)
			r.ok(r.table.Put(r.ctx, row))
			reads(r, ctx, q(r.table), 2)
			r.ok(r.table.Row(row.Tenant, row.Part, row.Seq).Delete(r.ctx))
		}
	}
	inOrder := func(i int) tenantRow { return tenantRow{Seq: int64(i)} }
	anywhere := func(i int) tenantRow { return tenantRow{Seq: int64(scattered(i))} }
	partition := func(t *engine.Table[tenantRow]) engine.Query[tenantRow] { return t.Partition(0, 0).Query }
	for name, round := range map[string]func(*maintenanceRig, context.Context, int){
		"behind a stuck job": putReadDelete(inOrder, func(t *engine.Table[tenantRow]) engine.Query[tenantRow] { return partition(t).Limit(2) }),
		"random keys":        putReadDelete(anywhere, partition),
		"in reverse":         putReadDelete(anywhere, func(t *engine.Table[tenantRow]) engine.Query[tenantRow] { return partition(t).Reverse() }),
		"in a route": putReadDelete(func(i int) tenantRow { return tenantRow{Part: int64(scattered(i))} },
			func(t *engine.Table[tenantRow]) engine.Query[tenantRow] { return t.Route(0).Query }),
		"in a table": putReadDelete(func(i int) tenantRow { return tenantRow{Tenant: int64(i)} }, (*engine.Table[tenantRow]).Scan),
		"deleted by ranges": func(r *maintenanceRig, ctx context.Context, i int) {
			r.ok(r.table.Put(r.ctx, anywhere(i)))
			reads(r, ctx, partition(r.table), 2)
			r.ok(r.table.Partition(0, 0).GE(scattered(i)).LE(scattered(i)).DeleteRange(r.ctx))
		},
		"expired": func(r *maintenanceRig, ctx context.Context, i int) {
			r.ok(r.table.Put(r.ctx, anywhere(i), engine.TTL(time.Second)))
			reads(r, ctx, partition(r.table), 2)
			time.Sleep(time.Second)
		},
		"in transactions": func(r *maintenanceRig, ctx context.Context, i int) {
			r.ok(r.table.Put(r.ctx, anywhere(i)))
			r.ok(r.db.Update(r.ctx, func(tx *engine.Tx) error {
				reads(r, ctx, partition(r.table.In(tx)), 2)
				return r.table.In(tx).Row(0, 0, scattered(i)).Delete(r.ctx)
			}))
		},
	} {
		t.Run(name, func(t *testing.T) {
			atMost(t, "work of the last tenth over the second", growth(t, rounds, stuck, round), 1.5)
		})
	}
}

func TestSnapshotReadsDoNotSlowWithLaterWrites(t *testing.T) {
	for name, key := range map[string]func(int) tenantRow{
		"new rows":       func(i int) tenantRow { return tenantRow{Seq: int64(10 + i)} },
		"new partitions": func(i int) tenantRow { return tenantRow{Tenant: int64(1 + i)} },
	} {
		t.Run(name, func(t *testing.T) {
			var ratio float64
			withMaintenanceRig(t, func(r *maintenanceRig) {
				r.fill(10)
				snapshot := try(r.db.Snapshot()).in(r)
				var cost [10]workCounter
				for i := range 20_000 {
					work := &cost[i/2000]
					work.Context = r.ctx
					r.ok(r.table.Put(r.ctx, key(i)))
					if i%10 == 0 {
						same(r, len(try(r.table.In(snapshot).Scan().All(work)).in(r)), 10)
					}
				}
				ratio = float64(cost[9].asked) / float64(cost[0].asked)
			}, manualMaintenance, defaultSizes, noAutomaticFlush)
			atMost(t, "work of the last tenth over the first", ratio, 2)
		})
	}
}

func TestTiedEditsCostLinearWork(t *testing.T) {
	allocations := func(rows int) float64 {
		r := newRig(t)
		sessions := try(engine.OpenTable[session](r.db, "sessions", nil)).in(t)
		allocated := bytesAllocated(func() {
			r.ok(r.db.Transact(ctx, func(ctx context.Context) error {
				for i := range 3 * rows {
					try(sessions.Row("t", i%rows).Add(ctx, "hits", -1)).in(r)
				}
				return nil
			}, engine.Tied()))
		})
		for _, s := range try(sessions.Scan().All(ctx)).in(r) {
			same(r, s.Hits, -3)
		}
		return allocated
	}
	atMost(t, "bytes allocated for ten times the edits", allocations(1500)/allocations(150), 15)
}

func TestTransactionRemembersAKeyOnce(t *testing.T) {
	r := newRig(t)
	r.put(r.a, "p", 1, 1)
	heap := func() int64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		return int64(m.HeapAlloc)
	}
	r.ok(r.db.Transact(ctx, func(ctx context.Context) error {
		before := heap()
		for range 50_000 {
			try(r.a.Get(ctx, "p", 1)).in(r)
			try(r.a.Partition("p").All(ctx)).in(r)
		}
		atMost(t, "bytes held", heap()-before, 1<<20)
		return nil
	}))
}

func TestDeadlineEndsAWaitBehindAnotherCommit(t *testing.T) {
	r := newRig(t)
	r.put(r.a, "p", 1, 1)
	// A large batch reserves room in the log while it has the lock.
	entered := make(chan struct{})
	resume := make(chan struct{})
	r.fs.SetHook(func(op crashfs.Op) error {
		if op.Kind == crashfs.Allocate {
			r.fs.SetHook(nil)
			close(entered)
			<-resume
		}
		return nil
	})
	committed := make(chan error)
	b := r.db.NewBatch()
	for c := range 20_000 {
		r.ok(r.b.In(b).Put(ctx, item{P: "large", C: c}))
	}
	go func() { committed <- b.Commit(ctx) }()
	<-entered
	brief, cancel := context.WithTimeout(ctx, time.Millisecond)
	defer cancel()
	r.is(r.a.Put(brief, item{P: "late"}), context.DeadlineExceeded)
	truncate := func(ctx context.Context) error { return r.db.Truncate(ctx, "a") }
	for _, call := range []func(context.Context) error{r.db.Sync, r.db.Flush, truncate} {
		brief, cancel := context.WithTimeout(ctx, time.Millisecond)
		r.is(call(brief), context.DeadlineExceeded)
		cancel()
	}
	close(resume)
	r.ok(<-committed)
	r.put(r.a, "p", 2, 2)
	r.holds(r.a, "p1=1 p2=2")
}

func TestStatsCountAnExcisedFileOnce(t *testing.T) {
	const rows = 20_000
	r := newRig(t)
	b := r.db.NewBatch()
	for p := range rows {
		r.ok(r.a.In(b).Put(ctx, item{P: fmt.Sprint(p)}))
	}
	r.ok(b.Commit(ctx))
	r.compact()
	before := r.stats("a")
	for i, tokens := range keycodec.SplitRing(140) {
		if i%2 == 0 {
			r.ok(r.db.DropRange(ctx, engine.Range{Tables: []string{"a"}, Tokens: tokens}))
		}
	}
	after := r.stats("a")
	same(r, after.FileStats, before.FileStats)
	same(r, after.Levels, before.Levels)
	atMost(r, "error of Rows", math.Abs(float64(after.Rows)/float64(count(r, r.a.Scan()))-1), 0.05)
	atMost(r, "error of DeadBytes", math.Abs(float64(after.DeadBytes)/float64(before.Bytes/2)-1), 0.05)
}

func TestStaticRowShowsThoughItsRowsAreKnownToBeDead(t *testing.T) {
	r := newRig(t)
	r.fill(r.a, "p", 100)
	r.ok(r.a.Partition("p").SetStatics(ctx, engine.Columns{"s": 7}))
	for c := range 100 {
		r.ok(r.a.Row("p", c).Delete(ctx))
	}
	for range 3 {
		same(t, count(t, r.a.Scan().StaticRows()), 1)
	}
}
