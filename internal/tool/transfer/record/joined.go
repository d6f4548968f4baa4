package record

import (
	"bytes"
	"slices"
	"strings"
)

// joints finds the places where files were joined: the lines that are the header again.
type joints struct {
	header *Record
	// sorted has the header's names. It is nil if the user has named the fields or the
	// header's line, so that the same names in another order are just a row.
	sorted []string
	first  int // the line of the first one found
}

// newJoints returns nil if a row of data could not be told from this header: it has one
// name, or only names that a writer must quote, and so cannot quote to mark as data.
func newJoints(header, line *Record, given bool) *joints {
	names := namesOf(line)
	quotedByChoice := func(name string) bool {
		return isWord(strings.ReplaceAll(name, " ", "")) && name == strings.TrimSpace(name)
	}
	if len(names) < 2 || allQuoted(line) && !slices.ContainsFunc(names, quotedByChoice) {
		return nil
	}
	j := &joints{header: header}
	if !given {
		j.sorted = slices.Sorted(slices.Values(names))
	}
	return j
}

// take reports whether r is the header again.
func (j *joints) take(r *Record) bool {
	if !bytes.Equal(bytes.TrimPrefix(r.Raw, []byte(byteOrderMark)), j.header.Raw) {
		return false
	}
	if j.first == 0 {
		j.first = r.Line
	}
	return true
}

// isReordered reports whether r, which is not the header, has the same names, quoted alike.
func (j *joints) isReordered(r *Record) bool {
	if len(bytes.TrimPrefix(r.Raw, []byte(byteOrderMark))) != len(j.header.Raw) {
		return false
	}
	var names []string
	for _, f := range r.Fields {
		if f.Form == Cell {
			f.Text = bytes.Trim(bytes.TrimPrefix(f.Text, []byte(byteOrderMark)), " ")
		}
		at := slices.IndexFunc(j.sorted, func(name string) bool { return name == string(f.Text) })
		if at < 0 {
			return false
		}
		names = append(names, j.sorted[at])
	}
	slices.Sort(names)
	return slices.Equal(names, j.sorted)
}
