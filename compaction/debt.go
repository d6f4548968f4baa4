package compaction

import (
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/version"
)

// Debt returns how many steps compaction has fallen behind in a table. Writers should be
// slowed a little more for each.
func (p Policy) Debt(t *version.Table) int { return max(p.backlog(t), p.spaceAmplification(t)) }

// spareRuns is how many runs a table may have beyond what its levels should hold.
const spareRuns = 4

// backlog is the lag in merging levels: a step for each further run.
func (p Policy) backlog(t *version.Table) int { return max(0, p.Excess(t)-spareRuns) }

// Excess returns how many runs t has beyond what its levels should hold.
func (p Policy) Excess(t *version.Table) int {
	var counts [32]int
	excess := 0
	for _, r := range withoutExpiringSoon(t.Runs) {
		counts[p.Level(r)]++
		if counts[p.Level(r)] >= Fanout {
			excess++
		}
	}
	return excess
}

// Bloat begins at this ratio of overwritten bytes to live ones, which is about where a
// merge is due. It then rises so that a merge ends before the table is twice its live size.
const spaceAmplificationFrom, stepsPerLive = 0.4, 30

// bloat is the lag in merging overwrites away. Deletes do not count: they come all at
// once, and cannot be slowed.
func (p Policy) spaceAmplification(t *version.Table) int {
	if len(t.Runs) < 2 || group(t.Runs).size() <= p.Slack {
		return 0
	}
	e := Estimated(t, Conditions{Now: row.Never / 2})
	slack := float64(p.Slack)
	live := max(e.Bytes-e.Stale, slack)
	over := e.Stale - e.deleted - max(spaceAmplificationFrom*live, slack)
	return int(max(0, over/live*stepsPerLive))
}
