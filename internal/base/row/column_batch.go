package row

import (
	"bytes"
	"slices"
)

// MaxRows is the most rows that a ColumnBatch holds.
const MaxRows = 128

// Flags describe one row of a ColumnBatch.
type Flags uint8

// The flags. Blocks store these numbers.
const (
	Marked     Flags = 1 << iota // it has a marker
	RowDeleted                   // it has a row tombstone
	HasNull                      // some cell is Deleted or Expired
	Mixed                        // its cells do not all share its stamp, or one is a reference
)

// Vector is one column of a ColumnBatch. A value is there where the state is Live.
type Vector struct {
	States []State
	Words  []uint64
	Bytes  [][]byte
	// Coded has a hint for each of Bytes, if the batch HasCoded.
	Coded []CodedText
	// NoNulls, in a brief batch, stands for States that are all Live and have not been set. In any
	// other batch it means nothing.
	NoNulls bool
}

// ColumnBatch is a few consecutive rows, column by column, in the order of reading.
// A Source fills it, and its bytes are valid until that source's next call.
type ColumnBatch struct {
	Layout *Layout
	Len    int
	// Plain promises that every row is Marked, not Mixed, not RowDeleted and
	// has no TTL, so that all are visible unless a range tombstone covers them.
	Plain bool

	// HasCoded is set only in a merge: see CodedText.
	HasCoded bool

	// Brief is not nil in a brief batch, until FillIn: see the type. Only such a batch has KeyWords.
	Brief    Brief
	KeyWords []uint64

	// Row i's key is Keys[Ends[i]:Ends[i+1]], and its first PartitionLen[i] bytes are
	// the partition key.
	Keys         []byte
	Ends         []uint32
	PartitionLen []uint32

	Flags           []Flags
	Time, Skew, TTL []int64 // each row's stamp; Skew is Wall less Time
	Vectors         []Vector

	// Buffer is scratch space in which the source may keep decoded values.
	Buffer []byte

	mixed   []Row // by index: each Mixed row, with the stamps of its cells
	scratch Row
}

// maxRetainedBuffer is the largest Buffer that Reset keeps for reuse.
const maxRetainedBuffer = 256 << 10

// Reset empties the batch and readies it for up to layout.Rows() rows.
func (b *ColumnBatch) Reset(layout *Layout) {
	if cap(b.Buffer) > maxRetainedBuffer {
		b.Buffer = nil
	}
	b.Len = 0
	b.Plain = true
	b.HasCoded = false
	b.Brief = nil
	b.KeyWords = b.KeyWords[:0]
	b.Keys = b.Keys[:0]
	b.Buffer = b.Buffer[:0]
	if b.Layout != layout {
		b.resize(layout)
	}
}

// Forget empties the batch and drops its references to the source's values, so that the garbage
// collector can free them.
func (b *ColumnBatch) Forget() {
	vectors := b.Vectors[:cap(b.Vectors)]
	for c := range vectors {
		clear(vectors[c].Bytes[:cap(vectors[c].Bytes)])
		vectors[c].Coded = nil
	}
	b.Len = 0
	b.HasCoded = false
	b.Buffer = nil
	b.mixed = nil
	b.scratch = Row{}
}

// resize sizes the vectors for a layout.
func (b *ColumnBatch) resize(layout *Layout) {
	n := layout.Rows()
	b.Layout = layout
	b.Ends = sized(b.Ends, n+1)
	b.PartitionLen = sized(b.PartitionLen, n)
	b.Flags = sized(b.Flags, n)
	b.Time = sized(b.Time, n)
	b.Skew = sized(b.Skew, n)
	b.TTL = sized(b.TTL, n)
	b.Vectors = sized(b.Vectors, len(layout.Columns))
	for c, column := range layout.Columns {
		v := &b.Vectors[c]
		v.States = sized(v.States, n)
		if column.Form == Bytes {
			v.Bytes = sized(v.Bytes, n)
		} else {
			v.Words = sized(v.Words, n)
		}
	}
}

func sized[E any](s []E, n int) []E { return slices.Grow(s[:0], n)[:n] }

// CopyBytes returns a copy of b, which lasts until the batch is reset.
func (batch *ColumnBatch) CopyBytes(b []byte) []byte {
	at := len(batch.Buffer)
	batch.Buffer = append(batch.Buffer, b...)
	return batch.Buffer[at:]
}

// AddKey appends a row with the given key and returns its index. The caller
// must go on to SetRow or SetBody.
func (b *ColumnBatch) AddKey(partition, clustering []byte) int {
	i := b.Len
	b.Keys = append(append(b.Keys, partition...), clustering...)
	b.Ends[i+1] = uint32(len(b.Keys))
	b.PartitionLen[i] = uint32(len(partition))
	b.Len++
	return i
}

