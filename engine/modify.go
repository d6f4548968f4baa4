package engine

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/keycodec"
)

// Modify reads the row, lets fn change it, and writes the columns that changed, as one
// transaction; see [DB.Transact] on why fn may run again. Each keeps its expiry, and one
// that was null takes the row's. Modify fails with [ErrNotFound] if there is no row,
// and with [ErrInvalid] if fn changes a key or static column. Its only option is a
// [Durability].
func (r RowRef[T]) Modify(ctx context.Context, fn func(*T) error, opts ...WriteOption) error {
	r.target = r.target.within(ctx)
	err := r.check()
	if err == nil && fn == nil {
		err = errNilFunction
	}
	if err != nil {
		return r.target.failed(err)
	}
	return r.target.editRow(ctx, "Modify", opts, func(in target) error { return r.modify(ctx, in, fn) })
}

// editRow runs fn in a transaction, for a call whose only option is a Durability.
func (t target) editRow(ctx context.Context, call string, opts []WriteOption, fn func(in target) error) error {
	if _, inBatch := t.scope.(*Batch); inBatch {
		return t.failed(fmt.Errorf("%w: %s reads, which a batch cannot; use Transact", ErrInvalid, call))
	}
	if _, err := t.db.durabilityOf(opts); err != nil {
		return t.failed(err)
	}
	return t.transact(ctx, opts, func(in target, opts []WriteOption) error {
		// In a transaction that is the caller's, even a durability is a mistake.
		if err := in.write(ctx, opts, func(write) error { return nil }); err != nil {
			return err
		}
		return fn(in)
	})
}

func (r RowRef[T]) modify(ctx context.Context, in target, fn func(*T) error) error {
	w := in.takeWork()
	rec := takeRecord[T](in.handle)
	defer w.release()
	defer rec.release(in.handle)
	batch, err := in.find(ctx, w, r.key, r.split)
	if err == nil {
		err = w.showRow(batch, r.key, r.split)
	}
	var v T
	if err == nil {
		err = rec.fromValues(w, w.values, &v)
	}
	// A null that was read as zero has not been changed, so compare like with like.
	if err == nil {
		err = rec.toValues(w, &v)
	}
	if err != nil {
		return err
	}
	before := w.values.Clone()
	if err := fn(&v); err != nil {
		return err
	}
	if err := rec.toValues(w, &v); err != nil {
		return in.failed(err)
	}
	return in.withEditor(ctx, func(e *editor) error { return e.setChanged(r.key, r.split, before, w.values) })
}

func sameValue(a, b keycodec.Value) bool {
	return a.Kind() == b.Kind() && a.Word() == b.Word() && bytes.Equal(a.Bytes(), b.Bytes())
}

// setChanged writes the values of the row at key that differ from before.
func (e *editor) setChanged(key []byte, split int, before, after Row) error {
	if err := e.read(row.Rows, key, split); err != nil {
		return err
	}
	fresh := e.stamp
	if _, longest := extremes(&e.stored); longest != nil {
		fresh = e.expiringWith(cmp.Or(e.liveMarker(), longest))
	}
	for place, c := range e.h.columns {
		if sameValue(after[place], before[place]) {
			continue
		}
		if c.Role.IsKey() || c.Section() != row.Rows {
			return inTable(e.h.name, fmt.Errorf("%w: Modify cannot change column %q, which is not a regular one", ErrInvalid, c.Name))
		}
		stamp := fresh
		if old := e.live(c.ID); old != nil {
			stamp = e.expiringWith(old)
		}
		if err := e.replace(c.ID, after[place], stamp); err != nil {
			return err
		}
	}
	return nil
}

// SetTTL makes the whole row, as it is, expire ttl from now, or never if that is zero. It
// fails with [ErrNotFound] if there is no row, and never with [ErrConflict]. Static values are
// the partition's, and stay as they are. The row counts as put from then on. Its only option is a [Durability].
func (r RowRef[T]) SetTTL(ctx context.Context, ttl time.Duration, opts ...WriteOption) error {
	r.target = r.target.within(ctx)
	if err := r.check(); err != nil {
		return r.target.failed(err)
	}
	return r.target.setTTL(ctx, r.key, r.split, ttl, opts)
}

func (t target) setTTL(ctx context.Context, key []byte, split int, ttl time.Duration, opts []WriteOption) error {
	if err := checkTTL(ttl); err != nil {
		return t.failed(inTable(t.name, err))
	}
	stamp := row.Pending
	stamp.TTL = ttl.Microseconds()
	renew := func(in target) error {
		// A missing row is an answer, which must not fail the caller's transaction.
		found := false
		err := in.withEditor(ctx, func(e *editor) error {
			if err := e.read(row.Rows, key, split); err != nil {
				return err
			}
			if e.stored.Empty() {
				return nil
			}
			found = true
			return e.renew(stamp)
		})
		if err == nil && !found {
			return ErrNotFound
		}
		return err
	}
	return untilNoConflict(func() error { return t.editRow(ctx, "SetTTL", opts, renew) })
}

// renew writes the stored row again, with another stamp.
func (e *editor) renew(stamp row.Stamp) error {
	for i := range e.stored.Cells {
		if c := &e.stored.Cells[i]; c.State == row.Live {
			if err := e.replace(c.Column, e.valueOf(c), stamp); err != nil {
				return err
			}
		}
	}
	// The marker holds the row's expiry.
	e.stamp = stamp
	e.encodeCells(true, nil)
	return e.addRow(e.section, e.at, e.atSplit)
}
