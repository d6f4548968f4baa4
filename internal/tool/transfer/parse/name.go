package parse

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/ringstone/ringstone/internal/tool/literal"
)

// FoldName reduces a name to its letters and digits in lower case, so that "Device ID",
// deviceId and device_id are one. A name without any stays as it is.
func FoldName(name string) string {
	return cmp.Or(strings.Map(func(r rune) rune {
		if IsWordRune(r) {
			return unicode.ToLower(unicode.ToUpper(r))
		}
		return -1
	}, norm.NFC.String(name)), strings.TrimSpace(name))
}

// IsWordRune reports whether r is a letter, a digit or a mark on one.
func IsWordRune(r rune) bool { return unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) }

// FieldIndex returns the index of the struct's field that a file means by name, or -1. That is the
// field with this very name, or else the only one whose name folds as it does.
func FieldIndex(s *literal.Shape, name string) int {
	if i := s.FieldNamed(name); i >= 0 {
		return i
	}
	folded := FoldName(name)
	foldsAlike := func(f literal.FieldShape) bool { return FoldName(f.Name) == folded }
	i := slices.IndexFunc(s.Fields, foldsAlike)
	if i < 0 || slices.ContainsFunc(s.Fields[i+1:], foldsAlike) {
		return -1
	}
	return i
}
