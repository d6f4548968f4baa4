package compaction

import (
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/sstable"
)

// Estimate is a guess at what a table's files would come to if they were merged.
type Estimate struct {
	// Rows counts the live rows and static rows.
	Rows float64
	// Bytes is the size of the files. Stale of them are older versions or lie under a
	// tombstone in another file, and Dead are tombstones or have expired.
	Bytes, Stale, Dead float64
	// Clipped of the Bytes lie outside the files' pieces.
	Clipped float64
	// deleted is the part of Stale that tombstones account for. stuck is the part of
	// Dead that only a merge can remove.
	deleted, stuck float64
}

// Estimated returns the estimate for a table.
func Estimated(t *version.Table, c Conditions) Estimate {
	var e Estimate
	var keys sstable.Sketch
	// inUse is the entries that lie within the pieces.
	var entries, inUse, tombstones, expired, hidden float64
	for _, r := range t.Runs {
		for sst, share := range r.EachFile {
			s, size := &sst.Stats, float64(sst.Size)
			n := float64(s.Entries[sstable.RowStream] + s.Entries[sstable.StaticStream])
			keys.Union(&s.Sketch)
			entries += n
			inUse += share * n
			tombstones += float64(s.Tombstones)
			hidden += float64(s.Hides)
			dead := diedBetween(s, row.Never, c.Now)
			expired += max(0, dead*n-float64(s.Tombstones))
			e.Bytes += size
			e.Dead += dead * size
			e.Clipped += (1 - share) * size
			if due := purgeable(s, t.Schema, c.Now); due > 0 && blocked(t, sst, c) {
				e.stuck += due * size
			}
		}
	}
	if values := entries - tombstones; values > 0 {
		distinct := entries
		if len(t.Runs) > 1 {
			distinct = min(entries, keys.Count())
			e.Stale = min(e.Bytes, hidden+e.Bytes*(entries-distinct)/values)
			e.deleted = min(e.Bytes, hidden+e.Bytes*tombstones/values)
		}
		e.Rows = max(0, distinct-tombstones-expired) * max(0, 1-hidden/e.Bytes) * min(1, inUse/distinct)
	}
	return e
}
