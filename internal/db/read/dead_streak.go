package read

import "github.com/ringstone/ringstone/internal/base/row"

const (
	// minDeadRangeWork is how many dead rows in a row are worth remembering.
	minDeadRangeWork = 32
	// rangeTombstoneWork is what it takes to pass a span or a dead range, in dead rows.
	rangeTombstoneWork = 8
	// maxFoundRanges bounds the dead ranges that one scan reports.
	maxFoundRanges = 1024
)

// gap follows the dead rows that a scan has passed since its last visible one.
type deadStreak struct {
	rows int
	// keys runs from the first of them to the last. It has bytes of its own.
	keys row.Range
	// since is the key of the visible row before them, if there is one.
	prevKey    []byte
	hasPrevKey bool
}

// pass notes rows [from, to) of run, which are dead.
func (g *deadStreak) addDeadRows(batch *row.ColumnBatch, from, to int, reverse bool) {
	if reverse {
		if g.rows == 0 {
			g.keys.Hi = row.AppendNext(g.keys.Hi[:0], batch.Key(from))
		}
		g.keys.Lo = append(g.keys.Lo[:0], batch.Key(to-1)...)
	} else {
		if g.rows == 0 {
			g.keys.Lo = append(g.keys.Lo[:0], batch.Key(from)...)
		}
		g.keys.Hi = row.AppendNext(g.keys.Hi[:0], batch.Key(to-1))
	}
	g.rows += to - from
}

// follow begins a gap after the key of a visible row, or after a bound that the scan has skipped to.
func (g *deadStreak) restartAfter(key []byte) {
	g.rows = 0
	g.prevKey = append(g.prevKey[:0], key...)
	g.hasPrevKey = true
}

// endStreak ends the gap before the key of a visible row or, if that is nil, at the end of the
// scan. It reports the gap if that took long to pass.
func (v *visibleIter) endStreak(next []byte) {
	g, crossed := &v.streak, &v.merger.Crossed
	work := g.rows + rangeTombstoneWork*crossed.Count
	if work >= minDeadRangeWork && v.collectDead && len(v.found) < maxFoundRanges {
		// The range takes in no more than it must, so that rows added at its ends do not cut it.
		keys := g.keys
		if g.rows == 0 {
			keys = crossed.Keys
		} else if crossed.Count > 0 {
			keys = keys.Hull(crossed.Keys)
		}
		// One at the start of the scan reaches back to there, which is where the next will start.
		whole := v.streakLimits(next)
		switch {
		case g.hasPrevKey:
		case v.scan.Reverse:
			keys.Hi = whole.Hi
		default:
			keys.Lo = whole.Lo
		}
		keys = keys.Intersect(whole)
		if !keys.Empty() {
			v.found = append(v.found, DeadRange{Range: keys.Clone(), Schema: v.dead.schema, Section: v.scan.Section, Since: v.dead.at, Work: work})
		}
	}
	g.rows, crossed.Count = 0, 0
}

// between returns the scan's keys that lie strictly between the gap's start and next.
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
