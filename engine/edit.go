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

// An Edit is a value in [Columns] that computes a column's new value from its old one, which is
// null if there is none. The function may retain both values.
//
// The read and the write are one transaction, together with the call's other columns, so the
// function may be called more than once; see [DB.Transact]. If it returns an error, nothing is
// written.
//
// The cell keeps its expiry. A cell that was null expires with its row or, in a new row, after the
// table's default TTL; a static cell that was null never expires. A call with an Edit does not
// accept a [TTL] or a [Timestamp], and cannot be part of a [Batch].
type Edit func(old keycodec.Value) (keycodec.Value, error)

// asEdit returns given as an Edit, if it is one or is a function of the same signature.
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

// Add adds delta to a regular or static counter column and returns the sum. Null counts as zero.
// Add fails with [ErrBadValue] if the sum overflows. It behaves like an [Edit], except that
// outside a transaction it never fails with [ErrConflict]: it retries until ctx ends.
//
// For a static counter, r may name any row of the partition, and that row is not created. A
// regular counter expires with its row, unless it was first set with its own TTL.
//
//go:noinline
func (r RowRef[T]) Add(ctx context.Context, column string, delta int64, opts ...WriteOption) (int64, error) {
	return r.ref.add(ctx, column, delta, opts)
}

func (r *rowRef) add(ctx context.Context, column string, delta int64, opts []WriteOption) (int64, error) {
	scoped, err := r.forWrite(ctx)
	if err != nil {
		return 0, err
	}
	return scoped.add(ctx, r.key, r.partitionLen, column, delta, opts)
}

func (st scopedTable) add(
	ctx context.Context, key []byte, partitionLen int, column string, delta int64, opts []WriteOption,
) (int64, error) {
	var sum int64
	add := func(old keycodec.Value) (keycodec.Value, error) {
		sum = old.Int64() + delta
		overflowed := (sum < old.Int64()) != (delta < 0)
		if overflowed {
			return old, fmt.Errorf("%w: %d%+d overflows a counter", ErrBadValue, old.Int64(), delta)
		}
		return keycodec.FromWord(keycodec.KindBigint, uint64(sum)), nil
	}
	encode := func(op writeOp) (*readModifyWrite, error) {
		counter, ok := op.plan.column(column)
		switch {
		case !ok:
			return nil, inTable(st.name, noColumn(column))
		case counter.Type != keycodec.Counter:
			err := fmt.Errorf("%w: column %q is %s, and Add takes a counter", ErrSchema, column, counter.Type)
			return nil, inTable(st.name, err)
		case counter.Section() == row.Statics:
			key = key[:partitionLen]
		}
		rmw := op.newReadModifyWrite(key, partitionLen)
		rmw.section = counter.Section()
		rmw.edits = []columnEdit{{Column: counter, edit: add}}
		return rmw, nil
	}
	if tx, ok := st.scope.(*Tx); ok && tx != nil {
		tx.rmwMu.Lock()
		defer tx.rmwMu.Unlock()
	}
	if err := retryOnConflict(func() error { return st.runEdit(ctx, opts, encode) }); err != nil {
		return 0, err
	}
	return sum, nil
}

// runEdit builds a read-modify-write that has edits, and performs it in a transaction.
func (st scopedTable) runEdit(ctx context.Context, opts []WriteOption, encode func(op writeOp) (*readModifyWrite, error)) error {
	if _, inBatch := st.scope.(*Batch); inBatch {
		return st.recordFailure(fmt.Errorf("%w: Add and Edit read, which a batch or a bulk load cannot; use Transact", ErrInvalid))
	}
	return st.inTransaction(ctx, opts, func(scoped scopedTable, opts []WriteOption) error {
		return scoped.runWrite(ctx, opts, func(op writeOp) error {
			if op.hasTTL || op.hasUserTimestamp() {
				return fmt.Errorf("%w: Add and Edit keep a cell's expiry, and take no TTL or timestamp", ErrInvalid)
			}
			rmw, err := encode(op)
			if err != nil {
				return err
			}
			return rmw.applyIn(ctx, scoped.scope.(*Tx))
		})
	})
}

// columnEdit is an Edit of one column.
type columnEdit struct {
	schema.Column
	edit Edit
}

// applyEdits applies rmw's edits to the cells that e has read, and writes the results. A cell that
// was null gets the stamp fresh; any other keeps its expiry.
func (rmw *readModifyWrite) applyEdits(e *rowEditor, fresh row.Stamp) error {
	slices.SortFunc(rmw.edits, func(a, b columnEdit) int { return cmp.Compare(a.ID, b.ID) })
	for _, edit := range rmw.edits {
		var old keycodec.Value
		stamp := fresh
		if stored := e.liveCell(edit.ID); stored != nil {
			old = e.valueOf(stored).Clone()
			stamp = e.stampExpiringWith(stored)
		}
		value, err := edit.apply(old)
		if err != nil {
			return inColumn(rmw.table.name, edit.Name, err)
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

// apply calls the edit function and validates its result.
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
