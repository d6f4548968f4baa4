package engine

import (
	"context"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/keycodec"
)

// Route is a query of all the partitions with one routing key, which lie together. In a
// table whose partition columns are all routing columns, it is one partition, and
// so its StartAfter takes a clustering key.
type Route[T any] struct {
	Query[T]
}

// Route returns the route with the given values of the routing columns.
func (t *Table[T]) Route(key ...any) Route[T] {
	return Route[T]{Query[T]{t.scopedOrZero().routeOf(key)}}
}

func (st scopedTable) routeOf(key []any) *query {
	if st.boundTable == nil {
		return zeroQuery
	}
	q := st.fullScan()
	q.usableAs = kindRoute
	if st.keySchema.Routed() {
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
	kinds := make([]keycodec.Kind, len(routing))
	defer w.release()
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

// DeleteAll deletes every partition of the route, with one small write.
func (r Route[T]) DeleteAll(ctx context.Context, opts ...WriteOption) error {
	if r.query = r.query.require(kindRoute); r.query.route == nil {
		return r.query.delete(ctx, opts, row.OfPartition, r.query.partition)
	}
	return r.query.delete(ctx, opts, row.OfRoute, r.query.route)
}

// Compact flushes, and then rewrites the files that hold any of the route. What has been
// deleted, overwritten or has expired in the route is then in no file and no log, once older
// snapshots and cursors are closed. A tombstone in its grace period keeps its key.
func (r Route[T]) Compact(ctx context.Context) error {
	if r.query = r.query.require(kindRoute); r.query.err != nil {
		return r.query.err
	} else if ctx == nil {
		return errNilContext
	}
	return r.query.db.store.CompactRange(ctx, r.query.id, r.query.keys)
}
