package engine_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ringstone/ringstone/engine"
)

func TestDrainingAQueueInOneUpdateHasAFlatCost(t *testing.T) {
	const rows, dead = 5100, 100
	for _, reverse := range []bool{false, true} {
		withMaintenanceRig(t, func(r *maintenanceRig) {
			r.fill(rows)
			r.remove(dead)
			r.head(r.ctx, r.table.Partition(0, 0).Query, dead) // the store knows of a dead range too
			var cost [10]workCounter
			r.ok(r.db.Update(r.ctx, func(tx *engine.Tx) error {
				in := r.table.In(tx)
				for i := range rows - dead {
					q := in.Partition(0, 0).Query
					seq := dead + i
					work := &cost[10*i/(rows-dead)]
					work.Context = r.ctx
					if reverse {
						q = q.Reverse()
						seq = rows - 1 - i
					}
					r.head(work, q, seq)
					r.ok(in.Row(0, 0, seq).Delete(r.ctx))
				}
				return nil
			}))
			r.within("cost of the last tenth over the first", float64(cost[9].asked)/float64(cost[0].asked), 0, 1.5)
		}, manualMaintenance, defaultSizes, noAutomaticFlush)
	}
}

func TestUpdateFindsRowsPutAmongThoseItDeleted(t *testing.T) {
	const rows = 300
	for seed := range uint64(10) {
		r := newRig(t)
		dice := rand.New(rand.NewPCG(seed, 0))
		r.fill(r.a, "p", rows)
		live := slices.Repeat([]bool{true}, rows)
		r.ok(r.db.Update(ctx, func(tx *engine.Tx) error {
			in := r.a.In(tx)
			for range rows - 1 {
				q := in.Partition("p").Query
				order := slices.All(live)
				if dice.IntN(2) == 0 {
					q = q.Reverse()
					order = slices.Backward(live)
				}
				// What this cursor finds dead is out of date by the time that it is read.
				early := q.Cursor(ctx)
				if dice.IntN(20) == 0 {
					c := dice.IntN(rows)
					r.ok(in.Put(ctx, item{P: "p", C: c}))
					try(in.Get(ctx, "p", c)).in(t)
					live[c] = true
				}
				early.Next()
				early.Close()
				head := try(q.Limit(1).All(ctx)).in(t)[0].C
				for c, alive := range order {
					if alive && c != head {
						t.Fatalf("seed %d: the head is row %d, want %d", seed, head, c)
					} else if alive {
						break
					}
				}
				r.ok(in.Row("p", head).Delete(ctx))
				live[head] = false
			}
			return nil
		}))
	}
}
