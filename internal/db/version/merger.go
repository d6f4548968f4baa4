package version

import (
	"github.com/ringstone/ringstone/internal/base/merge"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/memtable"
	"github.com/ringstone/ringstone/sstable"
)

// Merger is a merge.Cursor over Sources. Its zero value is ready to Open, and it
// keeps its memory for the next time.
type Merger struct {
	merge.Cursor
	memory          freeList[memtable.Source]
	runs            freeList[runSource]
	rangeTombstones RangeTombstoneFinder
}

// stock hands out values that are used again after it is emptied.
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

// Open begins a scan without I/O. The scan must stay unchanged until Close.
func (m *Merger) Open(s *Sources, scan *row.Scan, expected int) {
	m.Reset(scan, expected)
	m.memory.used, m.runs.used = 0, 0
	if scan.Empty() {
		return
	}
	for _, part := range s.Memory {
		source := m.memory.next()
		source.Open(part, scan)
		m.Add(source)
	}
	for _, r := range s.Runs {
		if ssts := r.Overlapping(scan.Range); len(ssts) > 0 && r.Entries[scan.Section] > 0 {
			source := m.runs.next()
			source.scan, source.ssts = scan, ssts
			source.openNext()
			m.Add(source)
		}
	}
	m.rangeTombstones.Open(s, scan, &m.RangeTombstones)
}

// Close ends the loan of every row.
func (m *Merger) Close() {
	m.Cursor.Close()
	m.rangeTombstones.Close()
}

// runSource is the row.Source of a run: one file's after another's.
type runSource struct {
	scan   *row.Scan
	cursor sstable.Cursor
	ssts   []VirtualSST // not yet opened
}

// advance opens the next piece.
func (s *runSource) openNext() {
	sst := s.ssts[0]
	if last := len(s.ssts) - 1; s.scan.Reverse {
		sst, s.ssts = s.ssts[last], s.ssts[:last]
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

// turn opens the next piece if the last is done. That moves the edge on, which is
// all that one call of Fill or Skip has to do.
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

func (s *runSource) Skip(to []byte, newest int64) bool {
	if !s.openNextIfDone() && !s.cursor.Skip(to, newest) {
		return false
	}
	// The files that lie wholly before to need not even be opened.
	if _, more := s.cursor.Bound(); !more && newest == row.Forever {
		left := row.Range{Lo: to, Hi: row.Everything.Hi}
		if s.scan.Reverse {
			left = row.Range{Hi: to}
		}
		s.ssts = overlapping(s.ssts, left)
	}
	return true
}

func (s *runSource) Close() { s.cursor.Close() }

// RangeTombstoneFinder gives a row.Cover the spans of Sources. Its zero value is ready.
type RangeTombstoneFinder struct{ runs freeList[runRangeTombstones] }

// Open adds to cover, without I/O, the spans that may bear on a scan.
func (f *RangeTombstoneFinder) Open(s *Sources, scan *row.Scan, cover *row.Cover) {
	f.Close()
	if !s.RangeTombstones {
		return
	}
	for _, part := range s.Memory {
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

// Close ends the loan of every span.
func (f *RangeTombstoneFinder) Close() {
	for _, source := range f.runs.all[:f.runs.used] {
		source.cursor.Close()
	}
	f.runs.used = 0
}

// runRangeTombstones is the row.SpanSource of a run, for edges that never go back.
type runRangeTombstones struct {
	scan   *row.Scan
	ssts   []VirtualSST // not yet passed
	cursor sstable.RangeTombstoneCursor
	open   bool // on the nearest piece
}

func (s *runRangeTombstones) Find(bound []byte, reverse bool) (row.RangeTombstone, bool, error) {
	for ; len(s.ssts) > 0; s.open = false {
		sst, rest := s.ssts[0], s.ssts[1:]
		left := row.Range{Lo: bound, Hi: s.scan.Hi}
		if last := len(s.ssts) - 1; reverse {
			sst = s.ssts[last]
			rest = s.ssts[:last]
			left = row.Range{Lo: s.scan.Lo, Hi: bound}
		}
		if tombstone, ok, err := s.findIn(sst, left.Intersect(sst.Range), reverse); ok || err != nil {
			return tombstone, ok, err
		}
		s.ssts = rest
	}
	return row.RangeTombstone{}, false, nil
}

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
