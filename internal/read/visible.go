package read

import (
	"context"

	"github.com/ringstone/ringstone/internal/merge"
	"github.com/ringstone/ringstone/internal/row"
	"github.com/ringstone/ringstone/internal/version"
)

// visible finds the stretches of one section's rows that a read sees.
type visible struct {
	merger version.Merger
	scan   row.Scan
	// slice holds the rows not yet taken. If sure, the first of them is visible.
	slice merge.Slice
	sure  bool
	done  bool
	dead  int // how many rows were passed over
}

func (v *visible) open(s *version.Sources, expected int) {
	v.slice, v.sure, v.done, v.dead = merge.Slice{}, false, false, 0
	v.merger.Open(s, &v.scan, expected)
}

// peek moves to the next visible row, if there is one, without taking it.
func (v *visible) peek(ctx context.Context, now row.Now) (err error) {
	for s := &v.slice; !v.sure && !v.done; {
		if s.From == s.To {
			*s, err = v.merger.Next(ctx)
			v.done = s.From == s.To
		} else if v.sure = s.Run.Plain && s.Run.Time[s.From] > s.Cover || s.Run.Reveal(s.From, s.Cover, now); !v.sure {
			s.From++
			v.dead++
		}
	}
	return err
}

func (v *visible) partition() []byte { return v.slice.Run.Partition(v.slice.From) }

// inPartition returns how many of the next rows, up to limit, are of one partition.
func (v *visible) inPartition(limit int) int {
	if s := &v.slice; v.scan.Partition == nil {
		return s.Run.PartitionEnd(s.From, s.From+min(s.To-s.From, limit)) - s.From
	}
	return limit
}

// take returns the visible row that peek found, and up to limit-1 that follow it.
func (v *visible) take(limit int, now row.Now) (from, to int) {
	s := &v.slice
	from, to = s.From, s.From+min(s.To-s.From, limit)
	if s.From, v.sure = to, false; s.Run.Plain && s.Cover == row.Never {
		return from, to
	}
	for i := from + 1; i < to; i++ {
		if !s.Run.Reveal(i, s.Cover, now) {
			s.From = i + 1
			return from, i
		}
	}
	return from, to
}

// leave passes over the rest of a partition, using *buf as scratch.
func (v *visible) leave(partition []byte, buf *[]byte) {
	if s := &v.slice; s.From < s.To && string(v.partition()) == string(partition) {
		s.From, v.sure = s.Run.PartitionEnd(s.From, s.To), false
	}
	if v.slice.From < v.slice.To {
		return
	}
	if !v.scan.Reverse {
		*buf = row.AppendAfter((*buf)[:0], partition)
		partition = *buf
	}
	v.merger.SkipTo(partition)
}
