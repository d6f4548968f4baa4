package sstable

import (
	"bytes"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/base/wire"
	"github.com/ringstone/ringstone/internal/format/block"
)

// blockReader decodes blocks, and checks all that the engine's readers take on trust.
type blockReader struct {
	stored, value buffers
	rows          block.Rows
	spans         block.Spans
	run           row.Run
	keys          schema.KeyChecker
	whole         row.Run // run with the table's layout, where damage has narrowed its own
}

const unfitKey = "key does not fit the schema"

// decoded is what a trial reading of a block found.
type decoded struct {
	flaw    string
	entries int
	keys    row.Range
}

// readRows vets a block of rows whose keys must be at least floor, and then hands it on.
// It returns why it could not, if it could not.
func (c *checker) readRows(p *Page, page, floor []byte) (flaw string, err error) {
	section := row.Section(p.kind)
	layout := c.table.Layouts[section]
	d := c.vetRows(section, page, layout, floor)
	if d.flaw == malformedBlock && c.lacksSymbols() {
		// Only the columns that are coded with the lost table need go.
		kept, lost := new(row.Layout), []uint32(nil)
		for _, column := range layout.Columns {
			if c.vetRows(section, page, &row.Layout{Columns: []row.Column{column}}, floor).flaw == "" {
				kept.Columns = append(kept.Columns, column)
			} else {
				lost = append(lost, column.ID)
			}
		}
		if layout, d = kept, c.vetRows(section, page, kept, floor); d.flaw != "" {
			return "block needs a symbol table that is lost", nil
		}
		c.add(Flaw{Offset: p.Offset, Cause: "text needs a symbol table that is lost", Loss: LostCells, Stream: Stream(section), Keys: d.keys, Columns: lost})
	}
	if d.flaw != "" {
		return d.flaw, nil
	}
	p.Entries, p.Keys = d.entries, d.keys
	c.rows.Open(page, c.symbols)
	c.visitor.Block(p, len(page))
	c.rows.Columns(c.visitor.Column)
	for from := 0; from < c.rows.Len && err == nil; from += c.run.Len {
		var large int64
		if elsewhere := c.fill(layout, from); elsewhere != nil {
			if large, err = c.readSpill(p, elsewhere); err != nil {
				break
			}
		}
		err = c.takeRows(section, large)
	}
	return "", err
}

// fill puts the next rows of the open block in c.run.
func (b *blockReader) fill(layout *row.Layout, from int) (elsewhere []byte) {
	b.run.Reset(layout)
	b.rows.FillKeys(&b.run, from, min(b.rows.Len-from, layout.Rows()), 1)
	return b.rows.FillCells(&b.run, from, 1)
}

func (c *checker) vetRows(section row.Section, page []byte, layout *row.Layout, floor []byte) (d decoded) {
	c.rows.Open(page, c.symbols)
	next, partition := bytes.Clone(floor), []byte(nil)
	for run := &c.run; d.entries < c.rows.Len; d.entries += run.Len {
		if c.fill(layout, d.entries); c.rows.Bad || run.Len == 0 {
			return decoded{flaw: malformedBlock}
		}
		for i := range run.Len {
			if bytes.Compare(run.Key(i), next) < 0 {
				return decoded{flaw: outOfOrder}
			}
			if next = row.AppendNext(next[:0], run.Key(i)); partition == nil || !bytes.Equal(partition, run.Partition(i)) {
				if partition = append(partition[:0], run.Partition(i)...); !c.keys.IsPartition(c.table, partition) {
					return decoded{flaw: unfitKey}
				}
			}
			if !c.isClustering(section, run.Clustering(i)) {
				return decoded{flaw: unfitKey}
			}
			// A search reads parts of a block that a scan does not.
			if at, found := c.rows.Find(partition, run.Clustering(i)); !found || at != d.entries+i {
				return decoded{flaw: malformedBlock}
			}
		}
		if d.entries == 0 {
			d.keys.Lo = bytes.Clone(run.Key(0))
		}
	}
	if d.keys.Hi = next; c.rows.Bad || d.entries == 0 {
		return decoded{flaw: malformedBlock}
	}
	return d
}

