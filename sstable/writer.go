package sstable

import (
	"errors"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/format/block"
)

// Options say how files are written. Readers need none of them.
type Options struct {
	BlockSize int
	// FileSize is the size at which a file is full.
	FileSize int64
	// FilterKeys is the number of filter entries at which a file is full. Each
	// takes eight bytes of memory until the file is finished.
	FilterKeys int
	Codec      Codec
}

// Writer writes files, one after another, and keeps its buffers and symbol
// tables from each for the next.
//
// The streams of a file may come in any order, each whole and in ascending order
// of key. Errors of I/O are kept for Err and Finish.
type Writer struct {
	env      env.Env
	options  Options
	encoders block.FSSTEncoders

	path      string
	out       output
	directory directory
	tally     tally

	stream              Stream // the one being written, or Streams
	streamStart         uint64
	rows                rowWriter
	rangeTombstones     block.RangeTombstoneBuilder
	rangeTombstoneIndex indexWriter
	buf                 []byte
}

// NewWriter returns a Writer with no file begun.
func NewWriter(e env.Env, o Options) (*Writer, error) {
	if err := e.Check(); err != nil {
		return nil, err
	}
	w := &Writer{env: e, options: o}
	index := indexWriter{out: &w.out, pageSize: o.BlockSize}
	w.rangeTombstoneIndex = index
	w.rows = rowWriter{out: &w.out, blockSize: o.BlockSize, partitions: index, rows: index}
	fresh := compressor{codec: o.Codec}
	if o.Codec == Zstd {
		var err error
		if fresh.zstd, err = newZstdEncoder(); err != nil {
			return nil, err
		}
	}
	w.rows.blocks, w.rows.values = fresh, fresh
	return w, nil
}

// Begin creates a file. With rowFilter its filter knows every row, and not only
// every partition. The caller must go on to Finish or Abort.
func (w *Writer) Begin(path string, table *schema.Table, rowFilter bool) error {
	file, err := w.env.FS().Create(path)
	if err != nil {
		return err
	}
	w.path = path
	w.out = output{file: file, buf: w.out.buf[:0]}
	w.stream = Streams
	w.directory = directory{table: table}
	w.rows.largest = nil
	w.tally.reset(table, rowFilter && len(table.Clustering) > 0)
	return nil
}

// Err returns the first error in writing the file.
func (w *Writer) Err() error { return w.out.err }

// Fullness returns how much of its intended size the file has reached: 1 is full.
func (w *Writer) Fullness() float64 {
	size := int64(w.out.size()) + w.rows.pending()
	return max(float64(size)/float64(w.options.FileSize), float64(len(w.tally.filter))/float64(w.options.FilterKeys))
}

// AddRows adds rows [from, to) of run, which it may change. None may be empty.
func (w *Writer) AddRows(section row.Section, batch *row.ColumnBatch, from, to int) {
	w.turnTo(Stream(section))
	for from < to {
		end, begins := w.tally.add(section, batch, from, to)
		if begins {
			w.rows.builder.StartPartition(w.Partition())
		}
		w.rows.add(batch, from, end)
		from = end
	}
}

// Partition returns the partition of the last row added, lent until the next is.
func (w *Writer) Partition() []byte { return w.tally.partition }

// AddRangeTombstone adds a span, which hides about the given bytes of other files.
func (w *Writer) AddRangeTombstone(s row.RangeTombstone, hides int64) {
	w.turnTo(RangeTombstoneStream)
	w.tally.addRangeTombstone(s, hides)
	w.rangeTombstones.Add(s)
	if w.rangeTombstones.Weight() >= 2*w.options.BlockSize || w.rangeTombstones.Len() == block.MaxRows {
		w.writeRangeTombstones()
	}
}

// AddHidden counts bytes of large rows, in other files, that the row tombstones hide.
func (w *Writer) AddHidden(n int64) { w.tally.Hides += n }

func (w *Writer) writeRangeTombstones() {
	if w.rangeTombstones.Len() > 0 {
		w.buf = w.rangeTombstones.Encode(w.buf[:0])
		w.rangeTombstoneIndex.add(w.rangeTombstones.First(), w.out.page(rangeTombstonesPage, w.buf))
		w.rangeTombstones.Reset()
	}
}

// turnTo ends the stream being written, if it is not next, and begins next.
func (w *Writer) turnTo(next Stream) {
	if w.stream == next {
		return
	}
	if w.stream == RangeTombstoneStream {
		w.writeRangeTombstones()
		w.directory.tops[RangeTombstoneStream] = w.rangeTombstoneIndex.finish()
	} else if w.stream != Streams {
		w.directory.tops[w.stream] = w.rows.finish()
	}
	if w.stream != Streams {
		w.tally.Bytes[w.stream] = int64(w.out.size() - w.streamStart)
	}
	w.stream, w.streamStart = next, w.out.size()
	w.tally.beginStream()
	switch next {
	case RowStream:
		w.rows.begin(row.Rows, w.directory.table.Layouts[row.Rows], &w.encoders)
	case StaticStream:
		w.rows.begin(row.Statics, w.directory.table.Layouts[row.Statics], nil)
	}
}

// Finish completes the file, which must not be empty, and makes its bytes
// durable. It records now as the time up to which dead data was looked for. On
// an error the file is removed.
func (w *Writer) Finish(now int64) error {
	w.turnTo(Streams)
	d := &w.directory
	d.stats = w.tally.finish(now, w.rows.largest)
	d.filter = writeFilter(&w.out, w.tally.filter)
	d.symbolPages = w.out.finishSymbols()
	d.pruned = len(d.symbolPages) > 0
	w.buf = d.append(w.buf[:0])
	h := w.out.page(directoryPage, w.buf)
	w.out.buf = appendFooter(w.out.buf, h, w.tally.table.Features())
	w.out.flush()
	if w.out.err == nil {
		w.out.err = w.out.file.Sync()
	}
	if err := errors.Join(w.out.err, w.out.file.Close()); err != nil {
		w.remove()
		return err
	}
	return nil
}

// Abort gives up the file.
func (w *Writer) Abort() {
	w.out.err = errors.ErrUnsupported // so that emptying the buffers writes nothing
	w.turnTo(Streams)
	_ = w.out.file.Close() // its bytes are not wanted
	w.remove()
}

func (w *Writer) remove() {
	_ = w.env.FS().Remove(w.path) // no manifest names it, so the next open removes it
}
