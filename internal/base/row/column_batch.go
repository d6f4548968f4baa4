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
	Mixed                        // its cells do not all share its stamp
)

// Vector is one column of a ColumnBatch. A value is there where the state is Live.
type Vector struct {
	States []State
	Words  []uint64
	Bytes  [][]byte
}

// ColumnBatch is a few consecutive rows, column by column, in the order of reading.
// A Source fills it, and its bytes are valid until that source's next call.
type ColumnBatch struct {
	Layout *Layout
	Len    int
	// Plain promises that every row is Marked, not Mixed, not RowDeleted and
	// has no TTL, so that all are visible unless a range tombstone covers them.
	Plain bool

	// Row i's key is Keys[Ends[i]:Ends[i+1]], and its first Split[i] bytes are
	// the partition key.
	Keys  []byte
	Ends  []uint32
	Split []uint32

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
func (r *ColumnBatch) Reset(layout *Layout) {
	if cap(r.Buffer) > maxRetainedBuffer {
		r.Buffer = nil
	}
	r.Len = 0
	r.Plain = true
	r.Keys = r.Keys[:0]
	r.Buffer = r.Buffer[:0]
	if r.Layout != layout {
		r.resize(layout)
	}
}

// Forget empties the batch and drops its references to the source's values, so that the garbage
// collector can free them.
func (r *ColumnBatch) Forget() {
	vectors := r.Vectors[:cap(r.Vectors)]
	for c := range vectors {
		clear(vectors[c].Bytes[:cap(vectors[c].Bytes)])
	}
	r.Len = 0
	r.Buffer = nil
	r.mixed = nil
	r.scratch = Row{}
}

// resize sizes the vectors for a layout.
func (r *ColumnBatch) resize(layout *Layout) {
	n := layout.Rows()
	r.Layout = layout
	r.Ends = sized(r.Ends, n+1)
	r.Split = sized(r.Split, n)
	r.Flags = sized(r.Flags, n)
	r.Time = sized(r.Time, n)
	r.Skew = sized(r.Skew, n)
	r.TTL = sized(r.TTL, n)
	r.Vectors = sized(r.Vectors, len(layout.Columns))
	for c, column := range layout.Columns {
		v := &r.Vectors[c]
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
func (r *ColumnBatch) CopyBytes(b []byte) []byte {
	at := len(r.Buffer)
	r.Buffer = append(r.Buffer, b...)
	return r.Buffer[at:]
}

// AddKey appends a row with the given key and returns its index. The caller
// must go on to SetRow or SetBody.
func (r *ColumnBatch) AddKey(partition, clustering []byte) int {
	i := r.Len
	r.Keys = append(append(r.Keys, partition...), clustering...)
	r.Ends[i+1] = uint32(len(r.Keys))
	r.Split[i] = uint32(len(partition))
	r.Len++
	return i
}

// Key returns row i's whole key.
func (r *ColumnBatch) Key(i int) []byte { return r.Keys[r.Ends[i]:r.Ends[i+1]] }

// Partition returns row i's partition key.
func (r *ColumnBatch) Partition(i int) []byte { return r.Keys[r.Ends[i] : r.Ends[i]+r.Split[i]] }

// Clustering returns row i's clustering key.
func (r *ColumnBatch) Clustering(i int) []byte { return r.Keys[r.Ends[i]+r.Split[i] : r.Ends[i+1]] }

// PartitionEnd returns the first row in (i, limit] that is not of row i's
// partition, or limit.
func (r *ColumnBatch) PartitionEnd(i, limit int) int {
	partition := r.Partition(i)
	same := func(j int) bool { return bytes.Equal(r.Partition(j), partition) }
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
func (r *ColumnBatch) Stamp(i int) Stamp {
	return Stamp{Time: r.Time[i], Wall: r.Time[i] + r.Skew[i], TTL: r.TTL[i]}
}

// setHead sets row i's flags and stamp, and keeps Plain true only if the row allows it.
func (r *ColumnBatch) setHead(i int, flags Flags, s Stamp) {
	r.Flags[i] = flags
	r.Time[i] = s.Time
	r.Skew[i] = s.Wall - s.Time
	r.TTL[i] = s.TTL
	if flags&^HasNull != Marked || s.TTL != 0 {
		r.Plain = false
	}
}

// Row returns row i whole. It is valid until the next call on the batch.
func (r *ColumnBatch) Row(i int) *Row {
	if r.Flags[i]&Mixed != 0 {
		return &r.mixed[i]
	}
	w := &r.scratch
	s := r.Stamp(i)
	w.Reset()
	if r.Flags[i]&Marked != 0 {
		w.Marker = Cell{State: Live, Stamp: s}
	}
	if r.Flags[i]&RowDeleted != 0 {
		w.Deletion = Cell{State: Deleted, Stamp: s}
	}
	for c, column := range r.Layout.Columns {
		v := &r.Vectors[c]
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
func (r *ColumnBatch) SetRow(i int, w *Row) {
	var flags Flags
	if w.Marker.State != Absent {
		flags |= Marked
	}
	if w.Deletion.State != Absent {
		flags |= RowDeleted
	}
	cells := w.Cells
	kept := w.Cells[:0]
	for c, column := range r.Layout.Columns {
		v := &r.Vectors[c]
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
	if !shared {
		flags |= Mixed
		if len(r.mixed) <= i {
			r.mixed = append(r.mixed, make([]Row, i+1-len(r.mixed))...)
		}
		r.mixed[i].Set(w)
	}
	r.setHead(i, flags, s)
}

// Shadows reports whether row i hides all of any other version whose timestamps are at most newest,
// so that a read need not look at that version. It does if it is deleted, or has a marker and every
// column.
func (r *ColumnBatch) Shadows(i int, newest int64) bool {
	flags := r.Flags[i]
	if flags&RowDeleted != 0 {
		return flags&Mixed == 0 && r.Time[i] > newest
	}
	return flags&Marked != 0 && r.Complete(i, newest)
}

// Complete reports whether row i has a cell for every column, all stamped after
// newest. It is Shadows for static rows, which have no marker.
func (r *ColumnBatch) Complete(i int, newest int64) bool {
	if r.Flags[i]&Mixed != 0 || r.Time[i] <= newest {
		return false
	}
	for c := range r.Vectors {
		if r.Vectors[c].States[i] == Absent {
			return false
		}
	}
	return true
}

// MergeRow merges row j of other, which must not be r, into row i, using w as
// scratch.
func (r *ColumnBatch) MergeRow(i int, other *ColumnBatch, j int, w *Row) {
	// A row tombstone stays even when it hides nothing here, for the versions
	// that lie elsewhere.
	if other.Flags[j]&(Mixed|RowDeleted) == 0 && r.Shadows(i, other.Time[j]) {
		return
	}
	w.Merge(r.Row(i), other.Row(j))
	r.SetRow(i, w)
}

// ResolveVisible applies deletions and expiry to row i, and reports whether a read at now sees the row.
// cover is the timestamp of the range tombstone over it, or Never. If the row is visible, its Live
// states are then exactly its visible values.
func (r *ColumnBatch) ResolveVisible(i int, cover int64, now Now) bool {
	if r.Flags[i]&Mixed != 0 {
		w := &r.mixed[i]
		for c := range w.Cells {
			if w.Cells[c].ExpiresMarker(&w.Marker) {
				w.Marker.State = Absent
			}
		}
		w.Filter(func(c *Cell) bool { return c.Visible(cover, now) })
		r.SetRow(i, w)
		return !w.Empty()
	}
	marker := Cell{State: Live, Stamp: r.Stamp(i)}
	if r.Flags[i]&RowDeleted != 0 || !marker.Visible(cover, now) {
		return false
	}
	if r.Flags[i] == Marked {
		return true
	}
	marked := r.Flags[i]&Marked != 0
	for c := range r.Vectors {
		switch r.Vectors[c].States[i] {
		case Live:
			return true
		case Expired: // it shares the marker's stamp, so ExpiresMarker holds
			marked = false
		}
	}
	return marked
}
