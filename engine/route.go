package engine

import (
	"context"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/keycodec"
)

// A Route is a query for all the partitions that share one routing key, which are stored together.
// If all of a table's partition columns are routing columns, a route is a single partition, and
// its StartAfter takes a clustering key.
type Route[T any] struct {
	Query[T]
}

// Route returns the route with the given values of the routing columns.
//
//go:noinline
func (t *Table[T]) Route(key ...any) Route[T] {
	return Route[T]{Query[T]{(*untypedTable)(t).route(key)}}
}

func (t *untypedTable) route(key []any) *query {
	if t.isZero() {
		return zeroQuery
	}
	q := t.scoped.fullScan()
	q.usableAs = kindRoute
	if q.keySchema.Routed() {
		q.err = q.narrowToRoute(key)
	} else {
		q.err = q.narrowToPartition(key)
	}
	return q
}

func (q *query) narrowToRoute(key []any) (err error) {
	routing := q.keySchema.Routing
	if len(key) != len(routing) {
		return q.wrongCount(len(key), "routing key", routing)
	}
	w := q.getWorkspace()
	defer w.release()
	kinds := make([]keycodec.Kind, len(routing))
	for i, c := range routing {
		kinds[i] = c.Type.Kind()
	}
	if err := w.convertKeyArgs(routing, kinds, key); err != nil {
		return err
	}
	if w.key, err = q.keySchema.Codec.Route().AppendPartition(w.key[:0], w.keyValues); err != nil {
		return q.keyError(err)
	}
	q.keys = row.Under(w.key)
	q.route = q.keys.Lo
	return nil
}

// DeleteAll deletes every partition of the route. It writes a single tombstone, regardless of how
// many there are.
//
//go:noinline
func (r Route[T]) DeleteAll(ctx context.Context, opts ...WriteOption) error {
	return r.query.deleteRoute(ctx, opts)
}

func (q *query) deleteRoute(ctx context.Context, opts []WriteOption) error {
	q = q.require(kindRoute)
	if q.route == nil {
		return q.delete(ctx, opts, row.OfPartition, q.partition)
	}
	return q.delete(ctx, opts, row.OfRoute, q.route)
}

// Compact flushes, and then rewrites the files that hold any part of the route. Once older
// snapshots and cursors are closed, the route's deleted, overwritten and expired data is then
// gone from every file, including the write-ahead log. A tombstone that is still in its grace
// period remains, with its key.
//
//go:noinline
func (r Route[T]) Compact(ctx context.Context) error { return r.query.compactRoute(ctx) }

func (q *query) compactRoute(ctx context.Context) error {
	q = q.require(kindRoute)
	if q.err != nil {
		return q.err
	}
	if ctx == nil {
		return errNilContext
	}
	return q.db.store.CompactRange(ctx, q.id, q.keys)
}
