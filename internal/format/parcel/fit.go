package parcel

import (
	"cmp"
	"slices"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
)

// Fit makes the rows of a parcel's table into those of a database's.
type Fit struct {
	From, To *schema.Table
	now      int64
	// ids maps From's columns to To's. sources gives, for each of To's vectors, the index
	// of From's, or -1.
	ids       map[uint32]uint32
	renumbers bool // some column of a row has another id
	sources   [row.Sections][]int
	batch     row.ColumnBatch
}

// NewFit matches columns by name. It fails with ErrSchema unless the tables have the
// same key, and to has each of from's other columns. now is the database's expiry clock.
func NewFit(from, to *schema.Table, now int64) (*Fit, error) {
	if err := to.Takes(from, "parcel"); err != nil {
		return nil, err
	}
	f := &Fit{From: from, To: to, now: now, ids: map[uint32]uint32{}}
	for _, c := range from.Columns {
		match, _ := to.Column(c.Name)
		f.ids[c.ID] = match.ID
		f.renumbers = f.renumbers || c.Role == schema.Regular && c.ID != match.ID
	}
	for section, layout := range to.Layouts {
		f.sources[section] = slices.Repeat([]int{-1}, len(layout.Columns))
		for i, c := range from.Layouts[section].Columns {
			at, _ := slices.BinarySearchFunc(layout.Columns, f.ids[c.ID], func(c row.Column, id uint32) int { return cmp.Compare(c.ID, id) })
			f.sources[section][at] = i
		}
	}
	return f, nil
}

// Holds reports whether t, a later schema of To's table, still has the columns that the
// rows were made for.
func (f *Fit) Holds(t *schema.Table) bool {
	return !slices.ContainsFunc(f.From.Columns, func(c schema.Column) bool {
		match, _ := t.Column(c.Name)
		return match.ID != f.ids[c.ID]
	})
}

// convert returns the rows of in under To's layout, lent until the next call. then is
// the exporter's clock.
func (f *Fit) convert(section row.Section, in *row.ColumnBatch, then int64) *row.ColumnBatch {
	out, n := &f.batch, in.Len
	out.Reset(f.To.Layouts[section])
	out.Len = n
	out.Plain = in.Plain
	out.Keys = append(out.Keys, in.Keys...)
	copy(out.Ends, in.Ends[:n+1])
	copy(out.Split, in.Split[:n])
	copy(out.Flags, in.Flags[:n])
	copy(out.Time, in.Time[:n])
	copy(out.Skew, in.Skew[:n])
	copy(out.TTL, in.TTL[:n])
	for c, source := range f.sources[section] {
		v := &out.Vectors[c]
		if source < 0 {
			clear(v.States)
		} else if copy(v.States, in.Vectors[source].States[:n]); out.Layout.Columns[c].Form == row.Bytes {
			copy(v.Bytes, in.Vectors[source].Bytes[:n])
		} else {
			copy(v.Words, in.Vectors[source].Words[:n])
		}
	}
	for i, flags := range in.Flags[:n] {
		if flags&row.Mixed != 0 || f.early(in.Stamp(i), then) {
			out.SetRow(i, f.convertRow(in.Row(i), then))
		}
	}
	return out
}

// early reports whether a value had expired for the exporter, and has not by the clock here.
func (f *Fit) early(s row.Stamp, then int64) bool { return f.now < s.Expiry() && s.Expiry() <= then }

// anyEarly reports whether some value in run is early.
func (f *Fit) anyEarly(batch *row.ColumnBatch, then int64) bool {
	for i := 0; i < batch.Len && !batch.Plain; i++ {
		for c := range batch.Row(i).All {
			if f.early(c.Stamp, then) {
				return true
			}
		}
	}
	return false
}

func (f *Fit) convertRow(w *row.Row, then int64) *row.Row {
	for i := range w.Cells {
		w.Cells[i].Column = f.ids[w.Cells[i].Column]
	}
	slices.SortFunc(w.Cells, func(a, b row.Cell) int { return cmp.Compare(a.Column, b.Column) })
	for c := range w.All {
		// Its value is gone, so its marker must not bring the row back.
		if c.State != row.Deleted && f.early(c.Stamp, then) {
			c.Wall = f.now - c.TTL
		}
	}
	return w
}
