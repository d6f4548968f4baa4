package row

// Row is every cell that one source, or a merge of several, has for one key.
type Row struct {
	// Marker is a cell with no value that keeps an inserted row alive when all its columns are null
	// (Cassandra's row marker, or liveness info).
	Marker Cell
	// Deletion is the row's tombstone. No cell that it covers is kept.
	Deletion Cell
	// Cells are in ascending order of column.
	Cells []Cell
}

// Reset empties r and keeps its memory.
func (r *Row) Reset() {
	r.Marker.State = Absent
	r.Deletion.State = Absent
	r.Cells = r.Cells[:0]
}

// Empty reports whether r holds nothing at all.
func (r *Row) Empty() bool {
	return r.Marker.State == Absent && r.Deletion.State == Absent && len(r.Cells) == 0
}

// Set makes r a copy of from. Values are shared.
func (r *Row) Set(from *Row) {
	r.Marker = from.Marker
	r.Deletion = from.Deletion
	r.Cells = append(r.Cells[:0], from.Cells...)
}

// Merge sets r, which must be neither a nor b, to the winners among their cells,
// less those that the winning row tombstone covers.
func (r *Row) Merge(a, b *Row) {
	pick := func(x, y *Cell) *Cell {
		if y.Beats(x) {
			return y
		}
		return x
	}
	r.Marker = *pick(&a.Marker, &b.Marker)
	r.Deletion = *pick(&a.Deletion, &b.Deletion)
	cells := r.Cells[:0]
	x := a.Cells
	y := b.Cells
	for len(x) > 0 && len(y) > 0 {
		switch {
		case x[0].Column < y[0].Column:
			cells = append(cells, x[0])
			x = x[1:]
		case x[0].Column > y[0].Column:
			cells = append(cells, y[0])
			y = y[1:]
		default:
			cells = append(cells, *pick(&x[0], &y[0]))
			x = x[1:]
			y = y[1:]
		}
	}
	cells = append(cells, x...)
	r.Cells = append(cells, y...)
	if r.Deletion.State != Absent {
		deletedAt := r.Deletion.Time
		r.filterValues(func(c *Cell) bool { return c.Time > deletedAt })
	}
}

// Filter drops the cells that keep refuses, marker and deletion included.
func (r *Row) Filter(keep func(*Cell) bool) {
	if r.Deletion.State != Absent && !keep(&r.Deletion) {
		r.Deletion.State = Absent
	}
	r.filterValues(keep)
}

// filterValues is Filter for the marker and the cells only.
func (r *Row) filterValues(keep func(*Cell) bool) {
	if r.Marker.State != Absent && !keep(&r.Marker) {
		r.Marker.State = Absent
	}
	n := 0
	for i := range r.Cells {
		if keep(&r.Cells[i]) {
			r.Cells[n] = r.Cells[i]
			n++
		}
	}
	r.Cells = r.Cells[:n]
}

// All yields the marker, the deletion and the cells that r has.
func (r *Row) All(yield func(*Cell) bool) {
	if r.Marker.State != Absent && !yield(&r.Marker) {
		return
	}
	if r.Deletion.State != Absent && !yield(&r.Deletion) {
		return
	}
	for i := range r.Cells {
		if !yield(&r.Cells[i]) {
			return
		}
	}
}

// Stamp returns a stamp for the whole row, and whether all its cells share it. It is that of the
// first cell that is not a tombstone, since only such a cell has a TTL, or else of the first
// tombstone.
func (r *Row) Stamp() (s Stamp, shared bool) {
	var lead *Cell
	for c := range r.All {
		if lead == nil {
			lead = c
		} else if lead.State == Deleted && c.State != Deleted {
			lead = c
		}
	}
	if lead == nil {
		return Stamp{}, true
	}
	s = lead.Stamp
	if lead.State == Deleted {
		s.TTL = 0
	}
	for c := range r.All {
		if !c.Shares(s) {
			return s, false
		}
	}
	return s, true
}