// Key returns row i's whole key.
func (b *ColumnBatch) Key(i int) []byte { return b.Keys[b.Ends[i]:b.Ends[i+1]] }

// Partition returns row i's partition key.
func (b *ColumnBatch) Partition(i int) []byte { return b.Keys[b.Ends[i] : b.Ends[i]+b.PartitionLen[i]] }

// Clustering returns row i's clustering key.
func (b *ColumnBatch) Clustering(i int) []byte {
	return b.Keys[b.Ends[i]+b.PartitionLen[i] : b.Ends[i+1]]
}

// PartitionEnd returns the first row in (i, limit] that is not of row i's
// partition, or limit.
func (b *ColumnBatch) PartitionEnd(i, limit int) int {
	partition := b.Partition(i)
	same := func(j int) bool { return bytes.Equal(b.Partition(j), partition) }
	if i+1 == limit || !same(i+1) {
		return i + 1
	}
	if same(limit - 1) {
		return limit
	}
	lo, hi := i+2, limit-1
	for lo < hi {
		if mid := (lo + hi) / 2; same(mid) {
			lo = mid + 1
		} else {
			hi = mid
		}
	}
	return lo
}

// Stamp returns row i's stamp.
func (b *ColumnBatch) Stamp(i int) Stamp {
	return Stamp{Time: b.Time[i], Wall: b.Time[i] + b.Skew[i], TTL: b.TTL[i]}
}

// setHead sets row i's flags and stamp, and keeps Plain true only if the row allows it.
func (b *ColumnBatch) setHead(i int, flags Flags, s Stamp) {
	b.Flags[i] = flags
	b.Time[i] = s.Time
	b.Skew[i] = s.Wall - s.Time
	b.TTL[i] = s.TTL
	if flags&^HasNull != Marked || s.TTL != 0 {
		b.Plain = false
	}
}

// Row returns row i whole. It is valid until the next call on the batch.
func (b *ColumnBatch) Row(i int) *Row {
	if b.Flags[i]&Mixed != 0 {
		return &b.mixed[i]
	}
	w := &b.scratch
	s := b.Stamp(i)
	w.Reset()
	if b.Flags[i]&Marked != 0 {
		w.Marker = Cell{State: Live, Stamp: s}
	}
	if b.Flags[i]&RowDeleted != 0 {
		w.Deletion = Cell{State: Deleted, Stamp: s}
	}
	for c, column := range b.Layout.Columns {
		v := &b.Vectors[c]
		cell := Cell{Stamp: s, Column: column.ID, State: v.States[i]}
		switch {
		case cell.State == Absent:
			continue
		case cell.State != Live: // it has no value
		case column.Form == Bytes:
			cell.IsBytes = true
			cell.Bytes = v.Bytes[i]
		default:
			cell.Word = v.Words[i]
		}
		w.Cells = append(w.Cells, cell)
	}
	return w
}

// SetRow replaces row i with w, less the cells that the layout has no place
// for, which it also takes out of w. Values are shared.
func (b *ColumnBatch) SetRow(i int, w *Row) {
	if b.HasCoded {
		b.forgetCoded(i)
	}
	var flags Flags
	if w.Marker.State != Absent {
		flags |= Marked
	}
	if w.Deletion.State != Absent {
		flags |= RowDeleted
	}
	cells := w.Cells
	kept := w.Cells[:0]
	for c, column := range b.Layout.Columns {
		v := &b.Vectors[c]
		v.States[i] = Absent
		for len(cells) > 0 && cells[0].Column < column.ID {
			cells = cells[1:]
		}
		if len(cells) == 0 || cells[0].Column != column.ID {
			continue
		}
		switch cell := &cells[0]; {
		case cell.State != Live:
			flags |= HasNull
		case cell.IsBytes != (column.Form == Bytes):
			continue
		case cell.IsBytes:
			v.Bytes[i] = cell.Bytes
		default:
			v.Words[i] = cell.Word
		}
		v.States[i] = cells[0].State
		kept = append(kept, cells[0])
		cells = cells[1:]
	}
	w.Cells = kept
	s, shared := w.Stamp()
	if !shared || w.HasReference() {
		flags |= Mixed
		b.setMixed(i, w)
	}
	b.setHead(i, flags, s)
}

// setMixed keeps a copy of w as the cells of row i, which is Mixed.
func (b *ColumnBatch) setMixed(i int, w *Row) {
	if len(b.mixed) <= i {
		b.mixed = append(b.mixed, make([]Row, i+1-len(b.mixed))...)
	}
	b.mixed[i].Set(w)
}
