package parcel

import (
	"bytes"
	"io"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/wire"
	"github.com/ringstone/ringstone/internal/format/block"
)

// fullFrame is the weight of rows or spans at which they are written out.
const fullFrame = 128 << 10

// Writer writes a parcel. It is the compaction.PieceSink of each of the label's tables in turn.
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

// BeginTable turns to the label's table i.
func (w *Writer) BeginTable(i int) error {
	err := w.turnTo(labelFrame)
	w.table = i
	return err
}

// BeginRun implements compaction.PieceSink.
func (w *Writer) BeginRun(symbols []block.Symbols) error {
	if err := w.turnTo(labelFrame); err != nil {
		return err
	}
	frame := wire.AppendCount(w.out.begin(runFrame), w.table)
	for _, table := range symbols {
		frame = wire.AppendBytes(frame, table)
	}
	return w.out.finish(frame)
}

// AddBlock implements compaction.PieceSink.
func (w *Writer) AddBlock(page []byte) error {
	err := w.turnTo(blocksFrame)
	if w.blocks = wire.AppendBytes(w.blocks, page); err == nil && len(w.blocks) >= fullFrame {
		err = w.flush()
	}
	return err
}

func (w *Writer) turnTo(kind frameKind) error {
	if w.kind == kind {
		return nil
	}
	err := w.flush()
	w.kind, w.partition = kind, w.partition[:0]
	if kind <= staticsFrame {
		w.rows.Reset(w.label.Tables[w.table].Schema.Layouts[kind])
	}
	return err
}

// AddRows implements row.Sink.
func (w *Writer) AddRows(section row.Section, batch *row.ColumnBatch, from, to int) error {
	err := w.turnTo(frameKind(section))
	for from < to && err == nil {
		// Only a malformed block has an empty key, which must not pass for "no partition yet".
		if key := batch.Partition(from); len(key) == 0 || !bytes.Equal(key, w.partition) {
			w.partition = append(w.partition[:0], key...)
			w.rows.StartPartition(key)
		}
		from, err = w.addSome(batch, from, batch.PartitionEnd(from, to))
		if n := w.rows.Len(); err == nil && (n > block.MaxRows-row.MaxRows || w.rows.Weight(0, n) >= fullFrame) {
			err = w.flush()
		}
	}
	return err
}

// addSome adds the first of rows [from, to), which are of one partition, and returns
// where it stopped.
func (w *Writer) addSome(batch *row.ColumnBatch, from, to int) (int, error) {
	end := from
	for end < to && block.Regular(batch, end) {
		end++
	}
	if end > from {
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
	// A parcel has no other place for a large spill, so it stands for itself.
	w.rows.AddIrregular(batch, from, func(spill []byte) []byte { return spill })
	return from + 1, nil
}

// AddRangeTombstone implements row.Sink.
func (w *Writer) AddRangeTombstone(s row.RangeTombstone) error {
	if err := w.turnTo(rangeTombstonesFrame); err != nil {
		return err
	}
	w.rangeTombstones.Add(s)
	if w.rangeTombstones.Len() == block.MaxRows || w.rangeTombstones.Weight() >= fullFrame {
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
	err := w.flush()
	if err == nil {
		err = w.out.finish(d.append(w.out.begin(endFrame)))
	}
	if err != nil {
		return nil, err
	}
	return &Receipt{Label: *w.label, Digest: *d, Size: w.out.size}, nil
}
