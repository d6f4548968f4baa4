package engine

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"reflect"
	"time"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/keycodec"
)

// Modify reads the row, calls fn to change it, and writes the columns that changed, all in one
// transaction. fn may be called more than once; see [DB.Transact]. Each column keeps its expiry,
// and one that was null takes the row's.
//
// Modify fails with [ErrNotFound] if the row does not exist, and with [ErrInvalid] if fn changes a
// key or static column. The only option that it accepts is a [Durability].
//
//go:noinline
func (r RowRef[T]) Modify(ctx context.Context, fn func(*T) error, opts ...WriteOption) error {
	if fn == nil {
		return r.ref.modify(ctx, nil, opts)
	}
	return r.ref.modify(ctx, func(row any) error { return fn(row.(*T)) }, opts)
}

// modify is Modify with a function that takes a *T.
func (r *rowRef) modify(ctx context.Context, fn func(row any) error, opts []WriteOption) error {
	scoped, err := r.forWrite(ctx)
	if err != nil {
		return err
	}
	if fn == nil {
		return scoped.recordFailure(errNilFunction)
	}
	return scoped.transactOnRow(ctx, "Modify", opts, func(scoped scopedTable) error { return r.modifyIn(ctx, scoped, fn) })
}

// transactOnRow runs fn in a transaction, for a call whose only option is a Durability.
func (st scopedTable) transactOnRow(ctx context.Context, call string, opts []WriteOption, fn func(scoped scopedTable) error) error {
	if _, inBatch := st.scope.(*Batch); inBatch {
		return st.recordFailure(fmt.Errorf("%w: %s reads, which a batch cannot; use Transact", ErrInvalid, call))
	}
	if _, err := st.db.durabilityOf(opts); err != nil {
		return st.recordFailure(err)
	}
	return st.inTransaction(ctx, opts, func(scoped scopedTable, opts []WriteOption) error {
		// An empty write validates the options: in the caller's transaction, none is allowed.
		if err := scoped.runWrite(ctx, opts, func(writeOp) error { return nil }); err != nil {
			return err
		}
		return fn(scoped)
	})
}

// modifyIn makes one attempt at modify, in the transaction of scoped.
func (r *rowRef) modifyIn(ctx context.Context, scoped scopedTable, fn func(row any) error) error {
	w := scoped.getWorkspace()
	buf := scoped.getStructBuffer()
	defer w.release()
	defer buf.release()
	batch, err := scoped.lookUpRow(ctx, w, r.key, r.partitionLen)
	if err != nil {
		return err
	}
	if err := w.decodeRow(batch, r.key, r.partitionLen); err != nil {
		return err
	}
	// fn may keep its pointer, so it gets a row of its own.
	own := reflect.New(scoped.rowType())
	receive := func(row any) { own.Elem().Set(reflect.ValueOf(row).Elem()) }
	load := func(to any) { reflect.ValueOf(to).Elem().Set(own.Elem()) }
	if err := buf.fromValues(w, receive); err != nil {
		return err
	}
	// Convert back before calling fn, so that a null which reads as zero does not count as changed.
	if err := buf.toValues(w, load); err != nil {
		return err
	}
	before := w.values.Clone()
	if err := fn(own.Interface()); err != nil {
		return err
	}
	if err := buf.toValues(w, load); err != nil {
		return scoped.recordFailure(err)
	}
	return scoped.withEditor(ctx, func(e *rowEditor) error { return e.setChanged(r.key, r.partitionLen, before, w.values) })
}

func sameValue(a, b keycodec.Value) bool {
	return a.Kind() == b.Kind() && a.Word() == b.Word() && bytes.Equal(a.Bytes(), b.Bytes())
}

// setChanged writes the values of the row at key that differ from before.
func (e *rowEditor) setChanged(key []byte, partitionLen int, before, after Row) error {
	if err := e.read(row.Rows, key, partitionLen); err != nil {
		return err
	}
	fresh := e.stamp
	if _, lastToExpire := newestAndLastToExpire(&e.stored); lastToExpire != nil {
		fresh = e.stampExpiringWith(cmp.Or(e.liveMarker(), lastToExpire))
	}
	for index, c := range e.table.columns {
		if sameValue(after[index], before[index]) {
			continue
		}
		if c.Role.IsKey() || c.Section() != row.Rows {
			err := fmt.Errorf("%w: Modify cannot change column %q, which is not a regular one", ErrInvalid, c.Name)
			return inTable(e.table.name, err)
		}
		stamp := fresh
		if old := e.liveCell(c.ID); old != nil {
			stamp = e.stampExpiringWith(old)
		}
		if err := e.replace(c.ID, after[index], stamp); err != nil {
			return err
		}
	}
	return nil
}

// SetTTL makes the whole row expire ttl from now, or never if ttl is zero. The row's values do not
// change, but it then counts as having been Put. Static values belong to the partition, and are
// not affected.
//
// SetTTL fails with [ErrNotFound] if the row does not exist, and never fails with [ErrConflict].
// The only option that it accepts is a [Durability].
//
//go:noinline
func (r RowRef[T]) SetTTL(ctx context.Context, ttl time.Duration, opts ...WriteOption) error {
	return r.ref.setTTL(ctx, ttl, opts)
}

func (r *rowRef) setTTL(ctx context.Context, ttl time.Duration, opts []WriteOption) error {
	scoped, err := r.forWrite(ctx)
	if err != nil {
		return err
	}
	return scoped.setTTL(ctx, r.key, r.partitionLen, ttl, opts)
}

func (st scopedTable) setTTL(ctx context.Context, key []byte, partitionLen int, ttl time.Duration, opts []WriteOption) error {
	if err := checkTTL(ttl); err != nil {
		return st.recordFailure(inTable(st.name, err))
	}
	stamp := row.Pending
	stamp.TTL = ttl.Microseconds()
	renew := func(scoped scopedTable) error {
		// Return ErrNotFound outside withEditor, where it would abort the caller's transaction.
		found := false
		err := scoped.withEditor(ctx, func(e *rowEditor) error {
			if err := e.read(row.Rows, key, partitionLen); err != nil {
				return err
			}
			if e.stored.Empty() {
				return nil
			}
			found = true
			return e.rewriteWithStamp(stamp)
		})
		if err == nil && !found {
			return ErrNotFound
		}
		return err
	}
	return retryOnConflict(func() error { return st.transactOnRow(ctx, "SetTTL", opts, renew) })
}

// rewriteWithStamp rewrites every live cell of the stored row, and its marker, with a new stamp.
func (e *rowEditor) rewriteWithStamp(stamp row.Stamp) error {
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
	return e.addRow(e.section, e.rowKey, e.rowPartitionLen)
}
