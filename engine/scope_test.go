package engine_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/keycodec"
)

func TestBatchIsOneCommit(t *testing.T) {
	r := newRig(t)
	b := r.db.NewBatch()
	r.ok(b.Commit(ctx))
	r.put(r.a.In(b), "p", 1, 1)
	r.pass(time.Second)
	r.put(r.b.In(b), "q", 2, 2)
	r.holds(r.a, "")
	r.is(errOf(r.a.In(b).Get(ctx, "p", 1)), engine.ErrInvalid, "batch")
	r.is(b.Commit(ctx, engine.TTL(time.Hour)), engine.ErrInvalid)
	r.ok(b.Commit(ctx))
	same(r, b.Size(), 0)
	same(r, try(r.a.Row("p", 1).Info(ctx)).in(r), try(r.b.Row("q", 2).Info(ctx)).in(r))

	r.put(r.a.In(b), "p", 3, 3)
	r.put(r.b.In(b), "q", 3, 3)
	r.ok(r.db.DropTable(ctx, "b"))
	r.is(b.Commit(ctx), engine.ErrNoTable)
	r.holds(r.a, "p1=1")
}

func TestScopeBelongsToOneDatabase(t *testing.T) {
	r := newRig(t)
	other := newRig(t)
	for _, s := range []engine.Scope{other.db.NewBatch(), try(other.db.Snapshot()).in(r), (*engine.Batch)(nil), (*engine.Tx)(nil), new(engine.Snapshot)} {
		r.is(r.a.In(s).Put(ctx, item{P: "p"}), engine.ErrInvalid)
		r.is(errOf(r.a.In(s).Scan().All(ctx)), engine.ErrInvalid)
	}
	r.holds(r.a, "")
	other.holds(other.a, "")
}

func TestSnapshotKeepsRowsAndSchema(t *testing.T) {
	r := newRig(t)
	r.put(r.a, "p", 1, 1)
	r.flush()
	r.put(r.b, "p", 1, 2)
	s := try(r.db.Snapshot()).in(r)
	r.put(r.a, "p", 1, 9)
	r.ok(r.db.DropColumns(ctx, "a", "v"))
	r.ok(r.db.Truncate(ctx, "a"))
	r.ok(r.db.DropTable(ctx, "b"))
	r.compact()
	r.holds(r.a.In(s), "p1=1")
	r.holds(r.b.In(s), "p1=2")
	r.is(errOf(r.profiles().In(s).Get(ctx, 1)), engine.ErrNoTable)
	r.is(r.profiles().In(s).Put(ctx, profile{}), engine.ErrReadOnly)
	same(r, r.db.Stats().Snapshots, 1)
	s.Close()
	s.Close()
	r.is(errOf(r.a.In(s).Get(ctx, "p", 1)), engine.ErrClosed)
	same(r, r.db.Stats().Snapshots, 0)
	same(r, r.files(".sst"), nil)
}

func TestUpdateSeesItsOwnWritesAndCanBeAbandoned(t *testing.T) {
	r := newRig(t)
	r.fill(r.a, "p", 3)
	var ended items
	change := func(result error) error {
		return r.db.Update(ctx, func(tx *engine.Tx) error {
			a := r.a.In(tx)
			r.ok(a.Partition("p").GE(1).DeleteRange(ctx))
			r.holds(a, "p0=0")
			same(r, try(a.PutIfAbsent(ctx, item{P: "p", C: 2, V: 5})).in(r), true)
			r.ok(a.Row("p", 2).Modify(ctx, func(i *item) error { i.V--; return nil }))
			r.ok(a.Partition("p").SetStatics(ctx, engine.Columns{"s": 7}))
			r.holds(a, "p0=0/7 p2=4/7")
			r.holds(r.a, "p0=0 p1=1 p2=2")
			ended = a
			return result
		})
	}
	r.is(change(errStop), errStop)
	r.ok(change(nil))
	r.is(ended.Put(ctx, item{P: "p"}), engine.ErrClosed)
	r.is(errOf(ended.Get(ctx, "p", 0)), engine.ErrClosed)
	r.throughout(func() { r.holds(r.a, "p0=0/7 p2=4/7") })
}

func TestUpdateRefusesANilFunction(t *testing.T) {
	r := newRig(t)
	r.is(r.db.Update(ctx, nil), engine.ErrInvalid, "nil")
}

