package engine

import (
	"cmp"
	"fmt"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/read"
	"github.com/ringstone/ringstone/keycodec"
)

// A Query selects some of a table's rows, in storage order: by token (the hash of the routing
// columns), then partition key, then clustering key. A Query is immutable: each method returns a
// new one. Nothing is read until a method that takes a context is called, and any error in building
// the query is reported then.
//
// The order of the method calls does not matter, so Limit(20).Reverse() selects the last 20 rows.
// A second call of a method overrides the first, except for Where.
//
// [Partition], [Slice] and [Route] each embed a Query, which can be passed on by itself. If that
// field is replaced by a limited, reversed or unrelated query, their own methods fail with
// [ErrInvalid], so that they never delete more than the query reads.
type Query[T any] struct {
	// All the state is behind one pointer, which keeps the wrappers of the methods small.
	query *query
}

// query is the part of a Query that does not depend on its row type. Once a Query holds it, it
// is immutable.
type query struct {
	scopedTable
	err      error // the first error in building the query
	usableAs queryKind

	// The query reads keys, except those in gap. A gap represents a token range that wraps around the ring.
	keys, gap row.Range
	// partition or route, if not nil, is the partition or routing key that all the keys begin with.
	partition, route []byte
	// after, if not nil, is a key or key prefix that the rows must come after. Its first
	// partitionLen bytes are a partition key.
	after        []byte
	partitionLen int

	// prefix is the partition key and the first depth clustering columns. A Slice's bounds are
	// on the next column.
	prefix []byte
	depth  int
	// bounded is set by a prefix or a bound, and emptyBeginsWith by BeginsWith(""). DeleteRange
	// uses them to avoid deleting a whole partition by accident.
	bounded, emptyBeginsWith bool

	where []read.Condition
	// clustering, unless its Hi is nil, holds the clustering keys of all the rows that meet where.
	clustering row.Range
	// selected, if not nil, is the table bound to the columns of Select.
	selected *boundTable
	// workers is how many goroutines may share the scan. Zero stands for one.
	workers int

	limit, perPartition int
	reverse             bool
	staticOnly          bool // set by StaticRows
	distinct            bool // set by Partitions
}

// fullScan returns a new query for the whole table.
func (st scopedTable) fullScan() *query {
	if st.boundTable == nil {
		return zeroQuery.clone()
	}
	return &query{scopedTable: st, keys: row.Everything, limit: read.Unlimited, perPartition: read.Unlimited}
}

// queryKind is a bit set of the types that embed Query: Partition, Slice and Route.
type queryKind uint8

const (
	kindPartition queryKind = 1 << iota
	kindSlice
	kindRoute
)

var errQueryReplaced = fmt.Errorf("%w: the Query of a Partition, Slice or Route has been replaced; "+
	"keep a refined one in a variable of type Query", ErrInvalid)

// require returns q if it is usable as the given kind, and otherwise a query that fails.
func (q *query) require(kind queryKind) *query {
	q = cmp.Or(q, zeroQuery)
	if q.usableAs&kind == 0 {
		q = q.clone()
		q.fail(errQueryReplaced)
	}
	return q
}

// clone returns a copy of q that may be modified. The copy is usable only as a plain Query.
//
//go:noinline
func (q *query) clone() *query {
	q = new(*cmp.Or(q, zeroQuery))
	q.usableAs = 0
	return q
}

func (q *query) fail(err error) {
	if q.err == nil {
		q.err = err
	}
}

// Scan returns a query for the whole table.
//
//go:noinline
func (t *Table[T]) Scan() Query[T] {
	return Query[T]{(*untypedTable)(t).scan()}
}

//go:noinline
func (t *untypedTable) scan() *query { return t.scopedOrZero().fullScan() }

// Tokens returns a query for the partitions whose tokens are in r. Use it with
// [keycodec.SplitRing] or [Table.Split] to divide a scan among goroutines. A range with equal
// ends, such as the zero TokenRange, is the whole ring.
//
//go:noinline
func (t *Table[T]) Tokens(r keycodec.TokenRange) Query[T] {
	return Query[T]{(*untypedTable)(t).tokens(r)}
}

func (t *untypedTable) tokens(r keycodec.TokenRange) *query {
	q := t.scan()
	if r.From < r.To {
		q.keys = row.Range{Lo: row.AfterToken(r.From), Hi: row.AfterToken(r.To)}
	} else {
		q.gap = row.Range{Lo: row.AfterToken(r.To), Hi: row.AfterToken(r.From)}
	}
	return q
}

