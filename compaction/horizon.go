package compaction

import (
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/db/version"
)

// Horizon says which tombstones and expired cells may be purged: left out of a compaction's
// output altogether. It is Cassandra's gcBefore together with its check for overlapping data.
//
// Whoever purges, predicts a purge or validates one applies this rule. They differ only in how
// closely they bound the data elsewhere.
type Horizon struct {
	// GraceOver is the current time less the table's grace period.
	GraceOver int64
	// OldestElsewhere is a lower bound on the timestamps of the values that the tombstone might
	// hide, in the memtables and files that are not being merged. It is row.Forever if there are none.
	OldestElsewhere int64
}

// NewHorizon returns the horizon of a table at the time now, as if it had no data elsewhere.
// Add that with Including.
func NewHorizon(t *schema.Table, now int64) Horizon {
	return Horizon{GraceOver: now - t.GracePeriod(), OldestElsewhere: row.Forever}
}

// Including returns h with one more source elsewhere, whose values have timestamps from oldest up.
func (h Horizon) Including(oldest int64) Horizon {
	h.OldestElsewhere = min(h.OldestElsewhere, oldest)
	return h
}

// CanPurge reports whether a tombstone or an expired cell may be purged. diedAt is the clock's
// reading when it was deleted or expired, and timestamp is its write timestamp.
func (h Horizon) CanPurge(diedAt, timestamp int64) bool {
	return h.PastGrace(diedAt) && !h.MayHide(timestamp)
}

// PastGrace reports whether the grace period of what died at diedAt is over. Until then a
// back-dated write may still arrive, which the tombstone must hide.
func (h Horizon) PastGrace(diedAt int64) bool { return diedAt <= h.GraceOver }

// MayHide reports whether a tombstone with the given timestamp may hide a value elsewhere, which
// would reappear if it were purged. A tombstone wins a tie.
func (h Horizon) MayHide(timestamp int64) bool { return h.OldestElsewhere <= timestamp }

// OldestInMemory returns a lower bound on the timestamps of the values in the sources' memtables.
func OldestInMemory(s *version.Sources) int64 {
	oldest := row.Forever
	for _, part := range s.Memtables {
		oldest = min(oldest, part.Oldest())
	}
	return oldest
}

// fileHorizon returns the horizon for rewriting one SSTable by itself, from file statistics alone.
func fileHorizon(t *version.Table, sst version.VirtualSST, c Conditions) Horizon {
	horizon := NewHorizon(t.Schema, c.Now).Including(c.OldestInMemtables)
	for _, r := range t.Runs {
		for _, other := range r.Overlapping(sst.Range) {
			if other.File != sst.File {
				horizon = horizon.Including(other.Stats.MinValueTime)
			}
		}
	}
	return horizon
}
