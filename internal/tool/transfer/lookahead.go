package transfer

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/ringstone/ringstone/internal/tool/transfer/parse"
	"github.com/ringstone/ringstone/internal/tool/transfer/record"
)

// lookahead reads ahead in a file for the value that settles an ambiguous one, as 31/01/2024
// does 03/04/2024 in the same column. It starts when first asked, and reads the file at most once.
type lookahead struct {
	data    io.Reader
	layout  *layout
	options Options

	source  *source
	ended   bool
	assumed string // a column that got the likely habit, with nothing to show it
	escaped string // a column whose text was refused for want of --escapes
}

// habit returns the one of need.Among that a column shows, or else the likely one, or 0.
func (s *lookahead) habit(column int, need parse.Need) parse.Habit {
	if !s.open() {
		return 0
	}
	own := s.source.parsers[column]
	for !s.ended && own.Habits()&need.Among == 0 {
		s.step()
	}
	if shown := own.Habits() & need.Among; shown != 0 {
		return shown
	}
	if !s.mayAssume(need) {
		return 0
	}
	s.assumed = s.layout.columns[column].Name
	return need.Likely
}

// mayAssume reports whether there is a likely habit, and the file casts no doubt on it.
// Another column can do that, though it settles nothing: its 1,2 may be a list.
func (s *lookahead) mayAssume(need parse.Need) bool {
	if need.Likely == 0 || s.source.Delimiter == ';' { // the delimiter of the countries that write 1.234,5
		return false
	}
	return !slices.ContainsFunc(s.source.parsers, func(p *parse.Parser) bool {
		return p.Habits()&need.Among&^need.Likely != 0
	})
}

// withOtherFlags adds to a refusal the flags that the file needs and that it does not name,
// so that the user's next try is the last.
func (s *lookahead) withOtherFlags(refusal error) error {
	if !s.open() {
		return refusal
	}
	for !s.ended {
		s.step()
	}
	for column, p := range s.source.parsers {
		for _, need := range p.Needs() {
			settled := p.Habits()&need.Among != 0 || s.mayAssume(need)
			if !settled && !strings.Contains(refusal.Error(), need.Flag.Name()) {
				refusal = fmt.Errorf("%w; the file also needs %s, for column %.100q", refusal, need.Flag, s.layout.columns[column].Name)
			}
		}
	}
	if s.escaped != "" && !strings.Contains(refusal.Error(), "--escapes") {
		refusal = fmt.Errorf("%w; the file also needs --escapes once|none, for column %.100q", refusal, s.escaped)
	}
	return refusal
}

// open reports whether the file can be read. If not, the import itself will say why.
func (s *lookahead) open() bool {
	if s.source == nil && !s.ended {
		var err error
		s.source, err = openSource(s.data, s.layout, s.options, nil)
		s.ended = err != nil
	}
	return s.source != nil
}

func (s *lookahead) notes() []string {
	if s.assumed == "" {
		return nil
	}
	return []string{fmt.Sprintf("numbers such as 1.234 in column %.100q were read as fractions; --decimal-mark comma makes them thousands", s.assumed)}
}

// step shows the parsers one more record. Its faults are for the import itself to find.
func (s *lookahead) step() {
	r, err := s.source.Next()
	s.ended = err != nil
	if s.ended || r.Flaw != nil {
		return
	}
	sh := s.source.shapeOf(r)
	for i, f := range r.Fields {
		place := sh.places[i]
		if place < 0 || f.Form >= record.Number {
			continue
		}
		column := sh.columns[place]
		if !s.source.isText[column] {
			_, _ = s.source.value(column, f)
		} else if s.source.CheckEscapes(f) != nil {
			s.escaped = s.layout.columns[column].Name
		}
	}
}

func (s *lookahead) close() {
	if s.source != nil {
		s.source.Close()
	}
}
