package compaction

import (
	"bytes"
	"slices"

	"github.com/ringstone/ringstone/internal/base/merge"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/format/block"
	"github.com/ringstone/ringstone/sstable"
)

// Loader writes what a Walk or Ship gave to files. It must end with Finish or Abort.
type Loader struct {
	// Runs holds the finished files, which are the caller's. Those of a run do not overlap.
	// A small load makes one file; in a large one, statics and spans get runs of their own.
	Runs [][]*version.File

	worker  *Worker
	stream  sstable.Stream
	symbols []block.Symbols // of the piece
	splicer sstable.Splicer
}

// Load begins to write a table's files, and has the use of w until that ends. Of the job
// it uses the inputs' schema, Now and, to measure what a span hides, Others.
func (w *Worker) Load(job *Job, rowFilter bool) *Loader {
	w.job = job
	w.rowFilter = rowFilter
	w.number = 0
	w.purger.reset(job)
	return &Loader{worker: w}
}

// BeginRun starts a piece of rows, whose blocks may use the symbol tables. It keeps them.
func (l *Loader) BeginRun(symbols []block.Symbols) error {
	l.symbols = symbols
	return l.Finish()
}

// AddRows implements Sink.
func (l *Loader) AddRows(section row.Section, batch *row.ColumnBatch, from, to int) (err error) {
	if section == row.Statics {
		if err = l.turnTo(sstable.StaticStream, l.worker.stopsBefore(merge.Slice{Batch: batch, From: from})); err == nil {
			err = l.worker.addRows(section, batch, from, to)
		}
	} else if err = l.ready(batch, from, false); err == nil {
		l.splicer.AddRows(batch, from, to)
	}
	return err
}

// AddBlock adds a portable block, of which next returns the rows and then nil.
func (l *Loader) AddBlock(b *block.Rows, next func() (*row.ColumnBatch, error)) error {
	first, err := next()
	if err == nil {
		err = l.ready(first, 0, !b.OnePartition())
	}
	if err != nil {
		return err
	}
	return l.splicer.AddBlock(b, first, next)
}

// ready sees that a file is begun which can take row i of run.
func (l *Loader) ready(batch *row.ColumnBatch, i int, sharesBlock bool) error {
	w := l.worker
	if w.number != 0 && (w.stopsBefore(merge.Slice{Batch: batch, From: i}) || !l.splicer.Admits(batch.Partition(i), sharesBlock)) {
		if err := l.Finish(); err != nil {
			return err
		}
	}
	fresh := w.number == 0
	err := w.begin()
	if err == nil && fresh {
		l.splicer.Begin(w.writer, l.symbols)
	}
	return err
}

// AddRangeTombstone implements Sink.
func (l *Loader) AddRangeTombstone(s row.RangeTombstone) error {
	w := l.worker
	if err := l.turnTo(sstable.RangeTombstoneStream, w.stopsAt(s.Lo, 1)); err != nil {
		return err
	}
	_, hides := w.purger.sweepRangeTombstone(s)
	if w.purger.err != nil {
		return w.purger.err
	}
	return w.addRangeTombstone(s, hides)
}

// turnTo ends the file if it is full, or if another stream would make it overlap its run.
func (l *Loader) turnTo(s sstable.Stream, full bool) error {
	overlaps := s != l.stream && len(l.Runs) > 0
	l.splicer.End()
	l.stream = s
	if full || overlaps {
		return l.Finish()
	}
	return nil
}

// Finish ends the file that is being written, if there is one.
func (l *Loader) Finish() error {
	if l.worker.number == 0 {
		return nil
	}
	l.splicer.End()
	f, err := l.worker.finish()
	l.worker.number = 0
	if err != nil {
		return err
	}
	// The last run that it fits is likeliest to be that of the piece before.
	for i, files := range slices.Backward(l.Runs) {
		if bytes.Compare(files[len(files)-1].Stats.Keys.Hi, f.Stats.Keys.Lo) <= 0 {
			l.Runs[i] = append(files, f)
			return nil
		}
	}
	l.Runs = append(l.Runs, []*version.File{f})
	return nil
}

// Abort gives up the file that is being written, if there is one.
func (l *Loader) Abort() {
	if l.worker.number != 0 {
		l.worker.writer.Abort()
		l.worker.number = 0
	}
}
