package sstable

import (
	"bytes"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/total"
)

// This file implements merge.Shortcuts, for rows that no other source has a say in.

const (
	// minShortcutRows is the fewest rows that are worth taking apart from their neighbours.
	minShortcutRows = 16
	// maxTotalledBlocks bounds the work of one call, so that a scan sees its context end.
	maxTotalledBlocks = 256
)

// rowsBefore returns how many of the open block's remaining rows come before until. A nil until comes
// after all.
func (c *Cursor) rowsBefore(until []byte) int {
	if until == nil {
		return c.to - c.from
	}
	end := min(max(c.pinned.rows.Seek(until), c.from), c.to)
	if c.scan.Reverse {
		return c.to - end
	}
	return end - c.from
}

// nextRow returns the index in the open block of the row that is next in the scan's direction.
func (c *Cursor) nextRow() int {
	if c.scan.Reverse {
		return c.to - 1
	}
	return c.from
}

// tightenBound moves the bound right up to the next row, so that other sources can go on as far as
// that. It reports whether the bound has moved.
func (c *Cursor) tightenBound() (moved bool, err error) {
	c.next = c.pinned.rows.AppendKey(c.next[:0], c.nextRow())
	if c.pinned.rows.Bad || !c.remaining.Contains(c.next) {
		return false, c.pinned.corrupt(outOfOrder)
	}
	if c.scan.Reverse {
		c.next = append(c.next, 0) // the least key above it
	}
	bound, _ := c.Bound()
	moved = !bytes.Equal(c.next, bound)
	c.moveBound(c.next)
	return moved, nil
}

// Newest implements merge.Shortcuts.
func (c *Cursor) Newest() int64 { return c.reader.Stats.MaxTime }

// FillBrief implements merge.Shortcuts.
func (c *Cursor) FillBrief(batch *row.ColumnBatch, fewest, limit int, until []byte) (moved bool, err error) {
	batch.Reset(c.scan.Layout)
	if err := c.position(); err != nil || c.state == finished {
		return true, err
	}
	rows := &c.pinned.rows
	// A brief batch is of one partition, so small ones are better decoded together.
	smallPartitions := c.scan.Partition == nil && rows.RowsPerPartition() < minShortcutRows
	if smallPartitions || !rows.AllVisible(c.scan.Horizon) {
		return false, nil
	}
	n := c.rowsBefore(until)
	if n < min(fewest, c.to-c.from) {
		return c.tightenBound()
	}
	rows.FillBrief(batch, c.nextRow(), min(n, limit, c.scan.Layout.Rows()), c.direction(), c.scan)
	if err := c.pinned.check(); err != nil {
		return false, err
	}
	return true, c.advancePast(batch)
}

// AddToTotal implements merge.Shortcuts.
func (c *Cursor) AddToTotal(request *total.Request, until []byte) (moved bool, err error) {
	rows := &c.pinned.rows
	for blocks := 0; ; blocks++ {
		if err := c.position(); err != nil || c.state == finished {
			return true, err
		}
		if blocks == maxTotalledBlocks || !rows.CanTotal(request) {
			break
		}
		n := c.rowsBefore(until)
		if n < min(minShortcutRows, c.to-c.from) {
			break
		}
		// Blocks are laid out much alike, so the next has the column about where this one has.
		offset, size := rows.Place(&request.Column)
		offset += len(c.pinned.page.Data) - len(rows.Page())
		c.reader.cache.Prefetch(c.pinned.index.cachedAt(1), max(offset, 0), size)
		rows.AddToTotal(request, c.from, c.from+n)
		c.from += n
		moved = true
		if err := c.pinned.check(); err != nil {
			return false, err
		}
	}
	tightened, err := c.tightenBound()
	return moved || tightened, err
}
