package engine

import (
	"cmp"
	"context"
	"fmt"
	"runtime"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/read"
)

// Cursor reads a query's rows without copying them, and allocates nothing for each. It
// comes from [Query.Cursor], and must be closed, unless Next has returned false. One that is
// not holds on to memory and files until its context ends, the database is closed, or it
// is collected. Its current row stays valid through the first two.
//
// A nil Cursor can be closed, and its Err is [ErrInvalid], but Next must not be called on it.
type Cursor struct {
	w   *workspace // nil once it has ended
	err error
	// rows is the current row and those after it that are ready, each of width values.
	rows  Row
	width int
	// cleanup is set, under the store's lock, while the cursor is open.
	cleanup runtime.Cleanup
}

// Cursor begins to read the query. The cursor sees the table as it is now. It is never
// nil: if the query cannot begin, Next returns false and Err says why.
func (q Query[T]) Cursor(ctx context.Context) *Cursor { return q.query.cursor(ctx) }

//go:noinline
func (q *query) cursor(ctx context.Context) *Cursor {
	c := new(Cursor)
	c.w, c.err = cmp.Or(q, zeroQuery).open(ctx, 0, true)
	if c.err == nil {
		c.w.lease.Begin(ctx, &c.w.reader, (*leaseHolder)(c))
	}
	return c
}

// leaseHolder is a Cursor as the store knows it.
type leaseHolder Cursor

func (c *leaseHolder) CloseWhenUnreachable() {
	c.cleanup = runtime.AddCleanup(c, (*workspace).endCursor, c.w)
}

func (w *workspace) endCursor() {
	if w.lease.End() {
		w.release()
	} else {
		w.endRead()
	}
}

// Next moves to the next row and reports whether there is one. If not, see Err.
func (c *Cursor) Next() bool {
	// With a test for nil this would be too large to inline.
	if len(c.rows) > c.width {
		c.rows = c.rows[c.width:]
		return true
	}
	return c.refill()
}

func (c *Cursor) refill() bool {
	if c.w == nil || !c.w.decodeBatchUnderLease() {
		c.Close()
		return false
	}
	c.rows, c.width = c.w.scan.rows, len(c.w.values)
	return true
}

// decodeBatchUnderLease is showStretch for a Cursor.
func (w *workspace) decodeBatchUnderLease() bool {
	if w.scan.err = w.lease.Enter(); w.scan.err != nil {
		return false
	}
	defer w.lease.Leave()
	return w.decodeBatch()
}

// Row returns the current row, in the order of [Table.Columns]. It and its bytes are lent
// until the next call of Next or Close, and must not be changed: see [Row.Clone].
func (c *Cursor) Row() Row {
	if c == nil {
		return nil
	}
	return c.rows[:c.width:c.width]
}

// Info returns when the current row's value at an index was written and when it expires.
// It returns false for null, and for a column of the key.
func (c *Cursor) Info(index int) (Info, bool) {
	if c == nil || index < 0 || index >= c.width || c.rows[index].IsNull() || c.w.table.columns[index].Role.IsKey() {
		return Info{}, false
	}
	w := c.w
	column := w.table.columns[index]
	batch := w.reader.Batch
	i := w.scan.next - len(c.rows)/c.width
	if column.Section() == row.Statics {
		batch, i = w.reader.Static, 0
	}
	for _, cell := range batch.Row(i).Cells {
		if cell.Column == column.ID {
			return w.infoOf(&cell, &cell), true
		}
	}
	return Info{}, false
}

// Err returns the error that ended the cursor, if one did.
func (c *Cursor) Err() error {
	if c == nil {
		return errNilCursor
	}
	return c.err
}

var errNilCursor = fmt.Errorf("%w: a nil Cursor; one comes from Query.Cursor", ErrInvalid)

// Close ends the cursor. It may be called more than once.
func (c *Cursor) Close() {
	if c != nil && c.w != nil {
		c.err = c.w.scan.err
		c.w.endCursor()
		c.cleanup.Stop()
		c.w = nil
		c.rows = nil
		c.width = 0
	}
}

// open begins the query, which has already given taken rows of the partition that it
// starts in. The caller must release the result. A leased one may lose its sources before that.
func (q *query) open(ctx context.Context, taken int, leased bool) (*workspace, error) {
	if q.err != nil {
		return nil, q.err
	}
	w := q.getWorkspace()
	if err := q.beginRead(ctx, w); err != nil {
		w.release()
		return nil, err
	}
	w.query = read.Query{
		Keys: q.keys, Gap: q.gap, Partition: q.partition, Route: q.route, Reverse: q.reverse,
		Limit: q.limit, PerPartition: q.perPartition, Taken: taken, Copies: leased,
		Statics: len(w.plan.slots[row.Statics]) > 0, StaticOnly: q.staticOnly || q.distinct,
	}
	if q.distinct {
		w.query.PerPartition = 1
	}
	w.query.Lone = len(q.keySchema.Clustering) == 0 && w.query.PerPartition == read.Unlimited
	if q.after != nil {
		rest := row.Range{Lo: row.AppendAfter(nil, q.after), Hi: row.Everything.Hi}
		if q.reverse {
			rest = row.Range{Hi: q.after}
		}
		w.query.Keys = q.keys.Intersect(rest)
		w.query.Resumed = q.after[:q.partitionLen]
	}
	w.scan = scanState{distinct: q.distinct}
	w.reader.Scan(ctx, &w.query)
	return w, nil
}
