package engine

import (
	"cmp"
	"context"

	"github.com/ringstone/ringstone/internal/db/read"
)

// All returns all the query's rows. The caller may retain them, as with [Query.Each].
//
//go:noinline
func (q Query[T]) All(ctx context.Context) ([]T, error) {
	var all []T
	err := q.query.each(ctx, func(rows any) error {
		all = append(all, *rows.(*[]T)...)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return all, nil
}

// Each calls fn for each row, which fn may retain. If fn returns an error, Each stops and returns
// it. fn may write to the database: the query keeps reading the table as it was when it began.
//
// The strings, blobs and pointees of neighbouring structs are allocated together, in pieces of about 4 KiB.
// To keep a few from a large scan without their neighbours, copy them, as with [strings.Clone].
//
//go:noinline
func (q Query[T]) Each(ctx context.Context, fn func(T) error) error {
	if fn == nil {
		return errNilFunction
	}
	// The function is written twice, so that only a parallel query allocates it.
	if q.query.isParallel(ctx) {
		return q.query.eachInParts(ctx, func(rows any) error { return callEach(fn, rows) })
	}
	return q.query.each(ctx, func(rows any) error { return callEach(fn, rows) })
}

// each gives receive all the query's rows, on this goroutine.
func (q *query) each(ctx context.Context, receive rowsReceiver) error {
	w, err := cmp.Or(q, zeroQuery).open(ctx, scanOptions{})
	if err != nil {
		return err
	}
	defer w.release()
	buf := w.table.getStructBuffer()
	defer buf.release()
	_, err = buf.each(w, read.Unlimited, receive)
	return err
}

// eachInParts is each for a parallel query.
func (q *query) eachInParts(ctx context.Context, receive rowsReceiver) error {
	return q.inParts(ctx, func(ctx context.Context, _ int, part *query) error { return part.each(ctx, receive) })
}
