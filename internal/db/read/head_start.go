package read

import (
	"bytes"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/sstable"
)

// headStart returns the first rows of a scan of one partition before any merge is opened, which costs more
// than reading twenty rows. It can if they are in one cached block of one file, and no other source has a
// say in them. Where it stops, the merge takes over.
type headStart struct {
	start  sstable.PartitionStart
	batch  row.ColumnBatch
	active bool   // start is open
	bound  []byte // backs the range that rest returns
}

// nextOfHeadStart is next for a scan of one partition that has not opened the merge. Once that is needed, it
// opens it and returns nothing.
func (s *Scanner) nextOfHeadStart() (bool, error) {
	h := &s.head
	scan := &s.rows.scan
	if s.mayHeadStart {
		s.mayHeadStart = false
		if err := h.open(&s.pinned.sources, scan); err != nil {
			return false, err
		}
	}
	if err := s.ctx.Err(); err != nil {
		return false, err
	}
	if !h.active {
		s.openMerge()
		return false, nil
	}
	filled, err := h.start.Fill(&h.batch, s.remaining)
	if err != nil {
		return false, err
	}
	if filled {
		s.Batch = &h.batch
		s.From = 0
		s.To = h.batch.Len
		s.remaining -= s.To
		s.NewPartition = false
		if s.query.AcrossPartitions {
			return true, nil
		}
		err := s.enterPartition(scan.Partition)
		s.Taken += s.To
		return err == nil, err
	}
	keys, more := h.rest(scan)
	if more {
		scan.Range = keys
		s.openMerge()
	}
	return false, nil
}

// open sets h.active if h can begin the scan.
func (h *headStart) open(s *version.Sources, scan *row.Scan) (err error) {
	h.active = false
	h.batch.Len = 0
	if s.RangeTombstones || scan.Empty() {
		return nil
	}
	for _, part := range s.Memtables {
		if part.HasPartition(scan.Partition) {
			return nil
		}
	}
	file, rival := firstFile(s.Runs, scan)
	if file != nil {
		h.active, err = h.start.Open(file, rival, scan)
	}
	return err
}

// firstFile returns the file whose rows of the partition may begin first, or nil if that is not plain. rival is
// the file whose rows may begin next, or nil if no other has any.
func firstFile(runs []*version.SortedRun, scan *row.Scan) (first, rival *sstable.Reader) {
	hash := row.Hash(0, scan.Partition)
	for _, run := range runs {
		sst := run.ContainingToken(scan.Partition)
		if sst == nil {
			if len(run.Overlapping(scan.Range)) > 0 {
				return nil, nil
			}
			continue
		}
		switch {
		case sst.SurelyLacks(hash):
		case first == nil:
			first = sst.Reader
		case beginsBefore(sst.Reader, first, scan.Reverse):
			first, rival = sst.Reader, first
		case rival == nil || beginsBefore(sst.Reader, rival, scan.Reverse):
			rival = sst.Reader
		}
	}
	return first, rival
}

// beginsBefore reports whether a scan meets the clustering keys of one file before those of another.
func beginsBefore(a, b *sstable.Reader, reverse bool) bool {
	if reverse {
		return bytes.Compare(a.Stats.Clustering.Hi, b.Stats.Clustering.Hi) > 0
	}
	return bytes.Compare(a.Stats.Clustering.Lo, b.Stats.Clustering.Lo) < 0
}

// rest returns the keys of the scan that the merge has yet to read once h is done, and whether there may be
// rows among them.
func (h *headStart) rest(scan *row.Scan) (keys row.Range, more bool) {
	if h.start.Complete() {
		return keys, false
	}
	keys = scan.Range
	if h.batch.Len == 0 {
		return keys, true
	}
	h.bound = append(h.bound[:0], h.batch.Key(h.batch.Len-1)...)
	if scan.Reverse {
		keys.Hi = h.bound
	} else {
		h.bound = append(h.bound, 0) // the least key above it
		keys.Lo = h.bound
	}
	return scan.Intersect(keys), true
}
