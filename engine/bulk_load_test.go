package engine_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"path"
	"testing"
	"time"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/db/store"
	"github.com/ringstone/ringstone/internal/testing/crashfs"
)

// loadShuffled puts n rows in a random order, each with the value v.
func loadShuffled(in items, n, v int) error {
	for _, i := range rand.New(rand.NewPCG(1, uint64(v))).Perm(n) {
		if err := in.Put(ctx, item{P: fmt.Sprint("p", i%97), C: i, V: v}); err != nil {
			return err
		}
	}
	return nil
}

func severalWorkers(c *store.Config) {
	c.Workers = 3
	c.MinPartSize = 1 << 10
}

func TestBulkLoadOfManyMemtablesInParallel(t *testing.T) {
	const rows = 6000
	r := newRig(t, tinyMemtables, severalWorkers, inBackground)
	table := r.a
	r.ok(table.Put(ctx, item{P: "p0", C: 0, V: 7}))
	logged := r.db.Stats().Logged
	mostFiles := 0
	r.ok(r.db.BulkLoad(ctx, func(load *engine.BulkLoad) error {
		for v := 1; v <= 3; v++ {
			r.ok(loadShuffled(table.In(load), rows, v))
			mostFiles = max(mostFiles, len(r.files(".sst")))
		}
		r.holds(table, "p00=7")
		return table.In(load).Partition("p1").DeleteAll(ctx)
	}))
	same(t, r.db.Stats().Logged, logged)
	// Some 150 memtables were written, and merged as they came: three tiers of runs, each of three files.
	atMost(t, "files during the load", mostFiles, 3*8*3)

	r.crash()
	table = r.a
	all := try(table.Scan().All(ctx)).in(t)
	same(t, len(all), rows-(rows+95)/97)
	for _, row := range all {
		if row.V != 3 || row.P == "p1" {
			t.Fatalf("got %v", row)
		}
	}
}

func TestBulkLoadIsAtomicAcrossTablesAndCrashes(t *testing.T) {
	r := newRig(t, tinyMemtables)
	a, b := r.a, r.b
	seen := map[int]bool{}
	r.crashesIn(func() {
		r.ok(r.db.BulkLoad(ctx, func(load *engine.BulkLoad) error {
			r.ok(loadShuffled(a.In(load), 200, 1))
			return loadShuffled(b.In(load), 100, 1)
		}))
	}, func(r *rig) {
		seen[count(r, r.a.Scan())+count(r, r.b.Scan())] = true
	})
	same(t, seen, map[int]bool{0: true, 300: true})
}

func TestBulkLoadThatFailsLeavesNothing(t *testing.T) {
	type ending struct {
		end  func(r *rig, table, in items, cancel func()) error
		want error
	}
	ignoring := func(error) error { return nil }
	for name, c := range map[string]ending{
		"its function fails": {func(*rig, items, items, func()) error { return errStop }, errStop},
		"its context ends": {func(_ *rig, _, _ items, cancel func()) error {
			cancel()
			return nil
		}, context.Canceled},
		"a bad row is ignored": {func(_ *rig, _, in items, _ func()) error { return ignoring(in.Put(ctx, item{})) }, engine.ErrBadKey},
		"a timestamp": {func(_ *rig, _, in items, _ func()) error {
			return in.Put(ctx, item{P: "p"}, stamp(0))
		}, engine.ErrInvalid},
		"a write that reads": {func(_ *rig, _, in items, _ func()) error {
			return in.Put(ctx, item{P: "p", S: 1}, engine.TTL(time.Hour))
		}, engine.ErrInvalid},
		"a truncation": {func(r *rig, table, _ items, _ func()) error {
			r.ok(table.Put(ctx, item{P: "p"}))
			return r.db.Truncate(ctx, "a")
		}, engine.ErrConflict},
		"the disk fails": {func(r *rig, _, in items, _ func()) error {
			r.fs.SetHook(func(op crashfs.Op) error {
				if op.Kind == crashfs.Sync && path.Ext(op.Name) == ".sst" {
					return crashfs.ErrInjected
				}
				return nil
			})
			return loadShuffled(in, 500, 2)
		}, crashfs.ErrInjected},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, tinyMemtables, inBackground)
			table := r.a
			memory := r.db.Stats().Memory - r.db.Stats().Cache
			loadCtx, cancel := context.WithCancel(ctx)
			defer cancel()
			var in items
			r.is(r.db.BulkLoad(loadCtx, func(load *engine.BulkLoad) error {
				in = table.In(load)
				r.ok(loadShuffled(in, 500, 1))
				return c.end(r, table, in, cancel)
			}), c.want)
			r.holds(table, "")
			same(t, r.files(".sst"), nil)
			r.is(in.Put(ctx, item{P: "late"}), engine.ErrClosed)
			atMost(t, "memory", r.db.Stats().Memory-r.db.Stats().Cache, memory+256<<10) // a chunk for the one put
		})
	}
}

