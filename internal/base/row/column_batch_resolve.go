package row

// Shadows reports whether row i hides all of any other version whose timestamps are at most newest,
// so that a read need not look at that version. It does if it is deleted, or has a marker and every
// column.
func (b *ColumnBatch) Shadows(i int, newest int64) bool {
	flags := b.Flags[i]
	if flags&RowDeleted != 0 {
		return flags&Mixed == 0 && b.Time[i] > newest
	}
	return flags&Marked != 0 && b.Complete(i, newest)
}

// Complete reports whether row i has a cell for every column, all stamped after
// newest. It is Shadows for static rows, which have no marker.
func (b *ColumnBatch) Complete(i int, newest int64) bool {
	if b.Flags[i]&Mixed != 0 || b.Time[i] <= newest {
		return false
	}
	for c := range b.Vectors {
		if b.Vectors[c].States[i] == Absent {
			return false
		}
	}
	return true
}

// MergeRow merges row j of other, which must not be b, into row i, using w as
// scratch.
func (b *ColumnBatch) MergeRow(i int, other *ColumnBatch, j int, w *Row) {
	// A row tombstone stays even when it hides nothing here, for the versions
	// that lie elsewhere.
	if other.Flags[j]&(Mixed|RowDeleted) == 0 && b.Shadows(i, other.Time[j]) {
		return
	}
	w.Merge(b.Row(i), other.Row(j))
	b.SetRow(i, w)
}

// ResolveVisible applies deletions and expiry to row i, and reports whether a read at now sees the row.
// deletedAt is the timestamp of the range tombstone over it, or Never. If the row is visible, its Live
// states are then exactly its visible values.
func (b *ColumnBatch) ResolveVisible(i int, deletedAt int64, now Now) bool {
	if b.Flags[i]&Mixed != 0 {
		w := &b.mixed[i]
		for c := range w.Cells {
			if w.Cells[c].ExpiresMarker(&w.Marker) {
				w.Marker.State = Absent
			}
		}
		w.Filter(func(c *Cell) bool { return c.Visible(deletedAt, now) })
		b.SetRow(i, w)
		return !w.Empty()
	}
	marker := Cell{State: Live, Stamp: b.Stamp(i)}
	if b.Flags[i]&RowDeleted != 0 || !marker.Visible(deletedAt, now) {
		return false
	}
	if b.Flags[i] == Marked {
		return true
	}
	marked := b.Flags[i]&Marked != 0
	for c := range b.Vectors {
		switch b.Vectors[c].States[i] {
		case Live:
			return true
		case Expired: // it shares the marker's stamp, so ExpiresMarker holds
			marked = false
		}
	}
	return marked
}

// VisibleEnd calls ResolveVisible on rows [from, to) until one is not visible, and returns that row,
// or to.
func (b *ColumnBatch) VisibleEnd(from, to int, deletedAt int64, now Now) int {
	if b.Plain && deletedAt == Never {
		return to
	}
	horizon := now.Horizon()
	flags := b.Flags[:to]
	times := b.Time[:to]
	skews := b.Skew[:to]
	ttls := b.TTL[:to]
	for i := from; i < to; i++ {
		unexpired := ttls[i] == 0 || times[i]+skews[i]+ttls[i] > horizon
		plainlyVisible := flags[i] == Marked && times[i] > deletedAt && unexpired
		if !plainlyVisible && !b.ResolveVisible(i, deletedAt, now) {
			return i
		}
	}
	return to
}
