package sstable

import (
	"bytes"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/base/wire"
	"github.com/ringstone/ringstone/internal/format/block"
)

// blockReader holds the buffers with which the checker decodes blocks.
type blockReader struct {
	stored, value   buffers
	largeValues     []*buffers // one for each reference of a row
	rows            block.Rows
	rangeTombstones block.RangeTombstones
	batch           row.ColumnBatch
	keys            schema.KeyChecker
	whole           row.ColumnBatch // one row in the table's full layout, when batch lacks lost columns
}

const keyMismatch = "key does not fit the schema"

// decoded is the result of validating a block.
type decoded struct {
	corruption string
	entries    int
	keys       row.Range
}

// readRows validates a block of rows, whose keys must be at least floor, and passes it to the
// visitor. If the block is unreadable it returns the cause. err is an error of I/O or from the
// visitor.
func (c *checker) readRows(p *Page, page, floor []byte) (corruption string, err error) {
	section := row.Section(p.kind)
	layout := c.table.Layouts[section]
	d := c.validateRows(section, page, layout, floor)
	if d.corruption == malformedBlock && c.lacksSymbols() {
		// Keep the columns that decode without the lost symbol table.
		kept := new(row.Layout)
		var lost []uint32
		for _, column := range layout.Columns {
			if c.validateRows(section, page, &row.Layout{Columns: []row.Column{column}}, floor).corruption == "" {
				kept.Columns = append(kept.Columns, column)
			} else {
				lost = append(lost, column.ID)
			}
		}
		layout = kept
		d = c.validateRows(section, page, kept, floor)
		if d.corruption != "" {
			return "block needs a symbol table that is lost", nil
		}
		c.add(Corruption{
			Offset:  p.Offset,
			Cause:   "text needs a symbol table that is lost",
			Loss:    LostCells,
			Stream:  Stream(section),
			Keys:    d.keys,
			Columns: lost,
		})
	}
	if d.corruption != "" {
		return d.corruption, nil
	}
	p.Entries, p.Keys = d.entries, d.keys
	c.rows.Open(page, c.symbols)
	c.visitor.Block(p, len(page))
	c.rows.Columns(c.visitor.Column)
	for from := 0; from < c.rows.Len && err == nil; from += c.batch.Len {
		var large int64
		if spillHandle := c.fill(layout, from); spillHandle != nil {
			if large, err = c.readSpill(p, spillHandle); err != nil {
				break
			}
		}
		if c.rows.EndsInReferences() {
			var size int64
			if size, err = c.readLargeValues(p); err != nil {
				break
			}
			large += size
		}
		err = c.takeRows(section, large)
	}
	return "", err
}

// fill decodes the next rows of the open block into b.batch. If the last row's spill is in a
// value page, it returns the encoded handle of that page.
func (b *blockReader) fill(layout *row.Layout, from int) (spillHandle []byte) {
	b.batch.Reset(layout)
	b.rows.FillKeys(&b.batch, from, min(b.rows.Len-from, layout.Rows()), 1)
	return b.rows.FillCells(&b.batch, from, 1)
}

// validateRows checks what the engine's readers take on trust: that keys ascend from floor, fit
// the schema, and can be found by a search.
func (c *checker) validateRows(section row.Section, page []byte, layout *row.Layout, floor []byte) (d decoded) {
	c.rows.Open(page, c.symbols)
	next := bytes.Clone(floor)
	var partition []byte
	for batch := &c.batch; d.entries < c.rows.Len; d.entries += batch.Len {
		c.fill(layout, d.entries)
		if c.rows.Bad || batch.Len == 0 {
			return decoded{corruption: malformedBlock}
		}
		for i := range batch.Len {
			if bytes.Compare(batch.Key(i), next) < 0 {
				return decoded{corruption: outOfOrder}
			}
			next = row.AppendNext(next[:0], batch.Key(i))
			if partition == nil || !bytes.Equal(partition, batch.Partition(i)) {
				partition = append(partition[:0], batch.Partition(i)...)
				if !c.keys.IsPartition(c.table, partition) {
					return decoded{corruption: keyMismatch}
				}
			}
			if !c.isClustering(section, batch.Clustering(i)) {
				return decoded{corruption: keyMismatch}
			}
			// A search reads parts of a block that a scan does not.
			if at, found := c.rows.Find(partition, batch.Clustering(i)); !found || at != d.entries+i {
				return decoded{corruption: malformedBlock}
			}
		}
		if d.entries == 0 {
			d.keys.Lo = bytes.Clone(batch.Key(0))
		}
	}
	d.keys.Hi = next
	if c.rows.Bad || d.entries == 0 {
		return decoded{corruption: malformedBlock}
	}
	return d
}

