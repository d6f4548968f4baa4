package sstable

import (
	"bytes"

	"github.com/ringstone/ringstone/internal/base/memory"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/format/block"
)

// Cursor is the row.Source of one file. Its zero value is ready to Open, and it
// can be opened again after Close.
type Cursor struct {
	reader *Reader
	scan   *row.Scan
	// left is the keys still to come. Its near end is the edge.
	left   row.Range
	lo, hi []byte // memory for the ends of left
	state  cursorState
	// The open block's rows [from, to) are in left. If last is set, no later
	// block has any.
	from, to int
	last     bool

	pinned   pinnedBlock
	window   window
	expander block.Expander
	value    buffers
	large    memory.Large // takes the place of value for a very large one that is read only once
}

type cursorState uint8

const (
	finished cursorState = iota
	unasked              // the filter has not been asked
	unplaced             // no block is open
	skipped              // the edge has moved since from and to were found
	placed
)

// Open readies c for the rows of scan that lie within keys, without I/O. Both
// must stay unchanged until Close.
func (c *Cursor) Open(r *Reader, scan *row.Scan, keys row.Range) {
	c.reader = r
	c.scan = scan
	c.left = scan.Intersect(keys)
	c.state = unasked
	if scan.Partition != nil && scan.Section == row.Rows {
		// This is what keeps old files shut while "newest 20" is served from new ones.
		c.lo = append(append(c.lo[:0], scan.Partition...), r.Stats.Clustering.Lo...)
		c.hi = append(append(c.hi[:0], scan.Partition...), r.Stats.Clustering.Hi...)
		c.left = c.left.Intersect(row.Range{Lo: c.lo, Hi: c.hi})
	}
	if r.Stats.Entries[scan.Section] == 0 || c.left.Empty() {
		c.state = finished
	}
}

// Bound implements row.Source.
func (c *Cursor) Bound() ([]byte, bool) {
	if c.scan.Reverse {
		return c.left.Hi, c.state != finished
	}
	return c.left.Lo, c.state != finished
}

func (c *Cursor) moveBound(to []byte) {
	if c.scan.Reverse {
		c.hi = append(c.hi[:0], to...)
		c.left.Hi = c.hi
	} else {
		c.lo = append(c.lo[:0], to...)
		c.left.Lo = c.lo
	}
}

// Skip implements row.Source.
func (c *Cursor) Skip(to []byte, newest int64) bool {
	if c.state == finished || c.reader.Stats.MaxTime > newest {
		return false
	}
	c.moveBound(to)
	if c.left.Empty() {
		c.state = finished
	} else if c.state == placed {
		c.state = skipped
	}
	return true
}

// Fill implements row.Source.
func (c *Cursor) Fill(batch *row.ColumnBatch, limit int) error {
	batch.Reset(c.scan.Layout)
	if err := c.place(); err != nil || c.state == finished {
		return err
	}
	first, dir := c.from, 1
	if c.scan.Reverse {
		first, dir = c.to-1, -1
	}
	if c.scan.Once && c.reader.hasHugeRows() {
		limit = 1
		if c.waitAtNextKey(batch) {
			return nil
		}
	}
	c.pinned.rows.FillKeys(batch, first, min(limit, c.to-c.from, c.scan.Layout.Rows()), dir)
	if err := c.pinned.fillCells(batch, first, dir, c.largeValue); err != nil {
		return err
	}
	// The edge must move on whatever the bytes, or a merge might never end.
	if batch.Len == 0 || !c.left.Contains(batch.Key(batch.Len-1)) {
		return c.reader.damaged(c.pinned.path.block.Offset, outOfOrder)
	}
	c.moveBound(batch.Key(batch.Len - 1))
	if c.scan.Reverse {
		c.to -= batch.Len
	} else {
		c.lo = append(c.lo, 0)
		c.from += batch.Len
		c.left.Lo = c.lo
	}
	if c.from == c.to && c.last {
		c.state = finished
	}
	return nil
}

// hasHugeRows reports whether a merge should not hold a row of r before its turn.
func (r *Reader) hasHugeRows() bool {
	return r.Size >= memory.LeastLarge/4*(r.Stats.Entries[RowStream]+r.Stats.Entries[StaticStream])
}

// waitAtNextKey moves the edge up to the next row without reading its values, and reports
// whether it was not there already. It leaves run empty.
func (c *Cursor) waitAtNextKey(batch *row.ColumnBatch) bool {
	c.large.Release()
	c.pinned.rows.FillKeys(batch, c.from, 1, 1)
	moves := !c.scan.Reverse && batch.Len == 1 && c.left.Contains(batch.Key(0)) && !bytes.Equal(batch.Key(0), c.left.Lo)
	if moves {
		c.moveBound(batch.Key(0))
	}
	batch.Reset(c.scan.Layout)
	return moves
}

