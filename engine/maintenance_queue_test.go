package engine_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/db/store"
)

// workCounter is a context that counts the calls of its Err method. A scan
// calls it before each column batch that it takes from a memtable or a file, so this measures
// the work of reads that touch no block too. It ends after limit calls, if that is set.
type workCounter struct {
	context.Context
	asked, limit int
}

func (w *workCounter) Err() error {
	w.asked++
	if w.limit > 0 && w.asked > w.limit {
		return context.Canceled
	}
	return nil
}

// head reads a queue's first row, which must be the given one.
func (r *maintenanceRig) head(ctx context.Context, q engine.Query[tenantRow], seq int) {
	r.Helper()
	rows, err := q.Limit(1).All(ctx)
	r.ok(err)
	if len(rows) != 1 || rows[0].Seq != int64(seq) {
		r.Fatalf("the head is %v, want row %d", rows, seq)
	}
}

// eachDeadQueue runs a test on a queue of 20,000 rows less the first 19,960, for each
// place where the rows and their tombstones can lie.
func eachDeadQueue(t *testing.T, test func(r *maintenanceRig, head int)) {
	const rows, dead = 20_000, 19_960
	for name, c := range map[string]struct{ flushRows, flushTombstones, many, reopen bool }{
		"both in the memtable":  {},
		"rows in a file":        {flushRows: true},
		"in a run each":         {flushRows: true, flushTombstones: true},
		"in one run":            {flushTombstones: true},
		"in many runs":          {many: true},
		"in many runs reopened": {many: true, reopen: true},
	} {
		t.Run(name, func(t *testing.T) {
			withMaintenanceRig(t, func(r *maintenanceRig) {
				// A grace period keeps a flush from purging the tombstones.
				grace := longGrace
				r.ok(r.db.SetTableOptions(r.ctx, "rows", engine.TableOptions{Grace: &grace}))
				r.fill(rows)
				if c.flushRows {
					r.flush()
				}
				r.remove(dead)
				if c.flushTombstones {
					r.flush()
				}
				if c.reopen {
					r.reopen()
				}
				test(r, dead)
			}, manualMaintenance, func(config *store.Config) {
				if !c.many {
					noAutomaticFlush(config)
				}
			})
		})
	}
}

func TestQueueHeadIsCheapWhereverTheDeadLie(t *testing.T) {
	eachDeadQueue(t, func(r *maintenanceRig, head int) {
		first := &workCounter{Context: r.ctx}
		all := &workCounter{Context: r.ctx}
		r.head(first, r.table.Partition(0, 0).Query, head)
		blocks := r.blocks(func() {
			for range 100 {
				r.head(all, r.table.Partition(0, 0).Query, head)
			}
		})
		r.within("steps of the first read", float64(first.asked), 20, 1e5)
		r.within("steps for each later read", float64(all.asked)/100, 1, 6)
		r.within("blocks for each later read", blocks/100, 0, 3)

		// A row put back among the dead ones is the new head.
		r.ok(r.table.Put(r.ctx, r.row(0, 0, 7)))
		r.head(r.ctx, r.table.Partition(0, 0).Query, 7)
	})
}

func TestScanOverDeadRowsCanBeCancelled(t *testing.T) {
	eachDeadQueue(t, func(r *maintenanceRig, head int) {
		for _, q := range []engine.Query[tenantRow]{r.table.Partition(0, 0).Query, r.table.Route(0).Query, r.table.Scan()} {
			work := &workCounter{Context: r.ctx, limit: 10}
			blocks := r.blocks(func() {
				if _, err := q.Limit(1).All(work); !errors.Is(err, context.Canceled) {
					r.Errorf("the scan ended with %v", err)
				}
			})
			r.within("blocks read", blocks, 0, 30)
		}
		r.head(r.ctx, r.table.Partition(0, 0).Query, head)
	})
}

