package version

import (
	"github.com/ringstone/ringstone/internal/base/merge"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/total"
	"github.com/ringstone/ringstone/memtable"
	"github.com/ringstone/ringstone/sstable"
)

// Merger is the merging iterator over a table's Sources: a merge.Cursor with one input for each
// memtable and each sorted run. Its zero value is ready to Open, and it reuses its memory across
// scans.
type Merger struct {
	merge.Cursor
	memory          freeList[memtable.Source]
	runs            freeList[runSource]
	rangeTombstones RangeTombstoneFinder
}

// freeList hands out values, and reuses them once used is reset to zero.
type freeList[T any] struct {
	all  []*T
	used int
}

func (s *freeList[T]) next() *T {
	if s.used == len(s.all) {
		s.all = append(s.all, new(T))
	}
	s.used++
	return s.all[s.used-1]
}

// Open begins a scan, without I/O. expected is about how many rows the caller will read. The scan
// must stay unchanged until Close.
func (m *Merger) Open(s *Sources, scan *row.Scan, expected int) {
	m.Reset(scan, expected)
	m.memory.used = 0
	m.runs.used = 0
	if scan.Empty() {
		return
	}
	for _, part := range s.Memtables {
		source := m.memory.next()
		source.Open(part, scan)
		m.Add(source)
	}
	for _, r := range s.Runs {
		if ssts := r.Overlapping(scan.Range); len(ssts) > 0 && r.Entries[scan.Section] > 0 {
			source := m.runs.next()
			source.scan = scan
			source.ssts = ssts
			source.openNext()
			m.AddWithShortcuts(source)
		}
	}
	m.rangeTombstones.Open(s, scan, &m.RangeTombstones)
}

// OfferBlocks is Cursor.Bypass for the sources that are files. It must be called after Open.
func (m *Merger) OfferBlocks(take func(input *sstable.Cursor, until []byte) (moved bool, err error)) {
	m.Bypass = func(source merge.Shortcuts, until []byte) (bool, error) {
		run, ok := source.(*runSource)
		if !ok {
			return false, nil
		}
		if run.openNextIfDone() {
			return true, nil
		}
		moved, err := take(&run.cursor, until)
		_, more := run.cursor.Bound()
		return moved || !more, err
	}
}

// Close unpins the scan's blocks. Its rows are then no longer valid.
func (m *Merger) Close() {
	m.Cursor.Close()
	m.rangeTombstones.Close()
}

// runSource is the row.Source of a sorted run. It reads the run's SSTables one after another, like
// LevelDB's concatenating iterator.
type runSource struct {
	scan   *row.Scan
	cursor sstable.Cursor
	ssts   []VirtualSST // not yet opened
}

// openNext opens the next virtual SSTable in the direction of the scan.
func (s *runSource) openNext() {
	sst := s.ssts[0]
	if s.scan.Reverse {
		last := len(s.ssts) - 1
		sst = s.ssts[last]
		s.ssts = s.ssts[:last]
	} else {
		s.ssts = s.ssts[1:]
	}
	s.cursor.Close()
	s.cursor.Open(sst.Reader, s.scan, sst.Range)
}

func (s *runSource) Bound() ([]byte, bool) {
	bound, more := s.cursor.Bound()
	switch {
	case more || len(s.ssts) == 0:
		return bound, more
	case s.scan.Reverse:
		return s.ssts[len(s.ssts)-1].Hi, true
	}
	return s.ssts[0].Lo, true
}

// openNextIfDone opens the next virtual SSTable if the current one is exhausted, and reports
// whether it did. That advances Bound, which is all the progress that one call of Fill or Skip
// must make.
func (s *runSource) openNextIfDone() bool {
	_, more := s.cursor.Bound()
	if !more {
		s.openNext()
	}
	return !more
}

func (s *runSource) Fill(batch *row.ColumnBatch, limit int) error {
	if s.openNextIfDone() {
		batch.Reset(s.scan.Layout)
		return nil
	}
	return s.cursor.Fill(batch, limit)
}

func (s *runSource) Newest() int64 { return s.cursor.Newest() }

