package transfer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ringstone/ringstone/internal/tool/transfer/parse"
	"github.com/ringstone/ringstone/internal/tool/transfer/record"
)

// lookahead is a second reader of a file. It finds the value that resolves an ambiguous one,
// as 31/01/2024 does 03/04/2024 in the same column. It starts when first asked, and reads
// the file at most once.
type lookahead struct {
	open   func() (*source, error)
	source *source // nil until it has been opened
	ended  bool

	// These name a column, for a message.
	assumed string // it got the likely convention, which none of its values showed
	escaped string // its text was refused for want of --escapes
}

// convention returns the one of need.Among that a column shows, or else the likely one, or 0.
func (a *lookahead) convention(column int, need parse.Need) parse.Convention {
	shown := func() parse.Convention { return a.source.parsers[column].Conventions() & need.Among }
	switch {
	case !a.readUntil(func() bool { return shown() != 0 }):
		return 0
	case shown() == 0 && a.mayAssume(need):
		a.assumed = a.source.columns[column].Name
		return need.Likely
	}
	return shown()
}

// mayAssume reports whether there is a likely convention, and nothing in the file speaks
// against it. Another column can do that, though it resolves nothing: its 1,2 may be a list.
func (a *lookahead) mayAssume(need parse.Need) bool {
	if need.Likely == 0 || a.source.Delimiter == ';' { // the delimiter of the countries that write 1.234,5
		return false
	}
	unlikely := need.Among &^ need.Likely
	return !slices.ContainsFunc(a.source.parsers, func(p *parse.Parser) bool { return p.Conventions()&unlikely != 0 })
}

// withOtherFlags adds to a refusal the flags that the file needs and that it does not name,
// so that the user's next try is the last.
func (a *lookahead) withOtherFlags(refusal error) error {
	if !a.readUntil(func() bool { return false }) {
		return refusal
	}
	add := func(flag, column string) {
		if name, _, _ := strings.Cut(flag, " "); !strings.Contains(refusal.Error(), name) {
			refusal = fmt.Errorf("%w; the file also needs %s, for column %.100q", refusal, flag, column)
		}
	}
	for column, p := range a.source.parsers {
		for _, need := range p.Needs() {
			if p.Conventions()&need.Among == 0 && !a.mayAssume(need) {
				add(need.Flag, a.source.columns[column].Name)
			}
		}
	}
	if a.escaped != "" {
		add("--escapes once|none", a.escaped)
	}
	return refusal
}

// readUntil shows records to the parsers until done is true or the file ends. It returns
// false if the file cannot be opened. All errors are left for the import itself to report.
func (a *lookahead) readUntil(done func() bool) (opened bool) {
	if a.source == nil && !a.ended {
		a.source, _ = a.open()
		a.ended = a.source == nil
	}
	for !a.ended && !done() {
		r, err := a.source.Next()
		a.ended = err != nil
		if err == nil && r.Problem == nil {
			a.observe(r)
		}
	}
	return a.source != nil
}

func (a *lookahead) observe(r *record.Record) {
	s := a.source
	fields := s.mappingOf(r.Names).fields
	for i, f := range r.Fields {
		switch column := fields[i].column; {
		case column < 0 || f.Form >= record.Number:
		case !s.isText[column]:
			_, _ = s.value(column, f) // the parser remembers what the value shows and needs
		case s.CheckEscapes(f) != nil:
			a.escaped = s.columns[column].Name
		}
	}
}

func (a *lookahead) close() {
	if a.source != nil {
		a.source.Close()
	}
}
