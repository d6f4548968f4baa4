package compaction

import (
	"bytes"
	"cmp"
	"math"
	"slices"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/sstable"
)

// Fanout is how many runs of a level are merged, and the ratio between levels.
const Fanout = 4

// Policy holds the sizes that decisions depend on.
type Policy struct {
	// FileSize is the intended size of a file.
	FileSize int64
	// LevelBase is the size from which a run is above level zero.
	LevelBase int64
	// Slack is the overwritten bytes that a table may hold without any lag.
	Slack int64
}

// Conditions is what Pick knows beyond the files.
type Conditions struct {
	// Now is the time up to which data may be treated as dead.
	Now int64
	// Oldest bounds the timestamps of the table's values in memtables.
	Oldest int64
	// Idle makes smaller gains worth the work.
	Idle bool
}

// Action is how a Plan is carried out.
type Action uint8

// The actions.
const (
	Rewrite Action = iota // merge the keys of the runs into a new file
	Move                  // hand Piece to Into as it is
	Drop                  // forget Piece, which is all dead
)

// Plan is one step of compaction. A Rewrite may stop short of the end of Keys,
// but not before least.
type Plan struct {
	version.Edit
	Action Action
	SST    version.VirtualSST
	Reason string // for the logger
	least  []byte
}

// Level returns the level of a run.
func (p Policy) Level(r *version.SortedRun) int {
	level := 0
	for size := r.Size; size >= p.LevelBase; size /= Fanout {
		level++
	}
	return level
}

// Pick returns the most useful next step for a table, if there is one.
func (p Policy) Pick(t *version.Table, c Conditions) (Plan, bool) {
	if plan, ok := pickDrop(t, c); ok {
		return plan, true
	}
	// Old versions lie mostly in the largest run, so no other merge frees many.
	switch main := mainMerge(t); {
	case main == nil && p.worthMerging(t, c):
		return p.step(newMerge(t.Runs), c, "dead rows"), true
	case main != nil && p.spaceAmplification(t) > p.backlog(t):
		return p.step(main, c, "dead rows"), true
	}
	if plan, ok := p.PickMerge(t, c, math.MaxInt64); ok {
		return plan, true
	}
	return p.pickRewrite(t, c)
}

// group is runs that are being merged into the first.
type group []*version.SortedRun

func bySize(a, b *version.SortedRun) int {
	return cmp.Or(cmp.Compare(a.Size, b.Size), cmp.Compare(a.ID, b.ID))
}

// newMerge returns a merge into the largest run, of which only the files that
// others overlap are rewritten.
func newMerge(runs []*version.SortedRun) group {
	g := slices.SortedFunc(slices.Values(runs), bySize)
	slices.Reverse(g)
	return g
}

func (g group) size() (n int64) {
	for _, r := range g {
		n += r.Size
	}
	return n
}

// PickMerge returns a step of the smallest merge that is under way or that a full
// level calls for, unless that is of more than most bytes. Small merges go first
// so that flushes do not pile up behind a large one.
func (p Policy) PickMerge(t *version.Table, c Conditions, most int64) (Plan, bool) {
	groups, free := underWay(t)
	free = withoutExpiringSoon(free)
	slices.SortFunc(free, bySize)
	for i := Fanout - 1; i < len(free); i++ {
		level := p.Level(free[i])
		if p.Level(free[i-Fanout+1]) == level && (i+1 == len(free) || p.Level(free[i+1]) > level) {
			// The smaller runs come too: it costs little, and reads have fewer to merge.
			groups = append(groups, newMerge(free[:i+1]))
			break
		}
	}
	if len(groups) == 0 {
		return Plan{}, false
	}
	g := slices.MinFunc(groups, func(a, b group) int { return cmp.Compare(a.size(), b.size()) })
	return p.step(g, c, "full level"), g.size() <= most
}

// underWay returns the merges that have begun, and the runs that are in none.
func underWay(t *version.Table) (groups []group, free []*version.SortedRun) {
	for _, r := range t.Runs {
		g := group{r}
		for _, donor := range t.Runs {
			if donor.Into == r.ID && donor != r {
				g = append(g, donor)
			}
		}
		if len(g) > 1 {
			groups = append(groups, g)
		} else if t.Run(r.Into) == nil {
			free = append(free, r)
		}
	}
	return groups, free
}

// mainMerge returns the merge under way that has the table's largest run, or nil.
func mainMerge(t *version.Table) group {
	groups, _ := underWay(t)
	largest := t.Run(LargestRun(t))
	for _, g := range groups {
		if slices.Contains(g, largest) {
			return g
		}
	}
	return nil
}

