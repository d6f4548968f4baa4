package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/keycodec"
)

// Edit is a value in [Columns] that makes a column's new value from its old one, which
// is null if there is none. Both are the function's to keep.
//
// The read and the write are one transaction, with the call's other columns; see
// [DB.Transact] on why the function may run again. If it fails, nothing is written. The
// cell keeps its expiry. One that was null expires with its row or, in a new row, by the
// table's default TTL; a static one never does. A call with an Edit takes no [TTL] or
// [Timestamp], and cannot be in a [Batch].
type Edit func(old keycodec.Value) (keycodec.Value, error)

// asEdit also takes a function that was not converted to an Edit.
func asEdit(given any) (Edit, bool) {
	if fn, ok := given.(func(keycodec.Value) (keycodec.Value, error)); ok {
		return fn, true
	}
	edit, ok := given.(Edit)
	return edit, ok
}

func (columns Columns) hasEdit() bool {
	for _, given := range columns {
		if _, ok := asEdit(given); ok {
			return true
		}
	}
	return false
}

// Add adds delta to a counter column, regular or static, and returns the sum. Null
// counts as zero, and a sum that overflows is an [ErrBadValue]. Add is an [Edit], but
// outside a transaction it never fails with [ErrConflict]: it tries until ctx ends.
//
// For a static counter any row of the partition will do, and that row is not created. A
// regular counter lives as long as its row, unless it was first set with a TTL of its own.
func (r RowRef[T]) Add(ctx context.Context, column string, delta int64, opts ...WriteOption) (int64, error) {
	r.target = r.target.within(ctx)
	if err := r.check(); err != nil {
		return 0, r.target.failed(err)
	}
	return r.target.add(ctx, r.key, r.split, column, delta, opts)
}

func (t target) add(ctx context.Context, key []byte, split int, column string, delta int64, opts []WriteOption) (int64, error) {
	var sum int64
	add := func(old keycodec.Value) (keycodec.Value, error) {
		if sum = old.Int64() + delta; sum < old.Int64() != (delta < 0) {
			return old, fmt.Errorf("%w: %d%+d overflows a counter", ErrBadValue, old.Int64(), delta)
		}
		return keycodec.FromWord(keycodec.KindBigint, uint64(sum)), nil
	}
	encode := func(wr write) (*change, error) {
		counter, ok := wr.plan.schema.Column(column)
		switch {
		case !ok:
			return nil, inTable(t.name, noColumn(column))
		case counter.Type != keycodec.Counter:
			return nil, inTable(t.name, fmt.Errorf("%w: column %q is %s, and Add takes a counter", ErrSchema, column, counter.Type))
		case counter.Section() == row.Statics:
			key = key[:split]
		}
		c := wr.newChange(key, split)
		c.section = counter.Section()
		c.edits = []columnEdit{{counter, add}}
		return c, nil
	}
	if tx, ok := t.scope.(*Tx); ok && tx != nil {
		tx.changing.Lock()
		defer tx.changing.Unlock()
	}
	if err := untilNoConflict(func() error { return t.edit(ctx, opts, encode) }); err != nil {
		return 0, err
	}
	return sum, nil
}

// edit makes a change that has edits.
func (t target) edit(ctx context.Context, opts []WriteOption, encode func(wr write) (*change, error)) error {
	if _, inBatch := t.scope.(*Batch); inBatch {
		return t.failed(fmt.Errorf("%w: Add and Edit read, which a batch cannot; use Transact", ErrInvalid))
	}
	return t.transact(ctx, opts, func(in target, opts []WriteOption) error {
		return in.write(ctx, opts, func(wr write) error {
			if wr.hasTTL || wr.stamp.Time != row.Pending.Time {
				return fmt.Errorf("%w: Add and Edit keep a cell's expiry, and take no TTL or timestamp", ErrInvalid)
			}
			c, err := encode(wr)
			if err != nil {
				return err
			}
			return c.applyIn(ctx, in.scope.(*Tx))
		})
	})
}

// columnEdit is an Edit of one column.
type columnEdit struct {
	schema.Column
	edit Edit
}

// applyEdits writes what c's edits make of the cells that e has read. A cell that was null
// gets the stamp fresh.
func (c *change) applyEdits(e *editor, fresh row.Stamp) error {
	slices.SortFunc(c.edits, func(a, b columnEdit) int { return cmp.Compare(a.ID, b.ID) })
	for _, edit := range c.edits {
		var old keycodec.Value
		stamp := fresh
		if stored := e.live(edit.ID); stored != nil {
			old = e.valueOf(stored).Clone()
			stamp = e.expiringWith(stored)
		}
		value, err := edit.apply(old)
		if err != nil {
			return inColumn(c.h.name, edit.Name, err)
		}
		if old.IsNull() && value.IsNull() {
			continue
		}
		if err := e.replace(edit.ID, value, stamp); err != nil {
			return err
		}
	}
	return nil
}

// apply returns the checked value that e makes of an old one.
func (e columnEdit) apply(old keycodec.Value) (keycodec.Value, error) {
	if e.edit == nil {
		return old, errNilFunction
	}
	value, err := e.edit(old)
	if err != nil {
		return value, err
	}
	return e.Type.ValueOf(value)
}
