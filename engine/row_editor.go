package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/keycodec"
)

// rowEditor reads a row in a transaction and writes cells back to it. It carries out every
// read-modify-write.
type rowEditor struct {
	writeOp
	tx *Tx

	// stored is the visible row, or static row, at rowKey. It is empty if there is none.
	stored          row.Row
	section         row.Section
	rowKey          []byte
	rowPartitionLen int
}

// withEditor calls fn with a rowEditor. The scope of st must be a transaction.
func (st scopedTable) withEditor(ctx context.Context, fn func(*rowEditor) error) error {
	return st.runWrite(ctx, nil, func(op writeOp) error {
		if err := st.beginRead(ctx, op.workspace); err != nil {
			return err
		}
		return fn(&rowEditor{writeOp: op, tx: st.scope.(*Tx)})
	})
}

// read loads the row at key into e.stored. It does not see what e itself has written.
func (e *rowEditor) read(section row.Section, key []byte, partitionLen int) error {
	e.section = section
	e.rowKey = key
	e.rowPartitionLen = partitionLen
	e.stored.Reset()
	batch, err := e.reader.Get(section, key, partitionLen)
	if batch != nil {
		e.stored.Set(batch.Row(0))
	}
	return err
}

// liveCell returns the stored cell of a column, or nil if the column is null.
func (e *rowEditor) liveCell(column uint32) *row.Cell {
	for i := range e.stored.Cells {
		if c := &e.stored.Cells[i]; c.Column == column && c.State == row.Live {
			return c
		}
	}
	return nil
}

// liveMarker returns the stored row marker, or nil if the row has none.
func (e *rowEditor) liveMarker() *row.Cell {
	if e.stored.Marker.State != row.Live {
		return nil
	}
	return &e.stored.Marker
}

// expiresWithRow reports whether a stored cell is live and has no TTL of its own. A row's expiry
// is that of its marker. In a row without a marker, it is the cells with the table's default TTL
// that count.
func (e *rowEditor) expiresWithRow(c *row.Cell) bool {
	if marker := e.liveMarker(); marker != nil {
		return c.State == row.Live && c.Expiry() == marker.Expiry()
	}
	return c.State == row.Live && c.TTL == e.plan.schema.TTL
}

// rowExpiryCell returns a stored cell that carries the row's expiry and is not about to be
// replaced, or nil.
func (e *rowEditor) rowExpiryCell(replaced []cell) *row.Cell {
	if marker := e.liveMarker(); marker != nil {
		return marker
	}
	var lastToExpire *row.Cell
	for i := range e.stored.Cells {
		c := &e.stored.Cells[i]
		if !e.expiresWithRow(c) || hasCell(replaced, c.Column) {
			continue
		}
		if lastToExpire == nil || c.Expiry() > lastToExpire.Expiry() {
			lastToExpire = c
		}
	}
	return lastToExpire
}

// stampExpiringWith returns a stamp that makes a new value expire at the same time as c.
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
	e.stamp = stamp
	if c.value.IsNull() {
		// A tombstone's grace period starts now, not when the old value was written.
		e.stamp.Wall = row.Pending.Wall
		e.stamp.TTL = 0
	}
	return e.setCells(e.section, e.rowKey, e.rowPartitionLen, []cell{c})
}

// replace writes a value that was derived from the stored one. In a Tied transaction the two would
// have one timestamp and the greater would win, so it first withdraws the transaction's earlier
// write of that cell.
func (e *rowEditor) replace(column uint32, value keycodec.Value, stamp row.Stamp) error {
	if e.tx.tied && e.reader.WroteCell(column) {
		e.tx.inner.Withdraw(e.table.id, e.section, e.rowKey, column)
	}
	return e.writeCell(cell{id: column, value: value}, stamp)
}
