package engine

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/ringstone/ringstone/engine/internal/bind"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/base/total"
	"github.com/ringstone/ringstone/keycodec"
)

// Count returns how many rows the query has.
//
// Like Sum, Min and Max it builds no rows. They are quickest for regular columns of numbers and
// for conditions on those, which they work out on the numbers as files store them.
//
//go:noinline
func (q Query[T]) Count(ctx context.Context) (int64, error) { return q.query.count(ctx) }

// Sum returns the sum of a column over the query's rows, leaving out nulls. It is a double for a
// float or double column, a uint64 for a uint64 one, and a bigint for the other integers of fixed size.
//
// A sum of integers is exact, and fails with [ErrLimit] if its type cannot hold it. One of floats may
// differ in its last digits as the rows move between memory and files.
//
//go:noinline
func (q Query[T]) Sum(ctx context.Context, column string) (keycodec.Value, error) {
	return q.query.sum(ctx, column)
}

// Min returns the least value of a column over the query's rows, in the order of [keycodec.Compare].
// It leaves out nulls, and returns null if there is nothing else.
//
//go:noinline
func (q Query[T]) Min(ctx context.Context, column string) (keycodec.Value, error) {
	least, _, err := q.query.extremes(ctx, column)
	return least, err
}

// Max is like [Query.Min], for the greatest value.
//
//go:noinline
func (q Query[T]) Max(ctx context.Context, column string) (keycodec.Value, error) {
	_, greatest, err := q.query.extremes(ctx, column)
	return greatest, err
}

func (q *query) count(ctx context.Context) (int64, error) {
	q, err := q.withColumns(nil)
	if err != nil {
		return 0, err
	}
	result, err := q.aggregate(ctx)
	if err != nil {
		return 0, err
	}
	return result.total.Count, nil
}

func (q *query) sum(ctx context.Context, column string) (keycodec.Value, error) {
	q, err := q.withColumns([]string{column})
	if err != nil {
		return keycodec.Value{}, err
	}
	kind, ok := sumKinds[q.kinds[0]]
	if !ok {
		err := fmt.Errorf("%w: Sum takes floats and integers of fixed size, but its type is %s", ErrInvalid, q.columns[0].Type)
		return keycodec.Value{}, inColumn(q.name, column, err)
	}
	result, err := q.aggregate(ctx)
	if err != nil {
		return keycodec.Value{}, err
	}
	if kind == keycodec.KindDouble {
		return keycodec.FromWord(kind, math.Float64bits(result.total.FloatSum())), nil
	}
	exact := result.total.IntegerSum()
	sum, _, err := keycodec.AppendValue(nil, kind, exact)
	if err != nil {
		return keycodec.Value{}, inColumn(q.name, column, fmt.Errorf("%w: the sum, %v, does not fit a %v", ErrLimit, exact, kind))
	}
	return sum, nil
}

// sumKinds maps the kinds that can be summed to the kinds of their sums.
var sumKinds = map[keycodec.Kind]keycodec.Kind{
	keycodec.KindTinyint:  keycodec.KindBigint,
	keycodec.KindSmallint: keycodec.KindBigint,
	keycodec.KindInt:      keycodec.KindBigint,
	keycodec.KindBigint:   keycodec.KindBigint,
	keycodec.KindUint64:   keycodec.KindUint64,
	keycodec.KindFloat:    keycodec.KindDouble,
	keycodec.KindDouble:   keycodec.KindDouble,
}

func (q *query) extremes(ctx context.Context, column string) (least, greatest keycodec.Value, err error) {
	q, err = q.withColumns([]string{column})
	if err != nil {
		return least, greatest, err
	}
	result, err := q.aggregate(ctx)
	if err != nil {
		return least, greatest, err
	}
	if t := &result.total; t.Count > 0 {
		return keycodec.FromWord(q.kinds[0], t.Order.Word(t.Min)), keycodec.FromWord(q.kinds[0], t.Order.Word(t.Max)), nil
	}
	return result.least, result.greatest, nil
}

// withColumns returns q with the named columns in place of those of its table.
func (q *query) withColumns(names []string) (_ *query, err error) {
	q = cmp.Or(q, zeroQuery)
	if q.err != nil {
		return nil, q.err
	}
	q = q.clone()
	q.selected = nil
	q.boundTable, err = q.choose(names)
	return q, err
}

// aggregate is what is known of the rows of a query that is bound to one column, or to none.
type aggregate struct {
	// total is of the rows if there is no column, and of the column if it holds words.
	total total.Total
	// least and greatest are of a column that holds bytes.
	least, greatest keycodec.Value
}

// aggregate reads all of q's rows.
func (q *query) aggregate(ctx context.Context) (*aggregate, error) {
	if !q.isParallel(ctx) {
		result := new(aggregate)
		return result, result.scan(ctx, q)
	}
	parts := make([]aggregate, q.partCount())
	err := q.inParts(ctx, func(ctx context.Context, i int, part *query) error { return parts[i].scan(ctx, part) })
	result := &parts[0]
	for i := 1; i < len(parts); i++ {
		result.total.Add(&parts[i].total)
		result.addBytes(parts[i].least)
		result.addBytes(parts[i].greatest)
	}
	return result, err
}

// scan adds the rows of q, on one goroutine.
func (a *aggregate) scan(ctx context.Context, q *query) error {
	opts := scanOptions{mixesPartitions: true, total: &a.total}
	if len(q.columns) > 0 {
		column := &q.columns[0]
		a.total.Order = total.OrderOf(q.kinds[0])
		a.total.Column = row.Column{ID: column.ID, Form: schema.FormOf(q.kinds[0])}
		if column.Role != schema.Regular || !q.kinds[0].IsWord() {
			opts.total = nil
		}
	}
	w, err := q.open(ctx, opts)
	if err != nil {
		return err
	}
	defer w.release()
	for w.nextVectors(row.MaxRows) {
		if len(w.vectors) == 0 {
			a.total.Count += int64(w.scan.count)
		} else {
			a.add(&w.vectors[0], w.scan.count)
		}
	}
	return w.scan.err
}

// add adds n rows of a vector.
func (a *aggregate) add(v *bind.Vector, n int) {
	for i := range n {
		if value := v.At(i); value.Kind().IsWord() {
			a.total.AddWord(value.Word())
		} else {
			a.addBytes(value)
		}
	}
}

// addBytes adds a value that is null or holds bytes.
func (a *aggregate) addBytes(value keycodec.Value) {
	if value.IsNull() {
		return
	}
	if a.least.IsNull() || keycodec.Compare(value, a.least) < 0 {
		a.least = value.Clone()
	}
	if keycodec.Compare(value, a.greatest) > 0 {
		a.greatest = value.Clone()
	}
}
