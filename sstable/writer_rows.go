package sstable

import (
	"bytes"
	"slices"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/format/block"
)

// rowWriter cuts one stream of rows into blocks. Small partitions share a block
// and are never split. A large one gets blocks of its own, and a row index.
type rowWriter struct {
	out         *output
	kind        pageKind
	blockSize   int
	builder     block.Builder
	blocks      compressor // for blocks
	values      compressor // for the value pages of spills
	largeValues largeValueWriter
	// density is a moving average of a block's encoded size over its rows' weight (their unencoded
	// size). It predicts how many rows fill the next block.
	density float64

	// encoders is nil once the symbol tables have been chosen, or if the stream uses none.
	encoders *block.FSSTEncoders
	table    uint32         // whose columns they are chosen for
	tableIDs block.TableIDs // of those chosen

	partitions, rows indexWriter // the partition index, and the open row index
	large            Partition   // the partition whose row index is open, if Key is not nil
	largest          []Partition

	lastPartition, lastClustering []byte // the last key of the last block written
	buf                           []byte
	oversized                     bool // the buffers are too large to keep for the next stream
}

const (
	// bufferedBlocks is how many blocks' worth of rows are buffered before any is written. They are
	// the sample on which the symbol tables are trained.
	bufferedBlocks = 96
	// minDensity bounds the rows in a block, and so the rows that one corrupt block loses.
	minDensity = 1.0 / 16
	// maxIdleWeight is maxIdleBuffer for the builder's buffered rows.
	maxIdleWeight = 2 << 20
)

func (w *rowWriter) begin(section row.Section, table *schema.Table, encoders *block.FSSTEncoders) {
	w.kind = pageKind(section)
	w.encoders = encoders
	w.density = 0.5
	w.lastPartition = w.lastPartition[:0]
	w.table = table.ID
	w.tableIDs = block.TableIDs{}
	w.builder.Reset(table.Layouts[section])
}

// pending estimates the encoded size of the buffered rows.
func (w *rowWriter) pending() int64 {
	return int64(float64(w.builder.Weight(0, w.builder.Len())) * w.density)
}

// add buffers rows [from, to) of batch. begins lists, in order, those that begin partitions.
func (w *rowWriter) add(batch *row.ColumnBatch, from, to int, begins []int) {
	for from < to {
		end := block.RegularEnd(batch, from, to, w.largeValues.minSize())
		within, _ := slices.BinarySearch(begins, end)
		if from < end {
			w.builder.Add(batch, from, end, begins[:within]...)
		}
		begins = begins[within:]
		if end < to {
			if len(begins) > 0 && begins[0] == end {
				w.builder.StartPartition(batch.Partition(end))
				begins = begins[1:]
			}
			w.largeValues.separate(batch, end)
			w.builder.AddIrregular(batch, end, w.storeValue)
		}
		from = end + 1
	}
	if w.builder.Weight(0, w.builder.Len()) >= bufferedBlocks*w.blockSize {
		w.drain(false)
	}
}

// storeValue writes a large spill as a value page, and returns its encoded handle.
func (w *rowWriter) storeValue(spill []byte) []byte {
	w.oversized = w.oversized || len(spill) > maxIdleBuffer
	packed, codec := w.values.pack(spill)
	h := w.out.packed(valuePage, packed, codec)
	w.buf = appendHandles(w.buf[:0], h)
	return w.buf
}

// finish writes the buffered rows and returns the root of the partition index.
func (w *rowWriter) finish() block.Handle {
	w.drain(true)
	w.largeValues.trimBuffers()
	if w.oversized {
		w.builder = block.Builder{}
		w.buf = nil
		w.blocks.buf = nil
		w.values.buf = nil
		w.oversized = false
	}
	return w.partitions.finish()
}

// drain writes buffered rows as blocks, first training the symbol tables if that is still to do.
// Unless final, it holds back the last rows, whose partition may continue.
func (w *rowWriter) drain(final bool) {
	b := &w.builder
	w.oversized = w.oversized || b.Weight(0, b.Len()) > maxIdleWeight
	if w.encoders != nil && b.Len() > 0 {
		for _, encoder := range b.Train(w.encoders, w.table) {
			w.tableIDs[encoder.Slot] = encoder.TableID()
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
			observed := float64(len(w.buf)) / float64(weight)
			w.density = min(1, max(minDensity, (w.density+observed)/2))
		}
		from = to
	}
	b.Drop(from)
}

// cut chooses the end of the block that starts at row from and should weigh about target. split
// reports that the block ends inside a partition.
func (w *rowWriter) cut(from, target int) (to int, split bool) {
	b := &w.builder
	_, _, end := b.Partition(from)
	to = b.Reach(from, target)
	if b.Reach(from, target+target/2) < end {
		return to, true // the first partition is too large even for a block and a half
	}
	if to <= end || w.large.Key != nil {
		return end, false // it fills the block, or is the tail of a large partition
	}
	if _, start, stop := b.Partition(to - 1); stop != to {
		return start, false // leave the last partition whole for the next block
	}
	return to, false
}

// writeBlock encodes, writes and indexes rows [from, to).
func (w *rowWriter) writeBlock(from, to int, split bool) {
	b := &w.builder
	w.buf = b.Encode(w.buf[:0], from, to)
	packed, codec := w.blocks.pack(w.buf)
	h := w.out.packed(w.kind, packed, codec)

	key, _, _ := b.Partition(from)
	written := writtenBlock{
		handle:     h,
		rows:       to - from,
		partition:  separator(w.lastPartition, key),
		clustering: separator(w.lastClustering, b.Clustering(from)),
	}
	w.index(written, key, split)
	key, _, _ = b.Partition(to - 1)
	w.lastPartition = append(w.lastPartition[:0], key...)
	w.lastClustering = append(w.lastClustering[:0], b.Clustering(to-1)...)
}

// writtenBlock is a block in the file, with its separator keys for the partition index and for a
// row index.
type writtenBlock struct {
	handle                block.Handle
	rows                  int
	partition, clustering []byte
}

// index adds a block to the partition index or to a row index. split means that the block holds
// one partition, which continues in the next block.
func (w *rowWriter) index(b writtenBlock, partition []byte, split bool) {
	switch {
	case w.large.Key != nil:
		w.rows.add(b.clustering, b.handle)
	case split:
		// Bytes starts at minus the first offset, and closeRowIndex adds the last.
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

// closeRowIndex finishes the large partition's row index and adds it to the partition index.
func (w *rowWriter) closeRowIndex() {
	root := w.rows.finish()
	root.Kind = block.RowIndex
	w.partitions.add(w.large.Key, root)
	w.large.Bytes += int64(w.out.size())
	w.largest = Largest(append(w.largest, w.large))
	w.large = Partition{}
}
