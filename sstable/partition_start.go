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
	rival    *Reader
	last     bool // no later block has rows of the scan
}

// Open finds the first rows of the scan in r, and reports whether it can serve them. If not, the caller must
// use a Cursor. If rival is not nil, only rows before its clustering keys are read. The scan must stay unchanged until Release.
func (s *PartitionStart) Open(r, rival *Reader, scan *row.Scan) (bool, error) {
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
	s.rival = rival
	s.from, s.to = rows.Within(scan.Partition, scan.Range)
	s.last = s.pinned.endsScan(scan, s.from, s.to)
	return true, s.pinned.check()
}

// Fill makes batch a brief one of up to limit of the next rows. If there are none, it reports false and
// leaves batch as it was.
func (s *PartitionStart) Fill(batch *row.ColumnBatch, limit int) (bool, error) {
	rows := &s.pinned.rows
	n := min(s.to-s.from, limit, s.scan.Layout.Rows())
	switch {
	case n <= 0 || s.rival == nil:
	case s.scan.Reverse:
		n = s.to - rows.SearchClustering(s.rival.Stats.Clustering.Hi, s.to-n, s.to)
	default:
		n = rows.SearchClustering(s.rival.Stats.Clustering.Lo, s.from, s.from+n) - s.from
	}
	if n <= 0 {
		return false, s.pinned.check()
	}
	batch.Reset(s.scan.Layout)
	if s.scan.Reverse {
		rows.FillBrief(batch, s.to-1, n, -1, s.scan)
		s.to -= batch.Len
	} else {
		rows.FillBrief(batch, s.from, n, 1, s.scan)
		s.from += batch.Len
	}
	err := s.pinned.check()
	return err == nil, err
}

// Complete reports whether Fill has returned all the rows of the scan that the file or a rival may have.
func (s *PartitionStart) Complete() bool { return s.from >= s.to && s.last && s.rival == nil }

// Release unpins the block, which invalidates the last batch.
func (s *PartitionStart) Release() { s.pinned.release() }