// Reverse returns a query that reads the rows from last to first. It does not change the meaning
// of bounds.
//
//go:noinline
func (q Query[T]) Reverse() Query[T] { return Query[T]{q.query.reversed()} }

func (q *query) reversed() *query {
	q = q.clone()
	q.reverse = true
	return q
}

// Limit returns a query that reads at most n rows. Limit(0) reads none.
//
//go:noinline
func (q Query[T]) Limit(n int) Query[T] { return Query[T]{q.query.withLimit(n)} }

func (q *query) withLimit(n int) *query {
	q = q.clone()
	q.limit = n
	if n < 0 {
		q.fail(fmt.Errorf("%w: a limit of %d", ErrInvalid, n))
	}
	return q
}

// LimitPerPartition returns a query that reads at most the first n rows of each partition, in the
// direction of reading, and skips the rest without reading them. n must be positive.
//
//go:noinline
func (q Query[T]) LimitPerPartition(n int) Query[T] {
	return Query[T]{q.query.withPerPartitionLimit(n)}
}

func (q *query) withPerPartitionLimit(n int) *query {
	q = q.clone()
	q.perPartition = n
	if n <= 0 {
		q.fail(fmt.Errorf("%w: a limit of %d rows for each partition", ErrInvalid, n))
	}
	return q
}

// Partitions returns a query that lists partitions without reading all their rows. It yields one
// result for each partition that has a row or a static value, in which only the partition key and
// the static columns are set.
//
//go:noinline
func (q Query[T]) Partitions() Query[T] { return Query[T]{q.query.withDistinct()} }

func (q *query) withDistinct() *query {
	q = q.clone()
	q.distinct = true
	return q
}

// StaticRows returns a query that, like CQL, also yields one result for each partition that has a
// static value but no row. Its clustering and regular columns are null. A [Slice] yields no such
// result.
//
//go:noinline
func (q Query[T]) StaticRows() Query[T] { return Query[T]{q.query.withStaticOnly()} }

func (q *query) withStaticOnly() *query {
	q = q.clone()
	q.staticOnly = true
	return q
}

// StartAfter returns a query that begins after the given key, in the direction of reading. The key
// is a clustering key in a query of one partition, and a primary key otherwise. Trailing
// clustering values may be omitted, which skips all the rows with that prefix. As with the bounds
// of a [Slice], a clustering value need not be one that its column can hold.
//
//go:noinline
func (q Query[T]) StartAfter(key ...any) Query[T] { return Query[T]{q.query.withStartAfter(key)} }

func (q *query) withStartAfter(key []any) *query {
	q = q.clone()
	if q.err == nil {
		q.err = q.startAfter(key)
	}
	return q
}

func (q *query) startAfter(key []any) error {
	partition := q.partition
	if partition != nil && len(key) == 0 {
		return q.wrongCount(0, "clustering key", q.keySchema.Clustering)
	}
	if partition == nil {
		n := len(q.keySchema.Partition)
		if len(key) < n || len(key) > len(q.keySchema.Key) {
			return q.wrongCount(len(key), "primary key", q.keySchema.Key)
		}
		w := q.getWorkspace()
		defer w.release()
		if err := w.encodeKeyArgs(key[:n], keyPrefix); err != nil {
			return err
		}
		partition = w.key
		key = key[n:]
	}
	at, err := q.keyBoundOf(partition, 0, key)
	q.after = at.startKey()
	q.partitionLen = len(partition)
	return err
}

// prefixRange returns the keys that begin with prefix followed by the given values, which are for
// the clustering columns from first on.
func (bt *boundTable) prefixRange(prefix []byte, first int, given []any) (row.Range, error) {
	w := bt.getWorkspace()
	t := bt.keySchema
	defer w.release()
	if first+len(given) > len(t.Clustering) {
		return row.Range{}, bt.wrongCount(first+len(given), "clustering key", t.Clustering)
	}
	err := w.convertKeyArgs(t.Clustering[first:], bt.keyKinds[len(t.Partition)+first:], given)
	if err != nil {
		return row.Range{}, err
	}
	w.key, err = t.Codec.AppendClustering(append(w.key[:0], prefix...), first, w.keyValues)
	if err != nil {
		return row.Range{}, bt.keyError(err)
	}
	return row.Under(w.key), nil
}
