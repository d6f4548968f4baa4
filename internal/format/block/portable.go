package block

import (
	"bytes"
	"slices"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
)

// CheckSpillSizes sets Bad if a spill has far more cells than a table can have columns. That
// bounds the memory needed to decode an untrusted block, so call it before decoding any row.
func (b *Rows) CheckSpillSizes() {
	for i := 0; b.spilled() && i < b.Len && !b.Bad; i++ {
		spill, ok := b.extras.spills.stored(b.page.data, i)
		b.Bad = !ok || b.spill.HasMoreCellsThan(spill, schema.MaxColumns)
	}
}

// Portable reports whether the block can be copied unchanged into another file with the same
// symbol tables. It must refer to no value page and have no cell outside layout. A search must
// also find every row that a scan returns, provided that the rows are in order.
func (b *Rows) Portable(layout *row.Layout) bool {
	if b.Bad || slices.ContainsFunc(b.columns, func(c column) bool { return findColumn(layout, c.id) == nil }) {
		return false
	}
	for i := 0; b.spilled() && i < b.Len; i++ {
		flags := b.flagsOf(i)
		if flags&(external|referring) != 0 {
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
	if i := layout.Index(id); i >= 0 {
		return &layout.Columns[i]
	}
	return nil
}

// spillFits reports whether row i's spill is well formed and matches layout.
func (b *Rows) spillFits(i int, layout *row.Layout) bool {
	spill, ok := b.extras.spills.stored(b.page.data, i)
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
	h := b.header
	data := b.page.data
	var end uint64
	for p := range b.partitionCount() {
		next := h.ends.at(data, p)
		if next <= end {
			return false
		}
		end = next
		if p > 0 && h.partitions.heads.at(data, p) == h.partitions.heads.at(data, p-1) {
			b.scratch = append(b.scratch[:0], b.partitionKey(p-1)...)
			if bytes.Equal(b.scratch, b.partitionKey(p)) {
				return false
			}
		}
	}
	return end == uint64(b.Len) && b.padded(&h.partitions, b.partitionCount()) && b.padded(b.clustering, b.Len)
}

// padded reports whether each of n keys that ends within its head has only zeros after it.
func (b *Rows) padded(v *keys, n int) bool {
	if v.shorts.always(8) {
		return true
	}
	for i := range n {
		short := v.shorts.at(b.page.data, i)
		if short > 8 || v.heads.at(b.page.data, i)<<(8*short) != 0 {
			return false
		}
		if short < 8 {
			if order, ok := v.compareRest(&b.page, i, nil, &b.scratch); order != 0 || !ok {
				return false
			}
		}
	}
	return true
}
