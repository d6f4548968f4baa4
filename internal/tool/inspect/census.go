package inspect

import (
	"bytes"
	"math/bits"

	"github.com/ringstone/ringstone/compaction"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/format/block"
	"github.com/ringstone/ringstone/sstable"
)

// census is the sstable.Visitor that counts what a file holds.
type census struct {
	now     int64
	horizon compaction.Horizon // of the file, among the others of its table

	columns          map[uint32]*columnCensus
	inflated, stored int64 // of the blocks of rows and static rows
	inColumns        int64 // the part of inflated that is column values
	values           int64
	expiring         [2]int64 // cells and row markers
	dead             [kindsOfDead]deadCensus
	firstExpiry      int64
	lastExpiry       int64

	// A partition's bytes are its share, by rows, of each block that it lies in, and its
	// large values.
	perRow    float64
	partition sstable.Partition
	bytes     float64
	histogram [64]int64 // of partitions, by the power of four that their bytes reach
	largest   []sstable.Partition
}

type columnCensus struct {
	values, bytes int64
	blocks        map[string]int // by encoding
}

// deadCensus counts one kind of dead data. Each count is a part of the one before.
type deadCensus struct{ all, pastGrace, purgeable int64 }

// The kinds of dead data. The last three are in the order of row.Extent.
const (
	expiredCells = iota
	expiredMarkers
	deletedCells
	deletedRows
	deletedRanges
	kindsOfDead = deletedRanges + int(row.OfRoute) + 1
)

func (c *census) column(id uint32) *columnCensus {
	if c.columns[id] == nil {
		c.columns[id] = &columnCensus{blocks: map[string]int{}}
	}
	return c.columns[id]
}

func (c *census) Block(p *sstable.Page, inflated int) {
	if p.Codec == sstable.Uncompressed {
		inflated = int(p.Size) // with its header, or it would seem to shrink
	}
	c.perRow = float64(p.Size) / float64(p.Entries)
	if !p.Holds(sstable.RangeTombstoneStream) {
		c.inflated += int64(inflated)
		c.stored += p.Size
	}
}

func (c *census) Column(id uint32, e block.Encoding, size int) {
	column := c.column(id)
	column.bytes += int64(size)
	c.inColumns += int64(size)
	column.blocks[e.String()]++
}

func (c *census) Rows(section row.Section, batch *row.ColumnBatch, large int64) error {
	for i := range batch.Len {
		w := batch.Row(i)
		for cell := range w.All {
			c.addCell(cell, cell == &w.Deletion, cell == &w.Marker)
		}
		if section != row.Rows {
			continue
		}
		if !bytes.Equal(batch.Partition(i), c.partition.Key) {
			c.endPartition()
			c.partition.Key = bytes.Clone(batch.Partition(i))
		}
		c.partition.Rows++
		c.bytes += c.perRow
	}
	if large == 0 {
		return nil
	}
	if section == row.Rows {
		c.bytes += float64(large)
	}
	// A page of large values goes to the row's columns by their lengths.
	var total float64
	cells := batch.Row(batch.Len - 1).Cells
	for _, cell := range cells {
		total += float64(cell.ValueLen())
	}
	for _, cell := range cells {
		atLeastAverage := cell.ValueLen() >= int64(total)/int64(len(cells))
		if atLeastAverage {
			share := int64(float64(large) * float64(cell.ValueLen()) / max(total, 1))
			c.column(cell.Column).bytes += share
			c.column(cell.Column).blocks["large"]++
		}
	}
	return nil
}

func (c *census) addCell(cell *row.Cell, isDeletion, isMarker bool) {
	if cell.State == row.Live && !isMarker {
		c.values++
		c.column(cell.Column).values++
	}
	switch {
	case isDeletion:
		c.addDead(deletedRows, cell.Time, cell.Wall)
	case cell.State == row.Deleted:
		c.addDead(deletedCells, cell.Time, cell.Wall)
	case cell.TTL != 0:
		c.firstExpiry = min(c.firstExpiry, cell.Expiry())
		c.lastExpiry = max(c.lastExpiry, cell.Expiry())
		kind := expiredCells
		if isMarker {
			kind = expiredMarkers
		}
		c.expiring[kind]++
		if cell.State == row.Expired || cell.Expiry() <= c.now {
			c.addDead(kind, cell.Time, cell.Expiry())
		}
	}
}

func (c *census) RangeTombstone(tombstone row.RangeTombstone) error {
	c.addDead(deletedRanges+int(tombstone.Extent), tombstone.Time, tombstone.Wall)
	return nil
}

func (c *census) addDead(kind int, timestamp, diedAt int64) {
	d := &c.dead[kind]
	d.all++
	if c.horizon.PastGrace(diedAt) {
		d.pastGrace++
	}
	if c.horizon.CanPurge(diedAt, timestamp) {
		d.purgeable++
	}
}

func (c *census) endPartition() {
	if c.partition.Rows == 0 {
		return
	}
	c.partition.Bytes = int64(c.bytes + 0.5)
	log4 := (bits.Len64(uint64(c.partition.Bytes)|1) - 1) / 2
	c.histogram[log4]++
	c.largest = sstable.Largest(append(c.largest, c.partition))
	c.partition = sstable.Partition{}
	c.bytes = 0
}
