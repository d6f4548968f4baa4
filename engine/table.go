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
	target target
}

func (t *Table[T]) isZero() bool { return t == nil || t.target.handle == nil }

// In returns the table within a batch or a snapshot, or the transaction of [DB.Update]. Every
// call on the result, and on the queries made from it, is then a part of that. t itself is
// unchanged. In(nil) is the table outside any scope, where each write is a commit of its own
// unless it is given the context of [DB.Transact].
func (t *Table[T]) In(s Scope) *Table[T] {
	if t == nil {
		return nil
	}
	return &Table[T]{target{t.target.handle, s}}
}

// Columns returns the columns that t reads and writes, in the order of T's fields or of
// a Row's values.
func (t *Table[T]) Columns() []Column {
	if t.isZero() {
		return nil
	}
	columns := make([]Column, len(t.target.columns))
	for i, c := range t.target.columns {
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
		return errZeroHandle
	}
	in := t.target.within(ctx)
	for {
		var wr write
		err := in.beginWrite(ctx, &wr, opts)
		r := takeRecord[T](in.handle)
		if err == nil {
			err = r.toValues(wr.work, &v)
		}
		if err == nil {
			r.unsetFields(wr.work)
			err = wr.put()
		}
		r.release(in.handle)
		err = in.endWrite(ctx, &wr, err)
		if err == nil || !errors.Is(err, commit.ErrOutdated) {
			return err
		}
	}
}

// PutIfAbsent is Put unless a row is visible at v's key, and reports whether it wrote.
// The check and the write are one transaction. It takes no [Timestamp].
func (t *Table[T]) PutIfAbsent(ctx context.Context, v T, opts ...WriteOption) (written bool, err error) {
	if t.isZero() {
		return false, errZeroHandle
	}
	err = t.target.within(ctx).transact(ctx, opts, func(in target, opts []WriteOption) error {
		r := takeRecord[T](in.handle)
		defer r.release(in.handle)
		return in.write(ctx, opts, func(wr write) (err error) {
			if err := r.toValues(wr.work, &v); err != nil {
				return err
			}
			r.unsetFields(wr.work)
			written, err = in.putIfAbsent(&wr)
			return err
		})
	})
	return written && err == nil, err
}

// putIfAbsent puts the row in wr.values, unless one is visible at its key.
func (t target) putIfAbsent(wr *write) (written bool, _ error) {
	if wr.stamp.Time != row.Pending.Time {
		return false, fmt.Errorf("%w: a conditional write takes no timestamp", ErrInvalid)
	}
	if err := wr.locateRow(); err != nil {
		return false, err
	}
	w := t.takeWork()
	defer w.release()
	if _, err := t.find(wr.ctx, w, wr.key, wr.split); !errors.Is(err, ErrNotFound) {
		return false, err
	}
	return true, wr.put()
}

// Get returns the row with the given primary key, with its partition's static columns,
// or [ErrNotFound].
func (t *Table[T]) Get(ctx context.Context, key ...any) (v T, err error) {
	if t.isZero() {
		return v, errZeroHandle
	}
	w := t.target.takeWork()
	defer w.release()
	if err := t.target.get(ctx, w, key); err != nil {
		return v, err
	}
	r := takeRecord[T](t.target.handle)
	defer r.release(t.target.handle)
	err = r.fromValues(w, w.values, &v)
	return v, err
}

// Lend is Get without a copy or an allocation. It calls fn with the row, which fn must
// neither change nor keep, bytes included, and returns fn's error or [ErrNotFound].
func (t *Table[T]) Lend(ctx context.Context, fn func(Row) error, key ...any) error {
	if t.isZero() {
		return errZeroHandle
	} else if fn == nil {
		return errNilFunction
	}
	w := t.target.takeWork()
	defer w.release()
	if err := t.target.get(ctx, w, key); err != nil {
		return err
	}
	return fn(w.values)
}

// get sets w.values to the row at key.
func (t target) get(ctx context.Context, w *work, key []any) error {
	if err := w.locate(key, true); err != nil {
		return err
	}
	batch, err := t.find(ctx, w, w.key, w.split)
	if err != nil {
		return err
	}
	if t.respelled {
		return w.showRow(batch, w.key, w.split)
	}
	w.showKey(w.values, 0)
	return w.showValues(batch, w.key[:w.split])
}

// find begins a read in w, and returns a run whose only row is the one at key.
func (t target) find(ctx context.Context, w *work, key []byte, split int) (*row.ColumnBatch, error) {
	if err := t.beginRead(ctx, w); err != nil {
		return nil, err
	}
	batch, err := w.reader.Get(row.Rows, key, split)
	w.reader.CountGet(t.usage)
	if batch == nil && err == nil {
		err = ErrNotFound
	}
	return batch, err
}

// showRow sets all of w.values from what find returned.
func (w *work) showRow(batch *row.ColumnBatch, key []byte, split int) error {
	w.clusteringBytes = w.clusteringBytes[:0]
	if err := errors.Join(w.showPartition(key), w.showClustering(w.values, key[split:])); err != nil {
		return err
	}
	return w.showValues(batch, key[:split])
}

// showValues sets the values outside the key, and reads the static ones to do so.
func (w *work) showValues(batch *row.ColumnBatch, partition []byte) error {
	w.showCells(row.Rows, batch, 0, 1)
	if len(w.plan.slots[row.Statics]) == 0 {
		return nil
	}
	static, err := w.reader.Get(row.Statics, partition, len(partition))
	w.showCells(row.Statics, static, 0, 1)
	return err
}
