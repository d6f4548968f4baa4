package compaction

import (
	"cmp"
	"math"
	"slices"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/version"
)

// Fanout is how many sorted runs of a level are merged at once, and the ratio of size between
// levels. A level is a size tier: unlike LevelDB's, its runs overlap.
const Fanout = 4

// Policy is the compaction picker. It holds only the sizes that decisions depend on, so it is
// safe for concurrent use.
type Policy struct {
	// FileSize is the target size of an SSTable.
	FileSize int64
	// LevelBase is the size from which a run is above level zero.
	LevelBase int64
	// Slack is how many overwritten bytes a table may hold without any compaction debt.
	Slack int64
}

// Conditions is what Pick knows beyond the files.
type Conditions struct {
	// Now is the time up to which data may be treated as dead.
	Now int64
	// OldestInMemtables is a lower bound on the timestamps of the table's values in memtables.
	OldestInMemtables int64
	// Idle says that the database is idle, which makes smaller gains worth the work.
	Idle bool
	// Hurried says that writers are pressing on the flushes, so that work which can wait should.
	Hurried bool
}

// Action is how a Plan is carried out.
type Action uint8

// The actions.
const (
	Rewrite Action = iota // merge the runs, within Keys, into a new file
	Move                  // add SST to the run Into as it is: LevelDB's trivial move
	Drop                  // remove SST unread, since all of it can be purged
)

// Plan is one step of compaction. Its Edit names the donors (From), the target run (Into) and
// the keys. A Rewrite ends before the end of Keys if its output file fills up.
type Plan struct {
	version.Edit
	Action Action
	SST    version.VirtualSST // what a Move or a Drop applies to
	Reason string             // for the logger
	// Evict has the numbers of the files whose large values a Rewrite is to copy, and not refer to.
	Evict map[uint64]bool

	// mustPass, if not nil, is a key that a Rewrite must get beyond even if its file is full.
	// Otherwise the step could take nothing from the donors, and be picked again for ever.
	mustPass []byte
}

// Level returns a run's size tier: 0 below LevelBase, and one more for each factor of Fanout.
func (p Policy) Level(r *version.SortedRun) int {
	level := 0
	for size := r.Size; size >= p.LevelBase; size /= Fanout {
		level++
	}
	return level
}

// Pick returns the most useful next step for a table, if there is one. In order of preference,
// the step drops a dead file, merges all runs to reclaim space, merges a full level, evicts value files
// that are largely garbage, rewrites one file, or compresses what a hurried flush did not.
func (p Policy) Pick(t *version.Table, c Conditions) (Plan, bool) {
	if plan, ok := pickDrop(t, c); ok {
		return plan, true
	}
	garbage, garbageDue := p.mostGarbage(t, c)
	if plan, ok := p.pickAnyMerge(t, c, garbageDue); ok {
		if garbageDue {
			plan.Evict = garbage.numbers()
		}
		return plan, true
	}
	if garbageDue {
		return p.PickGarbage(t, c)
	}
	uncompressed := p.uncompressed(t, c)
	if plan, ok := p.pickRewrite(t, c); ok {
		// This may be the rest of a file whose last step filled its output with evicted values.
		plan.Evict = slices.Concat(garbage, uncompressed).numbers()
		return plan, true
	}
	return uncompressed.pick(t, "uncompressed values")
}

// pickAnyMerge returns a step of a major compaction, or of merging a full level. The second gives way to
// evicting value files while garbage is the greater debt.
func (p Policy) pickAnyMerge(t *version.Table, c Conditions, garbageDue bool) (Plan, bool) {
	if plan, ok := p.pickMajor(t, c); ok {
		return plan, true
	}
	if garbageDue && p.spaceDebt(t) > p.runDebt(t) {
		return Plan{}, false
	}
	return p.PickMerge(t, c, math.MaxInt64)
}

// pickMajor returns a step of a major compaction, which is a merge that includes the table's
// largest run. Overwritten and deleted rows lie mostly there, so no other merge frees many.
func (p Policy) pickMajor(t *version.Table, c Conditions) (Plan, bool) {
	if major := majorInProgress(t); major != nil {
		// It goes before smaller merges only while space is the greater debt.
		if p.spaceDebt(t) <= p.runDebt(t) {
			return Plan{}, false
		}
		return p.planStep(major, c, "dead rows"), true
	}
	if !p.worthMergingAll(t, c) {
		return Plan{}, false
	}
	return p.planStep(newMergeSet(t.Runs), c, "dead rows"), true
}

