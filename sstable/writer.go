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
	// BlockSize is the target size of a block or index page, before compression.
	BlockSize int
	// FileSize is the size at which a file is full.
	FileSize int64
	// FilterKeys is the number of filter entries at which a file is full. Each
	// takes eight bytes of memory until the file is finished.
	FilterKeys  int
	Codec       Codec
	LargeValues LargeValueOptions
	// Symbols, if not nil, is shared by the writers of a database.
	Symbols *block.Library
}

// Writer writes SSTables one after another, reusing its buffers and FSST encoders. It is not
// safe for concurrent use.
//
// For each file call Begin, add the entries, and call Finish or Abort. The streams may come in
// any order, but each must be contiguous and in ascending key order. The Add methods return no
// error: the first I/O error is reported by Err and Finish.
type Writer struct {
	env      env.Env
	options  Options
	encoders block.FSSTEncoders

	path      string
	out       output
	directory directory
	collector statsCollector

	stream              Stream // the one being written, or Streams if none is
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
	w := &Writer{env: e, options: o, encoders: block.FSSTEncoders{Library: o.Symbols}}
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
	w.rows.largeValues = largeValueWriter{out: &w.out, options: o.LargeValues, compressor: fresh}
	return w, nil
}

// Begin creates a file. With rowFilter, its Bloom filter has an entry for each row as well as
// each partition. The caller must then call Finish or Abort.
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
	w.rows.largeValues.begin()
	w.collector.reset(table, rowFilter && len(table.Clustering) > 0)
	return nil
}

// Err returns the first error in writing the file.
func (w *Writer) Err() error { return w.out.err }

// Fullness returns the file's progress towards FileSize or FilterKeys, whichever is nearer. At 1
// the file is full.
func (w *Writer) Fullness() float64 {
	size := int64(w.out.size()) + w.rows.pending()
	return max(
		float64(size)/float64(w.options.FileSize),
		float64(len(w.collector.filter))/float64(w.options.FilterKeys),
	)
}

// AddRows adds rows [from, to) of batch, which it may modify. No row may be empty.
func (w *Writer) AddRows(section row.Section, batch *row.ColumnBatch, from, to int) {
	w.switchStream(Stream(section))
	w.rows.add(batch, from, to, w.collector.add(section, batch, from, to))
}

// HasSymbolTables reports whether the rows that are being written have had their symbol tables chosen, and
// those are the given ones.
func (w *Writer) HasSymbolTables(ids *block.TableIDs) bool {
	return w.stream == RowStream && w.rows.encoders == nil && ids != nil && w.rows.tableIDs == *ids
}

// Partition returns the partition key of the last row added, valid until the next is added.
func (w *Writer) Partition() []byte { return w.collector.partition }

// AddRangeTombstone adds a range tombstone, which shadows about hides bytes of other files.
func (w *Writer) AddRangeTombstone(tombstone row.RangeTombstone, hides int64) {
	w.switchStream(RangeTombstoneStream)
	w.collector.addRangeTombstone(tombstone, hides)
	w.rangeTombstones.Add(tombstone)
	if w.rangeTombstones.Weight() >= 2*w.options.BlockSize || w.rangeTombstones.Len() == block.MaxRows {
		w.writeRangeTombstones()
	}
}

// AddShadowedBytes adds to Stats.ShadowedBytes the bytes of large rows, in other files, that row tombstones
// shadow.
func (w *Writer) AddShadowedBytes(n int64) { w.collector.ShadowedBytes += n }

func (w *Writer) writeRangeTombstones() {
	if w.rangeTombstones.Len() > 0 {
		w.buf = w.rangeTombstones.Encode(w.buf[:0])
		w.rangeTombstoneIndex.add(w.rangeTombstones.First(), w.out.page(rangeTombstonesPage, w.buf))
		w.rangeTombstones.Reset()
	}
}

// switchStream finishes the current stream and begins next, unless they are the same.
func (w *Writer) switchStream(next Stream) {
	if w.stream == next {
		return
	}
	if w.stream == RangeTombstoneStream {
		w.writeRangeTombstones()
		w.directory.roots[RangeTombstoneStream] = w.rangeTombstoneIndex.finish()
	} else if w.stream != Streams {
		w.directory.roots[w.stream] = w.rows.finish()
	}
	if w.stream != Streams {
		w.collector.Bytes[w.stream] = int64(w.out.size() - w.streamStart)
	}
	w.stream = next
	w.streamStart = w.out.size()
	w.collector.beginStream()
	switch next {
	case RowStream:
		w.rows.begin(row.Rows, w.directory.table, &w.encoders)
	case StaticStream:
		w.rows.begin(row.Statics, w.directory.table, nil)
	}
}

// Finish writes the filter, symbol tables, directory and footer, then syncs and closes the file,
// which must not be empty. It records now as Stats.PurgedAt. On error it removes the file.
func (w *Writer) Finish(now int64) error {
	w.switchStream(Streams)
	d := &w.directory
	d.stats = w.collector.finish(now, w.rows.largest)
	d.largeValues = w.rows.largeValues.finish()
	d.filter = writeFilter(&w.out, w.collector.filter)
	d.symbolPages = w.out.finishSymbols()
	d.pruned = len(d.symbolPages) > 0
	w.buf = d.append(w.buf[:0])
	h := w.out.page(directoryPage, w.buf)
	w.out.buf = appendFooter(w.out.buf, h, features(d.table, &d.largeValues))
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

// Abort closes and removes the unfinished file.
func (w *Writer) Abort() {
	w.out.err = errors.ErrUnsupported // so that emptying the buffers writes nothing
	w.switchStream(Streams)
	_ = w.out.file.Close() // its bytes are not wanted
	w.remove()
}

func (w *Writer) remove() {
	_ = w.env.FS().Remove(w.path) // no manifest names it, so the next open removes it
}
