package sstable

import (
	"cmp"
	"slices"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/format/block"
)

// Corruption is something wrong with a file.
type Corruption struct {
	Offset int64
	Cause  string
	Loss   Loss
	// Keys are those whose reads may fail or go wrong. If there is a loss, it is of the
	// Stream and within them.
	Keys   row.Range
	Stream Stream
	// Columns narrows LostCells, if it is not nil.
	Columns []uint32
}

// Loss says what a flaw has destroyed.
type Loss uint8

// The losses.
const (
	LostNothing Loss = iota // that cannot be made again from the blocks
	LostCells               // of rows whose keys and other cells remain
	LostEntries             // whole rows, static rows or spans
)

// Visitor is told what can be read of a file, stream by stream and in order of key.
// What it is given is lent for the call.
type Visitor interface {
	// Block comes before a block's columns and entries, with its size once inflated.
	Block(p *Page, inflated int)
	Column(id uint32, e block.Encoding, size int)
	// Rows may change run. Its last row has a page of large bytes to itself, unless that
	// is zero.
	Rows(section row.Section, batch *row.ColumnBatch, large int64) error
	RangeTombstone(row.RangeTombstone) error
}

// Findings are what Read found.
type Findings struct {
	// Corruptions are in order of offset.
	Corruptions []Corruption
	// Entries counts what could be read of each stream, and Filtered its entries in the
	// filter.
	Entries  [Streams]int64
	Filtered int64
}

// checker is one reading of a whole file.
type checker struct {
	*PageMap
	Findings
	blockReader
	table   *schema.Table
	visitor Visitor

	tally   tally
	largest map[string]int64 // the rows found of the partitions in Stats.Largest
	told    map[int64]bool   // the offsets of the pages that a flaw accounts for
}

// Read gives v every entry that can be read, and checks the rest of the file against
// them. It reads them as those of table, which may be nil to check only the pages.
func (s *PageMap) Read(table *schema.Table, v Visitor) (Findings, error) {
	c := &checker{PageMap: s, table: table, visitor: v, largest: map[string]int64{}, told: map[int64]bool{}}
	for _, p := range s.Stats.Largest {
		c.largest[string(p.Key)] = 0
	}
	if table != nil {
		c.tally.reset(table, s.Stats.RowFilter)
		var unread [Streams]map[*Page]string
		for stream := range Streams {
			var err error
			if unread[stream], err = c.readStream(stream); err != nil {
				return Findings{}, err
			}
		}
		c.Entries = c.tally.Entries
		for stream := range Streams {
			c.noteLosses(stream, unread[stream])
		}
	}
	if s.Described && table == s.Table {
		c.checkStats()
		for stream := range Streams {
			c.checkIndex(stream)
		}
	}
	c.noteOthers()
	slices.SortStableFunc(c.Corruptions, func(a, b Corruption) int { return cmp.Compare(a.Offset, b.Offset) })
	return c.Findings, nil
}

// add notes a flaw, or widens the last if that is the same loss of earlier keys.
func (c *checker) add(f Corruption) {
	c.told[f.Offset] = true
	if n := len(c.Corruptions); n > 0 && f.Columns != nil && f.Stream == c.Corruptions[n-1].Stream && slices.Equal(f.Columns, c.Corruptions[n-1].Columns) {
		c.Corruptions[n-1].Keys.Hi = f.Keys.Hi
		return
	}
	if f.Keys.Hi == nil {
		f.Keys = c.between(nil, nil)
	}
	c.Corruptions = append(c.Corruptions, f)
}

// readStream returns the blocks that it could not read, each with the cause.
func (c *checker) readStream(stream Stream) (map[*Page]string, error) {
	unread, read := map[*Page]string{}, c.readRows
	c.tally.beginStream()
	if stream == RangeTombstoneStream {
		read = c.readRangeTombstones
	}
	var floor []byte
	for _, p := range slices.Clone(c.Pages) { // finding a large value may add to them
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

func (c *checker) count(section row.Section, batch *row.ColumnBatch) {
	for from, to := 0, 0; from < batch.Len; from = to {
		to, _ = c.tally.add(section, batch, from, batch.Len)
		key := batch.Partition(from)
		if _, listed := c.largest[string(key)]; listed && section == row.Rows {
			c.largest[string(key)] += int64(to - from)
		}
	}
}

// noteLosses bounds what is lost of a stream by the readable blocks on either side.
// Bytes that nothing points to may have been blocks too, unless the count is whole or
// they follow the filter.
func (c *checker) noteLosses(stream Stream, unread map[*Page]string) {
	short := !c.Described || c.Entries[stream] < c.Stats.Entries[stream] && !c.indexed(stream)
	if stream == StaticStream && !c.Described && c.table.LastColumn == uint32(len(c.table.Columns)) {
		short = c.table.HasStatics()
	}
	var before *Page
	var open *Corruption
	end := func(after *Page) {
		if open != nil {
			open.Keys = c.between(before, after)
			// Spans are sparse, and their index has each block's first start whole.
			if i := slices.IndexFunc(c.Indexes[stream], func(e IndexEntry) bool { return e.Page.Offset == open.Offset }); i >= 0 && stream == RangeTombstoneStream {
				open.Keys.Lo = c.Indexes[stream][i].Key
			}
			c.add(*open)
		}
		before, open = after, nil
	}
	for _, p := range c.Pages {
		cause, lost := unread[p]
		if short = short && p.kind != filterPage; short && p.kind == unknownPart {
			cause = p.Corruption
			lost = true
			c.told[p.Offset] = true
		}
		if lost && open == nil {
			open = &Corruption{Offset: p.Offset, Cause: cause, Loss: LostEntries, Stream: stream}
		} else if !lost && p.Holds(stream) {
			end(p)
		}
	}
	if short && open == nil { // the file ends early, between two pages
		open = &Corruption{Offset: c.Size, Cause: "file has been cut short", Loss: LostEntries, Stream: stream}
	}
	end(nil)
}

// noteOthers adds the flaws that no block or index has accounted for.
func (c *checker) noteOthers() {
	for _, p := range c.Pages {
		switch {
		case p.Corruption == "" || c.told[p.Offset] || p.kind <= rangeTombstonesPage && c.table != nil:
		case p.kind >= footerPart:
			c.add(Corruption{Offset: p.Offset, Cause: p.Corruption})
		default:
			c.add(Corruption{Offset: p.Offset, Cause: p.Kind() + ": " + p.Corruption})
		}
	}
	for _, f := range c.corruptions {
		c.add(f)
	}
}

// between returns the file's keys between two blocks. Either may be nil.
func (s *PageMap) between(before, after *Page) row.Range {
	keys := row.Everything
	if s.Described {
		keys = s.Stats.Keys
	}
	if before != nil {
		keys.Lo = before.Keys.Hi
	}
	if after != nil {
		keys.Hi = after.Keys.Lo
	}
	return keys
}
