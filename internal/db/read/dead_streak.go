package read

import "github.com/ringstone/ringstone/internal/base/row"

const (
	// minDeadRangeWork is the shortest streak of dead rows that is worth caching as a dead range.
	minDeadRangeWork = 32
	// rangeTombstoneWork is the cost of passing a range tombstone or a dead range, in dead rows.
	rangeTombstoneWork = 8
	// maxFoundRanges bounds the dead ranges that one scan reports.
	maxFoundRanges = 1024
)

// deadStreak tracks the consecutive dead rows that a scan has passed since its last visible row. A
// long streak becomes a DeadRange.
type deadStreak struct {
	rows int
	// keys extends from the first dead row to the last. It owns its bytes.
	keys row.Range
	// prevKey is the key of the visible row before the streak, if hasPrevKey is set.
	prevKey    []byte
	hasPrevKey bool
}

// addDeadRows adds rows [from, to) of batch to the streak.
func (s *deadStreak) addDeadRows(batch *row.ColumnBatch, from, to int, reverse bool) {
	if reverse {
		if s.rows == 0 {
			s.keys.Hi = row.AppendNext(s.keys.Hi[:0], batch.Key(from))
		}
		s.keys.Lo = append(s.keys.Lo[:0], batch.Key(to-1)...)
	} else {
		if s.rows == 0 {
			s.keys.Lo = append(s.keys.Lo[:0], batch.Key(from)...)
		}
		s.keys.Hi = row.AppendNext(s.keys.Hi[:0], batch.Key(to-1))
	}
	s.rows += to - from
}

// restartAfter begins a new streak after the key of a visible row, or a bound that the scan has
// skipped to.
func (s *deadStreak) restartAfter(key []byte) {
	s.rows = 0
	s.prevKey = append(s.prevKey[:0], key...)
	s.hasPrevKey = true
}

// endStreak ends the streak at next, the key of a visible row, or at the end of the scan if next
// is nil. If the streak was costly to pass, it is added to v.found.
func (v *visibleIter) endStreak(next []byte) {
	work := v.streak.rows + rangeTombstoneWork*v.merger.Crossed.Count
	if work >= minDeadRangeWork && v.collectDead && len(v.found) < maxFoundRanges {
		if keys := v.streakKeys(next); !keys.Empty() {
			v.found = append(v.found, DeadRange{
				Range:   keys.Clone(),
				Schema:  v.dead.schema,
				Section: v.scan.Section,
				Since:   v.dead.at,
				Work:    work,
			})
		}
	}
	v.streak.rows = 0
	v.merger.Crossed.Count = 0
}

// streakKeys returns the keys of the dead range for a streak that ends at next. The range is as
// tight as possible, so that rows which are added at its ends do not cut it.
func (v *visibleIter) streakKeys(next []byte) row.Range {
	crossed := &v.merger.Crossed
	keys := v.streak.keys
	if v.streak.rows == 0 {
		keys = crossed.Keys
	} else if crossed.Count > 0 {
		keys = keys.Union(crossed.Keys)
	}
	limits := v.streakLimits(next)
	// Extend a leading streak to the start of the scan, where the next scan is likely to start too.
	if !v.streak.hasPrevKey {
		if v.scan.Reverse {
			keys.Hi = limits.Hi
		} else {
			keys.Lo = limits.Lo
		}
	}
	return keys.Intersect(limits)
}

// streakLimits returns the scan's keys that lie strictly between the previous visible row and
// next.
func (v *visibleIter) streakLimits(next []byte) row.Range {
	var below, above []byte
	if v.streak.hasPrevKey {
		below = v.streak.prevKey
	}
	above = next
	if v.scan.Reverse {
		below, above = above, below
	}
	keys := v.requested
	if below != nil {
		keys.Lo = row.AppendNext(nil, below)
	}
	if above != nil {
		keys.Hi = above
	}
	return keys
}
