package engine

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/ringstone/ringstone/engine/internal/bind"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/keycodec"
)

// EachBatch calls fn with the query's rows, some dozens at a time, column by column. The columns are
// those of [Query.Select], or else of [Table.Columns]. If fn returns an error, EachBatch stops and returns it.
//
//go:noinline
func (q Query[T]) EachBatch(ctx context.Context, fn func(*ColumnBatch) error) error {
	return q.query.eachBatch(ctx, fn)
}

func (q *query) eachBatch(ctx context.Context, fn func(*ColumnBatch) error) error {
	if fn == nil {
		return errNilFunction
	}
	q = cmp.Or(q, zeroQuery)
	scan := func(ctx context.Context, _ int, part *query) error {
		w, err := part.open(ctx, scanOptions{mixesPartitions: true})
		if err != nil {
			return err
		}
		batch := &ColumnBatch{w: w, buffers: make([]columnBuffers, len(w.vectors))}
		defer func() {
			batch.w = nil
			w.release()
		}()
		for w.nextVectors(row.MaxRows) {
			if err := fn(batch); err != nil || batch.misuse != nil {
				return cmp.Or(batch.misuse, err)
			}
		}
		return w.scan.err
	}
	if q.isParallel(ctx) {
		return q.inParts(ctx, scan)
	}
	return scan(ctx, 0, q)
}

// A ColumnBatch holds some consecutive rows of a query, column by column. Its methods take the index
// of a column among those that [Query.EachBatch] reads, and return a slice with an element for each
// row, which is zero for a null. The batch, its slices and their bytes are valid only during
// the call that it was passed to, and must not be modified.
//
// If a method is given a column that does not exist or is not of its type, it returns zeros, and
// EachBatch then fails with [ErrInvalid].
type ColumnBatch struct {
	w       *workspace // nil once the scan has ended
	buffers []columnBuffers
	misuse  error
}

// columnBuffers backs the slices that a ColumnBatch returns for one column.
type columnBuffers struct {
	integers []int64
	floats   []float64
	bytes    [][]byte
	nulls    []bool
	values   []keycodec.Value
}

// Len returns the number of rows.
func (b *ColumnBatch) Len() int {
	if b == nil || b.w == nil {
		return 0
	}
	return b.w.scan.count
}

// Int64s returns a column of signed integers of fixed size, or of another type that [keycodec.Value.Int64]
// takes, as that method gives it. For a uint64, a boolean or an instant, use [ColumnBatch.Values].
func (b *ColumnBatch) Int64s(column int) []int64 {
	v, buffers := b.vector(column, "Int64s", func(k keycodec.Kind) bool { return keycodec.FromWord(k, 1).Int64() != 0 })
	out := resized(&buffers.integers, b.Len())
	if v.Repeated || v.Kind == keycodec.KindDate || !row.AllLive(v.States) {
		for i := range out {
			out[i] = v.At(i).Int64()
		}
		return out
	}
	for i, word := range v.Words[:len(out)] {
		out[i] = int64(word)
	}
	return out
}

// Float64s returns a float or double column.
func (b *ColumnBatch) Float64s(column int) []float64 {
	isFloat := func(k keycodec.Kind) bool { return k == keycodec.KindFloat || k == keycodec.KindDouble }
	v, buffers := b.vector(column, "Float64s", isFloat)
	out := resized(&buffers.floats, b.Len())
	if v.Repeated || v.Kind == keycodec.KindFloat || !row.AllLive(v.States) {
		for i := range out {
			out[i] = v.At(i).Float64()
		}
		return out
	}
	for i, word := range v.Words[:len(out)] {
		out[i] = math.Float64frombits(word)
	}
	return out
}

// Bytes returns a column of text, blobs or another type that is not a word, as
// [keycodec.Value.Bytes] gives it.
func (b *ColumnBatch) Bytes(column int) [][]byte {
	v, buffers := b.vector(column, "Bytes", func(k keycodec.Kind) bool { return !k.IsWord() })
	out := resized(&buffers.bytes, b.Len())
	for i := range out {
		out[i] = v.At(i).Bytes()
	}
	return out
}

// Values returns a column of any type.
func (b *ColumnBatch) Values(column int) []keycodec.Value {
	v, buffers := b.vector(column, "Values", func(keycodec.Kind) bool { return true })
	out := resized(&buffers.values, b.Len())
	for i := range out {
		out[i] = v.At(i)
	}
	return out
}

// Nulls reports for each row whether a column is null.
func (b *ColumnBatch) Nulls(column int) []bool {
	v, buffers := b.vector(column, "Nulls", func(keycodec.Kind) bool { return true })
	out := resized(&buffers.nulls, b.Len())
	for i := range out {
		out[i] = v.At(i).IsNull()
	}
	return out
}

// vector returns a column for the named method, which takes the kinds that suit. If it cannot, it
// records the misuse and returns a column of nulls.
func (b *ColumnBatch) vector(column int, method string, suits func(keycodec.Kind) bool) (*bind.Vector, *columnBuffers) {
	switch {
	case b.Len() == 0:
	case column < 0 || column >= len(b.buffers):
		b.misuse = fmt.Errorf("%w: %s(%d) of a batch of the columns %q", ErrInvalid, method, column, namesOf(b.w.table.columns))
	case !suits(b.w.vectors[column].Kind):
		c := &b.w.table.columns[column]
		b.misuse = inColumn(b.w.table.name, c.Name, fmt.Errorf("%w: %s cannot return the type %s; Values can", ErrInvalid, method, c.Type))
	default:
		return &b.w.vectors[column], &b.buffers[column]
	}
	return &bind.Vector{Repeated: true}, new(columnBuffers)
}

// resized gives *s the length n, and returns it.
func resized[E any](s *[]E, n int) []E {
	*s = slices.Grow((*s)[:0], n)[:n]
	return slices.Clip(*s)
}
