package sstable

import (
	"cmp"
	"slices"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/format/block"
)

// Corruption describes one problem found in a file, and what it costs.
type Corruption struct {
	Offset int64
	Cause  string
	Loss   Loss
	// Keys is the range in which reads may fail or be wrong. Any loss is confined to this range of
	// Stream.
	Keys   row.Range
	Stream Stream
	// Columns, if not nil, lists the only columns that LostCells affects.
	Columns []uint32
}

// Loss says what a corruption has destroyed.
type Loss uint8

// The losses.
const (
	LostNothing Loss = iota // only data that can be rebuilt from the blocks, such as an index
	LostCells               // some cells of rows whose keys and other cells remain
	LostEntries             // whole rows, static rows or range tombstones
)

// Visitor receives everything readable in a file, stream by stream and in key order. Arguments
// are valid only during the call.
type Visitor interface {
	// Block announces a block and its decompressed size, before its columns and entries.
	Block(p *Page, decompressed int)
	// Column reports the encoding and size of one column of that block.
	Column(id uint32, e block.Encoding, size int)
	// Rows may modify batch. If large is not zero, the last row has value pages of that size in all.
	Rows(section row.Section, batch *row.ColumnBatch, large int64) error
	RangeTombstone(row.RangeTombstone) error
}

// Findings is the result of PageMap.Read.
type Findings struct {
	// Corruptions are in order of offset.
	Corruptions []Corruption
	// Entries counts the readable entries of each stream, and Filtered their filter entries.
	Entries  [Streams]int64
	Filtered int64
}

// checker holds the state of one PageMap.Read. It recomputes the statistics with the writer's
// own collector, and compares them with the stored ones.
type checker struct {
	*PageMap
	Findings
	blockReader
	table   *schema.Table
	visitor Visitor

	collector  statsCollector
	largest    map[string]int64 // rows counted for each partition in Stats.Largest
	references LargeValues      // recomputed, as the statistics are
	reported   map[int64]bool   // offsets of the pages that a Corruption already covers
}

// Read passes every readable entry to v, and checks the filter, statistics and indexes against
// them. It decodes rows with the schema table. If that is nil, it checks only the pages.
func (m *PageMap) Read(table *schema.Table, v Visitor) (Findings, error) {
	c := &checker{PageMap: m, table: table, visitor: v, largest: map[string]int64{}, reported: map[int64]bool{}}
	c.rows.AllowReferences = m.LargeValues.Used() || !m.Described
	c.references.ID = m.LargeValues.ID
	for _, p := range m.Stats.Largest {
		c.largest[string(p.Key)] = 0
	}
	if table != nil {
		c.collector.reset(table, m.Stats.RowFilter)
		var unread [Streams]map[*Page]string // the unreadable blocks, each with the cause
		for stream := range Streams {
			var err error
			if unread[stream], err = c.readStream(stream); err != nil {
				return Findings{}, err
			}
		}
		c.Entries = c.collector.Entries
		for stream := range Streams {
			c.noteLosses(stream, unread[stream])
		}
	}
	if m.Described && table == m.Table {
		c.checkStats()
		for stream := range Streams {
			c.checkIndex(stream)
		}
	}
	c.noteOthers()
	slices.SortStableFunc(c.Corruptions, func(a, b Corruption) int { return cmp.Compare(a.Offset, b.Offset) })
	return c.Findings, nil
}

// add records a corruption. The loss of the same columns in successive blocks is merged into one.
func (c *checker) add(f Corruption) {
	c.reported[f.Offset] = true
	if n := len(c.Corruptions); n > 0 && f.Columns != nil {
		last := &c.Corruptions[n-1]
		if f.Stream == last.Stream && slices.Equal(f.Columns, last.Columns) {
			last.Keys.Hi = f.Keys.Hi
			return
		}
	}
	if f.Keys.Hi == nil {
		f.Keys = c.between(nil, nil)
	}
	c.Corruptions = append(c.Corruptions, f)
}

