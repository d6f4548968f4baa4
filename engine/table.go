package engine

import (
	"context"
	"errors"

	"github.com/ringstone/ringstone/engine/internal/bind"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/commit"
)

// This file holds the two calls to start reading from.
//
// A put runs untypedTable.put, then writeOp.put, which encodes the row into a batch, then
// scopedTable.endWrite, which hands the batch to commit.Pipeline.Commit.
//
// A get runs untypedTable.get, then scopedTable.get, which pins the table and asks
// read.Reader.GetValues, and so read.Getter, for the values of the row.
//
// The generic types are shells. Every package that names a Table[T] compiles all their methods
// again for that T, each with up to 15 wrappers. So a method only calls the untyped core, and is
// marked go:noinline to keep its body out of the wrappers. struct_buffer.go says how a T crosses
// over, and bench/compile measures the cost.

// A Table reads and writes one table's rows as values of type T: a struct, from
// [OpenTable], or a [Row], from [DB.Table].
type Table[T any] struct {
	scoped scopedTable
}

// untypedTable is a Table of any row type. A *Table[T] converts to a pointer to it, even if nil.
type untypedTable struct {
	scoped scopedTable
}

func (t *untypedTable) isZero() bool { return t == nil || t.scoped.boundTable == nil }

func (t *untypedTable) scopedOrZero() scopedTable {
	if t == nil {
		return scopedTable{}
	}
	return t.scoped
}

// In returns a copy of t that is scoped to a batch, a bulk load, a snapshot, or the transaction of
// [DB.Update]. Every call on the result, and on the queries made from it, is part of that scope. In(nil)
// returns the table without a scope, where each write is its own commit unless it is given the
// context of [DB.Transact].
func (t *Table[T]) In(s Scope) *Table[T] {
	// In must be inlined, or its result would be allocated.
	if t == nil {
		return nil
	}
	return &Table[T]{scoped: t.scoped.in(s)}
}

// Columns returns the columns that t reads and writes, in the order of T's fields or of
// a Row's values.
//
//go:noinline
func (t *Table[T]) Columns() []Column { return (*untypedTable)(t).columns() }

func (t *untypedTable) columns() []Column {
	if t.isZero() {
		return nil
	}
	columns := make([]Column, len(t.scoped.columns))
	for i, c := range t.scoped.columns {
		columns[i] = columnOf(c)
	}
	return columns
}

// Put inserts a row, or overwrites the regular columns that T has, including with nulls. Other
// columns keep their values. The whole row then expires according to this call's [TTL], or else
// the table's default, except for cells that were given their own TTL.
//
// A non-zero static field is stored too; Put never shortens the life of a static value. A struct's
// non-zero counter is stored only if the counter has no value yet, because a stale field would
// undo the effect of [RowRef.Add].
//
// Put does not read the row, unless it has such a counter or an [If], or a TTL affects a static field
// or a column that it does not write. It never fails with [ErrConflict]. To change a row that you
// have read, use [RowRef.Modify], which keeps the expiry and loses no concurrent write.
//
//go:noinline
func (t *Table[T]) Put(ctx context.Context, v T, opts ...WriteOption) error {
	return (*untypedTable)(t).put(ctx, bind.AddressOf(&v), func(to any) { *to.(*T) = v }, opts)
}

// put writes the row at given, which load copies.
func (t *untypedTable) put(ctx context.Context, given bind.Address, load rowLoader, opts []WriteOption) error {
	if t.isZero() {
		return errZeroTable
	}
	scoped := t.scoped.withContextTx(ctx)
	if hasCondition(opts) {
		return scoped.putIf(ctx, new(conditionalWrite), load, opts)
	}
	// This is scopedTable.runWrite written out, since Put is the hottest write path.
	for {
		var op writeOp
		err := scoped.beginWrite(ctx, &op, opts)
		switch {
		case err != nil:
		case bind.GetFields(op.table.getter, given, op.values, &op.argBytes):
			err = op.put()
		default:
			err = op.putLoaded(load)
		}
		err = scoped.endWrite(ctx, &op, err)
		if err == nil || !errors.Is(err, commit.ErrOutdated) {
			return err
		}
	}
}