func (s *runSource) FillBrief(batch *row.ColumnBatch, fewest, limit int, until []byte) (bool, error) {
	if s.openNextIfDone() {
		batch.Reset(s.scan.Layout)
		return true, nil
	}
	return s.cursor.FillBrief(batch, fewest, limit, until)
}

func (s *runSource) AddToTotal(request *total.Request, until []byte) (bool, error) {
	if s.openNextIfDone() {
		return true, nil
	}
	return s.cursor.AddToTotal(request, until)
}

func (s *runSource) Skip(to []byte, newest int64) bool {
	if !s.openNextIfDone() && !s.cursor.Skip(to, newest) {
		return false
	}
	// The files that lie wholly before to need not even be opened.
	if _, more := s.cursor.Bound(); !more && newest == row.Forever {
		remaining := row.Range{Lo: to, Hi: row.Everything.Hi}
		if s.scan.Reverse {
			remaining = row.Range{Hi: to}
		}
		s.ssts = overlapping(s.ssts, remaining)
	}
	return true
}

func (s *runSource) Close() { s.cursor.Close() }

// RangeTombstoneFinder feeds the range tombstones of Sources to a row.Cover. Its zero value is
// ready to Open.
type RangeTombstoneFinder struct{ runs freeList[runRangeTombstones] }

// Open adds to cover the sources of the range tombstones that may affect a scan. It does no I/O.
func (f *RangeTombstoneFinder) Open(s *Sources, scan *row.Scan, cover *row.Cover) {
	f.Close()
	if !s.RangeTombstones {
		return
	}
	for _, part := range s.Memtables {
		part.RangeTombstones().AddTo(cover)
	}
	for _, r := range s.Runs {
		if r.Entries[sstable.RangeTombstoneStream] > 0 {
			source := f.runs.next()
			source.scan = scan
			source.ssts = r.Overlapping(scan.Range)
			source.open = false
			cover.Add(source)
		}
	}
}

// Close unpins the blocks of the range tombstones, which are then no longer valid.
func (f *RangeTombstoneFinder) Close() {
	for _, source := range f.runs.all[:f.runs.used] {
		source.cursor.Close()
	}
	f.runs.used = 0
}

// runRangeTombstones finds the range tombstones of a sorted run. The bounds passed to Find must
// never move against the direction of the scan.
type runRangeTombstones struct {
	scan   *row.Scan
	ssts   []VirtualSST // not yet passed
	cursor sstable.RangeTombstoneCursor
	open   bool // cursor is open on the first of ssts, in the direction of the scan
}

func (s *runRangeTombstones) Find(bound []byte, reverse bool) (row.RangeTombstone, bool, error) {
	for len(s.ssts) > 0 {
		sst := s.ssts[0]
		rest := s.ssts[1:]
		remaining := row.Range{Lo: bound, Hi: s.scan.Hi}
		if reverse {
			last := len(s.ssts) - 1
			sst = s.ssts[last]
			rest = s.ssts[:last]
			remaining = row.Range{Lo: s.scan.Lo, Hi: bound}
		}
		if tombstone, ok, err := s.findIn(sst, remaining.Intersect(sst.Range), reverse); ok || err != nil {
			return tombstone, ok, err
		}
		s.ssts = rest
		s.open = false
	}
	return row.RangeTombstone{}, false, nil
}

// findIn returns the first range tombstone of sst that overlaps keys, truncated to sst's bounds.
func (s *runRangeTombstones) findIn(sst VirtualSST, keys row.Range, reverse bool) (row.RangeTombstone, bool, error) {
	if keys.Empty() {
		return row.RangeTombstone{}, false, nil
	}
	if !s.open {
		if may, err := sst.MayCover(s.scan); !may {
			return row.RangeTombstone{}, false, err
		}
		s.cursor.Open(sst.Reader)
		s.open = true
	}
	bound := keys.Lo
	if reverse {
		bound = keys.Hi
	}
	tombstone, ok, err := s.cursor.Find(bound, reverse)
	ok = ok && tombstone.Overlaps(keys)
	tombstone.Range = tombstone.Intersect(sst.Range)
	return tombstone, ok, err
}
