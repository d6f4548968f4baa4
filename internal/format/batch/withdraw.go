package batch

import (
	"slices"

	"github.com/ringstone/ringstone/internal/base/row"
)

// cellKey names a cell.
type cellKey struct {
	table   uint32
	section row.Section
	key     string
	column  uint32
}

// Withdraw cancels what b has written, at the commit's timestamp, to one cell of the row at key. A
// Tied batch needs this before a write that was computed from that cell, such as a counter's
// increment, which would otherwise tie with the value that it replaces.
//
// Removing a write means encoding b again. To keep the total cost linear, that is deferred until b
// has doubled in size or used half of its remaining room, or until ResolveOrder.
func (b *Batch) Withdraw(table uint32, section row.Section, key []byte, column uint32) {
	if b.withdrawn == nil {
		b.withdrawn = map[cellKey]int{}
	}
	cell := cellKey{table: table, section: section, key: string(key), column: column}
	b.withdrawn[cell] = len(b.data)
	doubled := 2 * b.afterWithdrawal
	halfwayToFull := b.afterWithdrawal + (MaxBatch-b.afterWithdrawal)/2
	if len(b.data) >= min(doubled, halfwayToFull) {
		b.finishWithdrawals()
	}
}

// finishWithdrawals encodes b again without the withdrawn cells.
func (b *Batch) finishWithdrawals() {
	if len(b.withdrawn) == 0 {
		return
	}
	var all []*indexedOp
	var written row.Row
	for r := NewReader(b.data, row.Pending); r.Next(); {
		op := &indexedOp{Reader: r}
		all = append(all, op)
		if r.IsRangeTombstone || r.UserTimestamp {
			continue
		}
		end := len(b.data) - r.in.Len()
		cell := cellKey{table: r.Table, section: r.Section, key: string(r.Partition) + string(r.Clustering)}
		written.Decode(r.Body, row.Pending)
		cells := len(written.Cells)
		written.Cells = slices.DeleteFunc(written.Cells, func(c row.Cell) bool {
			cell.column = c.Column
			return end <= b.withdrawn[cell]
		})
		op.dropped = written.Empty()
		if len(written.Cells) < cells && !op.dropped {
			op.Body = written.Append(nil, row.Pending)
		}
	}
	b.rewrite(all, nil)
	b.withdrawn = nil
	b.afterWithdrawal = len(b.data)
}
