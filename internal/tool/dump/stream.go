package dump

import (
	"bytes"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/sstable"
)

// rowStream stands on one row, or static row, of a piece at a time.
type rowStream struct {
	scan   row.Scan
	cursor sstable.Cursor
	run    row.Run
	at     int
}

func (s *rowStream) open(p version.Piece, section row.Section) error {
	s.scan = row.Scan{Range: p.Range, Section: section, Layout: p.Table.Layouts[section], Bulk: true, Once: true}
	s.cursor.Open(p.Reader, &s.scan, p.Range)
	return s.next()
}

func (s *rowStream) next() error {
	for s.at++; s.at >= s.run.Len; s.at = 0 {
		if _, more := s.cursor.Edge(); !more {
			return nil
		}
		if err := s.cursor.Fill(&s.run, row.MaxRows); err != nil {
			return err
		}
	}
	return nil
}

// leave moves past a partition, through the index if it goes on beyond the run.
func (s *rowStream) leave(partition []byte) error {
	if !bytes.Equal(s.owner(), partition) {
		return nil
	}
	if s.at = s.run.PartitionEnd(s.at, s.run.Len) - 1; s.at == s.run.Len-1 {
		s.cursor.Skip(row.AppendAfter(nil, partition), row.Forever)
	}
	return s.next()
}

// owner returns the row's partition, or nil at the end.
func (s *rowStream) owner() []byte {
	if s.at >= s.run.Len {
		return nil
	}
	return s.run.Partition(s.at)
}

// spanStream stands on one of a piece's spans at a time, clipped to the piece.
type spanStream struct {
	row.Span // has bounds of its own
	piece    version.Piece
	wanted   func(row.Extent) bool
	cursor   sstable.SpanCursor
	done     bool
}

func (s *spanStream) open(p version.Piece, wanted func(row.Extent) bool) error {
	s.piece, s.wanted, s.Hi, s.done = p, wanted, p.Lo, p.Stats.Entries[sstable.SpanStream] == 0
	s.cursor.Open(p.Reader)
	return s.next()
}

func (s *spanStream) next() error {
	for !s.done {
		left := row.Range{Lo: s.Hi, Hi: s.piece.Hi}
		if s.done = left.Empty(); s.done {
			break
		}
		span, found, err := s.cursor.Find(left.Lo, false)
		if s.done = !found || !span.Overlaps(left); s.done {
			return err
		}
		s.Span = span
		s.Range = span.Intersect(left).Clone()
		if s.Owner == 0 || s.Owner > len(s.Lo) || !bytes.HasPrefix(s.Hi, s.Lo[:s.Owner]) {
			return errs.Damaged(s.piece.Path, s.cursor.Block(), "tombstone lies outside its partition or route")
		}
		if s.wanted(s.Extent) {
			break
		}
	}
	return nil
}

func (s *spanStream) leave(partition []byte) error {
	if !bytes.Equal(s.owner(), partition) {
		return nil
	}
	if after := row.AppendAfter(nil, partition); bytes.Compare(after, s.Hi) > 0 {
		s.Hi = after
	}
	return s.next()
}

// owner returns the span's partition or route, or nil at the end.
func (s *spanStream) owner() []byte {
	if s.done {
		return nil
	}
	return s.Lo[:s.Owner]
}

func (s *spanStream) deletion() Deletion { return Deletion{Time: s.Time, Wall: s.Wall} }
