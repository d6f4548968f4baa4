package engine_test

import (
	"slices"
	"testing"
	"time"

	"github.com/ringstone/ringstone/engine"
)

func TestRowAndCellsExpireAtOneInstant(t *testing.T) {
	for name, place := range map[string]func(*rig){"memtable": func(*rig) {}, "file": (*rig).flush, "replayed": (*rig).crash} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			for c := range 5 { // with the clock still, timestamps run ahead of it
				r.put(r.a, "p", 1, c, engine.TTL(time.Minute))
			}
			place(r)
			r.pass(time.Minute - time.Microsecond)
			r.holds(r.a, "p1=4")
			r.pass(time.Microsecond)
			r.holds(r.a, "")
			r.pass(time.Microsecond)
			r.throughout(func() { r.holds(r.a, ""); r.yields(r.a.Scan().Partitions(), "") })
		})
	}
}

const longestTTL = 36525 * day

func TestLongestTTLIsKept(t *testing.T) {
	r := newRig(t)
	r.put(r.a, "p", 1, 1, engine.TTL(longestTTL))
	r.throughout(func() {
		r.holds(r.a, "p1=1")
		same(r, try(r.a.Row("p", 1).Info(ctx)).in(r).Expires, epoch.Add(longestTTL))
	})
	r.pass(longestTTL - time.Second)
	r.throughout(func() { r.holds(r.a, "p1=1") })
	r.pass(time.Second)
	r.holds(r.a, "")
}

func TestLaterWritesWinThoughTheClockGoesBack(t *testing.T) {
	for name, restart := range map[string]func(*rig){
		"close": (*rig).reopen, "crash": (*rig).crash, "flush and crash": func(r *rig) { r.flush(); r.crash() },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.put(r.a, "expired", 1, 1, engine.TTL(time.Minute))
			r.flush()
			r.pass(2 * time.Minute)
			r.put(r.a, "p", 1, 9)
			r.pass(-time.Hour)
			restart(r)
			r.holds(r.a, "p1=9")
			r.put(r.a, "p", 1, 2)
			restart(r)
			r.holds(r.a, "p1=2")
			r.ok(r.a.Row("p", 1).Delete(ctx))
			restart(r)
			r.holds(r.a, "")
			r.put(r.a, "p", 1, 1)
			r.throughout(func() { r.holds(r.a, "p1=1") })
		})
	}
	t.Run("expiry seen only by a read", func(t *testing.T) {
		r := newRig(t)
		r.put(r.a, "p", 1, 1, engine.TTL(time.Minute))
		r.put(r.a, "q", 1, 1)
		r.flush()
		r.pass(2 * time.Minute)
		r.holds(r.a, "q1=1")
		r.pass(-time.Hour)
		r.reopen()
		r.holds(r.a, "q1=1")
	})
}

// orders returns every order of all.
func orders[T any](all []T) (result [][]T) {
	if len(all) <= 1 {
		return [][]T{all}
	}
	for i := range all {
		for _, rest := range orders(slices.Delete(slices.Clone(all), i, i+1)) {
			result = append(result, append([]T{all[i]}, rest...))
		}
	}
	return result
}

func TestEqualTimestampsMergeToOneAnswer(t *testing.T) {
	type cell struct {
		value any
		ttl   time.Duration
	}
	live := cell{8, 0}
	higher := cell{9, 0}
	brief := cell{2, time.Minute}
	longer := cell{1, time.Hour}
	deleted := cell{}
	for name, c := range map[string]struct {
		cells         []cell
		before, after string
	}{
		"greater value":       {[]cell{live, higher}, "p1=9", "p1=9"},
		"expiring beats live": {[]cell{live, higher, brief}, "p1=2", ""},
		"later expiry":        {[]cell{live, brief, longer}, "p1=1", "p1=1"},
		"delete beats all":    {[]cell{live, brief, deleted}, "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			for _, order := range orders(c.cells) {
				for _, between := range []func(*rig){func(*rig) {}, (*rig).flush, (*rig).compact} {
					r := newRig(t)
					r.keys[item{P: "p", C: 1}] = true
					for _, c := range order {
						between(r)
						r.ok(r.a.Row("p", 1).Set(ctx, engine.Columns{"v": c.value}, stamp(1), engine.TTL(c.ttl)))
					}
					r.holds(r.a, c.before)
					r.pass(2 * time.Minute)
					r.throughout(func() { r.holds(r.a, c.after) })
					// The winner keeps its rank once it has expired and been compacted.
					r.ok(r.a.Row("p", 1).Set(ctx, engine.Columns{"v": live.value}, stamp(1)))
					r.holds(r.a, c.after)
					r.abandon()
				}
			}
		})
	}
}

func TestSnapshotKeepsRowsThatExpire(t *testing.T) {
	r := newRig(t)
	r.put(r.a, "p", 1, 1, engine.TTL(time.Minute))
	r.flush()
	r.put(r.a, "p", 2, 2, engine.TTL(time.Minute))
	snapshot := try(r.db.Snapshot()).in(r)
	r.pass(time.Hour)
	r.compact()
	same(r, r.stats("a").Entries, 0)
	r.holds(r.a, "")
	r.holds(r.a.In(snapshot), "p1=1 p2=2")
	snapshot.Close()
	same(r, r.files(".sst"), nil)
}

func TestBatchActsInTheOrderGiven(t *testing.T) {
	for name, commit := range map[string]func(r *rig, writes func(items)){
		"batch": func(r *rig, writes func(items)) {
			b := r.db.NewBatch()
			writes(r.a.In(b))
			r.ok(b.Commit(ctx))
		},
		"transaction": func(r *rig, writes func(items)) {
			r.ok(r.db.Update(ctx, func(tx *engine.Tx) error {
				writes(r.a.In(tx))
				r.holds(r.a.In(tx), "p1=2")
				return nil
			}))
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.put(r.a, "p", 7, 7)
			commit(r, func(a items) {
				r.put(a, "p", 8, 8)
				r.ok(a.Partition("p").DeleteAll(ctx))
				r.put(a, "p", 1, 3)
				r.ok(a.Row("p", 1).Set(ctx, engine.Columns{"v": 2}))
				r.put(a, "p", 9, 9)
				r.ok(a.Row("p", 9).Delete(ctx))
			})
			r.visit(r.fs.Crash(0), func(r *rig) { r.holds(r.a, "p1=2") })
			r.throughout(func() { r.holds(r.a, "p1=2") })
		})
	}
}