// PickMerge is the size-tiered part of Pick. It returns a step of the smallest merge that is in
// progress or that a full level calls for, unless that merge is of more than maxBytes. Small
// merges go first so that flushed runs do not pile up behind a large one.
func (p Policy) PickMerge(t *version.Table, c Conditions, maxBytes int64) (Plan, bool) {
	merges, freeRuns := mergesInProgress(t)
	if full := p.lowestFullLevel(freeRuns); full != nil {
		merges = append(merges, full)
	}
	if len(merges) == 0 {
		return Plan{}, false
	}
	smallest := slices.MinFunc(merges, func(a, b mergeSet) int { return cmp.Compare(sizeOfRuns(a), sizeOfRuns(b)) })
	return p.planStep(smallest, c, "full level"), sizeOfRuns(smallest) <= maxBytes
}

// lowestFullLevel returns the merge of the lowest level that has Fanout or more of the runs, or
// nil. The runs of lower levels join it: that costs little, and leaves reads fewer to merge.
func (p Policy) lowestFullLevel(runs []*version.SortedRun) mergeSet {
	runs = withoutExpiringSoon(runs)
	slices.SortFunc(runs, bySize)
	for i := Fanout - 1; i < len(runs); i++ {
		level := p.Level(runs[i])
		full := p.Level(runs[i-Fanout+1]) == level
		lastOfLevel := i+1 == len(runs) || p.Level(runs[i+1]) > level
		if full && lastOfLevel {
			return newMergeSet(runs[:i+1])
		}
	}
	return nil
}

// mergeSet is the runs of one merge: first the target, then the donors.
type mergeSet []*version.SortedRun

// newMergeSet makes the largest run the target, because a target's files are rewritten only
// where a donor overlaps them.
func newMergeSet(runs []*version.SortedRun) mergeSet {
	m := slices.SortedFunc(slices.Values(runs), bySize)
	slices.Reverse(m)
	return m
}

func (m mergeSet) target() *version.SortedRun { return m[0] }

func (m mergeSet) donors() []*version.SortedRun { return m[1:] }

// mergesInProgress returns the merges that have begun, and the runs that are in none. A donor
// names its target in SortedRun.Into, which the manifest stores.
func mergesInProgress(t *version.Table) (merges []mergeSet, freeRuns []*version.SortedRun) {
	for _, r := range t.Runs {
		m := mergeSet{r}
		for _, donor := range t.Runs {
			if donor.Into == r.ID && donor != r {
				m = append(m, donor)
			}
		}
		if len(m.donors()) > 0 {
			merges = append(merges, m)
		} else if t.Run(r.Into) == nil {
			freeRuns = append(freeRuns, r)
		}
	}
	return merges, freeRuns
}

// majorInProgress returns the merge in progress that includes the table's largest run, or nil.
func majorInProgress(t *version.Table) mergeSet {
	merges, _ := mergesInProgress(t)
	largest := t.Run(LargestRun(t))
	for _, m := range merges {
		if slices.Contains(m, largest) {
			return m
		}
	}
	return nil
}

// LargestRun returns the ID of the table's largest run, or zero if it has none.
func LargestRun(t *version.Table) uint64 {
	if len(t.Runs) == 0 {
		return 0
	}
	return slices.MaxFunc(t.Runs, bySize).ID
}

func bySize(a, b *version.SortedRun) int {
	return cmp.Or(cmp.Compare(a.Size, b.Size), cmp.Compare(a.ID, b.ID))
}

func sizeOfRuns(runs []*version.SortedRun) (size int64) {
	for _, r := range runs {
		size += r.Size
	}
	return size
}

// timeWindows is how many windows the lifetime of rows with a TTL is cut into, as in Cassandra's
// time-window compaction.
const timeWindows = 16

// expiresSoon reports whether a run is better left to expire than merged: nearly all of it has a
// TTL, and its writes already cover one time window. Merging it would mix rows that expire at
// different times, and so write them again and again. Its first file stands for the whole run.
func expiresSoon(r *version.SortedRun) bool {
	stats := &r.SSTs[0].Stats
	nearlyAllDead := stats.ExpiryQuantiles[len(stats.ExpiryQuantiles)-2]
	willExpire := stats.Expiring && nearlyAllDead != row.Forever && nearlyAllDead > stats.PurgedAt
	hasValues := stats.MinValueTime <= r.MaxTime
	if !willExpire || !hasValues {
		return false
	}
	writtenOver := uint64(r.MaxTime - stats.MinValueTime)
	lifetime := uint64(nearlyAllDead - stats.PurgedAt)
	return writtenOver >= lifetime/timeWindows
}

// withoutExpiringSoon returns, in a new slice, the runs less those that expire soon. It leaves out
// only the oldest timeWindows of those, since user timestamps could make any number of them.
func withoutExpiringSoon(runs []*version.SortedRun) (rest []*version.SortedRun) {
	leftOut := 0
	for _, r := range slices.Backward(runs) {
		if leftOut < timeWindows && expiresSoon(r) {
			leftOut++
		} else {
			rest = append(rest, r)
		}
	}
	return rest
}