func TestBulkLoadOutlastsATruncationThatFollowsNoCommit(t *testing.T) {
	r := newRig(t, tinyMemtables)
	r.ok(r.db.BulkLoad(ctx, func(load *engine.BulkLoad) error {
		r.ok(loadShuffled(r.a.In(load), 500, 1))
		return r.db.Truncate(ctx, "a")
	}))
	r.crash()
	same(t, count(r, r.a.Scan()), 500)
}

func TestCloseEndsABulkLoad(t *testing.T) {
	r := newRig(t, tinyMemtables, inBackground)
	table := r.a
	r.is(r.db.BulkLoad(ctx, func(load *engine.BulkLoad) error {
		r.ok(loadShuffled(table.In(load), 1000, 1))
		r.ok(r.db.Close())
		same(t, r.files(".sst"), nil)
		r.is(table.In(load).Put(ctx, item{P: "p"}), engine.ErrClosed)
		return nil
	}), engine.ErrClosed)
}

func TestBulkLoadConflictsWithATransactionThatReadItsTable(t *testing.T) {
	r := newRig(t)
	table := r.a
	attempts := 0
	r.ok(r.db.Update(ctx, func(tx *engine.Tx) error {
		n := count(t, table.In(tx).Scan())
		if attempts++; attempts == 1 {
			r.ok(r.db.BulkLoad(ctx, func(load *engine.BulkLoad) error { return loadShuffled(table.In(load), 5, 1) }))
		}
		return table.In(tx).Put(ctx, item{P: "count", V: n})
	}))
	r.yields(table.Partition("count").Query, "count0=5")
}

func TestBulkLoadKeepsNoFlushedMemtable(t *testing.T) {
	r := newRig(t)
	for i := range 20_000 {
		r.ok(r.b.Put(ctx, item{P: fmt.Sprint(i)}, engine.Buffered))
	}
	memtable := r.db.Stats().Memtables
	used := func() int64 { return r.db.Stats().Memory - r.db.Stats().Cache }
	var freed int64
	writing := false
	r.fs.SetHook(func(op crashfs.Op) error {
		if !writing && path.Ext(op.Name) == ".sst" { // the load's first file
			writing = true
			before := used()
			r.ok(r.db.Flush(ctx))
			freed = before - used()
		}
		return nil
	})
	r.ok(r.db.BulkLoad(ctx, func(load *engine.BulkLoad) error { return loadShuffled(r.a.In(load), 10, 1) }))
	if freed < memtable/2 {
		t.Errorf("flushing a memtable of %d bytes freed %d", memtable, freed)
	}
}

func TestBulkLoadLeavesRoomForOtherWriters(t *testing.T) {
	const memtableSize = 2 << 20
	r := newRig(t, func(c *store.Config) { c.MemtableSize = memtableSize })
	used := func() int64 { return r.db.Stats().Memory - r.db.Stats().Cache }
	r.ok(r.db.BulkLoad(ctx, func(load *engine.BulkLoad) error {
		r.put(r.b, "p", 1, 1) // whoever wrote this may go on to fill two memtables
		before := used()
		var most int64
		for i := 0; len(r.files(".sst")) == 0; i++ {
			most = used() - before
			for c := range 500 {
				r.ok(r.a.In(load).Put(ctx, item{P: fmt.Sprint(i, "/", c)}))
			}
		}
		atMost(t, "the load's first memtable", most, memtableSize)
		return nil
	}))
}
