package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/keycodec"
)

// editor reads a row in a transaction, and writes cells to it.
type rowEditor struct {
	writeOp
	tx *Tx

	// stored is the visible row, or static row, at the key at. It is empty if there is none.
	stored          row.Row
	section         row.Section
	rowKey          []byte
	rowPartitionLen int
}

// withEditor calls fn with an editor. The target's scope must be a transaction.
func (st scopedTable) withEditor(ctx context.Context, fn func(*rowEditor) error) error {
	return st.runWrite(ctx, nil, func(op writeOp) error {
		if err := st.beginRead(ctx, op.workspace); err != nil {
			return err
		}
		return fn(&rowEditor{writeOp: op, tx: st.scope.(*Tx)})
	})
}

// read turns e to the row at key. What it has written before does not show.
func (e *rowEditor) read(section row.Section, key []byte, partitionLen int) error {
	e.section = section
	e.rowKey, e.rowPartitionLen = key, partitionLen
	e.stored.Reset()
	batch, err := e.reader.Get(section, key, partitionLen)
	if batch != nil {
		e.stored.Set(batch.Row(0))
	}
	return err
}

// live returns the stored cell that holds a column's value, or nil.
func (e *rowEditor) liveCell(column uint32) *row.Cell {
	for i := range e.stored.Cells {
		if c := &e.stored.Cells[i]; c.Column == column && c.State == row.Live {
			return c
		}
	}
	return nil
}

func (e *rowEditor) liveMarker() *row.Cell {
	if e.stored.Marker.State != row.Live {
		return nil
	}
	return &e.stored.Marker
}

// expiresWithRow reports whether a stored cell is live, and was not given a TTL of its own.
// A row's expiry is its marker's. One that was never put has only the table's TTL.
func (e *rowEditor) expiresWithRow(c *row.Cell) bool {
	if marker := e.liveMarker(); marker != nil {
		return c.State == row.Live && c.Expiry() == marker.Expiry()
	}
	return c.State == row.Live && c.TTL == e.plan.schema.TTL
}

// rowExpiryCell returns a cell whose expiry is the row's, and that is not among those being
// replaced, or nil.
func (e *rowEditor) rowExpiryCell(replaced []cell) (lead *row.Cell) {
	if marker := e.liveMarker(); marker != nil {
		return marker
	}
	for i := range e.stored.Cells {
		c := &e.stored.Cells[i]
		if e.expiresWithRow(c) && !hasCell(replaced, c.Column) && (lead == nil || c.Expiry() > lead.Expiry()) {
			lead = c
		}
	}
	return lead
}

// stampExpiringWith returns the stamp with which a new value expires when a stored cell does.
func (e *rowEditor) stampExpiringWith(c *row.Cell) row.Stamp {
	stamp := row.Pending
	if c.TTL != 0 {
		stamp.Wall = e.reader.WallOf(c)
		stamp.TTL = c.TTL
	}
	return stamp
}

// column returns the definition of a column, or the zero one if the transaction is older than it.
func (e *rowEditor) column(id uint32) schema.Column {
	columns := e.plan.schema.Columns
	i, found := slices.BinarySearchFunc(columns, id, func(c schema.Column, id uint32) int { return cmp.Compare(c.ID, id) })
	if !found {
		return schema.Column{}
	}
	return columns[i]
}

func (e *rowEditor) sectionOf(id uint32) row.Section { return e.column(id).Section() }

// valueOf returns the value of a live cell, and shares its bytes.
func (e *rowEditor) valueOf(c *row.Cell) keycodec.Value {
	kind := e.column(c.Column).Type.Kind()
	if c.IsBytes {
		return keycodec.FromBytes(kind, c.Bytes)
	}
	return keycodec.FromWord(kind, c.Word)
}

// writeCell writes one cell to the row.
func (e *rowEditor) writeCell(c cell, stamp row.Stamp) error {
	// A tombstone's grace runs from its own write.
	e.stamp = stamp
	if c.value.IsNull() {
		e.stamp.Wall, e.stamp.TTL = row.Pending.Wall, 0
	}
	return e.setCells(e.section, e.rowKey, e.rowPartitionLen, []cell{c})
}

// replace is writeCell for a value that was made from the stored one, and so must not tie with it.
func (e *rowEditor) replace(column uint32, value keycodec.Value, stamp row.Stamp) error {
	if e.tx.tied && e.reader.WroteCell(column) {
		e.tx.inner.Withdraw(e.table.id, e.section, e.rowKey, column)
	}
	return e.writeCell(cell{column, value}, stamp)
}
