package compaction

import (
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/sstable"
)

// Estimate predicts, from file statistics, what merging all of a table's files would leave.
type Estimate struct {
	// Rows counts the live rows and static rows.
	Rows float64
	// Bytes is the size of the files, value files included. Shadowed of those bytes are overwritten or
	// lie under a tombstone in another file, and Dead are tombstones or have expired.
	Bytes, Shadowed, Dead float64
	// Garbage of the Bytes are in value files, and no longer referred to.
	Garbage float64
	// Excised of the Bytes have been excised: they lie outside the files' virtual SSTables.
	Excised float64

	// deleted is the part of Shadowed that tombstones account for.
	deleted float64
	// needsMerge is the part of Dead that is past its grace period but may hide data
	// elsewhere, so that rewriting its file alone would not purge it.
	needsMerge float64
}

// EstimateTable returns the estimate for a table. It finds overwrites by comparing the number of
// entries with the number of distinct keys, which it has from the files' HyperLogLog sketches.
func EstimateTable(t *version.Table, c Conditions) Estimate {
	var (
		e            Estimate
		inRuns       float64 // the bytes of the runs' files, and of the values that they refer to
		keys         sstable.Sketch
		entries      float64 // rows and static rows, with tombstones
		entriesInUse float64 // those that have not been excised
		tombstones   float64
		expired      float64
		hiddenBytes  float64 // under range tombstones, or in large deleted rows
	)
	for _, r := range t.Runs {
		for sst, shareInUse := range r.EachFile {
			stats := &sst.Stats
			size := float64(sst.SizeWithValues())
			n := float64(stats.Entries[sstable.RowStream] + stats.Entries[sstable.StaticStream])
			ownTombstones := float64(stats.Tombstones)
			e.Excised += (1 - shareInUse) * size
			entriesInUse += shareInUse * n
			if sst.LargeValues.Used() {
				// The values of its excised rows are not stored twice, and may be most of the table.
				size *= shareInUse
				n *= shareInUse
				ownTombstones *= shareInUse
			}
			deadShare := diedBetween(stats, row.Never, c.Now)

			keys.Union(&stats.Sketch)
			entries += n
			tombstones += ownTombstones
			expired += max(0, deadShare*n-ownTombstones)
			hiddenBytes += float64(stats.ShadowedBytes)

			inRuns += size
			e.Dead += deadShare * size
			if pastGrace := sharePastGrace(stats, t.Schema, c.Now); pastGrace > 0 && mayHideData(t, sst, c) {
				e.needsMerge += pastGrace * size
			}
		}
	}
	_, onDisk := t.OnDisk()
	e.Bytes = float64(onDisk)
	e.Garbage = float64(garbageOf(t))
	inRuns = min(inRuns, e.Bytes-e.Garbage)
	values := entries - tombstones
	if values <= 0 {
		return e
	}
	distinct := entries
	if len(t.Runs) > 1 {
		distinct = min(entries, keys.Count())
		e.Shadowed = min(inRuns, hiddenBytes+inRuns*(entries-distinct)/values)
		e.deleted = min(inRuns, hiddenBytes+inRuns*tombstones/values)
	}
	liveKeys := max(0, distinct-tombstones-expired)
	shareNotHidden := max(0, 1-hiddenBytes/inRuns)
	shareNotExcised := min(1, entriesInUse/distinct)
	e.Rows = liveKeys * shareNotHidden * shareNotExcised
	return e
}
