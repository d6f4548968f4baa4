package compaction

import (
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/sstable"
)

// The share of dead data from which work is worth doing, busy and idle.
const (
	// A table's runs are merged at these. The first keeps a table that is overwritten
	// for ever under twice its live size; the second is above the sketches' error.
	mergeBusy, mergeIdle = 0.3, 0.12
	// An idle table's runs are also merged when its tombstones alone come to this.
	deletedIdle = 0.03
	// One file is rewritten at these. The first keeps a feed with a TTL under one and
	// a half times its live size.
	rewriteBusy, rewriteIdle = 3.0 / 16, 2.0 / 16
)

// diedBetween returns the share of a file's entries that died in (after, until].
func diedBetween(s *sstable.Stats, after, until int64) float64 {
	n := 0
	for _, death := range s.Deaths {
		if after < death && death <= until {
			n++
		}
	}
	return float64(n) / float64(len(s.Deaths))
}

// purgeable returns the share of a file's entries whose grace is over.
func purgeable(s *sstable.Stats, t *schema.Table, now int64) float64 {
	return diedBetween(s, row.Never, now-t.GracePeriod())
}

// blocked reports whether something else may hold a value that a piece hides.
func blocked(t *version.Table, sst version.VirtualSST, c Conditions) bool {
	for _, r := range t.Runs {
		for _, other := range r.Overlapping(sst.Range) {
			if other.File != sst.File && other.Stats.MinLive <= sst.Stats.MaxTime {
				return true
			}
		}
	}
	return c.Oldest <= sst.Stats.MaxTime
}

// HeldBack reports whether memtables whose values go back to oldest keep some of a table's
// files from being purged, now or when those die.
func HeldBack(t *version.Table, oldest int64) bool {
	for sst := range t.SSTs {
		if sst.Stats.Deaths[0] != row.Forever && oldest <= sst.Stats.MaxTime {
			return true
		}
	}
	return false
}

func inPlace(r *version.SortedRun, sst version.VirtualSST, action Action, reason string) Plan {
	return Plan{Edit: version.Edit{Keys: sst.Range, Into: r.ID}, Action: action, SST: sst, Reason: reason}
}

func pickDrop(t *version.Table, c Conditions) (Plan, bool) {
	for _, r := range t.Runs {
		for _, sst := range r.SSTs {
			if sst.Stats.Deadline <= c.Now-t.Schema.GracePeriod() && !blocked(t, sst, c) {
				return inPlace(r, sst, Drop, "dead file"), true
			}
		}
	}
	return Plan{}, false
}

// pickRewrite finds a file that would shrink if it were written again. Whatever
// makes a file due is untrue of the one that replaces it.
func (p Policy) pickRewrite(t *version.Table, c Conditions) (Plan, bool) {
	enough := rewriteBusy
	if c.Idle {
		enough = rewriteIdle
	}
	for _, r := range t.Runs {
		for _, sst := range r.SSTs {
			switch s := &sst.Stats; {
			case diedBetween(s, s.Swept, c.Now) >= enough:
				return inPlace(r, sst, Rewrite, "expired rows"), true
			case purgeable(s, t.Schema, c.Now) >= enough && !blocked(t, sst, c):
				return inPlace(r, sst, Rewrite, "tombstones"), true
			case c.Idle && hasDroppedColumn(sst.Table, t.Schema):
				return inPlace(r, sst, Rewrite, "dropped column"), true
			}
		}
	}
	return PickExcised(t, nil)
}

// PickExcised returns the rewriting of a piece that is less than its file. If among is
// not nil, the file must be one of them.
func PickExcised(t *version.Table, among map[uint64]bool) (Plan, bool) {
	for _, r := range t.Runs {
		for _, sst := range r.SSTs {
			if sst.Excised() && (among == nil || among[sst.Number]) {
				return inPlace(r, sst, Rewrite, "clipped file"), true
			}
		}
	}
	return Plan{}, false
}

func hasDroppedColumn(then, now *schema.Table) bool {
	kept := 0
	for _, c := range now.Columns {
		if c.ID <= then.LastColumn {
			kept++
		}
	}
	return kept < len(then.Columns)
}

// worthMerging reports whether merging all of a table's runs would free enough.
// It leaves one run, so it cannot be asked for twice.
func (p Policy) worthMerging(t *version.Table, c Conditions) bool {
	if len(t.Runs) < 2 {
		return false
	}
	e := Estimated(t, c)
	if !c.Idle {
		return e.Stale+e.stuck >= mergeBusy*e.Bytes
	}
	// Tombstones in their grace stay after a merge, and would be counted again.
	deleted := e.deleted >= deletedIdle*e.Bytes && (t.Schema.GracePeriod() == 0 || e.Stale >= deletedIdle*e.Bytes)
	cheap := e.Bytes <= float64(p.FileSize)/4 && e.deleted+e.stuck > 0
	return e.Stale+e.stuck >= mergeIdle*e.Bytes || deleted || cheap
}

// NextDue returns the next time after now at which Pick may find more to do in a
// table that does not change, or row.Forever.
func NextDue(t *version.Table, now int64) int64 {
	next := row.Forever
	grace := t.Schema.GracePeriod()
	consider := func(death int64) {
		if death > now {
			next = min(next, death)
		} else if death > now-grace {
			next = min(next, death+grace)
		}
	}
	for sst := range t.SSTs {
		consider(sst.Stats.Deadline)
		for _, death := range sst.Stats.Deaths {
			consider(death)
		}
	}
	return next
}
