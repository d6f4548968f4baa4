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
	memory stock[memtable.Source]
	runs   stock[runSource]
	spans  SpanFinder
}

// stock hands out values that are used again after it is emptied.
type stock[T any] struct {
	all  []*T
	used int
}

func (s *stock[T]) next() *T {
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
		if pieces := r.Overlapping(scan.Range); len(pieces) > 0 && r.Entries[scan.Section] > 0 {
			source := m.runs.next()
			source.scan, source.pieces = scan, pieces
			source.advance()
			m.Add(source)
		}
	}
	m.spans.Open(s, scan, &m.Spans)
}

// Close ends the loan of every row.
func (m *Merger) Close() {
	m.Cursor.Close()
	m.spans.Close()
}

// runSource is the row.Source of a run: one file's after another's.
type runSource struct {
	scan   *row.Scan
	cursor sstable.Cursor
	pieces []Piece // not yet opened
}

// advance opens the next piece.
func (s *runSource) advance() {
	p := s.pieces[0]
	if last := len(s.pieces) - 1; s.scan.Reverse {
		p, s.pieces = s.pieces[last], s.pieces[:last]
	} else {
		s.pieces = s.pieces[1:]
	}
	s.cursor.Close()
	s.cursor.Open(p.Reader, s.scan, p.Range)
}

func (s *runSource) Edge() ([]byte, bool) {
	edge, more := s.cursor.Edge()
	switch {
	case more || len(s.pieces) == 0:
		return edge, more
	case s.scan.Reverse:
		return s.pieces[len(s.pieces)-1].Hi, true
	}
	return s.pieces[0].Lo, true
}

// turn opens the next piece if the last is done. That moves the edge on, which is
// all that one call of Fill or Skip has to do.
func (s *runSource) turn() bool {
	_, more := s.cursor.Edge()
	if !more {
		s.advance()
	}
	return !more
}

func (s *runSource) Fill(run *row.Run, limit int) error {
	if s.turn() {
		run.Reset(s.scan.Layout)
		return nil
	}
	return s.cursor.Fill(run, limit)
}

func (s *runSource) Skip(to []byte, newest int64) bool {
	if !s.turn() && !s.cursor.Skip(to, newest) {
		return false
	}
	// The files that lie wholly before to need not even be opened.
	if _, more := s.cursor.Edge(); !more && newest == row.Forever {
		left := row.Range{Lo: to, Hi: row.Everything.Hi}
		if s.scan.Reverse {
			left = row.Range{Hi: to}
		}
		s.pieces = overlapping(s.pieces, left)
	}
	return true
}

func (s *runSource) Close() { s.cursor.Close() }

// SpanFinder gives a row.Cover the spans of Sources. Its zero value is ready.
type SpanFinder struct{ runs stock[runSpans] }

// Open adds to cover, without I/O, the spans that may bear on a scan.
func (f *SpanFinder) Open(s *Sources, scan *row.Scan, cover *row.Cover) {
	if f.Close(); !s.Spans {
		return
	}
	for _, part := range s.Memory {
		part.Spans().AddTo(cover)
	}
	for _, r := range s.Runs {
		if r.Entries[sstable.SpanStream] > 0 {
			source := f.runs.next()
			source.scan, source.pieces, source.open = scan, r.Overlapping(scan.Range), false
			cover.Add(source)
		}
	}
}

// Close ends the loan of every span.
func (f *SpanFinder) Close() {
	for _, source := range f.runs.all[:f.runs.used] {
		source.cursor.Close()
	}
	f.runs.used = 0
}

// runSpans is the row.SpanSource of a run, for edges that never go back.
type runSpans struct {
	scan   *row.Scan
	pieces []Piece // not yet passed
	cursor sstable.SpanCursor
	open   bool // on the nearest piece
}

func (s *runSpans) Find(edge []byte, reverse bool) (row.Span, bool, error) {
	for ; len(s.pieces) > 0; s.open = false {
		p, rest := s.pieces[0], s.pieces[1:]
		left := row.Range{Lo: edge, Hi: s.scan.Hi}
		if last := len(s.pieces) - 1; reverse {
			p, rest, left = s.pieces[last], s.pieces[:last], row.Range{Lo: s.scan.Lo, Hi: edge}
		}
		if span, ok, err := s.findIn(p, left.Intersect(p.Range), reverse); ok || err != nil {
			return span, ok, err
		}
		s.pieces = rest
	}
	return row.Span{}, false, nil
}

func (s *runSpans) findIn(p Piece, keys row.Range, reverse bool) (row.Span, bool, error) {
	if keys.Empty() {
		return row.Span{}, false, nil
	}
	if !s.open {
		if may, err := p.MayCover(s.scan); !may {
			return row.Span{}, false, err
		}
		s.cursor.Open(p.Reader)
		s.open = true
	}
	edge := keys.Lo
	if reverse {
		edge = keys.Hi
	}
	span, ok, err := s.cursor.Find(edge, reverse)
	ok = ok && span.Overlaps(keys)
	span.Range = span.Intersect(p.Range)
	return span, ok, err
}