// windows is how many parts the lifetime of expiring rows is cut into, at most.
const windows = 16

// fading reports whether a run is better left to expire than merged: nearly all of it
// will, and it already spans a window of its lifetime. Merging it would only mix rows
// that die at different times, and so write them again and again.
func expiresSoon(r *version.SortedRun) bool {
	s := &r.SSTs[0].Stats
	end := s.Deaths[len(s.Deaths)-2]
	if !s.Expiring || end == row.Forever || end <= s.Swept || s.MinLive > r.MaxTime {
		return false
	}
	return uint64(r.MaxTime-s.MinLive) >= uint64(end-s.Swept)/windows
}

// withoutExpiringSoon leaves out the oldest fading runs, of which timestamps that callers
// give could make any number.
func withoutExpiringSoon(runs []*version.SortedRun) (rest []*version.SortedRun) {
	left := windows
	for _, r := range slices.Backward(runs) {
		if left > 0 && expiresSoon(r) {
			left--
		} else {
			rest = append(rest, r)
		}
	}
	return rest
}

// step returns the next step of a merge.
func (p Policy) step(g group, c Conditions, reason string) Plan {
	plan := Plan{Edit: g.edit(), Reason: reason}
	plan.Continues = true
	first := g[1].SSTs[0]
	end := []byte(nil)
	for _, donor := range g[1:] {
		if bytes.Compare(donor.SSTs[0].Lo, first.Lo) < 0 {
			first = donor.SSTs[0]
		}
		if last := donor.SSTs[len(donor.SSTs)-1]; bytes.Compare(last.Hi, end) > 0 {
			end = last.Hi
		}
	}
	if p.movable(first, g, c) {
		plan.Action = Move
		plan.SST = first
		plan.Keys = first.Range
		return plan
	}
	// Take whole files of the receiver, and a small one just before them.
	plan.Keys = row.Range{Lo: first.Lo, Hi: end}
	if last := g[0].Holding(end); last != nil && bytes.Compare(last.Lo, end) < 0 {
		plan.Keys.Hi = last.Hi
	}
	if before := g[0].Overlapping(row.Range{Hi: row.AppendNext(nil, first.Lo)}); len(before) > 0 {
		if last := before[len(before)-1]; last.Contains(first.Lo) {
			plan.Keys.Lo = last.Lo
		} else if p.small(last) {
			plan.Keys.Lo, plan.least = last.Lo, first.Lo
		}
	}
	plan.Keys = p.bounded(g, plan.Keys)
	return plan
}

func (g group) edit() version.Edit {
	e := version.Edit{Into: g[0].ID}
	for _, donor := range g[1:] {
		e.From = append(e.From, donor.ID)
	}
	return e
}

func (p Policy) small(sst version.VirtualSST) bool { return sst.Size < p.FileSize/4 }

// movable reports whether rewriting a piece would gain nothing.
func (p Policy) movable(sst version.VirtualSST, g group, c Conditions) bool {
	overlaps := 0
	for _, r := range g {
		overlaps += len(r.Overlapping(sst.Range))
	}
	return overlaps == 1 && !sst.Excised() && !p.small(sst) && sst.Stats.Deaths[0] > c.Now &&
		sst.Stats.Tombstones+sst.Stats.Entries[sstable.RangeTombstoneStream] == 0
}

// bounded shortens keys to hold a few files of each run. A step ends when its file
// is full, but judges that by one stream; this bounds the others.
func (p Policy) bounded(g group, keys row.Range) row.Range {
	for _, r := range g {
		var size int64
		for i, sst := range r.Overlapping(keys) {
			if size += sst.Size; i > 0 && size >= 2*p.FileSize {
				keys = keys.Intersect(row.Range{Lo: keys.Lo, Hi: sst.Hi})
				break
			}
		}
	}
	return keys
}

// Whole returns the first step of merging all that a table has within keys, if it
// has anything. Every file that overlaps them is rewritten.
func (p Policy) Whole(t *version.Table, keys row.Range, into uint64) (Plan, bool) {
	plan := Plan{Edit: version.Edit{Into: into}, Reason: "request"}
	if keys.Empty() {
		return plan, false
	}
	var g group
	for _, r := range t.Runs {
		if len(r.Overlapping(keys)) > 0 {
			g = append(g, r)
			plan.From = append(plan.From, r.ID)
		}
	}
	plan.Keys = p.bounded(g, keys)
	return plan, len(g) > 0
}

// LargestRun returns the id of the table's largest run, or zero.
func LargestRun(t *version.Table) uint64 {
	if len(t.Runs) == 0 {
		return 0
	}
	return slices.MaxFunc(t.Runs, bySize).ID
}
