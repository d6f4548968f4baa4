package sstable

import (
	"bytes"

	"github.com/ringstone/ringstone/internal/base/memory"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/format/block"
)

// RangeTombstoneCursor is the row.SpanSource of one file. Its zero value is ready to
// Open, and it can be opened again after Close.
type RangeTombstoneCursor struct {
	reader          *Reader
	path            path
	page            memory.Page
	rangeTombstones block.RangeTombstones
	open            bool
}

// Open points c at a file that has spans.
func (c *RangeTombstoneCursor) Open(r *Reader) { c.reader, c.open = r, false }

// Find implements row.SpanSource.
func (c *RangeTombstoneCursor) Find(bound []byte, reverse bool) (row.RangeTombstone, bool, error) {
	i, err := c.search(bound, reverse)
	if err != nil {
		return row.RangeTombstone{}, false, err
	}
	// Span i is the first that starts at or above edge.
	if i > 0 {
		s, err := c.at(i - 1)
		if err == nil && bytes.Compare(s.Lo, bound) >= 0 {
			err = c.malformed()
		}
		if err != nil || reverse || bytes.Compare(s.Hi, bound) > 0 {
			return s, err == nil, err
		}
	}
	if reverse {
		return row.RangeTombstone{}, false, nil
	}
	if i == c.rangeTombstones.Len {
		c.open = false
		more, err := c.path.step(1)
		if more {
			err = c.openBlock()
		}
		i = 0
		if !more || err != nil {
			return row.RangeTombstone{}, false, err
		}
	}
	s, err := c.at(i)
	if err == nil && bytes.Compare(s.Hi, bound) <= 0 {
		err = c.malformed()
	}
	return s, err == nil, err
}

// search opens the block that edge falls in, and returns edge's place in it.
func (c *RangeTombstoneCursor) search(bound []byte, reverse bool) (int, error) {
	if c.open {
		if i, ok := c.rangeTombstones.Search(bound); ok && i > 0 && i < c.rangeTombstones.Len {
			return i, nil
		}
	}
	c.open = false
	if err := c.path.seek(c.reader, RangeTombstoneStream, bound, reverse); err != nil {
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
	if c.page, err = c.reader.page(c.path.block, rangeTombstonesPage); err != nil {
		return err
	}
	if c.open = c.rangeTombstones.Open(c.page.Data); !c.open {
		return c.malformed()
	}
	return nil
}

func (c *RangeTombstoneCursor) at(i int) (row.RangeTombstone, error) {
	s, ok := c.rangeTombstones.At(i)
	if !ok {
		return s, c.malformed()
	}
	return s, nil
}

func (c *RangeTombstoneCursor) malformed() error {
	return c.reader.damaged(c.path.block.Offset, malformedBlock)
}

// Block returns the offset of the block that the last span came from.
func (c *RangeTombstoneCursor) Block() int64 { return int64(c.path.block.Offset) }

// Close ends the loan of the last span found.
func (c *RangeTombstoneCursor) Close() {
	c.path.release()
	c.page.Release()
	c.open = false
}
