package sstable

import (
	"bytes"

	"github.com/ringstone/ringstone/internal/base/memory"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/format/block"
)

// RangeTombstoneCursor looks up the range tombstones of one file. The zero value is ready to
// Open, and can be reopened after Close. It is not safe for concurrent use.
type RangeTombstoneCursor struct {
	reader          *Reader
	index           indexCursor
	page            memory.Page // pins the open block
	rangeTombstones block.RangeTombstones
	open            bool // rangeTombstones is the block that index is at
}

// Open points c at a file, which must have range tombstones.
func (c *RangeTombstoneCursor) Open(r *Reader) { c.reader, c.open = r, false }

// Find returns the first range tombstone that ends above bound or, in reverse, the last that
// starts below it. Its keys are valid until the next call.
func (c *RangeTombstoneCursor) Find(bound []byte, reverse bool) (row.RangeTombstone, bool, error) {
	i, err := c.search(bound, reverse)
	if err != nil {
		return row.RangeTombstone{}, false, err
	}
	// Tombstone i is the first that starts at or above bound, so only i-1 can cover it.
	if i > 0 {
		tombstone, err := c.at(i - 1)
		if err == nil && bytes.Compare(tombstone.Lo, bound) >= 0 {
			err = c.malformed()
		}
		if err != nil || reverse || bytes.Compare(tombstone.Hi, bound) > 0 {
			return tombstone, err == nil, err
		}
	}
	if reverse {
		return row.RangeTombstone{}, false, nil
	}
	if i == c.rangeTombstones.Len {
		c.open = false
		more, err := c.index.step(1)
		if more {
			err = c.openBlock()
		}
		i = 0
		if !more || err != nil {
			return row.RangeTombstone{}, false, err
		}
	}
	tombstone, err := c.at(i)
	if err == nil && bytes.Compare(tombstone.Hi, bound) <= 0 {
		err = c.malformed()
	}
	return tombstone, err == nil, err
}

// search opens the block that bound falls in, and returns the index of its first tombstone that
// starts at or above bound.
func (c *RangeTombstoneCursor) search(bound []byte, reverse bool) (int, error) {
	if c.open {
		if i, ok := c.rangeTombstones.Search(bound); ok && i > 0 && i < c.rangeTombstones.Len {
			return i, nil
		}
	}
	c.open = false
	if err := c.index.seek(c.reader, RangeTombstoneStream, bound, reverse); err != nil {
		return 0, err
	}
	if err := c.openBlock(); err != nil {
		return 0, err
	}
	i, ok := c.rangeTombstones.Search(bound)
	if !ok {
		return 0, c.malformed()
	}
	return i, nil
}

func (c *RangeTombstoneCursor) openBlock() (err error) {
	c.page.Release()
	if c.page, err = c.reader.page(c.index.block(), rangeTombstonesPage); err != nil {
		return err
	}
	c.open = c.rangeTombstones.Open(c.page.Data)
	if !c.open {
		return c.malformed()
	}
	return nil
}

func (c *RangeTombstoneCursor) at(i int) (row.RangeTombstone, error) {
	tombstone, ok := c.rangeTombstones.At(i)
	if !ok {
		return tombstone, c.malformed()
	}
	return tombstone, nil
}

func (c *RangeTombstoneCursor) malformed() error {
	return c.reader.corruptAt(c.index.block().Offset, malformedBlock)
}

// Block returns the offset of the block that the last range tombstone came from.
func (c *RangeTombstoneCursor) Block() int64 { return int64(c.index.block().Offset) }

// Close unpins the cursor's pages, which invalidates the last range tombstone found.
func (c *RangeTombstoneCursor) Close() {
	c.index.release()
	c.page.Release()
	c.open = false
}
