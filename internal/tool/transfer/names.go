package transfer

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/transfer/record"
)

// The results of matcher.find that are no column's index.
const (
	unknown = -1 - iota
	ignored
)

// matcher finds the column that a file's name for a field means.
type matcher struct {
	exact, folded   map[string]int
	rename          map[string]string
	renames, ignore []string // the fields that the user has named
	listed          bool     // the user has listed the fields, and so "-" is none
}

func newMatcher(columns []engine.Column, o Options) *matcher {
	m := &matcher{exact: map[string]int{}, folded: map[string]int{}, listed: o.File.Columns != nil}
	m.rename = o.Rename
	m.renames = slices.Sorted(maps.Keys(o.Rename))
	m.ignore = o.Ignore
	for i, c := range columns {
		m.exact[c.Name] = i
		if _, taken := m.folded[fold(c.Name)]; taken {
			i = unknown // only the exact name tells them apart
		}
		m.folded[fold(c.Name)] = i
	}
	return m
}

// find returns the index of a field's column, unknown or ignored. Its record has the
// fields of all, if that is known.
func (m *matcher) find(field string, all ...string) int {
	if meaning(m.ignore, field, all) >= 0 || m.listed && field == "-" {
		return ignored
	}
	name := m.renamed(field, all)
	if i, ok := m.exact[name]; ok {
		return i
	}
	if i, ok := m.folded[fold(name)]; ok {
		return i
	}
	return unknown
}

// distinct gives names to a header's unnamed and repeated fields. One that the user leaves
// out, or renames while it has no name, stays as the header has it.
func (m *matcher) distinct(header []string, format record.Format) []string {
	if format.IsJSON() || m.listed {
		return header
	}
	names := record.DistinctNames(header)
	for i, name := range header {
		if m.find(name, header...) == ignored || name == "" && m.rename[name] != "" {
			names[i] = name
		}
	}
	return names
}

func (m *matcher) renamed(field string, all []string) string {
	if i := meaning(m.renames, field, all); i >= 0 {
		return m.rename[m.renames[i]]
	}
	return field
}

// meaning returns the index of the one of given that means field, or -1. It is stricter
// than fold, lest leaving out _id drop id too: only case may differ, and only if no other
// of all the record's fields has the very name.
func meaning(given []string, field string, all []string) int {
	if i := slices.Index(given, field); i >= 0 {
		return i
	}
	return slices.IndexFunc(given, func(name string) bool {
		return strings.EqualFold(norm.NFC.String(name), norm.NFC.String(field)) && !slices.Contains(all, name)
	})
}

// fieldName undoes what a CSVWriter does to a header.
func fieldName(header string, guarded bool) string {
	if guarded {
		return string(unguard([]byte(header)))
	}
	return header
}

// fold reduces a name to its letters and digits in lower case, so that "Device ID",
// deviceId and device_id are one. A name without any stays as it is.
func fold(name string) string {
	return cmp.Or(strings.Map(func(r rune) rune {
		if isWordRune(r) {
			return unicode.ToLower(unicode.ToUpper(r))
		}
		return -1
	}, norm.NFC.String(name)), strings.TrimSpace(name))
}

func isWordRune(r rune) bool { return unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) }

// snakeCase returns a name that CQL needs no quotes for, as far as its letters allow.
func snakeCase(name string) string {
	var words strings.Builder
	last := ' '
	for _, r := range norm.NFC.String(name) {
		if isWordRune(r) {
			if words.Len() > 0 && (!isWordRune(last) || unicode.IsUpper(r) && unicode.IsLower(last)) {
				words.WriteByte('_')
			}
			words.WriteRune(unicode.ToLower(r))
		}
		last = r
	}
	return cmp.Or(words.String(), name)
}

func namesOf(columns []engine.Column) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	return names
}
