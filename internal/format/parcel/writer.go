package parcel

import (
	"bytes"
	"io"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/wire"
	"github.com/ringstone/ringstone/internal/format/block"
)

// targetFrameSize is the approximate size at which a frame of rows or range tombstones is written out.
const targetFrameSize = 128 << 10

// Writer writes a parcel. It is the compaction.RunSink of each of the label's tables in turn.
type Writer struct {
	out   output
	label *Label

	table int
	// kind is that of the frame being gathered, or labelFrame if there is none.
	kind            frameKind
	partition       []byte
	rows            block.Builder
	rangeTombstones block.RangeTombstoneBuilder
	blocks          []byte
}

// NewWriter writes the start of a parcel.
func NewWriter(to io.Writer, l *Label) (*Writer, error) {
	w := &Writer{out: output{w: to}, label: l, kind: labelFrame}
	if err := w.out.writePreamble(l.features()); err != nil {
		return nil, err
	}
	return w, w.out.finish(l.append(w.out.begin(labelFrame)))
}

// BeginTable begins the label's table i.
func (w *Writer) BeginTable(i int) error {
	err := w.switchFrame(labelFrame)
	w.table = i
	return err
}

// BeginRun implements compaction.RunSink.
func (w *Writer) BeginRun(symbols []block.Symbols) error {
	if err := w.switchFrame(labelFrame); err != nil {
		return err
	}
	frame := wire.AppendCount(w.out.begin(runFrame), w.table)
	for _, table := range symbols {
		frame = wire.AppendBytes(frame, table)
	}
	return w.out.finish(frame)
}

// AddBlock implements compaction.RunSink.
func (w *Writer) AddBlock(page []byte) error {
	if err := w.switchFrame(blocksFrame); err != nil {
		return err
	}
	w.blocks = wire.AppendBytes(w.blocks, page)
	if len(w.blocks) >= targetFrameSize {
		return w.flush()
	}
	return nil
}

// switchFrame writes out the frame being gathered, unless it is of the given kind.
func (w *Writer) switchFrame(kind frameKind) error {
	if w.kind == kind {
		return nil
	}
	err := w.flush()
	w.kind = kind
	w.partition = w.partition[:0]
	if kind <= staticsFrame {
		w.rows.Reset(w.label.Tables[w.table].Schema.Layouts[kind])
	}
	return err
}

// AddRows implements row.Sink.
func (w *Writer) AddRows(section row.Section, batch *row.ColumnBatch, from, to int) error {
	if err := w.switchFrame(frameKind(section)); err != nil {
		return err
	}
	for from < to {
		// Only a malformed block has an empty key, which must not pass for "no partition yet".
		if key := batch.Partition(from); len(key) == 0 || !bytes.Equal(key, w.partition) {
			w.partition = append(w.partition[:0], key...)
			w.rows.StartPartition(key)
		}
		next, err := w.addLeadingRows(batch, from, batch.PartitionEnd(from, to))
		if err != nil {
			return err
		}
		from = next
		n := w.rows.Len()
		nextBatchMayOverflow := n > block.MaxRows-row.MaxRows
		if nextBatchMayOverflow || w.rows.Weight(0, n) >= targetFrameSize {
			if err := w.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

// addLeadingRows adds the regular rows at the start of [from, to), or else one irregular row, and
// returns where it stopped. The rows are of one partition.
func (w *Writer) addLeadingRows(batch *row.ColumnBatch, from, to int) (int, error) {
	if end := block.RegularEnd(batch, from, to, block.MinSpilledValue); end > from {
		w.rows.Add(batch, from, end)
		return end, nil
	}
	var size int64
	for _, c := range batch.Row(from).Cells {
		size += int64(len(c.Bytes))
	}
	if size > maxPayload {
		return from, errHugeRow
	}
	// An SSTable keeps a large spill in a page of its own. A parcel has no pages, so it stays inline.
	w.rows.AddIrregular(batch, from, func(spill []byte) []byte { return spill })
	return from + 1, nil
}

// AddRangeTombstone implements row.Sink.
func (w *Writer) AddRangeTombstone(tombstone row.RangeTombstone) error {
	if err := w.switchFrame(rangeTombstonesFrame); err != nil {
		return err
	}
	w.rangeTombstones.Add(tombstone)
	if w.rangeTombstones.Len() == block.MaxRows || w.rangeTombstones.Weight() >= targetFrameSize {
		return w.flush()
	}
	return nil
}

// flush writes what has been gathered, if anything.
func (w *Writer) flush() error {
	frame := wire.AppendCount(w.out.begin(w.kind), w.table)
	switch n := w.rows.Len(); {
	case n > 0:
		frame = w.rows.Encode(frame, 0, n)
		w.rows.Drop(n)
	case w.rangeTombstones.Len() > 0:
		frame = w.rangeTombstones.Encode(frame)
		w.rangeTombstones.Reset()
	case len(w.blocks) > 0:
		frame = append(frame, w.blocks...)
		w.blocks = w.blocks[:0]
	default:
		return nil
	}
	return w.out.finish(frame)
}

// Finish ends the parcel with the digest of what it was made from.
func (w *Writer) Finish(d *Digest) (*Receipt, error) {
	if err := w.flush(); err != nil {
		return nil, err
	}
	if err := w.out.finish(d.append(w.out.begin(endFrame))); err != nil {
		return nil, err
	}
	return &Receipt{Label: *w.label, Digest: *d, Size: w.out.size}, nil
}
