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

// Withdraw takes back what b has written, at the commit's timestamp, to one cell of the row
// at key. A tied batch needs this before a write that was computed from that cell, which
// would otherwise tie with what it is meant to replace.
//
// Taking anything out means encoding b anew. So that waits until b has doubled, or is settled.
func (b *Batch) Withdraw(table uint32, section row.Section, key []byte, column uint32) {
	if b.withdrawn == nil {
		b.withdrawn = map[cellKey]int{}
	}
	b.withdrawn[cellKey{table, section, string(key), column}] = len(b.data)
	if len(b.data) >= min(2*b.afterWithdrawal, b.afterWithdrawal+(MaxBatch-b.afterWithdrawal)/2) {
		b.finishWithdrawals()
	}
}

func (b *Batch) finishWithdrawals() {
	if len(b.withdrawn) == 0 {
		return
	}
	var all []*placed
	var written row.Row
	for r := NewReader(b.data, row.Pending); r.Next(); {
		op := &placed{Reader: r}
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
	b.withdrawn, b.afterWithdrawal = nil, len(b.data)
}