// largeValue reads a value that lies outside its block. The caller must release it.
func (c *Cursor) largeValue(h block.Handle) (page memory.Page, err error) {
	r := c.reader
	if !c.scan.Bulk {
		return r.largeValue(h)
	}
	c.large.Release()
	if c.scan.Once && h.Size >= memory.LeastLarge && r.checkHandle(h) == nil {
		c.large = r.cache.Budget().TakeLarge(int(h.Size))
		page.Data, err = r.read(h, valuePage, &buffers{stored: c.large.Bytes})
		return page, err
	}
	if !c.scan.Once {
		if page, ok := r.cache.Get(r.key(h)); ok {
			return page, nil
		}
	}
	if page.Data, err = r.read(h, valuePage, &c.value); err == nil && !c.scan.Once {
		r.cache.Offer(r.key(h), page.Data)
	}
	return page, err
}

// place opens the block that has the next row, or finishes the cursor.
func (c *Cursor) place() error {
	switch c.state {
	case unasked:
		if may, err := c.reader.MayServe(c.scan); !may {
			c.state = finished
			return err
		}
		c.state = unplaced
	case skipped:
		c.locate()
		if c.from == c.to && !c.last {
			c.state, c.window.ahead = unplaced, 0
		}
	}
	if c.state == unplaced {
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

func (c *Cursor) seek() error {
	bound, _ := c.Bound()
	if err := c.pinned.path.seek(c.reader, Stream(c.scan.Section), bound, c.scan.Reverse); err != nil {
		return err
	}
	if c.pinned.path.past && !c.scan.Reverse {
		c.state = placed
		c.from = 0
		c.to = 0
		c.last = false
		return nil
	}
	return c.openBlock()
}

// nextBlock opens the next block, unless the index shows it to be out of range.
func (c *Cursor) nextBlock() (err error) {
	p, more := &c.pinned.path, !c.last
	var key []byte
	if more && c.scan.Reverse {
		if key, err = p.key(); err == nil && bytes.Compare(key, c.left.Lo) > 0 {
			more, err = p.step(-1)
		} else {
			more = false
		}
	} else if more {
		if more, err = p.step(1); more {
			key, err = p.key()
			more = bytes.Compare(key, c.left.Hi) < 0
		}
	}
	if err != nil || !more {
		c.state = finished
		return err
	}
	return c.openBlock()
}

func (c *Cursor) openBlock() (err error) {
	l, r := &c.pinned, c.reader
	key := r.key(l.path.block)
	cached := false
	l.page.Release()
	if !c.scan.Once {
		l.page, cached = r.cache.Fetch(key, r.touched(l.path.block, pageKind(c.scan.Section)))
	}
	if !c.scan.Bulk {
		r.fileCache.Lookups.Add(1)
	}
	if cached {
		err = l.open(l.page.Data)
	} else {
		err = c.readBlock(key)
	}
	if err == nil {
		c.locate()
	}
	return err
}

// readBlock opens a block that is not in the cache, and puts it there as the scan says.
func (c *Cursor) readBlock(key memory.Key) error {
	l, r := &c.pinned, c.reader
	if !c.scan.Bulk {
		r.fileCache.Misses.Add(1)
	}
	payload, err := c.window.page(r, l.path.block, pageKind(c.scan.Section), c.scan.Reverse)
	if err == nil {
		err = l.open(payload)
	}
	if err != nil || c.scan.Once {
		return err
	}
	if len(l.symbols) > 0 && r.cache.Roomy() {
		if plain, ok := c.expander.Expand(&l.rows, memory.MaxPage); ok {
			payload = plain
			err = l.open(plain)
		}
	}
	if c.scan.Bulk {
		r.cache.Offer(key, payload)
	} else if len(payload) <= memory.MaxPage {
		page := r.cache.Put(key, payload)
		page.Release()
	}
	return err
}

// locate finds the open block's rows that are still to come.
func (c *Cursor) locate() {
	b := &c.pinned.rows
	if c.scan.Partition != nil {
		c.from, c.to = b.Within(c.scan.Partition, c.left)
	} else {
		c.from, c.to = b.Seek(c.left.Lo), b.Seek(c.left.Hi)
	}
	c.state, c.to = placed, max(c.from, c.to)
	c.last = c.to < b.Len
	if c.scan.Reverse {
		c.last = c.from > 0
	}
}

// PeekBlock returns the block that has the next row, if all its rows are still to come, and
// otherwise nil. It is lent until the cursor is asked for a row beyond it. The scan must go
// forward, and be Bulk and Once.
func (c *Cursor) PeekBlock() (*block.Rows, error) {
	b := &c.pinned.rows
	err := c.place()
	if err != nil || c.state == finished || c.from > 0 || c.to < b.Len {
		return nil, err
	}
	return b, nil
}

// SkipBlock passes over the rest of the block that PeekBlock returned. It fails if that
// has been found malformed.
func (c *Cursor) SkipBlock() error {
	c.from = c.to
	return c.pinned.check()
}

// Block returns the offset of the block that the last run came from, or that was peeked at.
func (c *Cursor) Block() int64 { return int64(c.pinned.path.block.Offset) }

// Close implements row.Source.
func (c *Cursor) Close() {
	c.pinned.release()
	c.window.reset()
	c.large.Release()
	c.state = finished
	if c.value.swollen() || c.window.swollen() {
		c.value = buffers{}
		c.window = window{}
		c.pinned.rows = block.Rows{}
	}
}
