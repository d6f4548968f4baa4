package block

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
)

// CheckSpillSizes sets Bad if a spill has far more cells than a table can have columns. That
// bounds the memory needed to decode an untrusted block, so call it before decoding any row.
func (b *Rows) CheckSpillSizes() {
	for i := 0; b.spilled && i < b.Len && !b.Bad; i++ {
		spill, ok := b.spills.stored(i)
		b.Bad = !ok || b.spill.HasMoreCellsThan(spill, schema.MaxColumns)
	}
}

// Portable reports whether the block can be copied unchanged into another file with the same
// symbol tables. It must refer to no value page and have no cell outside layout. A search must
// also find every row that a scan returns, provided that the rows are in order.
func (b *Rows) Portable(layout *row.Layout) bool {
	b.ensureColumns()
	if b.Bad || slices.ContainsFunc(b.columns, func(v vector) bool { return findColumn(layout, v.id) == nil }) {
		return false
	}
	for i := 0; b.spilled && i < b.Len; i++ {
		flags := row.Flags(b.flags.at(i))
		if flags&external != 0 {
			return false
		}
		if flags&row.Mixed != 0 && !b.spillFits(i, layout) {
			return false
		}
	}
	return b.searchable()
}

// findColumn returns the column of layout with the given id, or nil.
func findColumn(layout *row.Layout, id uint32) *row.Column {
	byID := func(c row.Column, id uint32) int { return cmp.Compare(c.ID, id) }
	if i, ok := slices.BinarySearchFunc(layout.Columns, id, byID); ok {
		return &layout.Columns[i]
	}
	return nil
}

// spillFits reports whether row i's spill is well formed and matches layout.
func (b *Rows) spillFits(i int, layout *row.Layout) bool {
	spill, ok := b.spills.stored(i)
	if !ok || !b.spill.Decode(spill, row.Stamp{}) {
		return false
	}
	return !slices.ContainsFunc(b.spill.Cells, func(c row.Cell) bool {
		column := findColumn(layout, c.Column)
		if column == nil {
			return true
		}
		return c.State == row.Live && c.IsBytes != (column.Form == row.Bytes)
	})
}

// searchable checks what a search relies on but a scan does not: that partitions are distinct
// and not empty, and that the heads of keys are padded with zeros.
func (b *Rows) searchable() bool {
	var end uint64
	for p := range b.partitionCount {
		next := b.ends.at(p)
		if next <= end {
			return false
		}
		end = next
		if p > 0 && b.partitions.heads.at(p) == b.partitions.heads.at(p-1) {
			b.scratch = append(b.scratch[:0], b.partitionKey(p-1)...)
			if bytes.Equal(b.scratch, b.partitionKey(p)) {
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
