package engine

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/ringstone/ringstone/internal/base/row"
)

// A Partition is a query for all the rows with one partition key, in clustering order.
type Partition[T any] struct {
	Query[T]
}

// Partition returns the partition with the given values of the partition columns.
//
//go:noinline
func (t *Table[T]) Partition(key ...any) Partition[T] {
	return Partition[T]{Query[T]{(*untypedTable)(t).partition(key)}}
}

// zeroQuery stands for the query of a zero Table, and for a zero Query.
var zeroQuery = &query{err: errZeroTable}

func (t *untypedTable) partition(key []any) *query {
	if t.isZero() {
		return zeroQuery
	}
	q := t.scoped.fullScan()
	q.usableAs = kindPartition | kindSlice
	q.err = q.narrowToPartition(key)
	return q
}

func (q *query) narrowToPartition(key []any) error {
	if len(key) != len(q.keySchema.Partition) {
		return q.wrongCount(len(key), "partition key", q.keySchema.Partition)
	}
	w := q.getWorkspace()
	defer w.release()
	if err := w.encodeKeyArgs(key, keyPrefix); err != nil {
		return err
	}
	q.keys = row.Under(w.key)
	q.partition = q.keys.Lo
	q.prefix = q.keys.Lo
	return nil
}

// DeleteAll deletes the partition's rows and static values. It writes a single tombstone,
// regardless of how many rows there are.
//
//go:noinline
func (p Partition[T]) DeleteAll(ctx context.Context, opts ...WriteOption) error {
	return p.query.deletePartition(ctx, opts)
}

func (q *query) deletePartition(ctx context.Context, opts []WriteOption) error {
	q = q.require(kindPartition)
	return q.delete(ctx, opts, row.OfPartition, q.partition)
}

// delete writes a range tombstone over q.keys. owner is the partition or routing key that they
// begin with.
func (q *query) delete(ctx context.Context, opts []WriteOption, extent row.Extent, owner []byte) error {
	scoped := q.withContextTx(ctx)
	if q.err != nil {
		return scoped.recordFailure(q.err)
	}
	return scoped.runWrite(ctx, opts, func(op writeOp) error { return op.addRangeTombstone(extent, owner, q.keys) })
}

// SetStatics sets, clears or edits static columns, as [RowRef.Set] does for regular columns.
//
// A static value expires according to its own TTL, even if the partition keeps receiving rows. So
// in a table with a default TTL, SetStatics fails with [ErrInvalid] unless it is given a [TTL];
// TTL(0) keeps the values until they are deleted. Clearing or editing a column needs no TTL.
//
// A call with an [Edit] does not accept a TTL, so in such a table it cannot also set other values:
// make two calls within [DB.Transact]. An edited value keeps its expiry, and one that was null
// never expires.
//
//go:noinline
func (p Partition[T]) SetStatics(ctx context.Context, columns Columns, opts ...WriteOption) error {
	return p.query.setStatics(ctx, columns, opts)
}

func (q *query) setStatics(ctx context.Context, columns Columns, opts []WriteOption) error {
	q = q.require(kindPartition)
	scoped := q.withContextTx(ctx)
	if q.err != nil {
		return scoped.recordFailure(q.err)
	}
	return scoped.set(ctx, row.Statics, q.partition, len(q.partition), columns, opts)
}

// checkStaticTTL rejects static values that would silently take the table's default TTL.
func (op *writeOp) checkStaticTTL(cells []cell, hasEdit bool) error {
	takesDefaultTTL := op.stamp.TTL != 0 && !op.hasTTL && !op.expireApart
	if !takesDefaultTTL || !hasValue(cells) {
		return nil
	}
	advice := "give SetStatics TTL(0) to keep them, or the TTL that they should have"
	if hasEdit {
		advice += ", in a call without an Edit"
	}
	err := fmt.Errorf("%w: static values would expire after the table's TTL of %v, while newer rows remain; %s",
		ErrInvalid, time.Duration(op.stamp.TTL)*time.Microsecond, advice)
	return inTable(op.table.name, err)
}

// Statics returns a row in which only the partition key and the static columns are set,
// or [ErrNotFound] if the partition has no static value.
//
//go:noinline
func (p Partition[T]) Statics(ctx context.Context) (v T, err error) {
	err = p.query.statics(ctx, func(row any) { v = *row.(*T) })
	return v, err
}

func (q *query) statics(ctx context.Context, receive rowReceiver) error {
	q = q.require(kindPartition)
	if q.err != nil {
		return q.err
	}
	w := q.getWorkspace()
	defer w.release()
	if err := q.beginRead(ctx, w); err != nil {
		return err
	}
	static, err := w.reader.Get(row.Statics, q.partition, len(q.partition))
	if static == nil {
		return cmp.Or(err, ErrNotFound)
	}
	clear(w.values)
	w.decodeCells(row.Statics, static)
	if err := w.decodePartitionKey(q.partition); err != nil {
		return err
	}
	return w.bufferForReads().fromValues(w, receive)
}

// Prefix returns the rows whose first clustering columns have the given values. Bounds on the
// result apply to the next column. With no values it returns every row, as a [Slice] to which
// bounds can be added one at a time.
//
//go:noinline
func (p Partition[T]) Prefix(values ...any) Slice[T] {
	return Slice[T]{Query[T]{p.query.withPrefix(values)}}
}

// GT returns the rows whose first clustering column is greater than v.
//
//go:noinline
func (p Partition[T]) GT(v any) Slice[T] {
	return Slice[T]{Query[T]{p.query.withBound(v, greater)}}
}

// GE returns the rows whose first clustering column is at least v.
//
//go:noinline
func (p Partition[T]) GE(v any) Slice[T] {
	return Slice[T]{Query[T]{p.query.withBound(v, greaterOrEqual)}}
}

// LT returns the rows whose first clustering column is less than v.
//
//go:noinline
func (p Partition[T]) LT(v any) Slice[T] {
	return Slice[T]{Query[T]{p.query.withBound(v, less)}}
}

// LE returns the rows whose first clustering column is at most v.
//
//go:noinline
func (p Partition[T]) LE(v any) Slice[T] {
	return Slice[T]{Query[T]{p.query.withBound(v, lessOrEqual)}}
}

// BeginsWith returns the rows whose first clustering column, which is text or a blob,
// begins with prefix.
//
//go:noinline
func (p Partition[T]) BeginsWith(prefix string) Slice[T] {
	return Slice[T]{Query[T]{p.query.withBeginsWith(prefix)}}
}
