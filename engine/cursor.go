package engine

import (
	"cmp"
	"context"
	"fmt"
	"runtime"

	"github.com/ringstone/ringstone/internal/base/row"
)

// A Cursor iterates over a query's rows without copying them or allocating for each. It is
// returned by [Query.Cursor], and must be closed unless Next has returned false.
//
// A cursor that is not closed keeps memory and files from being freed until its context ends, the
// database is closed, or it is garbage collected. In the first two cases its current row stays
// valid.
//
// A nil Cursor can be closed, and its Err returns [ErrInvalid], but Next must not be called on it.
type Cursor struct {
	w   *workspace // nil once it has ended
	err error
	// rows holds the decoded rows, each of width values. The current one ends at end.
	rows       Row
	width, end int
	// cleanup is set by CloseWhenUnreachable, under the lock of read.Manager's cursor list.
	cleanup runtime.Cleanup
}

// Cursor returns a cursor over the query's rows, as they are at the time of the call. It never
// returns nil: if the query cannot begin, Next returns false and Err returns the error.
//
//go:noinline
func (q Query[T]) Cursor(ctx context.Context) *Cursor { return q.query.cursor(ctx) }

//go:noinline
func (q *query) cursor(ctx context.Context) *Cursor {
	c := new(Cursor)
	c.w, c.err = cmp.Or(q, zeroQuery).open(ctx, scanOptions{leased: true})
	if c.err == nil {
		c.w.lease.Begin(ctx, &c.w.reader, (*leaseHolder)(c))
	}
	return c
}

// leaseHolder implements read.Holder for a Cursor, without adding to its public methods.
type leaseHolder Cursor

func (c *leaseHolder) CloseWhenUnreachable() {
	c.cleanup = runtime.AddCleanup(c, (*workspace).endCursor, c.w)
}

// endCursor ends a cursor's read. The workspace returns to the pool only if nothing can still
// revoke its lease.
func (w *workspace) endCursor() {
	if w.lease.End() {
		w.release()
	} else {
		w.endRead()
	}
}

// Next advances to the next row and reports whether there is one. After it returns false, check
// [Cursor.Err].
func (c *Cursor) Next() bool {
	// There is no check for a nil c, which would make Next too large to inline.
	if c.end < len(c.rows) {
		c.end += c.width
		return true
	}
	return c.refill()
}

// refill is the slow path of Next: it decodes more rows, or closes the cursor.
func (c *Cursor) refill() bool {
	if c.w == nil {
		return false
	}
	c.rows = c.w.decodeRowsUnderLease()
	if c.rows == nil {
		c.Close()
		return false
	}
	c.width = len(c.w.values)
	c.end = c.width
	return true
}

// decodeRowsUnderLease calls decodeRows, unless the cursor's lease has been revoked.
func (w *workspace) decodeRowsUnderLease() Row {
	w.scan.err = w.lease.Enter()
	if w.scan.err != nil {
		return nil
	}
	defer w.lease.Leave()
	return w.decodeRows()
}

// Row returns the current row, in the order of [Query.Select] or else of [Table.Columns]. The row and
// its bytes are valid until the next call to Next or Close, and must not be modified.
// Use [Row.Clone] to keep it.
func (c *Cursor) Row() Row {
	if c == nil {
		return nil
	}
	return c.rows[c.end-c.width : c.end : c.end]
}

// Info returns the write time and expiry of the current row's value at index. It reports false if
// the value is null or belongs to a key column.
func (c *Cursor) Info(index int) (Info, bool) {
	if c == nil || index < 0 || index >= c.width {
		return Info{}, false
	}
	w := c.w
	column := w.table.columns[index]
	if c.Row()[index].IsNull() || column.Role.IsKey() {
		return Info{}, false
	}
	batch := w.reader.Batch
	i := w.scan.next - w.scan.count + c.end/c.width - 1
	if column.Section() == row.Statics {
		batch = w.reader.Static
		i = 0
	}
	batch.FillIn()
	for _, cell := range batch.Row(i).Cells {
		if cell.Column == column.ID {
			return w.infoOf(&cell, &cell), true
		}
	}
	return Info{}, false
}

// Err returns the error, if any, that ended the iteration.
func (c *Cursor) Err() error {
	if c == nil {
		return errNilCursor
	}
	return c.err
}

var errNilCursor = fmt.Errorf("%w: a nil Cursor; one comes from Query.Cursor", ErrInvalid)

// Close releases the cursor. It may be called more than once.
func (c *Cursor) Close() {
	if c != nil && c.w != nil {
		c.err = c.w.scan.err
		c.w.endCursor()
		c.cleanup.Stop()
		c.w = nil
		c.rows = nil
		c.width = 0
		c.end = 0
	}
}
