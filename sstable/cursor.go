package sstable

import (
	"bytes"

	"github.com/ringstone/ringstone/internal/base/memory"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/format/block"
)

// Cursor iterates over the rows of one file, in column batches and in either direction. It is
// the row.Source of an SSTable. The zero value is ready to Open, and can be reopened after
// Close. It is not safe for concurrent use.
type Cursor struct {
	reader *Reader
	scan   *row.Scan
	// remaining is the range of keys not yet returned. The end of it that the scan advances is the
	// cursor's bound.
	remaining row.Range
	lo, hi    []byte // buffers for the ends of remaining
	next      []byte // scratch space for the key of the next row
	state     cursorState
	// Rows [from, to) of the open block are in that range. If last is set, no later block has any.
	from, to int
	last     bool

	pinned    pinnedBlock
	readahead readahead
	expander  block.Expander
	tableIDs  tableIDs
}

// cursorState says how much work remains before the cursor can return a row. Each step is put
// off until a row is wanted, so a merge does no I/O on files that it never reaches.
type cursorState uint8

const (
	finished    cursorState = iota // no rows remain
	needsFilter                    // the Bloom filter has not been consulted
	needsSeek                      // no block is open
	needsLocate                    // Skip has moved the bound, so from and to are stale
	positioned                     // a block is open, and from and to are current
)

// Open prepares c, without I/O, to return the rows of scan that lie within keys. Neither may
// change until Close.
func (c *Cursor) Open(r *Reader, scan *row.Scan, keys row.Range) {
	c.reader = r
	c.scan = scan
	c.remaining = scan.Intersect(keys)
	c.state = needsFilter
	c.tableIDs.known = false
	if scan.Partition != nil && scan.Section == row.Rows {
		// Narrow the range to the file's clustering bounds. A query for the newest rows of a time series
		// then never opens the older files.
		c.lo = append(append(c.lo[:0], scan.Partition...), r.Stats.Clustering.Lo...)
		c.hi = append(append(c.hi[:0], scan.Partition...), r.Stats.Clustering.Hi...)
		c.remaining = c.remaining.Intersect(row.Range{Lo: c.lo, Hi: c.hi})
	}
	if r.Stats.Entries[scan.Section] == 0 || c.remaining.Empty() {
		c.state = finished
	}
}

// Bound implements row.Source.
func (c *Cursor) Bound() ([]byte, bool) {
	if c.scan.Reverse {
		return c.remaining.Hi, c.state != finished
	}
	return c.remaining.Lo, c.state != finished
}

// moveBound advances the cursor's bound to a copy of to.
func (c *Cursor) moveBound(to []byte) {
	if c.scan.Reverse {
		c.hi = append(c.hi[:0], to...)
		c.remaining.Hi = c.hi
	} else {
		c.lo = append(c.lo[:0], to...)
		c.remaining.Lo = c.lo
	}
}

// Skip implements row.Source.
func (c *Cursor) Skip(to []byte, newest int64) bool {
	if c.state == finished || c.reader.Stats.MaxTime > newest {
		return false
	}
	c.moveBound(to)
	if c.remaining.Empty() {
		c.state = finished
	} else if c.state == positioned {
		c.state = needsLocate
	}
	return true
}

// Fill implements row.Source.
func (c *Cursor) Fill(batch *row.ColumnBatch, limit int) error {
	batch.Reset(c.scan.Layout)
	if err := c.position(); err != nil || c.state == finished {
		return err
	}
	first, dir := c.nextRow(), c.direction()
	if c.scan.BypassCache && c.reader.hasHugeRows() {
		limit = 1
		if c.advanceToNextKey(batch) {
			return nil
		}
	}
	c.pinned.rows.FillKeys(batch, first, min(limit, c.to-c.from, c.scan.Layout.Rows()), dir)
	access := valueAccess{bulk: c.scan.Bulk, bypassCache: c.scan.BypassCache, keepReferences: c.scan.KeepReferences}
	if err := c.pinned.fillCells(batch, first, dir, access); err != nil {
		return err
	}
	if c.scan.IdentifySymbols != nil {
		if err := c.fillCoded(batch, first); err != nil {
			return err
		}
	}
	return c.advancePast(batch)
}

// advancePast moves the cursor past the rows that it has put in batch.
func (c *Cursor) advancePast(batch *row.ColumnBatch) error {
	// The bound must advance even if the block is corrupt, or a merge might never end.
	if batch.Len == 0 || !c.remaining.Contains(batch.Key(batch.Len-1)) {
		return c.pinned.corrupt(outOfOrder)
	}
	c.moveBound(batch.Key(batch.Len - 1))
	if c.scan.Reverse {
		c.to -= batch.Len
	} else {
		c.lo = append(c.lo, 0) // the least key above the last one returned
		c.from += batch.Len
		c.remaining.Lo = c.lo
	}
	if c.from == c.to && c.last {
		c.state = finished
	}
	return nil
}

// hasHugeRows reports whether r's rows are on average so large that a merge should not hold one
// from every input at once.
func (r *Reader) hasHugeRows() bool {
	rows := r.Stats.Entries[RowStream] + r.Stats.Entries[StaticStream]
	return r.SizeWithValues() >= memory.MinLarge/4*rows
}

// advanceToNextKey moves the bound up to the next row's key without reading its values, so that
// the merge asks for the row only when it is next in order. It reports whether the bound moved,
// and leaves batch empty.
func (c *Cursor) advanceToNextKey(batch *row.ColumnBatch) bool {
	c.pinned.values.release()
	c.pinned.rows.FillKeys(batch, c.from, 1, 1)
	inRange := !c.scan.Reverse && batch.Len == 1 && c.remaining.Contains(batch.Key(0))
	moves := inRange && !bytes.Equal(batch.Key(0), c.remaining.Lo)
	if moves {
		c.moveBound(batch.Key(0))
	}
	batch.Reset(c.scan.Layout)
	return moves
}

// direction returns 1 for a forward scan, and -1 for a reverse one.
func (c *Cursor) direction() int {
	if c.scan.Reverse {
		return -1
	}
	return 1
}

// Close implements row.Source.
func (c *Cursor) Close() {
	c.pinned.release()
	c.readahead.reset()
	c.state = finished
	if c.pinned.values.oversized() || c.readahead.oversized() {
		c.pinned.values = valueBuffers{}
		c.readahead = readahead{}
		c.pinned.rows = block.Rows{}
	}
}
