package engine

import (
	"cmp"
	"context"
	"errors"
	"iter"

	"github.com/ringstone/ringstone/internal/db/read"
)

// errEnough ends a scan that has found what its caller wants.
var errEnough = errors.New("no more rows are wanted")

// Rows returns an iterator over the query's rows:
//
//	for row, err := range q.Rows(ctx) {
//		if err != nil {
//			return err
//		}
//		...
//	}
//
// An error comes with a zero row, and ends the loop. Each loop runs the query anew, and leaving it
// releases all that it held. As with [Query.Each], the loop may retain rows and write to the database.
//
//go:noinline
func (q Query[T]) Rows(ctx context.Context) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		err := q.query.eachUntilEnough(ctx, func(rows any) error {
			for _, row := range *rows.(*[]T) {
				if !yield(row, nil) {
					return errEnough
				}
			}
			return nil
		})
		if err != nil {
			var zero T
			yield(zero, err)
		}
	}
}

// eachUntilEnough is each for a receiver that may return errEnough.
func (q *query) eachUntilEnough(ctx context.Context, receive rowsReceiver) error {
	if err := q.each(ctx, receive); !errors.Is(err, errEnough) {
		return err
	}
	return nil
}

// First returns the query's first row, or [ErrNotFound] if it has none. For the last row, reverse
// the query.
//
//go:noinline
func (q Query[T]) First(ctx context.Context) (v T, err error) {
	err = q.query.first(ctx, func(rows any) error {
		v = (*rows.(*[]T))[0]
		return nil
	})
	return v, err
}

func (q *query) first(ctx context.Context, receive rowsReceiver) error {
	found := false
	err := q.atMostOne().each(ctx, func(rows any) error {
		found = true
		return receive(rows)
	})
	if err == nil && !found {
		return ErrNotFound
	}
	return err
}

// atMostOne returns q limited to its first row.
func (q *query) atMostOne() *query {
	q = q.clone()
	q.limit = min(q.limit, 1)
	return q
}

// Exists reports whether the query has a row. It stops at the first, and does not build it.
//
//go:noinline
func (q Query[T]) Exists(ctx context.Context) (bool, error) { return q.query.exists(ctx) }

func (q *query) exists(ctx context.Context) (bool, error) {
	search := func(ctx context.Context, _ int, part *query) error {
		count, err := part.atMostOne().count(ctx)
		if count > 0 {
			return errEnough
		}
		return err
	}
	var err error
	if q.isParallel(ctx) {
		err = q.inParts(ctx, search)
	} else {
		err = search(ctx, 0, q)
	}
	if errors.Is(err, errEnough) {
		return true, nil
	}
	return false, err
}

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
	_, err = w.bufferForReads().each(w, read.Unlimited, receive)
	return err
}

// eachInParts is each for a parallel query.
func (q *query) eachInParts(ctx context.Context, receive rowsReceiver) error {
	return q.inParts(ctx, func(ctx context.Context, _ int, part *query) error { return part.each(ctx, receive) })
}
