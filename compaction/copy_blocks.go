package compaction

import (
	"bytes"

	"github.com/ringstone/ringstone/internal/base/keyframe"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/format/block"
	"github.com/ringstone/ringstone/sstable"
)

// blockCopier copies to a merge's output, as they are, the blocks of rows that no other input overlaps. In a
// large partition of a time series that is nearly all of them.
type blockCopier struct {
	splicer sstable.Splicer
	// layout is that of the rows, with no value read: statistics need only keys, stamps and states.
	layout row.Layout
	batch  row.ColumnBatch
	key    []byte // scratch space
}

// beginCopying lets the merge of the row stream, which has just been opened, copy blocks. endCopying must follow.
func (w *Worker) beginCopying(layout *row.Layout) {
	c := &w.copier
	c.layout.Columns = append(c.layout.Columns[:0], layout.Columns...)
	for i := range c.layout.Columns {
		c.layout.Columns[i].Unread = true
	}
	c.batch.Layout = nil // its vectors were sized for other columns
	c.splicer.Join(w.writer)
	w.merger.OfferBlocks(w.copyBlock)
}

func (w *Worker) endCopying() {
	w.copier.splicer.End()
	w.copier.batch.Forget()
}

// copyBlock copies the next block of an input if nothing in it would change, and reports whether it has. No
// other input has a say in the keys before until, or in any if that is nil.
func (w *Worker) copyBlock(input *sstable.Cursor, until []byte) (bool, error) {
	if !w.hasFile() || w.writer.Fullness() >= full {
		return false, nil // files begin and end between rows
	}
	b, err := input.PeekBlock()
	if b == nil || !w.mayCopy(input, b, until) {
		return false, err
	}
	c := &w.copier
	next := 0
	nextRows := func() (*row.ColumnBatch, error) {
		if next == b.Len {
			return nil, nil
		}
		err := input.FillFromBlock(&c.batch, &c.layout, next)
		next += c.batch.Len
		return &c.batch, err
	}
	first, err := nextRows()
	if err != nil || !c.splicer.Admits(first.Partition(0), !b.OnePartition()) {
		return false, err
	}
	if err := c.splicer.AddBlock(b, first, nextRows); err != nil {
		return false, err
	}
	w.giveWay(b.Len)
	return true, input.PassBlock()
}

// mayCopy reports whether a block, whose rows are all still to come, could stand in the output as it is.
func (w *Worker) mayCopy(input *sstable.Cursor, b *block.Rows, until []byte) bool {
	// A small block is better joined with its neighbours.
	if 2*len(b.Page()) < w.output.Options.BlockSize || !b.AllVisible(w.job.Now) {
		return false
	}
	c := &w.copier
	if b.OnePartition() {
		c.key = b.AppendKey(c.key[:0], b.Len-1)
	} else {
		// A partition that shares a block must have no rows outside it, in the input's next file either.
		c.key = append(b.AppendLastPartition(c.key[:0]), keyframe.AfterAll)
		if !input.Remaining().Contains(c.key) {
			return false
		}
	}
	if until != nil && bytes.Compare(c.key, until) >= 0 {
		return false
	}
	return w.writer.HasSymbolTables(input.SymbolTableIDs()) && b.Portable(&c.layout)
}
