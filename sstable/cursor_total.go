package sstable

import (
	"bytes"

	"github.com/ringstone/ringstone/internal/base/total"
)

const (
	// minTotalledRows is the fewest rows that are worth adding to a total apart from their neighbours.
	minTotalledRows = 16
	// maxTotalledBlocks bounds the work of one call, so that a scan sees its context end.
	maxTotalledBlocks = 256
)

// AddToTotal implements merge.Totaler.
func (c *Cursor) AddToTotal(request *total.Request, until []byte) (moved bool, err error) {
	rows := &c.pinned.rows
	for blocks := 0; ; blocks++ {
		if err := c.position(); err != nil || c.state == finished {
			return true, err
		}
		to := c.to
		if until != nil {
			to = max(c.from, min(to, rows.Seek(until)))
		}
		worthwhile := to == c.to || to-c.from >= minTotalledRows
		if !worthwhile || blocks == maxTotalledBlocks || !rows.CanTotal(request, c.from, to) {
			break
		}
		rows.AddToTotal(request, c.from, to)
		c.from = to
		moved = true
		if err := c.pinned.check(); err != nil {
			return false, err
		}
	}
	// Make the bound the next row's key, so that another source can go on up to there.
	c.next = rows.AppendKey(c.next[:0], c.from)
	if rows.Bad || !c.remaining.Contains(c.next) {
		return false, c.reader.corruptAt(c.pinned.index.block().Offset, outOfOrder)
	}
	moved = moved || !bytes.Equal(c.next, c.remaining.Lo)
	c.moveBound(c.next)
	return moved, nil
}