func TestSteadyConsumerHasAFlatCost(t *testing.T) {
	const rows, group = 5000, 5
	type table = *engine.Table[tenantRow]
	take := func(r *maintenanceRig, ctx context.Context, t table, seq int) {
		r.head(ctx, t.Partition(0, 0).Query, seq)
		r.ok(t.Row(0, 0, seq).Delete(r.ctx))
	}
	update := func(r *maintenanceRig, do func(table)) {
		r.ok(r.db.Update(r.ctx, func(tx *engine.Tx) error { do(r.table.In(tx)); return nil }))
	}
	for name, consume := range map[string]func(r *maintenanceRig, ctx context.Context, seq int){
		"plain": func(r *maintenanceRig, ctx context.Context, seq int) { take(r, ctx, r.table, seq) },
		"from the far end": func(r *maintenanceRig, ctx context.Context, seq int) {
			r.head(ctx, r.table.Partition(0, 0).Reverse(), rows-1-seq)
			r.ok(r.table.Row(0, 0, rows-1-seq).Delete(r.ctx))
		},
		"with a producer": func(r *maintenanceRig, ctx context.Context, seq int) {
			take(r, ctx, r.table, seq)
			r.ok(r.table.Put(r.ctx, r.row(0, 0, rows+seq)))
		},
		"by ranges": func(r *maintenanceRig, ctx context.Context, seq int) {
			r.head(ctx, r.table.Partition(0, 0).Query, seq)
			r.ok(r.table.Partition(0, 0).LE(seq).DeleteRange(r.ctx))
		},
		"in Update": func(r *maintenanceRig, ctx context.Context, seq int) {
			update(r, func(t table) { take(r, ctx, t, seq) })
		},
		"in Update after a write": func(r *maintenanceRig, ctx context.Context, seq int) {
			update(r, func(t table) {
				r.ok(t.Put(r.ctx, r.row(1, 0, 0)))
				take(r, ctx, t, seq)
			})
		},
		"several in one Update": func(r *maintenanceRig, ctx context.Context, seq int) {
			if seq%group == 0 {
				update(r, func(t table) {
					for i := range group {
						take(r, ctx, t, seq+i)
					}
				})
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			withMaintenanceRig(t, func(r *maintenanceRig) {
				r.fill(rows)
				var cost [10]float64
				for tenth := range cost {
					if tenth%5 == 0 {
						r.flush()
					}
					work := &workCounter{Context: r.ctx}
					blocks := r.blocks(func() {
						for i := range rows / 10 {
							consume(r, work, tenth*rows/10+i)
						}
					})
					cost[tenth] = (blocks + float64(work.asked)) / (rows / 10)
				}
				// Nothing is compacted here, so the dead rows only pile up.
				r.within("blocks and steps for each row of the first tenth", cost[0], 1, 20)
				r.within("cost of the last tenth over the first", cost[9]/cost[0], 0, 1.5)
			}, manualMaintenance, defaultSizes, noAutomaticFlush)
		})
	}
}

func TestTransactionSeesItsOwnWritesAmongDeadRows(t *testing.T) {
	withMaintenanceRig(t, func(r *maintenanceRig) {
		r.fill(400)
		r.remove(200)
		r.head(r.ctx, r.table.Partition(0, 0).Query, 200)
		abandoned := errors.New("abandoned")
		for _, do := range []func(*engine.Table[tenantRow]) int{
			func(t *engine.Table[tenantRow]) int { r.ok(t.Put(r.ctx, r.row(0, 0, 100))); return 100 },
			func(t *engine.Table[tenantRow]) int {
				for seq := 200; seq < 300; seq++ {
					r.ok(t.Row(0, 0, seq).Delete(r.ctx))
				}
				return 300
			},
		} {
			err := r.db.Update(r.ctx, func(tx *engine.Tx) error {
				r.head(r.ctx, r.table.In(tx).Partition(0, 0).Query, do(r.table.In(tx)))
				return abandoned
			})
			if !errors.Is(err, abandoned) {
				r.Fatal(err)
			}
			r.head(r.ctx, r.table.Partition(0, 0).Query, 200)
		}
	}, manualMaintenance)
}

func TestRangeTombstonesCostNLogN(t *testing.T) {
	// cost returns the allocations and the bytes of I/O for n tombstones, from writing to purging.
	cost := func(n int) (allocations, io float64) {
		withMaintenanceRig(t, func(r *maintenanceRig) {
			r.each(2*n, func(t *engine.Table[tenantRow], i int) error { return t.Put(r.ctx, tenantRow{Seq: int64(i)}) })
			r.flush()
			order := rand.New(r.rng).Perm(n)
			before := r.traffic()
			allocations = bytesAllocated(func() {
				r.each(n, func(t *engine.Table[tenantRow], i int) error {
					return t.Partition(0, 0).GE(2 * order[i]).LT(2*order[i] + 1).DeleteRange(r.ctx)
				})
				r.within("rows under the tombstones", float64(r.count()), float64(n), float64(n))
				r.flush()
				calls := r.fs.Count()
				r.head(r.ctx, r.table.Partition(0, 0).GE(n).Query, n+1)
				r.within("calls of the file system for one seek", float64(r.fs.Count()-calls), 0, 10*float64(r.stats().Runs))
				r.ok(r.db.Compact(r.ctx))
				r.within("entries once compacted", float64(r.stats().Entries), float64(n), float64(n))
			})
			io = r.traffic() - before
		}, manualMaintenance, defaultSizes, noAutomaticFlush)
		return allocations, io
	}
	n := 100_000
	if testing.Short() {
		n /= 10
	}
	fewAllocations, fewBytes := cost(n / 10)
	allocations, bytes := cost(n)
	r := &maintenanceRig{T: t}
	r.within("bytes allocated for ten times as many", allocations/fewAllocations, 1, 20)
	r.within("I/O for ten times as many", bytes/fewBytes, 1, 20)
}