func TestPanicInACallbackLeavesTheDatabaseUsable(t *testing.T) {
	r := newRig(t)
	r.put(r.a, "p", 1, 1)
	r.flush()
	for _, call := range []func() error{
		func() error {
			return r.db.Update(ctx, func(tx *engine.Tx) error { r.put(r.a.In(tx), "p", 2, 2); panic(errStop) })
		},
		func() error { return r.a.Scan().Each(ctx, func(item) error { panic(errStop) }) },
		func() error { return r.a.Lend(ctx, func(engine.Row) error { panic(errStop) }, "p", 1) },
		func() error { return r.a.Row("p", 1).Modify(ctx, func(*item) error { panic(errStop) }) },
	} {
		func() {
			defer func() { same[any](r, recover(), errStop) }()
			r.ok(call())
		}()
	}
	r.holds(r.a, "p1=1")
	r.ok(r.db.Truncate(ctx, "a"))
	same(r, r.files(".sst"), nil)
}

func TestUpdateRunsAgainAfterEveryKindOfConflict(t *testing.T) {
	reads := map[string]func(items) error{
		"get":     func(a items) error { return errOf(a.Get(ctx, "p", 1)) },
		"slice":   func(a items) error { return errOf(a.Partition("p").GE(1).LE(2).All(ctx)) },
		"limit":   func(a items) error { return errOf(a.Partition("p").Limit(2).All(ctx)) },
		"reverse": func(a items) error { return errOf(a.Partition("p").Reverse().Limit(2).All(ctx)) },
		"scan":    func(a items) error { return errOf(a.Scan().All(ctx)) },
	}
	writes := map[string]func(*rig) error{
		"put": func(r *rig) error { return r.a.Put(ctx, item{P: "p", C: 1, V: 9}) },
		"user timestamp": func(r *rig) error {
			return r.a.Put(ctx, item{P: "p", C: 1, V: 9}, engine.Timestamp(epoch.Add(time.Second)))
		},
		"set":       func(r *rig) error { return r.a.Row("p", 1).Set(ctx, engine.Columns{"v": nil}) },
		"static":    func(r *rig) error { return r.a.Partition("p").SetStatics(ctx, engine.Columns{"s": 7}) },
		"row":       func(r *rig) error { return deletes["row"](r.a) },
		"range":     func(r *rig) error { return deletes["range"](r.a) },
		"partition": func(r *rig) error { return deletes["partition"](r.a) },
		"truncate":  func(r *rig) error { return r.db.Truncate(ctx, "a") },
	}
	attempts := func(t *testing.T, read func(items) error, write func(*rig) error, then func(*rig)) (n int) {
		r := newRig(t)
		r.fill(r.a, "p", 3)
		r.ok(r.db.Update(ctx, func(tx *engine.Tx) error {
			err := read(r.a.In(tx))
			if n == 0 {
				r.ok(err)
				r.ok(write(r))
				then(r)
			}
			n++
			return r.b.In(tx).Put(ctx, item{P: "p", V: n})
		}))
		r.holds(r.b, item{P: "p", V: n}.String())
		return n
	}
	for readName, read := range reads {
		for writeName, write := range writes {
			t.Run(readName+" and "+writeName, func(t *testing.T) {
				for _, then := range []func(*rig){func(*rig) {}, (*rig).flush, (*rig).compact} {
					same(t, attempts(t, read, write, then), 2)
				}
			})
		}
	}
	insert := func(p string, c int) func(*rig) error {
		return func(r *rig) error { return r.a.Put(ctx, item{P: p, C: c}) }
	}
	same(t, attempts(t, reads["scan"], insert("phantom", 0), func(*rig) {}), 2)
	same(t, attempts(t, reads["reverse"], insert("p", 9), func(*rig) {}), 2)
	same(t, attempts(t, reads["limit"], insert("p", 9), func(*rig) {}), 1)
	same(t, attempts(t, reads["get"], insert("q", 1), func(*rig) {}), 1)
	same(t, attempts(t, reads["get"], func(r *rig) error {
		return r.db.AddColumns(ctx, "b", engine.Column{Name: "new", Type: keycodec.Int})
	}, func(*rig) {}), 1)
}

func TestWriteThatForgotItsTransactionDoesNotDeadlock(t *testing.T) {
	r := newRig(t, tinyMemtables, inBackground)
	runs := 0
	r.ok(r.db.Update(ctx, func(tx *engine.Tx) error {
		// It conflicts with itself until it has held the other writers back twice.
		_, _ = r.a.In(tx).Get(ctx, "p", 1)
		runs++
		if runs < 5 {
			r.put(r.a, "p", 1, runs)
			r.ok(r.db.Update(ctx, func(tx *engine.Tx) error { return r.b.In(tx).Put(ctx, item{P: "p", V: runs}) }))
		}
		return r.a.In(tx).Put(ctx, item{P: "q", V: runs})
	}))
	r.holds(r.a, "p1=4 q0=5")
	r.holds(r.b, "p0=4")
}

func TestUpdateThatAlwaysConflictsGivesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // its waits pass at once
		r := newRig(t)
		runs := 0
		r.is(r.db.Update(ctx, func(tx *engine.Tx) error {
			_, _ = r.a.In(tx).Get(ctx, "p", 1)
			runs++
			r.put(r.a, "p", 1, runs)
			return r.b.In(tx).Put(ctx, item{P: "p"})
		}), engine.ErrConflict, "In(tx)")
		r.holds(r.a, "p1=10")
		r.holds(r.b, "")
	})
}

func TestAbandonedUpdateSyncsWhatItRead(t *testing.T) {
	r := newRig(t)
	r.put(r.a, "p", 1, 1, engine.Buffered)
	r.is(r.db.Update(ctx, func(tx *engine.Tx) error {
		same(t, try(r.a.In(tx).Get(ctx, "p", 1)).in(t).V, 1)
		return errStop
	}), errStop)
	r.crash()
	r.holds(r.a, "p1=1")

	r.ok(r.a.Row("p", 1).Delete(ctx, engine.Buffered))
	r.is(r.a.Row("p", 1).Modify(ctx, func(*item) error { return nil }), engine.ErrNotFound)
	r.crash()
	r.holds(r.a, "")
}

func TestEmbeddedScopeIsRefused(t *testing.T) {
	r := newRig(t)
	r.put(r.a, "p", 1, 1)
	snapshot := try(r.db.Snapshot()).in(t)
	defer snapshot.Close()
	r.ok(r.db.Update(ctx, func(tx *engine.Tx) error {
		for _, scope := range []engine.Scope{
			struct{ *engine.Tx }{tx}, struct{ *engine.Snapshot }{snapshot}, struct{ *engine.Batch }{r.db.NewBatch()},
		} {
			r.is(errOf(r.a.In(scope).Get(ctx, "p", 1)), engine.ErrInvalid, "embeds")
			r.is(r.a.In(scope).Put(ctx, item{P: "p", C: 1, V: 2}), engine.ErrInvalid, "embeds")
		}
		return nil
	}))
	r.holds(r.a, "p1=1")
}

func TestBatchThatRewritesALargeRowStaysSmallInMemory(t *testing.T) {
	type document struct {
		P    string `ringstone:",partition"`
		C    int    `ringstone:",clustering"`
		Body []byte
		Log  string
	}
	const edits = 300
	for _, size := range []int{10 << 10, 200 << 10} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			r := newRig(t)
			documents := try(engine.OpenTable[document](r.db, "documents", nil)).in(t)
			want := []document{{P: "p", C: 0, Body: noise(0, size)}, {P: "p", C: 1, Body: noise(1, size)}}
			for _, d := range want {
				r.ok(documents.Put(ctx, d))
			}
			before := try(r.db.Snapshot()).in(t)
			defer before.Close()
			b := r.db.NewBatch()
			for i := range edits {
				r.ok(documents.In(b).Row("p", i%2).Set(ctx, engine.Columns{"log": strings.Repeat("x", 20*i)}))
			}
			r.ok(b.Commit(ctx))
			atMost(t, "bytes in memtables", r.db.Stats().Memtables, int64(20*size))
			same(t, try(documents.In(before).Scan().All(ctx)).in(t), want)
			want[0].Log, want[1].Log = strings.Repeat("x", 20*(edits-2)), strings.Repeat("x", 20*(edits-1))
			same(t, try(documents.Scan().All(ctx)).in(t), want)
		})
	}
}

func TestTiedWritesHaveNoOrder(t *testing.T) {
	r := newRig(t)
	write := func(a items, p string) {
		r.ok(a.Row(p, 1).Delete(ctx))
		r.put(a, p, 1, 1)
		r.put(a, p, 2, 3)
		r.put(a, p, 2, 2)
	}
	b := r.db.NewBatch()
	write(r.a.In(b), "p")
	r.ok(b.Commit(ctx, engine.Tied()))
	r.ok(r.db.Update(ctx, func(tx *engine.Tx) error { write(r.b.In(tx), "p"); return nil }, engine.Tied()))
	r.crash()
	r.holds(r.a, "p2=3")
	r.holds(r.b, "p2=3")
	r.is(r.a.Put(ctx, item{P: "p"}, engine.Tied()), engine.ErrInvalid, "Tied")

}
