package store

import "github.com/ringstone/ringstone/internal/row"

// skipGraves begins the query beyond the transaction's grave, or else the store's.
func (r *Reader) skipGraves() {
	if r.private != nil {
		if r.tx.graves.Skip(r.sources.Schema, &r.query, r.step, r.now.Clock); !r.before(r.query.Keys).Empty() {
			return
		}
	}
	r.store.graves.Skip(r.sources.Schema, &r.query, r.moment.Place(), r.now.Clock)
	if r.wrote(r.before(r.query.Keys)) {
		r.query.Keys = r.asked
	}
}

// before returns the keys asked for that the scan comes to before keys.
func (r *Reader) before(keys row.Range) row.Range {
	if r.query.Reverse {
		return row.Range{Lo: keys.Hi, Hi: r.asked.Hi}
	}
	return row.Range{Lo: r.asked.Lo, Hi: keys.Lo}
}

// usesGraves reports whether the query is of one partition's rows, which is all that a
// grave tells of.
func (r *Reader) usesGraves() bool {
	return r.query.Partition != nil && !r.query.StaticOnly
}

// wrote reports whether the reader's transaction has written to any of keys. The store's
// graves know only of commits, so they can neither tell of such keys nor learn from them.
func (r *Reader) wrote(keys row.Range) bool {
	if r.private == nil || keys.Empty() {
		return false
	}
	part, ok := r.private.Snapshot().Part(r.sources.Schema)
	return ok && part.Changed(0, keys.Overlaps)
}

// bury remembers dead keys for later scans, unless they have been written since.
func (r *Reader) bury(keys row.Range) {
	s, t := r.store, r.sources.Schema
	if !r.usesGraves() || keys.Empty() {
		return
	}
	if r.private != nil {
		all := row.Range{Lo: r.asked.Lo, Hi: keys.Hi} // with the grave that was skipped
		if r.query.Reverse {
			all = row.Range{Lo: keys.Lo, Hi: r.asked.Hi}
		}
		r.tx.bury(t, &r.query, all, r.step)
	}
	// A read never waits for a commit: the next scan can try again.
	if r.wrote(keys) || !s.commitMu.TryLock() {
		return
	}
	defer s.commitMu.Unlock()
	now, err := s.Pin()
	if err != nil {
		return
	}
	defer now.Unpin()
	if !r.moment.Changed(now.View, t.ID, keys.Overlaps) {
		s.graves.Add(t, &r.query, keys, r.moment.Place(), r.now.Clock)
	}
}
