package batch

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/ringstone/ringstone/internal/base/row"
)

// placed is one operation and its place in the batch.
type placed struct {
	Reader
	place   int64
	key     []byte // of a row that takes the commit's timestamp
	dropped bool
}

func byKey(a, b *placed) int {
	return cmp.Or(cmp.Compare(a.Table, b.Table), bytes.Compare(a.key, b.key))
}

// ResolveOrder makes one timestamp act as the order in which b's spans and rows were
// added: a span removes the earlier rows that it covers, and if it covers a later
// one it is stamped one earlier. Two writes to one row are left to the memtable,
// which meets both anyway. Operations with a caller's timestamp keep it.
func (b *Batch) ResolveOrder() {
	b.finishWithdrawals()
	if b.Tied || !b.rangeTombstones || !b.rows {
		return
	}
	var all, rows []*placed
	tombstones := map[uint32]row.RangeTombstoneSet{} // with their places for timestamps
	for r := NewReader(b.data, row.Pending); r.Next(); {
		op := &placed{Reader: r, place: int64(len(all))}
		all = append(all, op)
		switch {
		case r.UserTimestamp:
		case r.IsRangeTombstone:
			s := r.RangeTombstone()
			s.Time = op.place
			tombstones[r.Table] = tombstones[r.Table].With(s)
		default:
			op.key, rows = slices.Concat(r.Partition, r.Clustering), append(rows, op)
		}
	}
	slices.SortFunc(rows, byKey)
	b.rewrite(all, dropCovered(rows, tombstones))
}

// dropCovered marks the rows that a later span covers, and returns the others.
func dropCovered(rows []*placed, tombstones map[uint32]row.RangeTombstoneSet) []*placed {
	var cover row.Cover
	var table uint32
	for _, op := range rows {
		if op.Table != table {
			table = op.Table
			cover.Reset(false)
			tombstones[table].AddTo(&cover)
		}
		last, _, _ := cover.At(op.key) // spans in memory cannot fail
		op.dropped = last != nil && last.Time > op.place
	}
	return slices.DeleteFunc(rows, func(op *placed) bool { return op.dropped })
}

// rewrite encodes b anew from all its operations, less those dropped. A span is stamped
// one earlier if it covers a row of kept, which is sorted by key.
func (b *Batch) rewrite(all, kept []*placed) {
	b.data = make([]byte, 0, len(b.data))
	b.table = 0
	b.partition = nil
	for _, op := range all {
		switch {
		case op.IsRangeTombstone:
			s := op.RangeTombstone()
			i, _ := slices.BinarySearchFunc(kept, &placed{Reader: op.Reader, key: s.Lo}, byKey)
			if !op.UserTimestamp && i < len(kept) && kept[i].Table == op.Table && s.Contains(kept[i].key) {
				s.Time = row.Pending.Time - 1
			}
			b.addRangeTombstone(op.Table, s)
		case !op.dropped:
			// Any caller's timestamp will do: the bounds on them are known already.
			timestamp := row.Pending.Time
			if op.UserTimestamp {
				timestamp = b.oldest
			}
			b.addRow(op.Table, op.Section, op.Partition, op.Clustering, op.Body, timestamp)
		}
	}
}
