package engine_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/ringstone/ringstone/engine"
)

func TestTransactAppliesEachWriteOnce(t *testing.T) {
	r := sessionRig{rig: newRig(t)}
	outside := ctx
	runs := 0
	r.sessions = try(engine.OpenTable[session](r.db, "sessions", nil)).in(t)
	r.ok(r.db.Transact(ctx, func(ctx context.Context) error {
		runs++
		_, _ = r.a.Get(ctx, "p", 1)
		same(r, try(r.sessions.Row("t", 1).Add(ctx, "hits", 1)).in(r), 1)
		b := r.db.NewBatch()
		r.ok(r.b.In(b).Put(ctx, item{P: "run", C: runs}))
		r.ok(b.Commit(ctx))
		r.ok(r.db.Transact(ctx, func(ctx context.Context) error { return errOf(r.sessions.Row("t", 1).Add(ctx, "hits", 1)) }))
		same(r, len(try(r.b.Scan().All(ctx)).in(r)), 1)
		same(r, len(try(r.b.Scan().All(outside)).in(r)), 0)
		if runs < 3 {
			r.ok(r.a.Put(outside, item{P: "p", C: 1, V: runs}))
		}
		return nil
	}))
	r.shows(session{Tenant: "t", ID: 1, Hits: 2})
	r.holds(r.b, "run3=0")
}

func TestEveryWriteJoinsTheContextsTransaction(t *testing.T) {
	r := newRig(t)
	r.fill(r.a, "p", 2)
	row := r.a.Row("p", 1)
	p := r.a.Partition("p")
	for name, write := range map[string]func(context.Context) error{
		"Put":         func(ctx context.Context) error { return r.a.Put(ctx, item{P: "q"}) },
		"PutIfAbsent": func(ctx context.Context) error { return errOf(r.a.PutIfAbsent(ctx, item{P: "q"})) },
		"Set":         func(ctx context.Context) error { return row.Set(ctx, engine.Columns{"v": 5}) },
		"Modify":      func(ctx context.Context) error { return row.Modify(ctx, func(i *item) error { i.V++; return nil }) },
		"SetTTL":      func(ctx context.Context) error { return row.SetTTL(ctx, time.Second) },
		"Delete":      func(ctx context.Context) error { return row.Delete(ctx) },
		"SetStatics":  func(ctx context.Context) error { return p.SetStatics(ctx, engine.Columns{"s": 5}) },
		"DeleteRange": func(ctx context.Context) error { return p.GE(1).DeleteRange(ctx) },
		"DeleteAll":   func(ctx context.Context) error { return r.a.Route("p").DeleteAll(ctx) },
	} {
		var ended context.Context
		r.is(r.db.Transact(ctx, func(ctx context.Context) error {
			ended = context.WithoutCancel(ctx)
			r.ok(write(ended))
			return errStop
		}), errStop)
		if err := write(ended); !errors.Is(err, engine.ErrClosed) {
			t.Errorf("%s after the transaction: %v", name, err)
		}
		r.pass(time.Second)
		r.holds(r.a, "p0=0 p1=1")
	}
}

func TestFailedPartFailsItsTransaction(t *testing.T) {
	r := newRig(t)
	for name, part := range map[string]func(context.Context) error{
		"a bad key":   func(ctx context.Context) error { return r.a.Row("p").Delete(ctx) },
		"a bad range": func(ctx context.Context) error { return r.a.Partition("p").Prefix().DeleteRange(ctx) },
		"an option":   func(ctx context.Context) error { return r.db.NewBatch().Commit(ctx, engine.Buffered) },
		"an inner one that has written": func(ctx context.Context) error {
			return r.db.Transact(ctx, func(ctx context.Context) error { return errors.Join(r.a.Put(ctx, item{P: "q"}), errStop) })
		},
	} {
		err := r.db.Transact(ctx, func(ctx context.Context) error {
			_ = part(ctx)
			return r.a.Put(ctx, item{P: "p"})
		})
		if err == nil {
			t.Errorf("%s: the transaction has committed", name)
		}
	}
	r.holds(r.a, "")
	r.ok(r.db.Transact(ctx, func(ctx context.Context) error {
		r.is(r.db.Transact(ctx, func(context.Context) error { return errStop }), errStop)
		r.is(r.db.Truncate(ctx, "a"), engine.ErrInvalid, "transaction")
		r.is(r.db.DropColumns(ctx, "a", "v"), engine.ErrInvalid, "transaction")
		r.is(r.db.DropRange(ctx, wholeOfA), engine.ErrInvalid, "transaction")
		return r.a.Put(ctx, item{P: "p"})
	}))
	r.holds(r.a, "p0=0")
}

func TestTransactionLeavesAnotherDatabaseAlone(t *testing.T) {
	r := newRig(t)
	other := newRig(t)
	r.is(r.db.Transact(ctx, func(ctx context.Context) error { return errors.Join(other.a.Put(ctx, item{P: "p"}), errStop) }), errStop)
	other.holds(other.a, "p0=0")
}

func TestConcurrentCallsInOneTransaction(t *testing.T) {
	const writers = 8
	r := sessionRig{rig: newRig(t)}
	r.sessions = try(engine.OpenTable[session](r.db, "sessions", nil)).in(t)
	r.ok(r.db.Transact(ctx, func(ctx context.Context) error {
		var all sync.WaitGroup
		for c := range writers {
			all.Go(func() {
				_, addErr := r.sessions.Row("t", 1).Add(ctx, "hits", 1)
				if err := errors.Join(addErr, r.a.Put(ctx, item{P: "p", C: c}), errOf(r.a.Scan().All(ctx))); err != nil {
					t.Error(err)
				}
			})
		}
		all.Wait()
		return nil
	}))
	r.shows(session{Tenant: "t", ID: 1, Hits: writers})
	same(r, count(r, r.a.Scan()), writers)
}

func TestBatchFilledBeforeATransactionIsRefusedInIt(t *testing.T) {
	r := newRig(t)
	b := r.db.NewBatch()
	r.put(r.a.In(b), "p", 1, 1)
	r.is(r.db.Transact(ctx, func(ctx context.Context) error { return b.Commit(ctx) }), engine.ErrInvalid, "filled")
	r.ok(b.Commit(ctx))
	r.holds(r.a, "p1=1")
}
