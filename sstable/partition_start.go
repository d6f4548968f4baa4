package sstable

import (
	"github.com/ringstone/ringstone/internal/base/row"
)

// PartitionStart reads the first rows of a scan of one partition: those in one cached block, if they are all
// visible. That is all that many scans want, and it takes little more than a get. The zero value is
// ready, and can be reused for any file. It is not safe for concurrent use.
type PartitionStart struct {
	pinned   pinnedBlock
	scan     *row.Scan
	from, to int // the rows that are left
	last     bool
}

// Open finds the first rows of the scan in r, and reports whether it can serve them. If not, the caller must
// use a Cursor. The scan must stay unchanged until Release.
func (s *PartitionStart) Open(r *Reader, scan *row.Scan) (bool, error) {
	bound := scan.Lo
	if scan.Reverse {
		bound = scan.Hi
	}
	s.pinned.release()
	if !s.pinned.index.jumpToCached(r, RowStream, bound, scan.Reverse) {
		return false, nil
	}
	rows := &s.pinned.rows
	if cached, err := s.pinned.openCached(row.Rows); !cached || err != nil || !rows.AllVisible(scan.Horizon) {
		return false, err
	}
	r.fileCache.Lookups.Add(1)
	s.scan = scan
	s.from, s.to = rows.Within(scan.Partition, scan.Range)
	s.last = s.pinned.endsScan(scan, s.from, s.to)
	return true, s.pinned.check()
}

// Fill makes batch a brief one of up to limit of the next rows. It is empty if none are left.
func (s *PartitionStart) Fill(batch *row.ColumnBatch, limit int) error {
	batch.Reset(s.scan.Layout)
	n := min(s.to-s.from, limit, s.scan.Layout.Rows())
	switch {
	case n <= 0:
	case s.scan.Reverse:
		s.pinned.rows.FillBrief(batch, s.to-1, n, -1, s.scan)
		s.to -= batch.Len
	default:
		s.pinned.rows.FillBrief(batch, s.from, n, 1, s.scan)
		s.from += batch.Len
	}
	return s.pinned.check()
}

// Done reports whether Fill has returned all the rows that it can, and whether the file has no others.
func (s *PartitionStart) Done() (done, last bool) { return s.from >= s.to, s.last }

// Release unpins the block, which invalidates the last batch.
func (s *PartitionStart) Release() { s.pinned.release() }
