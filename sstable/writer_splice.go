package sstable

import (
	"bytes"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/format/block"
)

// Splicer gives a Writer's stream of rows both rows and blocks that are already encoded,
// which cost a fraction as much. It must be ended before the writer is given anything else.
type Splicer struct {
	w    *Writer
	uses []*block.SymbolUse // of the tables that the blocks came with
	// held is the last block, if nothing has come since. How it is indexed depends on
	// whether its last partition goes on.
	held struct {
		placedBlock
		onePartition bool
	}
}

// Begin starts the rows of a file that w has just begun. The blocks may use the given
// symbol tables, in which case the rows are written with those and no others.
func (s *Splicer) Begin(w *Writer, symbols []block.Symbols) {
	s.w, s.held.rows = w, 0
	w.turnTo(RowStream)
	s.uses = nil
	for _, table := range symbols {
		use := block.NewSymbolUse(table)
		s.uses = append(s.uses, use)
		w.out.reserveSymbols(use)
		w.rows.encoders = nil
	}
}

// Admits reports whether rows or a block that begin with the given partition can come
// next. They cannot if that would leave a partition in several blocks, and not alone in one.
func (s *Splicer) Admits(partition []byte, sharesBlock bool) bool {
	return !bytes.Equal(partition, s.w.Partition()) || !sharesBlock && (s.held.rows == 0 || s.held.onePartition)
}

// AddRows is Writer.AddRows.
func (s *Splicer) AddRows(batch *row.ColumnBatch, from, to int) {
	s.index(bytes.Equal(batch.Partition(from), s.w.Partition()))
	s.w.AddRows(row.Rows, batch, from, to)
}

// AddBlock adds a portable block. Its rows are in first, and then in each run that next
// returns, until that is nil.
func (s *Splicer) AddBlock(b *block.Rows, first *row.ColumnBatch, next func() (*row.ColumnBatch, error)) (err error) {
	w := s.w
	rows := &s.w.rows
	held := &s.held
	continues := bytes.Equal(first.Partition(0), w.Partition())
	s.index(continues)
	if len(s.uses) > 0 {
		b.NoteSymbols(s.uses)
		rows.builder.CodeLike(b, s.uses, &w.encoders)
	}
	s.writeWaiting(continues)
	held.partition = append(held.partition[:0], separator(rows.lastPartition, first.Partition(0))...)
	held.clustering = append(held.clustering[:0], separator(rows.lastClustering, first.Clustering(0))...)
	for batch := first; batch != nil; batch, err = next() {
		for from := 0; from < batch.Len; {
			from, _ = w.tally.add(row.Rows, batch, from, batch.Len)
		}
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
		s.w.rows.index(s.held.placedBlock, s.w.Partition(), continues)
		s.held.rows = 0
	}
}

// writeWaiting writes out the rows that wait for a block. If their last partition
// continues, it gets blocks of its own.
func (s *Splicer) writeWaiting(continues bool) {
	rows := &s.w.rows
	b := &rows.builder
	n := rows.builder.Len()
	rows.encoders = nil // so few rows are no sample to train on
	for from := 0; from < n; {
		to, split := rows.cut(from, int(float64(rows.blockSize)/rows.density))
		if _, start, end := b.Partition(to - 1); continues && end == n {
			if split = start <= from; !split {
				to = start
			}
		}
		rows.writeBlock(from, to, split)
		from = to
	}
	b.Drop(n)
}
