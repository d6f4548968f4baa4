package record

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
)

// repeatedHeader recognises the header where it comes again, as it does in joined files.
type repeatedHeader struct {
	*Record
	// sorted has the header's names. It is nil if the user has named the fields or the
	// header's line, so that the same names in another order are just a row.
	sorted []string
	note   func(format string, args ...any) // nil once it has been called
}

// canTellFromRows reports whether a row of data could be told from a header. It could not
// if that has one name, or only names that a writer must quote, and so cannot quote to mark as data.
func canTellFromRows(header *Record) bool {
	quotedByChoice := func(name string) bool {
		return isWord(strings.ReplaceAll(name, " ", "")) && name == strings.TrimSpace(name)
	}
	return len(header.Fields) > 1 && (!allQuoted(header) || slices.ContainsFunc(namesOf(header), quotedByChoice))
}

// check reports whether r is the header again. If r has the same names in another order
// the file must end there, since skipping r might swap the columns of the rows after it.
func (h *repeatedHeader) check(r *Record) (isHeader bool, err error) {
	raw := bytes.TrimPrefix(r.Raw, []byte(byteOrderMark))
	switch {
	case len(raw) != len(h.Raw):
	case bytes.Equal(raw, h.Raw):
		if h.note != nil {
			h.note("the header comes again on line %d, as where files were joined, and was not taken for a row", r.Line)
			h.note = nil
		}
		return true, nil
	case h.isReordered(r):
		const advice = "if files were joined here, import them apart; if it is a row, give --header-line"
		return false, &Error{Line: r.Line, Err: fmt.Errorf("it has the header's names in another order: %s %d", advice, h.Line)}
	}
	return false, nil
}

// isReordered reports whether the fields of r are the header's names, in any order.
func (h *repeatedHeader) isReordered(r *Record) bool {
	var names []string
	for _, f := range r.Fields {
		if f.Form == Cell {
			f.Text = bytes.Trim(bytes.TrimPrefix(f.Text, []byte(byteOrderMark)), " ")
		}
		at := slices.IndexFunc(h.sorted, func(name string) bool { return name == string(f.Text) })
		if at < 0 {
			return false
		}
		names = append(names, h.sorted[at])
	}
	slices.Sort(names)
	return slices.Equal(names, h.sorted)
}
