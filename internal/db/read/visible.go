package read

import (
	"bytes"
	"context"

	"github.com/ringstone/ringstone/internal/base/merge"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/version"
)

// visible finds the stretches of one section's rows that a read sees.
type visibleIter struct {
	merger version.Merger
	scan   row.Scan
	// slice holds the rows not yet taken. If sure, the first of them is visible.
	slice     merge.Slice
	atVisible bool
	done      bool

	// dead is the ranges that the scan passes over. If finds is set it adds to found.
	dead        deadRangeTombstones
	collectDead bool
	found       []DeadRange
	streak      deadStreak
	requested   row.Range // the keys of scan before it passed over any
}

func (v *visibleIter) open(s *version.Sources, expected int) {
	v.slice = merge.Slice{}
	v.atVisible, v.done = false, false
	v.streak.rows, v.streak.hasPrevKey = 0, false
	v.dead.schema = s.Schema
	v.dead.section = v.scan.Section
	v.scan.Blanks = true
	v.requested = v.scan.Range
	if v.dead.ranges.Empty() {
		v.merger.Open(s, &v.scan, expected)
		return
	}
	// A scan that begins among dead rows need not even open the sources that have only those.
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
	v.merger.RangeTombstones.Add(&v.dead)
	if beginsDead {
		v.merger.Crossed.Add(first.Range)
	}
}

// peek moves to the next visible row, if there is one, without taking it.
func (v *visibleIter) peek(ctx context.Context, now row.Now) (err error) {
	for s := &v.slice; !v.atVisible && !v.done; {
		switch {
		case s.From == s.To:
			*s, err = v.merger.Next(ctx)
			v.done = s.From == s.To
			if v.done && err == nil {
				v.endStreak(nil)
			}
		case s.Cover == deadRangeTime:
			s.From = s.To
		case s.Batch.Plain && s.Batch.Time[s.From] > s.Cover:
			v.foundVisible()
		default:
			from := s.From
			for s.From < s.To && !s.Batch.Reveal(s.From, s.Cover, now) {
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

// arrive notes that the slice's first row is visible.
func (v *visibleIter) foundVisible() {
	v.atVisible = true
	if v.streak.rows+v.merger.Crossed.Count > 0 {
		v.endStreak(v.slice.Batch.Key(v.slice.From))
	}
}

func (v *visibleIter) partition() []byte { return v.slice.Batch.Partition(v.slice.From) }

// inPartition returns how many of the next rows, up to limit, are of one partition.
func (v *visibleIter) inPartition(limit int) int {
	if s := &v.slice; v.scan.Partition == nil {
		return s.Batch.PartitionEnd(s.From, s.From+min(s.To-s.From, limit)) - s.From
	}
	return limit
}

// take returns the visible row that peek found, and up to limit-1 that follow it.
func (v *visibleIter) take(limit int, now row.Now) (from, to int) {
	s := &v.slice
	from, to = s.From, s.From+min(s.To-s.From, limit)
	s.From, v.atVisible = to, false
	if !s.Batch.Plain || s.Cover != row.Never {
		for i := from + 1; i < to; i++ {
			if !s.Batch.Reveal(i, s.Cover, now) {
				s.From, to = i+1, i
				break
			}
		}
	}
	v.streak.restartAfter(s.Batch.Key(to - 1))
	if to < s.From {
		v.streak.addDeadRows(s.Batch, to, s.From, v.scan.Reverse)
	}
	return from, to
}

// leave passes over the rest of a partition, using *buf as scratch.
func (v *visibleIter) skipPartition(partition []byte, buf *[]byte) {
	if s := &v.slice; s.From < s.To && string(v.partition()) == string(partition) {
		s.From = s.Batch.PartitionEnd(s.From, s.To)
		v.atVisible = false
	}
	if !v.scan.Reverse {
		*buf = row.AppendAfter((*buf)[:0], partition)
		partition = *buf
	}
	// The rows that are skipped may be visible, so no gap reaches back over them.
	v.streak.restartAfter(partition)
	if v.slice.From == v.slice.To {
		v.merger.SkipTo(partition)
	}
}
