package compaction

import (
	"bytes"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/sstable"
)

// planStep returns the next step of a merge. A merge goes up the key space, and each step excises
// its keys from the donors, so the next begins at the lowest key that a donor still has.
func (p Policy) planStep(m mergeSet, c Conditions, reason string) Plan {
	plan := Plan{Edit: version.Edit{Into: m.target().ID, Continues: true}, Reason: reason}
	for _, donor := range m.donors() {
		plan.From = append(plan.From, donor.ID)
	}
	first, end := m.remaining()
	if p.canMove(first, m, c) {
		plan.Action = Move
		plan.SST = first
		plan.Keys = first.Range
		return plan
	}
	keys, mustPass := p.widenToFiles(m.target(), row.Range{Lo: first.Lo, Hi: end})
	plan.Action = Rewrite
	plan.Keys = p.limitInput(m, keys)
	plan.mustPass = mustPass
	return plan
}

// remaining returns the donors' SSTable that begins first, and the end of the one that ends last.
func (m mergeSet) remaining() (first version.VirtualSST, end []byte) {
	first = m.donors()[0].SSTs[0]
	for _, donor := range m.donors() {
		if bytes.Compare(donor.SSTs[0].Lo, first.Lo) < 0 {
			first = donor.SSTs[0]
		}
		if last := donor.SSTs[len(donor.SSTs)-1]; bytes.Compare(last.Hi, end) > 0 {
			end = last.Hi
		}
	}
	return first, end
}

// canMove reports whether rewriting a donor's SSTable would gain nothing: no other in the merge
// overlaps it, it is a whole file of a fair size, and it has nothing to purge.
func (p Policy) canMove(sst version.VirtualSST, m mergeSet, c Conditions) bool {
	overlapping := 0 // counts sst itself
	for _, r := range m {
		overlapping += len(r.Overlapping(sst.Range))
	}
	hasTombstones := sst.Stats.Tombstones+sst.Stats.Entries[sstable.RangeTombstoneStream] != 0
	hasExpired := sst.Stats.ExpiryQuantiles[0] <= c.Now
	return overlapping == 1 && !sst.Excised() && !p.isSmall(sst) && !hasTombstones && !hasExpired
}

func (p Policy) isSmall(sst version.VirtualSST) bool { return sst.Size < p.FileSize/4 }

// widenToFiles extends keys so that neither end splits a file of the target. It also takes in a
// small file just before them, so that small files do not accumulate; mustPass is then as in Plan.
func (p Policy) widenToFiles(target *version.SortedRun, keys row.Range) (widened row.Range, mustPass []byte) {
	widened = keys
	if atEnd := target.Containing(keys.Hi); atEnd != nil && bytes.Compare(atEnd.Lo, keys.Hi) < 0 {
		widened.Hi = atEnd.Hi
	}
	upToStart := target.Overlapping(row.Range{Hi: row.AppendNext(nil, keys.Lo)})
	if len(upToStart) == 0 {
		return widened, nil
	}
	switch previous := upToStart[len(upToStart)-1]; {
	case previous.Contains(keys.Lo):
		widened.Lo = previous.Lo
	case p.isSmall(previous):
		widened.Lo = previous.Lo
		mustPass = keys.Lo
	}
	return widened, mustPass
}

// limitInput shortens keys to a few files of each run. A step ends when its output is full, but
// only while it merges the largest stream (see Worker.Run). This bounds the other streams.
func (p Policy) limitInput(runs []*version.SortedRun, keys row.Range) row.Range {
	for _, r := range runs {
		var size int64
		for i, sst := range r.Overlapping(keys) {
			size += sst.Size
			if i > 0 && size >= 2*p.FileSize {
				keys = keys.Intersect(row.Range{Lo: keys.Lo, Hi: sst.Hi})
				break
			}
		}
	}
	return keys
}

// PickRange plans a manual compaction, like LevelDB's CompactRange. It returns the first step of
// merging all that a table has within keys into the run with the ID into, if it has anything there.
// No file is moved: each that overlaps the keys is rewritten.
func (p Policy) PickRange(t *version.Table, keys row.Range, into uint64) (Plan, bool) {
	plan := Plan{Edit: version.Edit{Into: into}, Action: Rewrite, Reason: "request"}
	if keys.Empty() {
		return plan, false
	}
	var runs []*version.SortedRun
	for _, r := range t.Runs {
		if len(r.Overlapping(keys)) > 0 {
			runs = append(runs, r)
			plan.From = append(plan.From, r.ID)
		}
	}
	plan.Keys = p.limitInput(runs, keys)
	return plan, len(runs) > 0
}
