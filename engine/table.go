package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/commit"
)

// Table reads and writes one table's rows as values of type T: a struct, from
// [OpenTable], or a [Row], from [DB.Table].
type Table[T any] struct {
	scoped scopedTable
}

func (t *Table[T]) isZero() bool { return t == nil || t.scoped.boundTable == nil }

// In returns the table within a batch or a snapshot, or the transaction of [DB.Update]. Every
// call on the result, and on the queries made from it, is then a part of that. t itself is
// unchanged. In(nil) is the table outside any scope, where each write is a commit of its own
// unless it is given the context of [DB.Transact].
func (t *Table[T]) In(s Scope) *Table[T] {
	if t == nil {
		return nil
	}
	return &Table[T]{scopedTable{t.scoped.boundTable, s}}
}

// Columns returns the columns that t reads and writes, in the order of T's fields or of
// a Row's values.
func (t *Table[T]) Columns() []Column {
	if t.isZero() {
		return nil
	}
	columns := make([]Column, len(t.scoped.columns))
	for i, c := range t.scoped.columns {
		columns[i] = columnOf(c)
	}
	return columns
}

// Put inserts a row, or overwrites the regular columns that T has, nulls included. Other
// columns keep their values. The whole row then expires by this call's [TTL] or the table's,
// but for the cells that were given a TTL of their own.
//
// A static field that is not zero is stored too, and expires no sooner than it would have.
// A struct's counter that is not zero is stored only if the counter has no value yet, since
// a stale field would undo what [RowRef.Add] has done.
//
// Put reads nothing, unless it has such a counter, or a TTL bears on a static field or on
// columns that it does not write. It never fails with [ErrConflict]. To change a row that you
// have read, use [RowRef.Modify], which keeps the expiry and loses no concurrent write.
func (t *Table[T]) Put(ctx context.Context, v T, opts ...WriteOption) error {
	if t.isZero() {
		return errZeroTable
	}
	scoped := t.scoped.withContextTx(ctx)
	for {
		var op writeOp
		err := scoped.beginWrite(ctx, &op, opts)
		buf := getStructBuffer[T](scoped.boundTable)
		if err == nil {
			err = buf.toValues(op.workspace, &v)
		}
		if err == nil {
			buf.clearZeroFields(op.workspace)
			err = op.put()
		}
		buf.release(scoped.boundTable)
		err = scoped.endWrite(ctx, &op, err)
		if err == nil || !errors.Is(err, commit.ErrOutdated) {
			return err
		}
	}
}

// PutIfAbsent is Put unless a row is visible at v's key, and reports whether it wrote.
// The check and the write are one transaction. It takes no [Timestamp].
func (t *Table[T]) PutIfAbsent(ctx context.Context, v T, opts ...WriteOption) (written bool, err error) {
	if t.isZero() {
		return false, errZeroTable
	}
	err = t.scoped.withContextTx(ctx).inTransaction(ctx, opts, func(scoped scopedTable, opts []WriteOption) error {
		buf := getStructBuffer[T](scoped.boundTable)
		defer buf.release(scoped.boundTable)
		return scoped.runWrite(ctx, opts, func(op writeOp) (err error) {
			if err := buf.toValues(op.workspace, &v); err != nil {
				return err
			}
			buf.clearZeroFields(op.workspace)
			written, err = scoped.putIfAbsent(&op)
			return err
		})
	})
	return written && err == nil, err
}

// putIfAbsent puts the row in wr.values, unless one is visible at its key.
func (st scopedTable) putIfAbsent(op *writeOp) (written bool, _ error) {
	if op.stamp.Time != row.Pending.Time {
		return false, fmt.Errorf("%w: a conditional write takes no timestamp", ErrInvalid)
	}
	if err := op.encodeRowKey(); err != nil {
		return false, err
	}
	w := st.getWorkspace()
	defer w.release()
	if _, err := st.lookUpRow(op.ctx, w, op.key, op.partitionLen); !errors.Is(err, ErrNotFound) {
		return false, err
	}
	return true, op.put()
}

// Get returns the row with the given primary key, with its partition's static columns,
// or [ErrNotFound].
func (t *Table[T]) Get(ctx context.Context, key ...any) (v T, err error) {
	if t.isZero() {
		return v, errZeroTable
	}
	w := t.scoped.getWorkspace()
	defer w.release()
	if err := t.scoped.get(ctx, w, key); err != nil {
		return v, err
	}
	buf := getStructBuffer[T](t.scoped.boundTable)
	defer buf.release(t.scoped.boundTable)
	err = buf.fromValues(w, w.values, &v)
	return v, err
}

// Lend is Get without a copy or an allocation. It calls fn with the row, which fn must
// neither change nor keep, bytes included, and returns fn's error or [ErrNotFound].
func (t *Table[T]) Lend(ctx context.Context, fn func(Row) error, key ...any) error {
	if t.isZero() {
		return errZeroTable
	} else if fn == nil {
		return errNilFunction
	}
	w := t.scoped.getWorkspace()
	defer w.release()
	if err := t.scoped.get(ctx, w, key); err != nil {
		return err
	}
	return fn(w.values)
}

// get sets w.values to the row at key.
func (st scopedTable) get(ctx context.Context, w *workspace, key []any) error {
	if err := w.encodeKeyArgs(key, true); err != nil {
		return err
	}
	batch, err := st.lookUpRow(ctx, w, w.key, w.partitionLen)
	if err != nil {
		return err
	}
	if st.normalizesKey {
		return w.decodeRow(batch, w.key, w.partitionLen)
	}
	w.setKeyColumns(w.values, 0)
	return w.decodeValues(batch, w.key[:w.partitionLen])
}

// find begins a read in w, and returns a run whose only row is the one at key.
func (st scopedTable) lookUpRow(ctx context.Context, w *workspace, key []byte, partitionLen int) (*row.ColumnBatch, error) {
	if err := st.beginRead(ctx, w); err != nil {
		return nil, err
	}
	batch, err := w.reader.Get(row.Rows, key, partitionLen)
	w.reader.CountGet(st.metrics)
	if batch == nil && err == nil {
		err = ErrNotFound
	}
	return batch, err
}

// decodeRow sets all of w.values from what find returned.
func (w *workspace) decodeRow(batch *row.ColumnBatch, key []byte, partitionLen int) error {
	w.clusteringBytes = w.clusteringBytes[:0]
	if err := errors.Join(w.decodePartitionKey(key), w.decodeClusteringKey(w.values, key[partitionLen:])); err != nil {
		return err
	}
	return w.decodeValues(batch, key[:partitionLen])
}

// decodeValues sets the values outside the key, and reads the static ones to do so.
func (w *workspace) decodeValues(batch *row.ColumnBatch, partition []byte) error {
	w.decodeCells(row.Rows, batch, 0, 1)
	if len(w.plan.slots[row.Statics]) == 0 {
		return nil
	}
	static, err := w.reader.Get(row.Statics, partition, len(partition))
	w.decodeCells(row.Statics, static, 0, 1)
	return err
}
