package transfer

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/transfer/parse"
)

// The results of matcher.find that are no column's index.
const (
	unknown = -1 - iota
	ignored
)

// matcher finds the column that a file's name for a field means.
type matcher struct {
	exact, folded map[string]int // each column's index, by its name and by that folded
	options       Options
	renames       []string // the keys of options.Rename, sorted
}

func newMatcher(columns []engine.Column, o Options) *matcher {
	m := &matcher{exact: map[string]int{}, folded: map[string]int{}, options: o, renames: slices.Sorted(maps.Keys(o.Rename))}
	for i, c := range columns {
		m.exact[c.Name] = i
		if _, taken := m.folded[parse.FoldName(c.Name)]; taken {
			i = unknown // only the exact name tells them apart
		}
		m.folded[parse.FoldName(c.Name)] = i
	}
	return m
}

// find returns the index of a field's column, unknown or ignored. All has the names of
// the record's fields, if they are known.
func (m *matcher) find(field string, all ...string) int {
	leftOut := m.options.File.Columns != nil && field == "-"
	if leftOut || indexInFlag(m.options.Ignore, field, all) >= 0 {
		return ignored
	}
	name := m.renamed(field, all)
	if i, ok := m.exact[name]; ok {
		return i
	}
	if i, ok := m.folded[parse.FoldName(name)]; ok {
		return i
	}
	return unknown
}

// isKnown reports whether name, as a header has it, means a column or is in a flag.
func (m *matcher) isKnown(name string) bool {
	if name == "" {
		return false
	}
	listed := slices.ContainsFunc(m.options.File.Columns, func(column string) bool { return parse.FoldName(column) == parse.FoldName(name) })
	return listed || m.find(name) != unknown || m.find(string(unguard([]byte(name)))) != unknown
}

// renamed returns the name that --rename gives a field, or else its own.
func (m *matcher) renamed(field string, all []string) string {
	if i := indexInFlag(m.renames, field, all); i >= 0 {
		return m.options.Rename[m.renames[i]]
	}
	return field
}

// indexInFlag returns the index of the name, among those given to a flag, that means field,
// or -1. It is stricter than folding, so that leaving out _id does not drop id too: only case
// may differ, and only if no other of the record's fields has the exact name.
func indexInFlag(given []string, field string, all []string) int {
	if i := slices.Index(given, field); i >= 0 {
		return i
	}
	return slices.IndexFunc(given, func(name string) bool {
		return strings.EqualFold(norm.NFC.String(name), norm.NFC.String(field)) && !slices.Contains(all, name)
	})
}

// snakeCase returns a name that CQL needs no quotes for, as far as its letters allow.
func snakeCase(name string) string {
	var words strings.Builder
	last := ' '
	for _, r := range norm.NFC.String(name) {
		if parse.IsWordRune(r) {
			isCamelCase := unicode.IsUpper(r) && unicode.IsLower(last)
			if words.Len() > 0 && (isCamelCase || !parse.IsWordRune(last)) {
				words.WriteByte('_')
			}
			words.WriteRune(unicode.ToLower(r))
		}
		last = r
	}
	return cmp.Or(words.String(), name)
}

// KeyInCaseOf returns key with each name that is not among names replaced by the one that
// differs from it only in case, if there is one.
func KeyInCaseOf(key []engine.Column, names []string) []engine.Column {
	key = slices.Clone(key)
	for i, c := range key {
		if match := indexInFlag(names, c.Name, nil); match >= 0 {
			key[i].Name = names[match]
		}
	}
	return key
}

func namesOf(columns []engine.Column) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	return names
}
