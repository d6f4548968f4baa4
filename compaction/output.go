package compaction

import (
	"bytes"
	"path/filepath"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/sstable"
)

// This file has the methods of Worker that begin, fill and end its output file.

// How full a file must be to end, as a share of its target size.
const (
	full     = 1.0  // between partitions
	overfull = 1.25 // inside a partition
)

func (w *Worker) hasFile() bool { return w.fileNumber != 0 }

func (w *Worker) filePath() string { return filepath.Join(w.output.Dir, sstable.Name(w.fileNumber)) }

// ensureFile creates the output file at its first entry, so a job that keeps nothing makes none.
// If the file exists it returns the error of any earlier write.
func (w *Worker) ensureFile() error {
	if w.hasFile() {
		return w.writer.Err()
	}
	w.fileNumber = w.output.Number()
	err := w.writer.Begin(w.filePath(), w.job.Inputs.Schema, w.rowFilter)
	if err != nil {
		w.fileNumber = 0
		return err
	}
	if w.values != nil {
		w.writer.SetValuePolicy(w.values)
	}
	return nil
}

func (w *Worker) addRows(section row.Section, batch *row.ColumnBatch, from, to int) error {
	if w.sink != nil {
		return w.sink.AddRows(section, batch, from, to)
	}
	if err := w.ensureFile(); err != nil {
		return err
	}
	if section == row.Rows {
		w.copier.splicer.AddRows(batch, from, to)
	} else {
		w.writer.AddRows(section, batch, from, to)
	}
	return nil
}

func (w *Worker) addRangeTombstone(tombstone row.RangeTombstone, hiddenBytes int64) error {
	if w.sink != nil {
		return w.sink.AddRangeTombstone(tombstone)
	}
	if err := w.ensureFile(); err != nil {
		return err
	}
	w.writer.AddRangeTombstone(tombstone, hiddenBytes)
	return nil
}

// endBeforeRow is endBeforeKey for row i. It prefers to end between partitions.
func (w *Worker) endBeforeRow(batch *row.ColumnBatch, i int) bool {
	if !w.hasFile() || w.writer.Fullness() < full {
		return false
	}
	if partition := batch.Partition(i); !bytes.Equal(partition, w.writer.Partition()) {
		return w.endBeforeKey(partition, full)
	}
	return w.endBeforeKey(batch.Key(i), overfull)
}

// endBeforeKey shortens w.keys to end before key if the output file is full enough, and reports
// whether it did.
func (w *Worker) endBeforeKey(key []byte, minFullness float64) bool {
	if !w.hasFile() || w.writer.Fullness() < minFullness {
		return false
	}
	if bytes.Compare(key, w.job.mustPass) <= 0 {
		return false
	}
	w.keys.Hi = bytes.Clone(key)
	return true
}

// finishFile completes and syncs the output file, and opens it for reading.
func (w *Worker) finishFile() (*version.File, error) {
	number, path := w.fileNumber, w.filePath()
	w.fileNumber = 0
	w.writer.AddShadowedBytes(w.purger.prober.hiddenBytes)
	if err := w.writer.Finish(w.job.Now); err != nil {
		return nil, err
	}
	reader, err := w.output.FileCache.Open(path)
	if err != nil {
		_ = w.env.FS().Remove(path) // no manifest lists it, so recovery removes it if this fails
		return nil, err
	}
	reader.Table = w.job.Inputs.Schema // equal to the file's own copy, and shared with the table's other files
	f := &version.File{Reader: reader, Number: number}
	if w.values != nil {
		f.SetValueFiles(w.values.file)
	}
	return f, nil
}

// abortFile removes the unfinished output file, if there is one.
func (w *Worker) abortFile() {
	if w.hasFile() {
		w.writer.Abort()
		w.fileNumber = 0
	}
}
