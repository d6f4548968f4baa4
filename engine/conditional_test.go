package engine_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/testing/crashfs"
	"github.com/ringstone/ringstone/keycodec"
)

func TestConditionalWrites(t *testing.T) {
	r := newRig(t)
	failed := engine.ErrConditionFailed
	row := r.a.Row("p", 1)
	r.is(r.a.Put(ctx, item{P: "p", C: 1, V: 1}, engine.IfExists()), failed, "does not exist")
	r.is(row.Set(ctx, engine.Columns{"v": 1}, engine.If("v", "!=", 5)), failed, `"v"`)
	r.is(r.a.Partition("p").SetStatics(ctx, engine.Columns{"s": 7}, engine.IfExists()), failed)
	r.yields(r.a.Scan().StaticRows(), "")

	r.ok(r.a.Partition("p").SetStatics(ctx, engine.Columns{"s": 7}, engine.If("s", "=", nil)))
	r.is(r.a.Partition("p").SetStatics(ctx, engine.Columns{"s": 8}, engine.If("s", "=", nil)), failed, `"s"`)
	r.is(row.Delete(ctx, engine.IfExists()), failed)
	r.put(r.a, "p", 1, 1, engine.If("s", "=", 7), engine.If("v", "=", nil), engine.Buffered)
	r.flush()
	r.is(row.Delete(ctx, engine.If("v", "=", 1), engine.If("s", ">", 7)), failed, `"s"`)
	r.is(row.Delete(ctx, engine.If("s", "=", 7), engine.If("v", "<", 1)), failed, `"v"`)
	double := func(old keycodec.Value) (keycodec.Value, error) { return keycodec.Bigint.ValueOf(2 * old.Int64()) }
	r.ok(row.Set(ctx, engine.Columns{"v": double}, engine.IfExists(), engine.If("v", "=", 1)))
	r.put(r.a, "p", 2, 5, engine.If("v", "=", nil), engine.TTL(time.Hour))
	r.throughout(func() { r.holds(r.a, "p1=2/7 p2=5/7") })

	r.pass(2 * time.Hour)
	r.is(r.a.Row("p", 2).Delete(ctx, engine.If("v", "=", 5)), failed)
	r.ok(r.a.Row("p", 1).Delete(ctx, engine.If("v", ">=", 2)))
	r.holds(r.a, "")
}

func TestFailedConditionLeavesItsTransactionUsable(t *testing.T) {
	r := newRig(t)
	r.ok(r.db.Transact(ctx, func(ctx context.Context) error {
		r.ok(r.a.Put(ctx, item{P: "p", C: 1, V: 1}))
		r.is(r.a.Row("p", 1).Delete(ctx, engine.If("v", "=", 2)), engine.ErrConditionFailed)
		return r.a.Put(ctx, item{P: "p", C: 1, V: 2}, engine.If("v", "=", 1))
	}))
	r.holds(r.a, "p1=2")

	// What a failed condition read is checked for conflicts.
	var outcomes []bool
	r.ok(r.db.Transact(ctx, func(inner context.Context) error {
		outcomes = append(outcomes, r.a.Row("p", 1).Delete(inner, engine.If("v", "=", 3)) == nil)
		if len(outcomes) == 1 {
			r.put(r.a, "p", 1, 3)
		}
		return r.b.Put(inner, item{P: "p"})
	}))
	same(r, outcomes, []bool{false, true})
	r.holds(r.a, "")
}

func TestConditionalWritesAreAtomic(t *testing.T) {
	r := newRig(t)
	const writers, steps = 8, 100
	race := func(ctx context.Context, p string) {
		r.ok(r.a.Put(ctx, item{P: p}))
		var won atomic.Int64
		var group sync.WaitGroup
		for range writers {
			group.Go(func() {
				for step := range steps {
					err := r.a.Put(ctx, item{P: p, V: step + 1}, engine.If("v", "=", step))
					if err == nil {
						won.Add(1)
					} else if !errors.Is(err, engine.ErrConditionFailed) {
						t.Error(err)
					}
				}
			})
		}
		group.Wait()
		same(r, won.Load(), steps)
		same(r, try(r.a.Get(ctx, p, 0)).in(r).V, steps)
	}
	race(ctx, "alone")
	r.ok(r.db.Transact(ctx, func(ctx context.Context) error {
		race(ctx, "in one transaction")
		return nil
	}))
}

