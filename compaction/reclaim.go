package compaction

import (
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/sstable"
)

// This file picks the work that reclaims the space of dead data, whether or not a level is full.

// The shares of dead data from which work is worth doing. An idle database has lower ones.
const (
	// All of a table's runs are merged at these. The first keeps a table that is overwritten
	// for ever under twice its live size; the second is above the sketches' error.
	mergeShareBusy = 0.3
	mergeShareIdle = 0.12
	// An idle table's runs are also merged when its deleted rows alone come to this.
	deletedShareIdle = 0.03
	// One file is rewritten at these. The first keeps a time series with a TTL under one and
	// a half times its live size.
	rewriteShareBusy = 3.0 / 16
	rewriteShareIdle = 2.0 / 16
)

// diedBetween returns the share of a file's entries that were deleted or expired in (after, until].
// Stats.ExpiryQuantiles holds the quantiles of those times.
func diedBetween(s *sstable.Stats, after, until int64) float64 {
	n := 0
	for _, death := range s.ExpiryQuantiles {
		if after < death && death <= until {
			n++
		}
	}
	return float64(n) / float64(len(s.ExpiryQuantiles))
}

// sharePastGrace returns the share of a file's entries that are dead and past their grace period.
func sharePastGrace(s *sstable.Stats, t *schema.Table, now int64) float64 {
	return diedBetween(s, row.Never, NewHorizon(t, now).GraceOver)
}

// mayHideData reports whether a tombstone in sst may hide a value in a memtable or another file.
func mayHideData(t *version.Table, sst version.VirtualSST, c Conditions) bool {
	return fileHorizon(t, sst, c).MayHide(sst.Stats.MaxTime)
}

// MemtablesBlockPurge reports whether memtables with timestamps from oldest up keep dead data in a table's
// files from being purged, now or once it has died. A flush then lets compaction go on.
func MemtablesBlockPurge(t *version.Table, oldest int64) bool {
	memtables := Horizon{OldestElsewhere: oldest}
	for sst := range t.SSTs {
		hasDeletesOrTTL := sst.Stats.ExpiryQuantiles[0] != row.Forever
		if hasDeletesOrTTL && memtables.MayHide(sst.Stats.MaxTime) {
			return true
		}
	}
	return false
}

// singleFilePlan returns a step that replaces or removes one SSTable within its own run.
func singleFilePlan(r *version.SortedRun, sst version.VirtualSST, action Action, reason string) Plan {
	return Plan{Edit: version.Edit{Keys: sst.Range, Into: r.ID}, Action: action, SST: sst, Reason: reason}
}

// pickDrop finds a fully expired SSTable: one of which every entry can be purged.
func pickDrop(t *version.Table, c Conditions) (Plan, bool) {
	horizon := NewHorizon(t.Schema, c.Now)
	for _, r := range t.Runs {
		for _, sst := range r.SSTs {
			allDeadAt := sst.Stats.AllDeadAt
			if !horizon.PastGrace(allDeadAt) {
				continue // spares nearly every file the search for overlaps
			}
			if fileHorizon(t, sst, c).CanPurge(allDeadAt, sst.Stats.MaxTime) {
				return singleFilePlan(r, sst, Drop, "dead file"), true
			}
		}
	}
	return Plan{}, false
}

// pickRewrite finds a file that would shrink if it were rewritten by itself. The new file never
// qualifies for the same reason, so this cannot loop.
func (p Policy) pickRewrite(t *version.Table, c Conditions) (Plan, bool) {
	minShare := rewriteShareBusy
	if c.Idle {
		minShare = rewriteShareIdle
	}
	for _, r := range t.Runs {
		for _, sst := range r.SSTs {
			stats := &sst.Stats
			switch {
			case diedBetween(stats, stats.PurgedAt, c.Now) >= minShare: // since the file was written
				return singleFilePlan(r, sst, Rewrite, "expired rows"), true
			case sharePastGrace(stats, t.Schema, c.Now) >= minShare && !mayHideData(t, sst, c):
				return singleFilePlan(r, sst, Rewrite, "tombstones"), true
			case c.Idle && hasDroppedColumn(sst.Table, t.Schema):
				return singleFilePlan(r, sst, Rewrite, "dropped column"), true
			}
		}
	}
	return PickExcised(t, nil)
}

// PickExcised returns the rewriting of a virtual SSTable that is only a part of its file, which
// frees the space of the excised keys. If among is not nil, the file's number must be in it, and
// its large values are copied.
func PickExcised(t *version.Table, among map[uint64]bool) (Plan, bool) {
	for _, r := range t.Runs {
		for _, sst := range r.SSTs {
			eligible := among == nil || among[sst.Number]
			if eligible && sst.Excised() {
				plan := singleFilePlan(r, sst, Rewrite, "clipped file")
				plan.Evict = among
				return plan, true
			}
		}
	}
	return Plan{}, false
}

// hasDroppedColumn reports whether a column of the schema written is missing from current.
func hasDroppedColumn(written, current *schema.Table) bool {
	kept := 0
	for _, c := range current.Columns {
		if c.ID <= written.LastColumn {
			kept++
		}
	}
	return kept < len(written.Columns)
}

// worthMergingAll reports whether merging all of a table's runs would free enough space.
// That leaves one run, so it cannot be asked for twice.
func (p Policy) worthMergingAll(t *version.Table, c Conditions) bool {
	if len(t.Runs) < 2 {
		return false
	}
	e := EstimateTable(t, c)
	size := e.Bytes - e.Garbage
	reclaimable := e.Shadowed + e.needsMerge
	if !c.Idle {
		muchIsDead := reclaimable >= mergeShareIdle*size && reclaimable+e.Garbage >= deadShareBusy*e.Bytes
		return reclaimable >= mergeShareBusy*size || muchIsDead
	}
	if reclaimable >= mergeShareIdle*size {
		return true
	}
	manyDeleted := e.deleted >= deletedShareIdle*size
	if t.Schema.GracePeriod() != 0 {
		// Tombstones in their grace period outlast a merge, and would be counted again.
		manyDeleted = manyDeleted && e.Shadowed >= deletedShareIdle*size
	}
	tinyWithDeletes := e.Bytes <= float64(p.FileSize)/4 && e.deleted+e.needsMerge > 0
	return manyDeleted || tinyWithDeletes
}

// NextDue returns the next time after now at which Pick may find more to do in a table that
// takes no writes, because data expires or a grace period ends. It may be row.Forever.
func NextDue(t *version.Table, now int64) int64 {
	next := row.Forever
	horizon := NewHorizon(t.Schema, now)
	consider := func(death int64) {
		if death > now {
			next = min(next, death)
		} else if !horizon.PastGrace(death) {
			next = min(next, death+t.Schema.GracePeriod())
		}
	}
	for sst := range t.SSTs {
		consider(sst.Stats.AllDeadAt)
		for _, death := range sst.Stats.ExpiryQuantiles {
			consider(death)
		}
	}
	return next
}
