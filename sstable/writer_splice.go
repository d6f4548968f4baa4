package sstable

import (
	"bytes"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/format/block"
)

// Splicer feeds a Writer's row stream with a mix of rows and already encoded blocks. Copying a
// block costs a fraction of encoding its rows again. Call End before using the Writer directly.
type Splicer struct {
	w    *Writer
	uses []*block.SymbolUse // one for each symbol table that the blocks came with
	// held is the last block copied, while it is not yet indexed (rows > 0). Which index it belongs
	// in depends on whether its last partition continues.
	held struct {
		writtenBlock
		onePartition bool
	}
}

// Begin starts the rows of a file that w has just begun. The blocks may use the given
// symbol tables, in which case the rows are written with those and no others.
func (s *Splicer) Begin(w *Writer, symbols []block.Symbols) {
	s.w = w
	s.held.rows = 0
	w.switchStream(RowStream)
	s.uses = nil
	for _, table := range symbols {
		use := block.NewSymbolUse(table)
		s.uses = append(s.uses, use)
		w.out.reserveSymbols(use)
		w.rows.encoders = nil
	}
}

// Join is Begin for a file that chooses its own symbol tables, and that w may have yet to begin. A block may be
// added only if Writer.HasSymbolTables holds for its tables.
func (s *Splicer) Join(w *Writer) {
	s.w = w
	s.held.rows = 0
	s.uses = nil
}

// Admits reports whether rows or a block that begin with the given partition may come next.
// sharesBlock says that the block also holds other partitions. A partition that spans blocks
// must have them to itself.
func (s *Splicer) Admits(partition []byte, sharesBlock bool) bool {
	if !bytes.Equal(partition, s.w.Partition()) {
		return true
	}
	heldIsShared := s.held.rows != 0 && !s.held.onePartition
	return !sharesBlock && !heldIsShared
}

// AddRows is Writer.AddRows.
func (s *Splicer) AddRows(batch *row.ColumnBatch, from, to int) {
	if s.held.rows > 0 {
		s.index(bytes.Equal(batch.Partition(from), s.w.Partition()))
	}
	s.w.AddRows(row.Rows, batch, from, to)
}

// AddBlock copies a block, which must be block.Rows.Portable. The statistics and filter need its
// decoded rows: the batch first, and then each that next returns, until that is nil.
func (s *Splicer) AddBlock(b *block.Rows, first *row.ColumnBatch, next func() (*row.ColumnBatch, error)) (err error) {
	w := s.w
	rows := &s.w.rows
	held := &s.held
	continues := bytes.Equal(first.Partition(0), w.Partition())
	s.index(continues)
	if len(s.uses) > 0 {
		b.NoteSymbols(s.uses)
		rows.builder.ReuseSymbols(b, s.uses, &w.encoders)
	} else if len(w.out.reserved) > 0 {
		b.NoteSymbols(w.out.symbolUses())
	}
	s.flushBuffered(continues)
	held.partition = append(held.partition[:0], separator(rows.lastPartition, first.Partition(0))...)
	held.clustering = append(held.clustering[:0], separator(rows.lastClustering, first.Clustering(0))...)
	for batch := first; batch != nil; batch, err = next() {
		w.collector.add(row.Rows, batch, 0, batch.Len)
		rows.lastClustering = append(rows.lastClustering[:0], batch.Clustering(batch.Len-1)...)
	}
	if err != nil {
		return err
	}
	rows.lastPartition = append(rows.lastPartition[:0], w.Partition()...)
	rows.builder.StartPartition(w.Partition())
	packed, codec := rows.blocks.pack(b.Page())
	held.handle = w.out.packed(rowsPage, packed, codec)
	held.rows = b.Len
	held.onePartition = b.OnePartition()
	return nil
}

// End completes the index of what has been added.
func (s *Splicer) End() { s.index(false) }

// index puts the held block, if there is one, in an index.
func (s *Splicer) index(continues bool) {
	if s.held.rows > 0 {
		s.w.rows.index(s.held.writtenBlock, s.w.Partition(), continues)
		s.held.rows = 0
	}
}

// flushBuffered writes all buffered rows as blocks. If their last partition continues, it gets
// blocks of its own.
func (s *Splicer) flushBuffered(continues bool) {
	rows := &s.w.rows
	b := &rows.builder
	n := rows.builder.Len()
	rows.encoders = nil // so few rows are no sample to train on
	for from := 0; from < n; {
		to, split := rows.cut(from, int(float64(rows.blockSize)/rows.density))
		if _, start, end := b.Partition(to - 1); continues && end == n {
			split = start <= from
			if !split {
				to = start
			}
		}
		rows.writeBlock(from, to, split)
		from = to
	}
	b.Drop(n)
}
