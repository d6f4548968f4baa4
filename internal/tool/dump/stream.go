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
	batch  row.ColumnBatch
	at     int
}

func (s *rowStream) open(p version.VirtualSST, section row.Section) error {
	s.scan = row.Scan{Range: p.Range, Section: section, Layout: p.Table.Layouts[section], Bulk: true, Once: true}
	s.cursor.Open(p.Reader, &s.scan, p.Range)
	return s.next()
}

func (s *rowStream) next() error {
	for s.at++; s.at >= s.batch.Len; s.at = 0 {
		if _, more := s.cursor.Bound(); !more {
			return nil
		}
		if err := s.cursor.Fill(&s.batch, row.MaxRows); err != nil {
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
	if s.at = s.batch.PartitionEnd(s.at, s.batch.Len) - 1; s.at == s.batch.Len-1 {
		s.cursor.Skip(row.AppendAfter(nil, partition), row.Forever)
	}
	return s.next()
}

// owner returns the row's partition, or nil at the end.
func (s *rowStream) owner() []byte {
	if s.at >= s.batch.Len {
		return nil
	}
	return s.batch.Partition(s.at)
}

// rangeTombstoneStream stands on one of a piece's spans at a time, clipped to the piece.
type rangeTombstoneStream struct {
	row.RangeTombstone // has bounds of its own
	sst                version.VirtualSST
	wanted             func(row.Extent) bool
	cursor             sstable.RangeTombstoneCursor
	done               bool
}

func (s *rangeTombstoneStream) open(p version.VirtualSST, wanted func(row.Extent) bool) error {
	s.sst = p
	s.wanted = wanted
	s.Hi = p.Lo
	s.done = p.Stats.Entries[sstable.RangeTombstoneStream] == 0
	s.cursor.Open(p.Reader)
	return s.next()
}

func (s *rangeTombstoneStream) next() error {
	for !s.done {
		left := row.Range{Lo: s.Hi, Hi: s.sst.Hi}
		if s.done = left.Empty(); s.done {
			break
		}
		tombstone, found, err := s.cursor.Find(left.Lo, false)
		if s.done = !found || !tombstone.Overlaps(left); s.done {
			return err
		}
		s.RangeTombstone = tombstone
		s.Range = tombstone.Intersect(left).Clone()
		if s.Owner == 0 || s.Owner > len(s.Lo) || !bytes.HasPrefix(s.Hi, s.Lo[:s.Owner]) {
			return errs.Damaged(s.sst.Path, s.cursor.Block(), "tombstone lies outside its partition or route")
		}
		if s.wanted(s.Extent) {
			break
		}
	}
	return nil
}

func (s *rangeTombstoneStream) leave(partition []byte) error {
	if !bytes.Equal(s.owner(), partition) {
		return nil
	}
	if after := row.AppendAfter(nil, partition); bytes.Compare(after, s.Hi) > 0 {
		s.Hi = after
	}
	return s.next()
}

// owner returns the span's partition or route, or nil at the end.
func (s *rangeTombstoneStream) owner() []byte {
	if s.done {
		return nil
	}
	return s.Lo[:s.Owner]
}

func (s *rangeTombstoneStream) deletion() Deletion { return Deletion{Time: s.Time, Wall: s.Wall} }