// PutIfAbsent is like [Table.Put], but writes only if no row exists at v's key, and reports
// whether it wrote. The check and the write are one transaction. It does not accept a [Timestamp].
//
//go:noinline
func (t *Table[T]) PutIfAbsent(ctx context.Context, v T, opts ...WriteOption) (written bool, err error) {
	return (*untypedTable)(t).putIfAbsent(ctx, func(to any) { *to.(*T) = v }, opts)
}

func (t *untypedTable) putIfAbsent(ctx context.Context, load rowLoader, opts []WriteOption) (written bool, err error) {
	if t.isZero() {
		return false, errZeroTable
	}
	scoped := t.scoped.withContextTx(ctx)
	if hasCondition(opts) {
		return false, scoped.recordFailure(errTakesNoCondition)
	}
	err = scoped.putIf(ctx, &conditionalWrite{mustBeAbsent: true}, load, opts)
	if err == ErrConditionFailed { //nolint:errorlint // if it is wrapped, the row that was found could not be synced
		return false, nil
	}
	return err == nil, err
}

// Get returns the row with the given primary key, including its partition's static columns. It
// returns [ErrNotFound] if there is no such row.
//
//go:noinline
func (t *Table[T]) Get(ctx context.Context, key ...any) (v T, err error) {
	err = (*untypedTable)(t).get(ctx, key, func(row any) { v = *row.(*T) })
	return v, err
}

func (t *untypedTable) get(ctx context.Context, key []any, receive rowReceiver) error {
	if t.isZero() {
		return errZeroTable
	}
	w := t.scoped.getWorkspace()
	defer w.release()
	if err := t.scoped.get(ctx, w, key); err != nil {
		return err
	}
	return w.bufferForReads().fromValues(w, receive)
}

// Lend is like [Table.Get], but calls fn with the row instead of copying it, and does not
// allocate. The row and its bytes are valid only until fn returns, and must not be modified. Lend
// returns fn's error, or [ErrNotFound] if there is no such row.
//
//go:noinline
func (t *Table[T]) Lend(ctx context.Context, fn func(Row) error, key ...any) error {
	return (*untypedTable)(t).lend(ctx, fn, key)
}

func (t *untypedTable) lend(ctx context.Context, fn func(Row) error, key []any) error {
	if t.isZero() {
		return errZeroTable
	}
	if fn == nil {
		return errNilFunction
	}
	w := t.scoped.getWorkspace()
	defer w.release()
	if err := t.scoped.get(ctx, w, key); err != nil {
		return err
	}
	return fn(w.values)
}

// get reads the row with the given primary key into w.values.
func (st scopedTable) get(ctx context.Context, w *workspace, key []any) error {
	if err := w.encodeKeyArgs(key, fullKey); err != nil {
		return err
	}
	if err := st.beginRead(ctx, w); err != nil {
		return err
	}
	if err := w.getValues(w.key, w.partitionLen); err != nil {
		return err
	}
	if st.normalizesKey {
		return w.decodeKey(w.key, w.partitionLen)
	}
	// The key columns are the caller's own arguments, so they need no decoding.
	w.setKeyColumns(0)
	return nil
}

// getValues sets the non-key columns of w.values from the row at key, or returns ErrNotFound. A read must
// have begun.
func (w *workspace) getValues(key []byte, partitionLen int) error {
	found, err := w.reader.GetValues(key, partitionLen, &w.plan.projections, w.values)
	w.reader.CountGet(w.table.metrics)
	if !found && err == nil {
		return ErrNotFound
	}
	return err
}

// lookUpRow begins a read in w and returns a column batch that holds only the row at key, with all its
// cells and their stamps, or ErrNotFound. The batch is valid until w is released.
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
