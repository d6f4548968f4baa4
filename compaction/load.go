package compaction

import (
	"bytes"
	"slices"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/format/block"
	"github.com/ringstone/ringstone/sstable"
)

// Loader is the importing end of Walk and Export: it writes what they gave, for one table, to
// SSTables. It must end with Finish or Abort.
type Loader struct {
	// Runs holds the finished files, which are the caller's, as sorted runs. A small load makes
	// one file. In a large one, static rows and range tombstones get runs of their own.
	Runs [][]*version.File

	worker  *Worker
	stream  sstable.Stream  // the one being added
	symbols []block.Symbols // of the incoming sorted run
	splicer sstable.Splicer // copies whole blocks into the file where it can
}

// Load begins to write a table's files. w must do nothing else until the Loader has ended.
// Of the job it uses the inputs' schema, Now and, to measure what range tombstones hide, Others.
func (w *Worker) Load(job *Job, rowFilter bool) *Loader {
	w.beginJob(job, rowFilter)
	return &Loader{worker: w}
}

// BeginRun starts a sorted run of rows, whose blocks may use the symbol tables. It retains symbols.
func (l *Loader) BeginRun(symbols []block.Symbols) error {
	l.symbols = symbols
	return l.Finish()
}

// AddRows implements row.Sink.
func (l *Loader) AddRows(section row.Section, batch *row.ColumnBatch, from, to int) error {
	if section == row.Statics {
		fileIsFull := l.worker.endBeforeRow(batch, from)
		if err := l.switchStream(sstable.StaticStream, fileIsFull); err != nil {
			return err
		}
		return l.worker.addRows(section, batch, from, to)
	}
	if err := l.ensureFileFor(batch, from, false); err != nil {
		return err
	}
	l.splicer.AddRows(batch, from, to)
	return nil
}

// AddBlock adds a portable block. next returns its rows, a batch at a time, and then nil.
func (l *Loader) AddBlock(b *block.Rows, next func() (*row.ColumnBatch, error)) error {
	first, err := next()
	if err != nil {
		return err
	}
	if err := l.ensureFileFor(first, 0, !b.OnePartition()); err != nil {
		return err
	}
	return l.splicer.AddBlock(b, first, next)
}

// ensureFileFor ensures that the output file can take row i, by beginning a new one if need be.
// sharesBlock says that the row comes in a block of several partitions.
func (l *Loader) ensureFileFor(batch *row.ColumnBatch, i int, sharesBlock bool) error {
	w := l.worker
	if w.hasFile() {
		fits := !w.endBeforeRow(batch, i) && l.splicer.Admits(batch.Partition(i), sharesBlock)
		if fits {
			return w.writer.Err()
		}
		if err := l.Finish(); err != nil {
			return err
		}
	}
	if err := w.ensureFile(); err != nil {
		return err
	}
	l.splicer.Begin(w.writer, l.symbols)
	return nil
}

// AddRangeTombstone implements row.Sink.
func (l *Loader) AddRangeTombstone(tombstone row.RangeTombstone) error {
	w := l.worker
	fileIsFull := w.endBeforeKey(tombstone.Lo, full)
	if err := l.switchStream(sstable.RangeTombstoneStream, fileIsFull); err != nil {
		return err
	}
	_, hiddenBytes := w.purger.purgeRangeTombstone(tombstone) // only to measure: an import keeps them all
	if w.purger.err != nil {
		return w.purger.err
	}
	return w.addRangeTombstone(tombstone, hiddenBytes)
}

// switchStream prepares for an entry of the given stream, and finishes the file if it is full.
// A new stream starts again from the lowest key, which would make the file overlap those before
// it. So unless it is the only file, it is finished then too.
func (l *Loader) switchStream(stream sstable.Stream, fileIsFull bool) error {
	wouldOverlap := stream != l.stream && len(l.Runs) > 0
	l.splicer.End()
	l.stream = stream
	if fileIsFull || wouldOverlap {
		return l.Finish()
	}
	return nil
}

// Finish completes the file that is being written, if there is one, and adds it to Runs.
func (l *Loader) Finish() error {
	if !l.worker.hasFile() {
		return nil
	}
	l.splicer.End()
	f, err := l.worker.finishFile()
	if err != nil {
		return err
	}
	// Try the latest run first: the file most likely continues it.
	for i, files := range slices.Backward(l.Runs) {
		runEnd := files[len(files)-1].Stats.Keys.Hi
		if bytes.Compare(runEnd, f.Stats.Keys.Lo) <= 0 {
			l.Runs[i] = append(files, f)
			return nil
		}
	}
	l.Runs = append(l.Runs, []*version.File{f})
	return nil
}

// Abort removes the file that is being written, if there is one.
func (l *Loader) Abort() { l.worker.abortFile() }