func (c *checker) isClustering(section row.Section, key []byte) bool {
	if section == row.Statics {
		return len(key) == 0
	}
	return c.keys.IsClustering(c.table, key)
}

// readSpill completes the last row of c.run, and returns the size of the page that did.
func (c *checker) readSpill(p *Page, handle []byte) (int64, error) {
	in := wire.NewReader(handle)
	value, err := c.find(readHandle(&in), valuePage)
	if err != nil {
		return 0, err
	}
	last := c.run.Len - 1
	flaw := Flaw{Offset: p.Offset, Cause: "pointer leads to no large value", Loss: LostCells, Stream: Stream(p.kind)}
	if value != nil {
		page, err := c.payload(value, &c.value)
		if value.claimed = true; err != nil {
			return 0, err
		}
		if flaw.Offset, flaw.Cause = value.Offset, "large value: "+value.Flaw; value.Flaw == "" {
			if c.rows.Spill(&c.run, last, page); !c.rows.Bad {
				return value.Size, nil
			}
			c.rows.Bad, flaw.Cause = false, "large value is malformed"
		}
	}
	flaw.Keys = row.Range{Lo: bytes.Clone(c.run.Key(last)), Hi: row.AppendNext(nil, c.run.Key(last))}
	c.add(flaw)
	return 0, nil
}

// readSpans is readRows for a block of spans.
func (c *checker) readSpans(p *Page, page, floor []byte) (flaw string, err error) {
	d := c.vetSpans(page, floor)
	if d.flaw != "" {
		return d.flaw, nil
	}
	p.Entries, p.Keys = d.entries, d.keys
	c.visitor.Block(p, len(page))
	for i := 0; i < d.entries && err == nil; i++ {
		s, _ := c.spans.At(i) // it has been vetted
		c.tally.addSpan(s, 0)
		err = c.visitor.Span(s)
	}
	return "", err
}

// vetSpans holds one span at a time: each has a copy of the block's shared prefix, so
// together they may be thousands of times its size.
func (c *checker) vetSpans(page, floor []byte) (d decoded) {
	if !c.spans.Open(page) {
		return decoded{flaw: malformedBlock}
	}
	for next := bytes.Clone(floor); d.entries < c.spans.Len; d.entries++ {
		s, ok := c.spans.At(d.entries)
		switch {
		case !ok:
			return decoded{flaw: malformedBlock}
		case bytes.Compare(s.Lo, next) < 0:
			return decoded{flaw: outOfOrder}
		case !c.hasOwner(s):
			return decoded{flaw: unfitKey}
		}
		if at, ok := c.spans.Search(s.Lo); !ok || at != d.entries {
			return decoded{flaw: malformedBlock}
		}
		if d.entries == 0 {
			d.keys.Lo = bytes.Clone(s.Lo)
		}
		next = append(next[:0], s.Hi...)
		d.keys.Hi = next
	}
	return d
}

func (c *checker) hasOwner(s row.Span) bool {
	if s.Extent == row.OfRoute {
		return s.Owner > 0 && c.table.Codec.RouteLen(s.Lo) == s.Owner
	}
	return c.keys.IsPartition(c.table, s.Lo[:s.Owner])
}

// takeRows counts the rows of c.run and hands them on, less any that damage has emptied.
func (c *checker) takeRows(section row.Section, large int64) error {
	run, layout := &c.run, c.table.Layouts[section]
	intact := run.Layout == layout
	for i := 0; i < run.Len && intact; i++ {
		intact = run.Flags[i]&row.Marked != 0 || !run.Row(i).Empty()
	}
	if intact {
		c.count(section, run)
		return c.visitor.Rows(section, run, large)
	}
	for i := range run.Len {
		if w := run.Row(i); !w.Empty() {
			c.whole.Reset(layout)
			c.whole.SetRow(c.whole.AddKey(run.Partition(i), run.Clustering(i)), w)
			c.count(section, &c.whole)
			if err := c.visitor.Rows(section, &c.whole, 0); err != nil {
				return err
			}
		}
	}
	return nil
}
