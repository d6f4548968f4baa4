package sstable

import (
	"bytes"

	"github.com/ringstone/ringstone/internal/base/memory"
)

// This file moves a Cursor from block to block.

// position opens the block that has the next row, or finishes the cursor.
func (c *Cursor) position() error {
	switch c.state {
	case needsFilter:
		if may, err := c.reader.MayContainPartition(c.scan); !may {
			c.state = finished
			return err
		}
		c.state = needsSeek
	case needsLocate:
		c.locate()
		if c.from == c.to && !c.last {
			// The bound has left this block. Seek again, and restart readahead.
			c.state = needsSeek
			c.readahead.ahead = 0
		}
	}
	if c.state == needsSeek {
		if err := c.seek(); err != nil {
			return err
		}
	}
	for c.state != finished && c.from == c.to {
		if err := c.nextBlock(); err != nil {
			return err
		}
	}
	return c.pinned.check()
}

// seek searches the index for the bound, and opens the block that it leads to.
func (c *Cursor) seek() error {
	bound, _ := c.Bound()
	index := &c.pinned.index
	var err error
	if c.scan.Partition != nil { // most such scans end in their first block
		err = index.jump(c.reader, Stream(c.scan.Section), bound, c.scan.Reverse)
	} else {
		err = index.seek(c.reader, Stream(c.scan.Section), bound, c.scan.Reverse)
	}
	if err != nil {
		return err
	}
	if c.pinned.index.past && !c.scan.Reverse {
		// The block ends before the bound. Leave it unread, and let position step to the next.
		c.state = positioned
		c.from = 0
		c.to = 0
		c.last = false
		return nil
	}
	return c.openBlock()
}

// nextBlock opens the next block, unless the index shows it to be out of range.
func (c *Cursor) nextBlock() error {
	more, err := c.stepIndex()
	if err != nil || !more {
		c.state = finished
		return err
	}
	return c.openBlock()
}

// stepIndex moves the index cursor one block in the scan's direction, and reports whether that
// block may have keys in range.
func (c *Cursor) stepIndex() (bool, error) {
	if c.last {
		return false, nil
	}
	index := &c.pinned.index
	if index.stepCached(c.direction()) {
		return true, nil // unless it has been evicted, opening it costs no more than ruling it out
	}
	index.fillStack()
	if c.scan.Reverse {
		// All earlier blocks lie below the current block's index key.
		key, err := index.key()
		if err != nil || bytes.Compare(key, c.remaining.Lo) <= 0 {
			return false, err
		}
		return index.step(-1)
	}
	if more, err := index.step(1); !more {
		return false, err
	}
	key, err := index.key()
	return bytes.Compare(key, c.remaining.Hi) < 0, err
}

// openBlock opens the block that the index cursor is at, from the block cache or from the file.
func (c *Cursor) openBlock() (err error) {
	pinned, r := &c.pinned, c.reader
	cached := false
	if !c.scan.BypassCache {
		cached, err = pinned.openCached(c.scan.Section)
	}
	if c.scan.Bulk {
		r.cache.Prefetch(pinned.index.cachedAt(c.direction()), 0, r.headersSize[c.scan.Section])
	} else {
		r.fileCache.Lookups.Add(1)
	}
	if !cached {
		err = c.readBlock()
	}
	if err == nil {
		c.locate()
	}
	return err
}

// readBlock reads and opens a block that missed the block cache. An ordinary scan then caches
// it, a Bulk scan does so only if nothing is evicted, and one with BypassCache never does.
func (c *Cursor) readBlock() error {
	pinned, r := &c.pinned, c.reader
	if !c.scan.Bulk {
		r.fileCache.Misses.Add(1)
	}
	payload, err := c.readahead.page(r, pinned.index.block(), pageKind(c.scan.Section), c.scan.Reverse)
	if err == nil {
		err = pinned.open(payload)
	}
	if err != nil || c.scan.BypassCache || len(payload) > memory.MaxPage {
		return err
	}
	if c.scan.Bulk && !r.cache.HasRoom() {
		return nil
	}
	// While memory is plentiful, cache the block with its FSST text already decoded.
	if len(pinned.symbols) > 0 && r.cache.Roomy() {
		if plain, ok := c.expander.Expand(&pinned.rows, memory.MaxPage/2); ok {
			err = pinned.open(plain)
		}
	}
	if err == nil {
		pinned.cache()
	}
	return err
}

// locate sets from, to and last for the open block.
func (c *Cursor) locate() {
	b := &c.pinned.rows
	if c.scan.Partition != nil {
		c.from, c.to = b.Within(c.scan.Partition, c.remaining)
	} else {
		c.from, c.to = b.Seek(c.remaining.Lo), b.Seek(c.remaining.Hi)
	}
	c.to = max(c.from, c.to)
	c.state = positioned
	c.last = c.pinned.endsScan(c.scan, c.from, c.to)
}
