package sstable

import (
	"bytes"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/format/block"
)

// rowWriter cuts one stream of rows into blocks. Small partitions share a block
// and are never split. A large one gets blocks of its own, and a row index.
type rowWriter struct {
	out       *output
	kind      pageKind
	blockSize int
	builder   block.Builder
	blocks    compressor
	values    compressor
	// density is the encoded size of recent blocks over their rows' weight.
	density float64

	// coders is nil once the symbol tables have been chosen, or if there are none.
	encoders *block.FSSTEncoders

	partitions, rows indexWriter
	large            Partition // the one whose row index is open, if Key is not nil
	largest          []Partition

	lastPartition, lastClustering []byte // of the last block written
	buf                           []byte
	swollen                       bool // the buffers are too large to keep for the next stream
}

const (
	// gathered is how many blocks' worth of rows wait before any is written.
	gathered = 96
	// leastDensity bounds the rows in a block, and so the cost of one damaged.
	leastDensity = 1.0 / 16
	// keptWeight is to the waiting rows what keptBuffer is to a page.
	keptWeight = 2 << 20
)

func (w *rowWriter) begin(section row.Section, layout *row.Layout, encoders *block.FSSTEncoders) {
	w.kind = pageKind(section)
	w.encoders = encoders
	w.density = 0.5
	w.lastPartition = w.lastPartition[:0]
	w.builder.Reset(layout)
}

// pending returns about how many bytes the waiting rows will take.
func (w *rowWriter) pending() int64 {
	return int64(float64(w.builder.Weight(0, w.builder.Len())) * w.density)
}

// add takes rows [from, to) of run, which are of one partition.
func (w *rowWriter) add(batch *row.ColumnBatch, from, to int) {
	for i := from; i < to; i++ {
		if !block.Regular(batch, i) {
			if from < i {
				w.builder.Add(batch, from, i)
			}
			w.builder.AddIrregular(batch, i, w.storeValue)
			from = i + 1
		}
	}
	if from < to {
		w.builder.Add(batch, from, to)
	}
	if w.builder.Weight(0, w.builder.Len()) >= gathered*w.blockSize {
		w.drain(false)
	}
}

func (w *rowWriter) storeValue(spill []byte) []byte {
	w.swollen = w.swollen || len(spill) > keptBuffer
	packed, codec := w.values.pack(spill)
	h := w.out.packed(valuePage, packed, codec)
	w.buf = appendHandles(w.buf[:0], h)
	return w.buf
}

// finish writes the waiting rows and returns the top of the partition index.
func (w *rowWriter) finish() block.Handle {
	w.drain(true)
	if w.swollen {
		w.builder = block.Builder{}
		w.buf = nil
		w.blocks.buf = nil
		w.values.buf = nil
		w.swollen = false
	}
	return w.partitions.finish()
}

// drain writes blocks. Unless it is the final call it keeps back the last rows,
// whose partition may go on.
func (w *rowWriter) drain(final bool) {
	b := &w.builder
	w.swollen = w.swollen || b.Weight(0, b.Len()) > keptWeight
	if w.encoders != nil && b.Len() > 0 {
		for _, encoder := range b.Train(w.encoders) {
			w.out.reserveSymbols(encoder.Track())
		}
		w.encoders = nil
	}
	from := 0
	n := b.Len()
	for from < n {
		target := int(float64(w.blockSize) / w.density)
		to, split := w.cut(from, target)
		if !final && (to == n || b.Weight(from, n) < 2*target) {
			break
		}
		w.writeBlock(from, to, split)
		if weight := b.Weight(from, to); weight > target/2 {
			w.density = min(1, max(leastDensity, (w.density+float64(len(w.buf))/float64(weight))/2))
		}
		from = to
	}
	b.Drop(from)
}

// cut returns the end of the block that starts at the given row, and whether
// that is inside a partition.
func (w *rowWriter) cut(from, target int) (to int, split bool) {
	b := &w.builder
	_, _, end := b.Partition(from)
	if b.Reach(from, target+target/2) < end {
		return b.Reach(from, target), true
	}
	if to = b.Reach(from, target); to <= end || w.large.Key != nil {
		return end, false
	}
	if _, start, stop := b.Partition(to - 1); stop != to {
		return start, false
	}
	return to, false
}

func (w *rowWriter) writeBlock(from, to int, split bool) {
	b := &w.builder
	w.buf = b.Encode(w.buf[:0], from, to)
	packed, codec := w.blocks.pack(w.buf)
	h := w.out.packed(w.kind, packed, codec)

	key, _, _ := b.Partition(from)
	w.index(placedBlock{h, to - from, separator(w.lastPartition, key), separator(w.lastClustering, b.Clustering(from))}, key, split)
	key, _, _ = b.Partition(to - 1)
	w.lastPartition = append(w.lastPartition[:0], key...)
	w.lastClustering = append(w.lastClustering[:0], b.Clustering(to-1)...)
}

// placedBlock is a block that has been written, with its key in either index.
type placedBlock struct {
	handle                block.Handle
	rows                  int
	partition, clustering []byte
}

// index puts a block in an index. If split, it is all of one partition, which goes on in
// the next block.
func (w *rowWriter) index(b placedBlock, partition []byte, split bool) {
	switch {
	case w.large.Key != nil:
		w.rows.add(b.clustering, b.handle)
	case split:
		w.large = Partition{Key: bytes.Clone(partition), Bytes: -int64(b.handle.Offset)}
		w.rows.add(nil, b.handle)
	default:
		w.partitions.add(b.partition, b.handle)
		return
	}
	w.large.Rows += int64(b.rows)
	if !split {
		w.closeRowIndex()
	}
}

func (w *rowWriter) closeRowIndex() {
	top := w.rows.finish()
	top.Kind = block.RowIndex
	w.partitions.add(w.large.Key, top)
	w.large.Bytes += int64(w.out.size())
	w.largest = Largest(append(w.largest, w.large))
	w.large = Partition{}
}