// readStream reads the blocks of a stream in file order. It returns those that it could not
// read, each with the cause.
func (c *checker) readStream(stream Stream) (map[*Page]string, error) {
	unread := map[*Page]string{}
	read := c.readRows
	c.collector.beginStream()
	if stream == RangeTombstoneStream {
		read = c.readRangeTombstones
	}
	var floor []byte // the least key that the next block may hold
	// Iterate over a copy, because finding a large value may add to c.Pages.
	for _, p := range slices.Clone(c.Pages) {
		if !p.Holds(stream) {
			continue
		}
		p.Entries, p.Keys = 0, row.Range{}
		page, err := c.payload(p, &c.stored)
		corruption := p.Corruption
		if corruption == "" && err == nil {
			corruption, err = read(p, page, floor)
		}
		if err == nil {
			err = c.checkFilter(stream, p)
		}
		if err != nil {
			return nil, err
		}
		if corruption != "" {
			unread[p] = corruption
		} else {
			floor = p.Keys.Hi
		}
	}
	return unread, nil
}

// count adds a batch to the recomputed statistics.
func (c *checker) count(section row.Section, batch *row.ColumnBatch) {
	c.collector.add(section, batch, 0, batch.Len)
	for from, to := 0, 0; from < batch.Len; from = to {
		to = batch.PartitionEnd(from, batch.Len)
		key := batch.Partition(from)
		if _, listed := c.largest[string(key)]; listed && section == row.Rows {
			c.largest[string(key)] += int64(to - from)
		}
	}
}

// noteLosses reports each gap in a stream, bounding its keys by the readable blocks on either
// side. A gap is an unreadable block or, if blocks may be missing, unidentified bytes before the
// filter.
func (c *checker) noteLosses(stream Stream, unread map[*Page]string) {
	mayBeMissing := c.mayLackBlocks(stream)
	var before *Page    // the last readable block
	var gap *Corruption // the loss since that block, if any
	closeGap := func(after *Page) {
		if gap != nil {
			gap.Keys = c.between(before, after)
			// Range tombstones are sparse, and their index has each block's exact first key, which is a
			// tighter bound.
			i := slices.IndexFunc(c.Indexes[stream], func(e IndexEntry) bool { return e.Page.Offset == gap.Offset })
			if i >= 0 && stream == RangeTombstoneStream {
				gap.Keys.Lo = c.Indexes[stream][i].Key
			}
			c.add(*gap)
		}
		before = after
		gap = nil
	}
	for _, p := range c.Pages {
		cause, lost := unread[p]
		if p.kind == filterPage {
			mayBeMissing = false // no block follows the filter
		}
		if mayBeMissing && p.kind == unknownPart {
			cause = p.Corruption
			lost = true
			c.reported[p.Offset] = true
		}
		if lost && gap == nil {
			gap = &Corruption{Offset: p.Offset, Cause: cause, Loss: LostEntries, Stream: stream}
		} else if !lost && p.Holds(stream) {
			closeGap(p)
		}
	}
	if mayBeMissing && gap == nil { // the file is truncated exactly between two pages
		gap = &Corruption{Offset: c.Size, Cause: "file has been cut short", Loss: LostEntries, Stream: stream}
	}
	closeGap(nil)
}

// mayLackBlocks reports whether the stream may have blocks that the page map did not identify.
func (c *checker) mayLackBlocks(stream Stream) bool {
	if c.Described {
		return c.Entries[stream] < c.Stats.Entries[stream] && !c.indexed(stream)
	}
	if stream == StaticStream && c.table.LastColumn == uint32(len(c.table.Columns)) {
		// The table never dropped a column, so it has static rows only if it has static columns now.
		return c.table.HasStatics()
	}
	return true
}

// noteOthers reports the corrupt pages that no block or index has accounted for.
func (c *checker) noteOthers() {
	for _, p := range c.Pages {
		readAsBlock := p.kind <= rangeTombstonesPage && c.table != nil
		if p.Corruption == "" || c.reported[p.Offset] || readAsBlock {
			continue
		}
		cause := p.Corruption
		if p.kind < footerPart {
			cause = p.Kind() + ": " + cause
		}
		c.add(Corruption{Offset: p.Offset, Cause: cause})
	}
	for _, f := range c.corruptions {
		c.add(f)
	}
}

// between returns the key range between two blocks. A nil block stands for that end of the file.
func (m *PageMap) between(before, after *Page) row.Range {
	keys := row.Everything
	if m.Described {
		keys = m.Stats.Keys
	}
	if before != nil {
		keys.Lo = before.Keys.Hi
	}
	if after != nil {
		keys.Hi = after.Keys.Lo
	}
	return keys
}
