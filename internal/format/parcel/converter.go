package parcel

import (
	"cmp"
	"slices"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
)

// Converter converts the rows of a parcel's table, From, to the schema and the clock of the importing
// database's table, To.
type Converter struct {
	From, To *schema.Table
	now      int64
	// ids maps From's columns to To's. sources gives, for each of To's vectors, the index
	// of From's, or -1.
	ids       map[uint32]uint32
	renumbers bool // some regular column has another ID in To, so no block can be kept as it is
	sources   [row.Sections][]int
	batch     row.ColumnBatch
}

// NewConverter matches columns by name. It fails with ErrSchema unless the tables have the
// same key, and to has each of from's other columns. now is the database's expiry clock.
func NewConverter(from, to *schema.Table, now int64) (*Converter, error) {
	if err := to.CheckCompatible(from, "parcel"); err != nil {
		return nil, err
	}
	f := &Converter{From: from, To: to, now: now, ids: map[uint32]uint32{}}
	for _, c := range from.Columns {
		match, _ := to.Column(c.Name)
		f.ids[c.ID] = match.ID
		if c.Role == schema.Regular && c.ID != match.ID {
			f.renumbers = true
		}
	}
	byID := func(c row.Column, id uint32) int { return cmp.Compare(c.ID, id) }
	for section, layout := range to.Layouts {
		f.sources[section] = slices.Repeat([]int{-1}, len(layout.Columns))
		for i, c := range from.Layouts[section].Columns {
			at, _ := slices.BinarySearchFunc(layout.Columns, f.ids[c.ID], byID)
			f.sources[section][at] = i
		}
	}
	return f, nil
}

// Holds reports whether t, a later schema of To's table, still has the columns that the
// rows were made for.
func (f *Converter) Holds(t *schema.Table) bool {
	return !slices.ContainsFunc(f.From.Columns, func(c schema.Column) bool {
		_, ok := t.ColumnWithID(f.ids[c.ID])
		return !ok
	})
}

// convert returns the rows of in under To's layout. They are valid until the next call.
func (f *Converter) convert(section row.Section, in *row.ColumnBatch, exporterNow int64) *row.ColumnBatch {
	out, n := &f.batch, in.Len
	out.Reset(f.To.Layouts[section])
	out.Len = n
	out.Plain = in.Plain
	out.Keys = append(out.Keys, in.Keys...)
	copy(out.Ends, in.Ends[:n+1])
	copy(out.PartitionLen, in.PartitionLen[:n])
	copy(out.Flags, in.Flags[:n])
	copy(out.Time, in.Time[:n])
	copy(out.Skew, in.Skew[:n])
	copy(out.TTL, in.TTL[:n])
	for c, source := range f.sources[section] {
		v := &out.Vectors[c]
		if source < 0 {
			clear(v.States)
			continue
		}
		copy(v.States, in.Vectors[source].States[:n])
		if out.Layout.Columns[c].Form == row.Bytes {
			copy(v.Bytes, in.Vectors[source].Bytes[:n])
		} else {
			copy(v.Words, in.Vectors[source].Words[:n])
		}
	}
	for i, flags := range in.Flags[:n] {
		if flags&row.Mixed != 0 || f.expiredOnlyThere(in.Stamp(i), exporterNow) {
			out.SetRow(i, f.convertRow(in.Row(i), exporterNow))
		}
	}
	return out
}

// expiredOnlyThere reports whether a value had expired by the exporter's clock, but has not by the importer's.
func (f *Converter) expiredOnlyThere(s row.Stamp, exporterNow int64) bool {
	return f.now < s.Expiry() && s.Expiry() <= exporterNow
}

// anyExpiredOnlyThere reports whether expiredOnlyThere holds of some value in the batch.
func (f *Converter) anyExpiredOnlyThere(batch *row.ColumnBatch, exporterNow int64) bool {
	for i := 0; i < batch.Len && !batch.Plain; i++ {
		for c := range batch.Row(i).All {
			if f.expiredOnlyThere(c.Stamp, exporterNow) {
				return true
			}
		}
	}
	return false
}

func (f *Converter) convertRow(w *row.Row, exporterNow int64) *row.Row {
	for i := range w.Cells {
		w.Cells[i].Column = f.ids[w.Cells[i].Column]
	}
	slices.SortFunc(w.Cells, func(a, b row.Cell) int { return cmp.Compare(a.Column, b.Column) })
	for c := range w.All {
		// The exporter has dropped the expired values. Back-date the cell so that it has expired here
		// too, or the row marker would bring the row back without them.
		if c.State != row.Deleted && f.expiredOnlyThere(c.Stamp, exporterNow) {
			c.Wall = f.now - c.TTL
		}
	}
	return w
}