func TestConditionsAreRefusedWhereTheyCannotHold(t *testing.T) {
	r := newRig(t)
	r.put(r.a, "p", 1, 1)
	holds := engine.If("v", "=", 1)
	changed := item{P: "p", C: 1, V: 2}
	row := r.a.Row("p", 1)
	for _, err := range []error{
		errOf(r.a.PutIfAbsent(ctx, changed, holds)),
		row.Modify(ctx, func(i *item) error { i.V++; return nil }, holds),
		row.SetTTL(ctx, time.Hour, holds),
		errOf(row.Add(ctx, "v", 1, holds)),
		r.a.Partition("p").DeleteAll(ctx, holds),
		r.a.Partition("p").GE(0).DeleteRange(ctx, engine.IfExists()),
		r.db.NewBatch().Commit(ctx, holds),
		r.db.Transact(ctx, func(context.Context) error { return nil }, holds),
	} {
		r.is(err, engine.ErrInvalid, "take a condition")
	}
	r.is(r.a.Put(ctx, changed, holds, stamp(1)), engine.ErrInvalid, "timestamp")
	r.is(r.a.Put(ctx, changed, engine.If("c", "=", 1)), engine.ErrInvalid, "key column")
	r.is(r.a.Put(ctx, changed, engine.If("v", "==", 1)), engine.ErrInvalid, `"=="`)
	r.is(r.a.Put(ctx, changed, engine.If("absent", "=", 1)), engine.ErrSchema, `"absent"`)
	r.is(r.a.Put(ctx, changed, engine.If("v", "=", "one")), engine.ErrBadValue, `"v"`)
	r.is(r.a.Partition("p").SetStatics(ctx, engine.Columns{"s": 1}, holds), engine.ErrInvalid, "static")

	batch := r.db.NewBatch()
	r.is(r.a.In(batch).Put(ctx, changed, holds), engine.ErrInvalid, "Transact")
	r.is(batch.Commit(ctx), engine.ErrInvalid)
	r.is(r.db.BulkLoad(ctx, func(load *engine.BulkLoad) error { return r.a.In(load).Put(ctx, changed, holds) }), engine.ErrInvalid)
	snapshot := try(r.db.Snapshot()).in(r)
	defer snapshot.Close()
	r.is(r.a.In(snapshot).Put(ctx, changed, holds), engine.ErrReadOnly)
	r.is(r.db.Transact(ctx, func(ctx context.Context) error {
		r.ok(r.a.Put(ctx, changed))
		_ = row.Delete(ctx, engine.If("absent", "=", 1)) // Transact reports it
		return nil
	}), engine.ErrSchema)
	r.holds(r.a, "p1=1")
}

func TestPutIfAbsentThatDoesNotWriteStillReportsErrors(t *testing.T) {
	r := newRig(t)
	r.put(r.a, "p", 1, 1)
	r.is(errOf(r.a.PutIfAbsent(ctx, item{P: "p", C: 1}, engine.TTL(-time.Hour))), engine.ErrLimit)

	// The row that it finds may not survive a power loss.
	r.put(r.a, "p", 1, 2, engine.Buffered)
	r.fs.SetHook(func(op crashfs.Op) error {
		if op.Kind == crashfs.Sync || op.Kind == crashfs.SyncFile {
			return crashfs.ErrInjected
		}
		return nil
	})
	defer r.fs.SetHook(nil)
	r.is(errOf(r.a.PutIfAbsent(ctx, item{P: "p", C: 1})), crashfs.ErrInjected)
}

func TestConditionTakesNilBytesForNull(t *testing.T) {
	r := newRig(t)
	table := try(engine.OpenTable[holding[[]byte]](r.db, "t", nil)).in(r)
	for _, stored := range [][]byte{nil, {}} {
		r.ok(table.Put(ctx, holding[[]byte]{1, stored}))
		read := try(table.Get(ctx, 1)).in(r).V
		same(r, count(r, table.Scan().Where("v", "!=", read)), 0)
		r.ok(table.Put(ctx, holding[[]byte]{1, []byte("next")}, engine.If("v", "=", read)))
		same(r, count(r, table.Scan().Where("v", ">=", read)), 1)
	}
}
