package compaction

import (
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/version"
)

const (
	// spareRuns is how many excess runs a table may have without any debt.
	spareRuns = 4

	// Space amplification is debt from this ratio of overwritten bytes to live ones, which is
	// about where a merge is due.
	spaceDebtFrom = 0.4
	// spaceDebtSlope is the debt for each further 1.0 of that ratio. It is steep enough that
	// a merge ends before the table is twice its live size.
	spaceDebtSlope = 30

	// With the garbage in value files, dead bytes are debt from this ratio to live ones, by which a merge
	// or an eviction is due. That debt has a limit, since deletes make garbage too.
	garbageDebtFrom  = 0.75
	garbageDebtSlope = 60
	maxGarbageDebt   = 16
)

// Debt returns a table's compaction debt: how far compaction has fallen behind, on a scale where
// one run too many counts 1. Write stalls grow a little with each unit.
func (p Policy) Debt(t *version.Table) int { return max(p.runDebt(t), p.spaceDebt(t)) }

// runDebt is the debt from read amplification: too many sorted runs.
func (p Policy) runDebt(t *version.Table) int { return max(0, p.ExcessRuns(t)-spareRuns) }

// ExcessRuns returns how many runs t has beyond the Fanout-1 that each level may hold.
func (p Policy) ExcessRuns(t *version.Table) int {
	var runsInLevel [32]int
	excess := 0
	for _, r := range withoutExpiringSoon(t.Runs) {
		level := p.Level(r)
		runsInLevel[level]++
		if runsInLevel[level] >= Fanout {
			excess++
		}
	}
	return excess
}

// spaceDebt is the debt from space amplification: overwritten rows that are still on disk.
// Deleted rows do not count. One delete can cover any number, so a write stall would not help.
func (p Policy) spaceDebt(t *version.Table) int {
	garbage := garbageOf(t)
	if (len(t.Runs) < 2 && garbage == 0) || sizeOfRuns(t.Runs)+garbage <= p.Slack {
		return 0
	}
	// Debt does not depend on the clock, so ask about a time before anything has expired.
	e := EstimateTable(t, Conditions{Now: row.Never / 2})
	slack := float64(p.Slack)
	live := max(e.Bytes-e.Garbage-e.Shadowed, slack)
	overwritten := e.Shadowed - e.deleted
	allowed := max(spaceDebtFrom*live, slack)
	debt := max(0, (overwritten-allowed)/live*spaceDebtSlope)
	if garbage > 0 {
		allowed = max(garbageDebtFrom*live, slack)
		debt = max(debt, min((overwritten+e.Garbage-allowed)/live*garbageDebtSlope, maxGarbageDebt))
	}
	return int(debt)
}
