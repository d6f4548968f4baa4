package block

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
)

// RefuseCrowdedSpills makes the block Bad if a row has far more cells than a table has
// columns. A block from another machine must pass it before any of its rows is decoded.
func (b *Rows) RefuseCrowdedSpills() {
	for i := 0; b.spilled && i < b.Len && !b.Bad; i++ {
		spill, ok := b.spills.stored(i)
		b.Bad = !ok || b.spill.Crowded(spill, schema.MaxColumns)
	}
}

// Portable reports whether the block can be put as it is in another file that has its
// symbol tables: all of it lies in its page, it has no cell that layout lacks, and a
// search finds each row that reading it through gives, if those are in order.
func (b *Rows) Portable(layout *row.Layout) bool {
	b.needColumns()
	if b.Bad || slices.ContainsFunc(b.columns, func(v vector) bool { return placeIn(layout, v.id) == nil }) {
		return false
	}
	for i := 0; b.spilled && i < b.Len; i++ {
		if flags := row.Flags(b.flags.at(i)); flags&external != 0 || flags&row.Mixed != 0 && !b.spillFits(i, layout) {
			return false
		}
	}
	return b.searchable()
}

func placeIn(layout *row.Layout, id uint32) *row.Column {
	if i, ok := slices.BinarySearchFunc(layout.Columns, id, func(c row.Column, id uint32) int { return cmp.Compare(c.ID, id) }); ok {
		return &layout.Columns[i]
	}
	return nil
}

func (b *Rows) spillFits(i int, layout *row.Layout) bool {
	spill, ok := b.spills.stored(i)
	return ok && b.spill.Decode(spill, row.Stamp{}) && !slices.ContainsFunc(b.spill.Cells, func(c row.Cell) bool {
		column := placeIn(layout, c.Column)
		return column == nil || c.State == row.Live && c.IsBytes != (column.Form == row.Bytes)
	})
}

// searchable checks what only a search relies on.
func (b *Rows) searchable() bool {
	var end uint64
	for p := range b.partitionCount {
		next := b.ends.at(p)
		if next <= end {
			return false
		}
		end = next
		if p > 0 && b.partitions.heads.at(p) == b.partitions.heads.at(p-1) {
			if b.scratch = append(b.scratch[:0], b.partitionKey(p-1)...); bytes.Equal(b.scratch, b.partitionKey(p)) {
				return false
			}
		}
	}
	return end == uint64(b.Len) && b.partitions.padded(b.partitionCount, &b.scratch) && b.clustering.padded(b.Len, &b.scratch)
}

// padded reports whether each of n keys that ends within its head has only zeros after it.
func (v *keys) padded(n int, scratch *[]byte) bool {
	if v.shorts.constant() && v.shorts.base == 8 {
		return true
	}
	for i := range n {
		short := v.shorts.at(i)
		if short > 8 || v.heads.at(i)<<(8*short) != 0 {
			return false
		}
		if short < 8 {
			if order, ok := v.compareRest(i, nil, scratch); order != 0 || !ok {
				return false
			}
		}
	}
	return true
}
