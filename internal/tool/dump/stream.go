package dump

import (
	"bytes"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/sstable"
)

// rowStream is an iterator over the rows, or the static rows, of an SSTable.
type rowStream struct {
	scan   row.Scan
	cursor sstable.Cursor
	batch  row.ColumnBatch
	at     int
}

func (s *rowStream) open(sst version.VirtualSST, section row.Section) error {
	s.scan = row.Scan{Range: sst.Range, Section: section, Layout: sst.Table.Layouts[section], Bulk: true, BypassCache: true}
	s.cursor.Open(sst.Reader, &s.scan, sst.Range)
	return s.next()
}

func (s *rowStream) next() error {
	s.at++
	for s.at >= s.batch.Len {
		if _, more := s.cursor.Bound(); !more {
			return nil
		}
		if err := s.cursor.Fill(&s.batch, row.MaxRows); err != nil {
			return err
		}
		s.at = 0
	}
	return nil
}

// skipPartition moves past a partition, through the index if it goes on beyond the batch.
func (s *rowStream) skipPartition(partition []byte) error {
	if !bytes.Equal(s.owner(), partition) {
		return nil
	}
	s.at = s.batch.PartitionEnd(s.at, s.batch.Len) - 1
	if s.at == s.batch.Len-1 {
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

// rangeTombstoneStream is an iterator over the range tombstones of a virtual SSTable, cut to its bounds.
type rangeTombstoneStream struct {
	row.RangeTombstone // the current one; its bounds are copies
	sst                version.VirtualSST
	wanted             func(row.Extent) bool
	cursor             sstable.RangeTombstoneCursor
	done               bool
}

func (s *rangeTombstoneStream) open(sst version.VirtualSST, wanted func(row.Extent) bool) error {
	s.sst = sst
	s.wanted = wanted
	s.Hi = sst.Lo
	s.done = sst.Stats.Entries[sstable.RangeTombstoneStream] == 0
	s.cursor.Open(sst.Reader)
	return s.next()
}

func (s *rangeTombstoneStream) next() error {
	for !s.done {
		left := row.Range{Lo: s.Hi, Hi: s.sst.Hi}
		if left.Empty() {
			s.done = true
			break
		}
		tombstone, found, err := s.cursor.Find(left.Lo, false)
		if !found || !tombstone.Overlaps(left) {
			s.done = true
			return err
		}
		s.RangeTombstone = tombstone
		s.Range = tombstone.Intersect(left).Clone()
		if s.PrefixLen == 0 || s.PrefixLen > len(s.Lo) || !bytes.HasPrefix(s.Hi, s.Lo[:s.PrefixLen]) {
			return errs.Corrupt(s.sst.Path, s.cursor.Block(), "tombstone lies outside its partition or route")
		}
		if s.wanted(s.Extent) {
			break
		}
	}
	return nil
}

func (s *rangeTombstoneStream) skipPartition(partition []byte) error {
	if !bytes.Equal(s.owner(), partition) {
		return nil
	}
	if after := row.AppendAfter(nil, partition); bytes.Compare(after, s.Hi) > 0 {
		s.Hi = after
	}
	return s.next()
}

// owner returns the range tombstone's partition or route, or nil at the end.
func (s *rangeTombstoneStream) owner() []byte {
	if s.done {
		return nil
	}
	return s.Lo[:s.PrefixLen]
}

func (s *rangeTombstoneStream) deletion() Deletion { return Deletion{Time: s.Time, Wall: s.Wall} }
