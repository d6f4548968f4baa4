package engine

import (
	"context"
	"fmt"

	"github.com/ringstone/ringstone/internal/base/row"
)

// Slice is a query of consecutive rows of one partition. Its bounds are on the clustering
// column that follows its [Partition.Prefix], if it has one. They speak of values, so GT
// means greater in a descending column too. Each bound narrows the slice further, and a
// zero value, such as "" or the zero time, is a bound like any other.
//
// A bound needs no rounding. One that the column cannot hold, such as time.Now() for a
// timestamp or 300 for a tinyint, keeps exactly the rows for which the comparison is true.
type Slice[T any] struct {
	Query[T]
}

// GT keeps the rows in which the column is greater than v.
func (s Slice[T]) GT(v any) Slice[T] { return Slice[T]{Query[T]{s.query.withBound(v, true, false)}} }

// GE keeps the rows in which the column is at least v.
func (s Slice[T]) GE(v any) Slice[T] { return Slice[T]{Query[T]{s.query.withBound(v, true, true)}} }

// LT keeps the rows in which the column is less than v.
func (s Slice[T]) LT(v any) Slice[T] { return Slice[T]{Query[T]{s.query.withBound(v, false, false)}} }

// LE keeps the rows in which the column is at most v.
func (s Slice[T]) LE(v any) Slice[T] { return Slice[T]{Query[T]{s.query.withBound(v, false, true)}} }

// BeginsWith keeps the rows in which the column, which is text or a blob, begins with
// prefix.
func (s Slice[T]) BeginsWith(prefix string) Slice[T] {
	return Slice[T]{Query[T]{s.query.withBeginsWith(prefix)}}
}

// DeleteRange deletes the slice's rows, with one small write. Static values stay. The
// slice must have a bound or a prefix, and no BeginsWith(""), or DeleteRange fails with
// [ErrInvalid].
func (s Slice[T]) DeleteRange(ctx context.Context, opts ...WriteOption) error {
	return s.query.require(kindSlice).deleteRange(ctx, opts)
}

// sliced returns a copy of q, which must have the given form, to narrow as a Slice.
func (q *query) cloneAsSlice(from queryKind) *query {
	q = q.require(from).clone()
	q.usableAs = kindSlice
	return q
}

func (q *query) withPrefix(values []any) *query {
	q = q.cloneAsSlice(kindPartition)
	q.depth, q.bounded = len(values), len(values) > 0
	if q.err == nil {
		q.keys, q.err = q.prefixRange(q.partition, 0, values)
		q.prefix = q.keys.Lo
	}
	return q
}

func (q *query) withBound(v any, lower, inclusive bool) *query {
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
	// The byte after the partition key leaves out its static row.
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
	q.keys, q.err = q.keys.Intersect(keys), q.keyError(err)
	return q
}

func (q *query) deleteRange(ctx context.Context, opts []WriteOption) error {
	switch {
	case q.err != nil:
	case !q.bounded:
		return q.withContextTx(ctx).recordFailure(fmt.Errorf("%w: DeleteRange needs a bound; DeleteAll deletes a partition", ErrInvalid))
	case q.emptyBeginsWith:
		return q.withContextTx(ctx).recordFailure(fmt.Errorf("%w: DeleteRange takes no BeginsWith of an empty prefix, which every row has", ErrInvalid))
	}
	return q.delete(ctx, opts, row.OfRange, q.partition)
}
