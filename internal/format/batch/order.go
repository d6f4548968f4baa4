package batch

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/ringstone/ringstone/internal/base/row"
)

// indexedOp is one operation and its index in the batch.
type indexedOp struct {
	Reader
	index   int64
	key     []byte // of a row that takes the commit's timestamp
	dropped bool
}

func byKey(a, b *indexedOp) int {
	return cmp.Or(cmp.Compare(a.Table, b.Table), bytes.Compare(a.key, b.key))
}

// ResolveOrder rewrites b so that its range tombstones and rows take effect in the order in which
// they were added, though they share one timestamp. A row that a later range tombstone covers is
// removed. A range tombstone that covers a later row is stamped one microsecond earlier. Operations
// with a user timestamp are left alone.
//
// Two writes to one row are left to row.Supersede, which the memtable calls when it merges them.
func (b *Batch) ResolveOrder() {
	b.finishWithdrawals()
	if b.Tied || !b.hasRangeTombstones || b.rows == 0 {
		return
	}
	var all, rows []*indexedOp
	// By table. Each has its index as its Time, so that the last one added wins an overlap.
	tombstones := map[uint32]row.RangeTombstoneSet{}
	for r := NewReader(b.data, row.Pending); r.Next(); {
		op := &indexedOp{Reader: r, index: int64(len(all))}
		all = append(all, op)
		switch {
		case r.UserTimestamp:
		case r.IsRangeTombstone:
			tombstone := r.RangeTombstone()
			tombstone.Time = op.index
			tombstones[r.Table] = tombstones[r.Table].With(tombstone)
		default:
			op.key = slices.Concat(r.Partition, r.Clustering)
			rows = append(rows, op)
		}
	}
	slices.SortFunc(rows, byKey)
	kept := dropCovered(rows, tombstones)
	b.rewrite(all, kept)
}

// dropCovered marks the rows that a later range tombstone covers, and returns the others. rows must
// be sorted by byKey.
func dropCovered(rows []*indexedOp, tombstones map[uint32]row.RangeTombstoneSet) []*indexedOp {
	var cover row.Cover
	var table uint32
	for _, op := range rows {
		if op.Table != table {
			table = op.Table
			cover.Reset(false)
			tombstones[table].AddTo(&cover)
		}
		last, _, _ := cover.At(op.key) // only sources on disk can fail
		op.dropped = last != nil && last.Time > op.index
	}
	return slices.DeleteFunc(rows, func(op *indexedOp) bool { return op.dropped })
}

// rewrite encodes b again from all its operations, except those dropped. A range tombstone is
// stamped one microsecond earlier if it covers a row of kept, which is sorted by byKey.
func (b *Batch) rewrite(all, kept []*indexedOp) {
	b.data = make([]byte, 0, len(b.data))
	b.rows = 0
	b.table = 0
	b.partition = nil
	for _, op := range all {
		switch {
		case op.IsRangeTombstone:
			tombstone := op.RangeTombstone()
			i, _ := slices.BinarySearchFunc(kept, &indexedOp{Reader: op.Reader, key: tombstone.Lo}, byKey)
			coversKeptRow := i < len(kept) && kept[i].Table == op.Table && tombstone.Contains(kept[i].key)
			if coversKeptRow && !op.UserTimestamp {
				tombstone.Time = row.Pending.Time - 1
			}
			b.addRangeTombstone(op.Table, tombstone)
		case !op.dropped:
			// The real timestamp is in the body. addRow needs this one only to set the tag and to widen b's
			// bounds, which already include the real one.
			timestamp := row.Pending.Time
			if op.UserTimestamp {
				timestamp = b.oldest
			}
			b.addRow(op.Table, op.Section, op.Partition, op.Clustering, op.Body, timestamp)
		}
	}
}
