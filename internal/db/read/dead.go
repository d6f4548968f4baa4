package read

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/format/batch"
)

// DeadRanges is a set of ranges of keys in which scans have found no visible row. Later scans
// treat them as range tombstones that hide everything, and so pass over them unread. That
// keeps a scan's cost in proportion to its live rows, wherever the dead ones lie, until
// compaction has removed those.
//
// A dead row stays dead until it is written to, so a range holds for as long as every write
// is cut out of it. A DeadRanges never changes, so that snapshots and transactions can keep
// one and build on it. The zero value is empty.
type DeadRanges struct{ root *deadNode }

// DeadRange is keys of one table and section that hold no visible row.
type DeadRange struct {
	row.Range
	// Schema is the table's at the time. Rows can come past the memtable only under a new one.
	Schema  *schema.Table
	Section row.Section
	// Since is the place from which the keys are known to be dead.
	Since version.CommitID
	// Work is about how many dead rows it takes to find that out again.
	Work int
}

// Empty reports whether d has no range.
func (d DeadRanges) Empty() bool { return d.root == nil }

// Size returns about how many bytes d takes.
func (d DeadRanges) Size() int { return d.root.bytes() }

// With returns d with r, which takes over the ranges that it overlaps. It keeps r's bytes.
func (d DeadRanges) With(r DeadRange) DeadRanges {
	before, overlapping, after := d.root.splitAround(sectionIDOf(r.Schema.ID, r.Section), r.Range)
	joined := r
	for old := range overlapping.all {
		if old.Schema != r.Schema {
			continue
		}
		joined.Work += old.Work
		if bytes.Compare(old.Lo, r.Lo) >= 0 && bytes.Compare(old.Hi, r.Hi) <= 0 {
			continue
		}
		joined.Range = joined.Hull(old.Range)
		if joined.Since.Before(old.Since) {
			joined.Since = old.Since
		}
	}
	return DeadRanges{before.join(newDeadNode(joined)).join(after)}
}

// Without returns d less some keys of one table and section.
func (d DeadRanges) Without(table uint32, section row.Section, keys row.Range) DeadRanges {
	id := sectionIDOf(table, section)
	if next := d.root.find(id, keys.Lo, false); next == nil || !next.Overlaps(keys) {
		return d
	}
	return d.cut(id, keys.Clone())
}

// cut is Without, and keeps the bytes of keys.
func (d DeadRanges) cut(id sectionID, keys row.Range) DeadRanges {
	before, overlapping, after := d.root.splitAround(id, keys)
	for old := range overlapping.all {
		below, above := *old, *old
		below.Hi, above.Lo = keys.Lo, keys.Hi
		for _, part := range [...]DeadRange{below, above} {
			if !part.Empty() {
				part.Work /= 2
				before = before.join(newDeadNode(part))
			}
		}
	}
	return DeadRanges{before.join(after)}
}

// WithoutWrites returns d less the rows to which a batch's operations give a value.
func (d DeadRanges) WithoutWrites(ops []byte) DeadRanges {
	var buf [128]byte
	var table uint32
	var tableHasRanges bool
	for op := batch.NewReader(ops, row.Pending); !d.Empty() && op.Next(); {
		if op.Table != table {
			table = op.Table
			tableHasRanges = d.Has(op.Table, row.Rows) || d.Has(op.Table, row.Statics)
		}
		if !tableHasRanges || op.IsRangeTombstone || row.IsTombstone(op.Body) {
			continue
		}
		next := row.AppendNext(append(buf[:0], op.Partition...), op.Clustering)
		d = d.Without(table, op.Section, row.Range{Lo: next[:len(next)-1], Hi: next})
	}
	return d
}

// Has reports whether d has any range of a table and section.
func (d DeadRanges) Has(table uint32, section row.Section) bool {
	return d.root.find(sectionIDOf(table, section), nil, false) != nil
}

// All returns the ranges, in order.
func (d DeadRanges) All() (all []DeadRange) {
	for r := range d.root.all {
		all = append(all, *r)
	}
	return all
}

// Trimmed returns d or, if it takes more than limit bytes, its most useful half.
func (d DeadRanges) Trimmed(limit int) DeadRanges {
	if d.Size() <= limit {
		return d
	}
	all := slices.Collect(d.root.all)
	byWork := slices.SortedStableFunc(slices.Values(all), func(a, b *DeadRange) int { return cmp.Compare(b.Work, a.Work) })
	kept, room := map[*DeadRange]bool{}, limit/2
	for _, r := range byWork {
		room -= r.size()
		kept[r] = room >= 0
	}
	var root *deadNode
	for _, r := range all {
		if kept[r] {
			root = root.join(newDeadNode(*r))
		}
	}
	return DeadRanges{root}
}

// deadRangeTime is the timestamp of a dead range as a span. It hides every cell.
const deadRangeTime = row.Forever

// deadRangeTombstones is the row.SpanSource of the ranges that hold for one scan.
type deadRangeTombstones struct {
	ranges  DeadRanges
	schema  *schema.Table
	section row.Section
	at      version.CommitID
}

func (s *deadRangeTombstones) Find(bound []byte, reverse bool) (row.RangeTombstone, bool, error) {
	r := s.ranges.root.find(sectionIDOf(s.schema.ID, s.section), bound, reverse)
	if r == nil {
		return row.RangeTombstone{}, false, nil
	}
	// One that does not hold for this scan hides nothing.
	tombstone := row.RangeTombstone{Range: r.Range, Time: row.Never}
	if r.Schema == s.schema && !s.at.Before(r.Since) {
		tombstone.Time = deadRangeTime
	}
	return tombstone, true, nil
}
