package engine

import (
	"cmp"
	"context"
	"fmt"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/read"
	"github.com/ringstone/ringstone/keycodec"
)

// Query is some of a table's rows, in storage order: by token, then partition key,
// then clustering key. It is a value: each method returns a new query, and nothing is
// read until All, Each, Page or Cursor, which also return any error made on the way.
//
// The order of the calls does not matter, so Limit(20).Reverse() is the last 20 rows. A
// second call of a method takes the place of the first.
//
// A [Partition], a [Slice] and a [Route] each embed their Query, which can be taken to
// pass on. If a limited, reversed or unrelated one is put in its place, their own methods
// fail with [ErrInvalid], so that none deletes more than the query reads.
type Query[T any] struct {
	// One word keeps down the code that the compiler makes for each T.
	query *query
}

// query is a Query whatever its row type. Once a Query holds it, it never changes.
type query struct {
	scopedTable
	err      error
	usableAs queryKind

	keys, gap row.Range
	// partition or route, if not nil, holds all the keys.
	partition, route []byte
	// after, if not nil, is a key or a prefix of one that the rows must come after. Its
	// first split bytes are a partition key.
	after        []byte
	partitionLen int

	// A Slice's bounds are on the column after prefix, which is the partition key and
	// depth clustering columns.
	prefix []byte
	depth  int
	// emptyBeginsWith is set by a BeginsWith that keeps every row.
	bounded, emptyBeginsWith bool

	limit, perPartition           int
	reverse, staticOnly, distinct bool
}

func (st scopedTable) fullScan() *query {
	if st.boundTable == nil {
		return zeroQuery.clone()
	}
	return &query{scopedTable: st, keys: row.Everything, limit: read.Unlimited, perPartition: read.Unlimited}
}

// form is a set of the types, other than Query, whose methods may use a query.
type queryKind uint8

const (
	kindPartition queryKind = 1 << iota
	kindSlice
	kindRoute
)

var errQueryReplaced = fmt.Errorf("%w: the Query of a Partition, Slice or Route has been replaced; keep a refined one in a variable of type Query", ErrInvalid)

// as returns q if it has the form, and otherwise a query that fails.
func (q *query) require(f queryKind) *query {
	if q = cmp.Or(q, zeroQuery); q.usableAs&f == 0 {
		q = q.clone()
		q.fail(errQueryReplaced)
	}
	return q
}

// fork returns a copy of q to change, which has no form.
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

// Scan returns a query of the whole table.
func (t *Table[T]) Scan() Query[T] { return Query[T]{t.scopedOrZero().fullScan()} }

func (t *Table[T]) scopedOrZero() scopedTable {
	if t == nil {
		return scopedTable{}
	}
	return t.scoped
}

// Tokens returns a query of the partitions whose tokens are in r. With
// [keycodec.SplitRing] or [Table.Split] it divides a scan among goroutines. A range whose
// ends are equal, as the zero one's are, is the whole ring.
func (t *Table[T]) Tokens(r keycodec.TokenRange) Query[T] {
	return Query[T]{t.scopedOrZero().tokens(r)}
}

func (st scopedTable) tokens(r keycodec.TokenRange) *query {
	q := st.fullScan()
	if r.From < r.To {
		q.keys = row.Range{Lo: row.AfterToken(r.From), Hi: row.AfterToken(r.To)}
	} else {
		q.gap = row.Range{Lo: row.AfterToken(r.To), Hi: row.AfterToken(r.From)}
	}
	return q
}

// Reverse reads the rows from last to first. Bounds mean the same as without it.
func (q Query[T]) Reverse() Query[T] {
	q.query = q.query.clone()
	q.query.reverse = true
	return q
}

// Limit reads at most n rows, so Limit(0) reads none.
func (q Query[T]) Limit(n int) Query[T] { return Query[T]{q.query.withLimit(n)} }

func (q *query) withLimit(n int) *query {
	q = q.clone()
	q.limit = n
	if n < 0 {
		q.fail(fmt.Errorf("%w: a limit of %d", ErrInvalid, n))
	}
	return q
}

// LimitPerPartition reads at most the first n rows of each partition, in the direction of
// reading, and skips the rest unread. n must be positive.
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

// Partitions lists the partitions, without going through their rows. It gives one
// result for each that has a row or a static value, in which only the partition key and
// the static columns are set.
func (q Query[T]) Partitions() Query[T] {
	q.query = q.query.clone()
	q.query.distinct = true
	return q
}

// StaticRows also gives one result for each partition that has a static value and no
// row, as CQL does. Its clustering and regular columns are null. A [Slice] has none.
func (q Query[T]) StaticRows() Query[T] {
	q.query = q.query.clone()
	q.query.staticOnly = true
	return q
}

// StartAfter begins after a position, in the direction of reading. In a query of one
// partition the position is a clustering key, and otherwise a primary key. It may lack
// clustering values at its end, and then stands for all the rows that begin so. As with
// the bounds of a [Slice], a clustering value need not be one that its column can hold.
func (q Query[T]) StartAfter(key ...any) Query[T] { return Query[T]{q.query.withStartAfter(key)} }

func (q *query) withStartAfter(key []any) *query {
	if q = q.clone(); q.err == nil {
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
		if err := w.encodeKeyArgs(key[:n], false); err != nil {
			return err
		}
		partition, key = w.key, key[n:]
	}
	at, err := q.keyBoundOf(partition, 0, key)
	q.after = at.startKey()
	q.partitionLen = len(partition)
	return err
}

// extend returns the keys that begin with prefix and then the values of the clustering
// columns from the given one.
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
	if w.key, err = t.Codec.AppendClustering(append(w.key[:0], prefix...), first, w.keyValues); err != nil {
		return row.Range{}, bt.keyError(err)
	}
	return row.Under(w.key), nil
}

// All returns the rows, which are the caller's to keep.
func (q Query[T]) All(ctx context.Context) ([]T, error) {
	var rows []T
	err := q.Each(ctx, func(v T) error {
		if rows == nil && q.query.limit != read.Unlimited {
			rows = make([]T, 0, min(q.query.limit, row.MaxRows))
		}
		rows = append(rows, v)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return rows, nil
}

// Each calls fn with each row, which is fn's to keep, and stops at fn's first error, which
// it returns. fn may write: the query goes on reading the table as it was when it began.
func (q Query[T]) Each(ctx context.Context, fn func(T) error) error {
	if fn == nil {
		return errNilFunction
	}
	w, err := cmp.Or(q.query, zeroQuery).open(ctx, 0, false)
	if err != nil {
		return err
	}
	defer w.release()
	buf := getStructBuffer[T](w.table)
	defer buf.release(w.table)
	var v T
	for w.next() {
		if err := buf.fromValues(w, w.row(), &v); err != nil {
			return err
		}
		if err := fn(v); err != nil {
			return err
		}
	}
	return w.scan.err
}
