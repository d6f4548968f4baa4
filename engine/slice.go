package engine

import (
	"context"
	"fmt"

	"github.com/ringstone/ringstone/internal/base/row"
)

// A Slice is a query for consecutive rows of one partition. Its bounds apply to the first
// clustering column, or to the one after its [Partition.Prefix]. Bounds compare values, not
// positions, so GT means greater even in a descending column. Each bound narrows the slice
// further. A zero value, such as "" or the zero time, is a bound like any other.
//
// Bounds need not be rounded. One that the column cannot hold, such as time.Now() for a timestamp
// or 300 for a tinyint, keeps exactly the rows for which the comparison is true.
type Slice[T any] struct {
	Query[T]
}

// GT keeps the rows in which the column is greater than v.
//
//go:noinline
func (s Slice[T]) GT(v any) Slice[T] { return Slice[T]{Query[T]{s.query.withBound(v, greater)}} }

// GE keeps the rows in which the column is at least v.
//
//go:noinline
func (s Slice[T]) GE(v any) Slice[T] { return Slice[T]{Query[T]{s.query.withBound(v, greaterOrEqual)}} }

// LT keeps the rows in which the column is less than v.
//
//go:noinline
func (s Slice[T]) LT(v any) Slice[T] { return Slice[T]{Query[T]{s.query.withBound(v, less)}} }

// LE keeps the rows in which the column is at most v.
//
//go:noinline
func (s Slice[T]) LE(v any) Slice[T] { return Slice[T]{Query[T]{s.query.withBound(v, lessOrEqual)}} }

// BeginsWith keeps the rows in which the column, which is text or a blob, begins with
// prefix.
//
//go:noinline
func (s Slice[T]) BeginsWith(prefix string) Slice[T] {
	return Slice[T]{Query[T]{s.query.withBeginsWith(prefix)}}
}

// DeleteRange deletes the slice's rows by writing a single range tombstone. Static values are not
// affected. It fails with [ErrInvalid] if the slice has neither a bound nor a prefix, or has
// BeginsWith("").
//
//go:noinline
func (s Slice[T]) DeleteRange(ctx context.Context, opts ...WriteOption) error {
	return s.query.deleteRange(ctx, opts)
}

// cloneAsSlice returns a copy of q, which must be usable as the given kind, to be narrowed as a
// Slice.
func (q *query) cloneAsSlice(from queryKind) *query {
	q = q.require(from).clone()
	q.usableAs = kindSlice
	return q
}

func (q *query) withPrefix(values []any) *query {
	q = q.cloneAsSlice(kindPartition)
	q.depth = len(values)
	q.bounded = len(values) > 0
	if q.err == nil {
		q.keys, q.err = q.prefixRange(q.partition, 0, values)
		q.prefix = q.keys.Lo
	}
	return q
}

// comparison is the operator of a Slice's bound.
type comparison uint8

const (
	greater comparison = iota
	greaterOrEqual
	less
	lessOrEqual
)

// withBound returns q narrowed to the rows whose next clustering column compares so with v.
func (q *query) withBound(v any, operator comparison) *query {
	q = q.cloneAsSlice(kindSlice)
	q.bounded = true
	if q.err != nil {
		return q
	}
	at, err := q.keyBoundOf(q.prefix, q.depth, []any{v})
	if err != nil {
		q.err = err
		return q
	}
	equal := at.equal()
	keep := row.Everything
	lower := operator == greater || operator == greaterOrEqual
	inclusive := operator == greaterOrEqual || operator == lessOrEqual
	// In a descending column, a lower bound on values is an upper bound on keys.
	starts := lower != q.keySchema.Clustering[q.depth].Descending
	switch {
	case starts && inclusive:
		keep.Lo = equal.Lo
	case starts:
		keep.Lo = equal.Hi
	case inclusive:
		keep.Hi = equal.Hi
	default:
		keep.Hi = equal.Lo
	}
	// Start one byte past the partition key, to exclude the partition's static row.
	keep = keep.Intersect(row.Range{Lo: equal.Lo[:len(q.partition)+1], Hi: keep.Hi})
	q.keys = q.keys.Intersect(keep)
	return q
}

func (q *query) withBeginsWith(prefix string) *query {
	q = q.cloneAsSlice(kindSlice)
	q.bounded = true
	if q.err != nil {
		return q
	}
	q.emptyBeginsWith = q.emptyBeginsWith || prefix == ""
	if q.depth == len(q.keySchema.Clustering) {
		q.err = q.wrongCount(q.depth+1, "clustering key", q.keySchema.Clustering)
		return q
	}
	keys, err := q.keySchema.Clustering[q.depth].BeginsWith(q.prefix, prefix)
	q.keys = q.keys.Intersect(keys)
	q.err = q.keyError(err)
	return q
}

func (q *query) deleteRange(ctx context.Context, opts []WriteOption) error {
	q = q.require(kindSlice)
	var err error
	switch {
	case q.err != nil:
		err = q.err
	case !q.bounded:
		err = fmt.Errorf("%w: DeleteRange needs a bound; DeleteAll deletes a partition", ErrInvalid)
	case q.emptyBeginsWith:
		err = fmt.Errorf("%w: DeleteRange takes no BeginsWith of an empty prefix, which every row has", ErrInvalid)
	}
	if err != nil {
		return q.withContextTx(ctx).recordFailure(err)
	}
	return q.delete(ctx, opts, row.OfRange, q.partition)
}
