package sstable

import (
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/format/block"
)

// This file lets a merge or an export copy what a Cursor reads while it is still encoded. The scan must be
// forward, Bulk and BypassCache.

// tableIDs is what Scan.IdentifySymbols returns for a file's symbol tables.
type tableIDs struct {
	ids   block.TableIDs
	known bool // ids has been set
	all   bool // no table's id is zero
}

func (c *Cursor) identifySymbols() {
	if c.tableIDs.known {
		return
	}
	c.tableIDs = tableIDs{known: true, all: true}
	for number, table := range c.pinned.symbols {
		id := c.scan.IdentifySymbols(table)
		c.tableIDs.ids[number] = id
		c.tableIDs.all = c.tableIDs.all && id != 0
	}
}

// SymbolTableIDs identifies the symbol tables of the block that PeekBlock returned. It returns nil if the scan
// cannot identify them all.
func (c *Cursor) SymbolTableIDs() *block.TableIDs {
	if c.scan.IdentifySymbols == nil {
		return nil
	}
	if c.identifySymbols(); !c.tableIDs.all {
		return nil
	}
	return &c.tableIDs.ids
}

// fillCoded gives a batch, whose first row is row from of the open block, the codes of its texts.
func (c *Cursor) fillCoded(batch *row.ColumnBatch, from int) error {
	c.identifySymbols()
	c.pinned.rows.FillCoded(batch, from, &c.tableIDs.ids)
	return c.pinned.check()
}

// PeekBlock returns the block that has the next row if all of its rows are still to come, and
// otherwise nil. The block is valid until the cursor moves past it.
func (c *Cursor) PeekBlock() (*block.Rows, error) {
	b := &c.pinned.rows
	err := c.position()
	if err != nil || c.state == finished || c.from > 0 || c.to < b.Len {
		return nil, err
	}
	return b, nil
}

// FillFromBlock decodes at least one row, from the given one on, of the block that PeekBlock returned. That
// must be portable. The cursor does not move.
func (c *Cursor) FillFromBlock(batch *row.ColumnBatch, layout *row.Layout, from int) error {
	b := &c.pinned.rows
	batch.Reset(layout)
	b.FillKeys(batch, from, min(b.Len-from, layout.Rows()), 1)
	b.FillCells(batch, from, 1)
	if batch.Len == 0 {
		return c.pinned.corrupt(malformedBlock)
	}
	return c.pinned.check()
}

// SkipBlock passes over the rest of the block that PeekBlock returned. It fails if that
// has been found malformed.
func (c *Cursor) SkipBlock() error {
	c.from = c.to
	return c.pinned.check()
}

// PassBlock is SkipBlock for a merge, which needs the cursor's bound to move too.
func (c *Cursor) PassBlock() error {
	b := &c.pinned.rows
	c.next = b.AppendKey(c.next[:0], b.Len-1)
	if !c.remaining.Contains(c.next) {
		return c.pinned.corrupt(outOfOrder)
	}
	c.next = append(c.next, 0) // the least key above it
	c.moveBound(c.next)
	return c.SkipBlock()
}

// Remaining returns the keys that are still to come, valid until the cursor moves.
func (c *Cursor) Remaining() row.Range { return c.remaining }

// Block returns the offset of the block of the last batch, or of the last PeekBlock.
func (c *Cursor) Block() int64 { return int64(c.pinned.index.block().Offset) }
