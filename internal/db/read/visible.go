package read

import (
	"bytes"
	"context"

	"github.com/ringstone/ringstone/internal/base/merge"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/version"
)

// visibleIter iterates over the visible rows, or static rows, of a table. It takes merged rows
// from a version.Merger, and drops those that are deleted or expired. Call peek and then take.
type visibleIter struct {
	merger version.Merger
	scan   row.Scan
	// slice holds the merged rows that are not yet taken. If atVisible is set, the first is known to
	// be visible.
	slice     merge.Slice
	atVisible bool
	done      bool

	// dead holds the dead ranges, which the scan skips: keys where earlier scans found only deleted
	// or expired rows. If collectDead is set, new ones are added to found.
	dead        deadRangeTombstones
	collectDead bool
	found       []DeadRange
	streak      deadStreak
	requested   row.Range // scan.Range before open narrowed it
}

// open begins v.scan over the sources. expected is about how many rows the caller will take.
func (v *visibleIter) open(s *version.Sources, expected int) {
	v.slice = merge.Slice{}
	v.atVisible = false
	v.done = false
	v.streak.rows = 0
	v.streak.hasPrevKey = false
	v.dead.schema = s.Schema
	v.dead.section = v.scan.Section
	v.scan.IncludeSkipped = true
	v.requested = v.scan.Range
	if v.dead.ranges.Empty() {
		v.merger.Open(s, &v.scan, expected)
		v.merger.OmitDeleted = true
		return
	}
	// If the scan starts in a dead range, start after it, to avoid opening files that lie within it.
	bound := &v.scan.Lo
	if v.scan.Reverse {
		bound = &v.scan.Hi
	}
	first, _, _ := v.dead.Find(*bound, v.scan.Reverse)
	beginsDead := first.Time == deadRangeTime && bytes.Compare(first.Lo, *bound) <= 0 && bytes.Compare(*bound, first.Hi) <= 0
	if beginsDead && v.scan.Reverse {
		*bound = first.Lo
	} else if beginsDead {
		*bound = first.Hi
	}
	v.merger.Open(s, &v.scan, expected)
	v.merger.OmitDeleted = true
	v.merger.RangeTombstones.Add(&v.dead)
	if beginsDead {
		v.merger.Crossed.Add(first.Range)
	}
}

// peek moves to the next visible row, if there is one, without taking it.
func (v *visibleIter) peek(ctx context.Context, now row.Now) (err error) {
	s := &v.slice
	for !v.atVisible && !v.done {
		switch {
		case s.From == s.To:
			*s, err = v.merger.Next(ctx)
			v.done = s.From == s.To
			if v.done && err == nil {
				v.endStreak(nil)
			}
		case s.Cover == deadRangeTime:
			s.From = s.To
		case s.Batch.Brief != nil || s.Batch.Plain && s.Batch.Time[s.From] > s.Cover:
			// Fast path: the batch has no deletes or TTLs, and no range tombstone hides the row.
			v.foundVisible()
		default:
			from := s.From
			for s.From < s.To && !s.Batch.ResolveVisible(s.From, s.Cover, now) {
				s.From++
			}
			if from < s.From {
				v.streak.addDeadRows(s.Batch, from, s.From, v.scan.Reverse)
			}
			if s.From < s.To {
				v.foundVisible()
			}
		}
	}
	return err
}

// foundVisible records that the slice's first row is visible, which ends any streak of dead rows.
func (v *visibleIter) foundVisible() {
	v.atVisible = true
	if v.streak.rows+v.merger.Crossed.Count > 0 {
		v.endStreak(v.slice.Batch.Key(v.slice.From))
	}
}

// partition returns the partition key of the next row.
func (v *visibleIter) partition() []byte { return v.slice.Batch.Partition(v.slice.From) }

// inPartition returns how many of the next rows, up to limit, are of one partition.
func (v *visibleIter) inPartition(limit int) int {
	if v.scan.Partition != nil || v.slice.Batch.Brief != nil {
		return limit
	}
	s := &v.slice
	end := s.From + min(s.To-s.From, limit)
	return s.Batch.PartitionEnd(s.From, end) - s.From
}

// take consumes the visible row that peek found, and up to limit-1 visible rows that directly
// follow it. It returns their indexes in v.slice.Batch.
func (v *visibleIter) take(limit int, now row.Now) (from, to int) {
	s := &v.slice
	from = s.From
	to = from + min(s.To-from, limit)
	s.From = to
	v.atVisible = false
	if end := s.Batch.VisibleEnd(from+1, to, s.Cover, now); end < to {
		// Stop before that dead row, and consume it too.
		to = end
		s.From = end + 1
	}
	v.streak.restartAfter(s.Batch.Key(to - 1))
	if to < s.From {
		v.streak.addDeadRows(s.Batch, to, s.From, v.scan.Reverse)
	}
	return from, to
}

// skipPartition skips the rest of a partition, using *buf as scratch.
func (v *visibleIter) skipPartition(partition []byte, buf *[]byte) {
	if s := &v.slice; s.From < s.To && string(v.partition()) == string(partition) {
		s.From = s.Batch.PartitionEnd(s.From, s.To)
		v.atVisible = false
	}
	if !v.scan.Reverse {
		*buf = row.AppendAfter((*buf)[:0], partition)
		partition = *buf
	}
	// The skipped rows may be visible, so a dead range must not extend back over them.
	v.streak.restartAfter(partition)
	if v.slice.From == v.slice.To {
		v.merger.SkipTo(partition)
	}
}
