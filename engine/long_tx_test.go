package engine_test

import (
	"testing"
	"time"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/testing/crashfs"
)

func TestLongTransactionConflictsOnlyWithWritesToWhatItRead(t *testing.T) {
	for name, c := range map[string]struct {
		meanwhile func(*rig)
		runs      int
	}{
		"nothing":          {func(*rig) {}, 1},
		"other rows":       {func(r *rig) { r.put(r.a, "p", 9, 9); r.ok(r.a.Partition("q").DeleteAll(ctx)) }, 1},
		"an expiry":        {func(r *rig) { r.pass(time.Hour) }, 1},
		"a value":          {func(r *rig) { r.put(r.a, "p", 1, 5) }, 2},
		"a phantom":        {func(r *rig) { r.put(r.a, "p", 4, 4) }, 2},
		"a back-dated one": {func(r *rig) { r.put(r.a, "p", 4, 4, stamp(0)) }, 2},
		"a purged delete":  {func(r *rig) { r.ok(r.a.Row("p", 1).Delete(ctx)) }, 2},
		"a static value":   {func(r *rig) { r.ok(r.a.Partition("p").SetStatics(ctx, engine.Columns{"s": 1})) }, 2},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			runs := 0
			r.fill(r.a, "p", 3)
			r.put(r.a, "p", 3, 3, engine.TTL(time.Minute))
			r.ok(r.db.Update(ctx, func(tx *engine.Tx) error {
				runs++
				try(r.a.In(tx).Partition("p").LT(5).All(ctx)).in(r)
				for i := range 4 {
					r.put(r.b, "busy", i, i)
					if runs == 1 && i == 1 {
						c.meanwhile(r)
					}
					r.compact()
				}
				return r.b.In(tx).Put(ctx, item{P: "done"})
			}))
			same(r, runs, c.runs)
		})
	}
}

func TestLongTransactionSeesAWriteMadeWhileItRereads(t *testing.T) {
	for _, flushes := range []int{0, 3} {
		r := newRig(t)
		runs := 0
		flush := func(n int) {
			for i := range n {
				r.put(r.b, "busy", i, i)
				r.flush()
			}
		}
		r.put(r.a, "p", 1, 1)
		r.ok(r.db.Update(ctx, func(tx *engine.Tx) error {
			runs++
			if try(r.a.In(tx).Get(ctx, "p", 1)).in(r).V == 1 {
				flush(3)
				r.fs.SetHook(func(op crashfs.Op) error {
					if op.Kind == crashfs.Read {
						r.fs.SetHook(nil)
						r.put(r.a, "p", 1, 2)
						flush(flushes)
					}
					return nil
				})
			}
			return r.b.In(tx).Put(ctx, item{P: "done"})
		}))
		same(r, runs, 2)
	}
}