func (c *checker) isClustering(section row.Section, key []byte) bool {
	if section == row.Statics {
		return len(key) == 0
	}
	return c.keys.IsClustering(c.table, key)
}

// readSpill adds the cells in a value page to the last row of c.batch, and returns the page's
// size. If the page is unreadable it records the loss and returns zero.
func (c *checker) readSpill(p *Page, handle []byte) (int64, error) {
	in := wire.NewReader(handle)
	value, err := c.find(readHandle(&in), valuePage)
	if err != nil {
		return 0, err
	}
	last := c.batch.Len - 1
	corruption := Corruption{Offset: p.Offset, Cause: "pointer leads to no large value", Loss: LostCells, Stream: Stream(p.kind)}
	if value != nil {
		page, err := c.payload(value, &c.value)
		value.claimed = true
		if err != nil {
			return 0, err
		}
		corruption.Offset = value.Offset
		corruption.Cause = "large value: " + value.Corruption
		if value.Corruption == "" {
			c.rows.Spill(&c.batch, last, page)
			if !c.rows.Bad {
				return value.Size, nil
			}
			c.rows.Bad = false
			corruption.Cause = "large value is malformed"
		}
	}
	corruption.Keys = c.lastRowKeys()
	c.add(corruption)
	return 0, nil
}

// lastRowKeys returns the range that holds only the last row of b.batch.
func (b *blockReader) lastRowKeys() row.Range {
	key := b.batch.Key(b.batch.Len - 1)
	return row.Range{Lo: bytes.Clone(key), Hi: row.AppendNext(nil, key)}
}

// readRangeTombstones is readRows for a block of range tombstones.
func (c *checker) readRangeTombstones(p *Page, page, floor []byte) (corruption string, err error) {
	d := c.validateRangeTombstones(page, floor)
	if d.corruption != "" {
		return d.corruption, nil
	}
	p.Entries, p.Keys = d.entries, d.keys
	c.visitor.Block(p, len(page))
	for i := 0; i < d.entries && err == nil; i++ {
		tombstone, _ := c.rangeTombstones.At(i) // validated above
		c.collector.addRangeTombstone(tombstone, 0)
		err = c.visitor.RangeTombstone(tombstone)
	}
	return "", err
}

// validateRangeTombstones is validateRows for range tombstones. It decodes one at a time: each
// repeats the block's shared prefix, so together they may be thousands of times the block's
// size.
func (c *checker) validateRangeTombstones(page, floor []byte) (d decoded) {
	if !c.rangeTombstones.Open(page) {
		return decoded{corruption: malformedBlock}
	}
	for next := bytes.Clone(floor); d.entries < c.rangeTombstones.Len; d.entries++ {
		tombstone, ok := c.rangeTombstones.At(d.entries)
		switch {
		case !ok:
			return decoded{corruption: malformedBlock}
		case bytes.Compare(tombstone.Lo, next) < 0:
			return decoded{corruption: outOfOrder}
		case !c.hasOwner(tombstone):
			return decoded{corruption: keyMismatch}
		}
		if at, ok := c.rangeTombstones.Search(tombstone.Lo); !ok || at != d.entries {
			return decoded{corruption: malformedBlock}
		}
		if d.entries == 0 {
			d.keys.Lo = bytes.Clone(tombstone.Lo)
		}
		next = append(next[:0], tombstone.Hi...)
		d.keys.Hi = next
	}
	return d
}

// hasOwner reports whether s starts with a well-formed partition key or route.
func (c *checker) hasOwner(tombstone row.RangeTombstone) bool {
	if tombstone.Extent == row.OfRoute {
		return tombstone.PrefixLen > 0 && c.table.Codec.RouteLen(tombstone.Lo) == tombstone.PrefixLen
	}
	return c.keys.IsPartition(c.table, tombstone.Lo[:tombstone.PrefixLen])
}

// takeRows counts the rows of c.batch and passes them to the visitor, except those that
// corruption has left empty.
func (c *checker) takeRows(section row.Section, large int64) error {
	batch := &c.batch
	layout := c.table.Layouts[section]
	intact := batch.Layout == layout
	for i := 0; i < batch.Len && intact; i++ {
		intact = batch.Flags[i]&row.Marked != 0 || !batch.Row(i).Empty()
	}
	if intact {
		c.count(section, batch)
		return c.visitor.Rows(section, batch, large)
	}
	for i := range batch.Len {
		if w := batch.Row(i); !w.Empty() {
			c.whole.Reset(layout)
			c.whole.SetRow(c.whole.AddKey(batch.Partition(i), batch.Clustering(i)), w)
			c.count(section, &c.whole)
			if err := c.visitor.Rows(section, &c.whole, 0); err != nil {
				return err
			}
		}
	}
	return nil
}
