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

// DeadRanges is a set of key ranges in which scans have found no visible row. Later scans treat
// them as range tombstones that hide everything, and skip them unread. That keeps the cost of a
// scan proportional to its live rows until compaction has removed the dead ones, as when a table
// is used as a queue.
//
// A dead row stays dead until it is written, so a range stays valid as long as every write is cut
// out of it. A DeadRanges is immutable, so that snapshots and transactions can keep one and derive
// others from it. The zero value is empty.
type DeadRanges struct{ root *deadNode }

// DeadRange is a range of keys, in one table and section, that holds no visible row.
type DeadRange struct {
	row.Range
	// Schema is the table's schema when the range was found, and the range is valid only for it. Rows
	// that bypass the memtable, as an import's do, always come with a new schema value.
	Schema  *schema.Table
	Section row.Section
	// Since is the commit from which the keys are known to be dead.
	Since version.CommitID
	// Work estimates the cost of finding the range again, in dead rows read.
	Work int
}

// Empty reports whether d has no range.
func (d DeadRanges) Empty() bool { return d.root == nil }

// Size returns about how many bytes d takes.
func (d DeadRanges) Size() int { return d.root.bytes() }

// With returns d with r added, merged with the ranges that it overlaps. It retains r's bytes.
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
		joined.Range = joined.Union(old.Range)
		if joined.Since.Before(old.Since) {
			joined.Since = old.Since
		}
	}
	return DeadRanges{root: before.join(newDeadNode(joined)).join(after)}
}

// Without returns d less some keys of one table and section.
func (d DeadRanges) Without(table uint32, section row.Section, keys row.Range) DeadRanges {
	id := sectionIDOf(table, section)
	if next := d.root.find(id, keys.Lo, false); next == nil || !next.Overlaps(keys) {
		return d
	}
	return d.cut(id, keys.Clone())
}

// cut implements Without. It retains the bytes of keys.
func (d DeadRanges) cut(id sectionID, keys row.Range) DeadRanges {
	before, overlapping, after := d.root.splitAround(id, keys)
	for old := range overlapping.all {
		below := *old
		below.Hi = keys.Lo
		above := *old
		above.Lo = keys.Hi
		for _, part := range [...]DeadRange{below, above} {
			if !part.Empty() {
				part.Work /= 2
				before = before.join(newDeadNode(part))
			}
		}
	}
	return DeadRanges{root: before.join(after)}
}

// WithoutWrites returns d less the rows to which a batch's operations give a value.
func (d DeadRanges) WithoutWrites(ops []byte) DeadRanges {
	var buf [128]byte
	var table uint32
	var tableHasRanges bool
	op := batch.NewReader(ops, row.Pending)
	for !d.Empty() && op.Next() {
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

// Trimmed returns d if it takes at most limit bytes. Otherwise it returns the ranges that save the
// most work, up to half of limit.
func (d DeadRanges) Trimmed(limit int) DeadRanges {
	if d.Size() <= limit {
		return d
	}
	all := slices.Collect(d.root.all)
	byWork := slices.SortedStableFunc(slices.Values(all), func(a, b *DeadRange) int { return cmp.Compare(b.Work, a.Work) })
	kept := map[*DeadRange]bool{}
	room := limit / 2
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
	return DeadRanges{root: root}
}

// deadRangeTime is the timestamp of the range tombstone that stands for a dead range. It hides
// every cell.
const deadRangeTime = row.Forever

// deadRangeTombstones presents dead ranges to one scan as a source of range tombstones.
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
	// A range that is not valid for this scan gets a timestamp that hides nothing.
	tombstone := row.RangeTombstone{Range: r.Range, Time: row.Never}
	if r.Schema == s.schema && !s.at.Before(r.Since) {
		tombstone.Time = deadRangeTime
	}
	return tombstone, true, nil
}
