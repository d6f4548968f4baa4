// Package humanize puts counts, sizes and untrusted text in words, so that both commands
// print them alike. Each function stands alone, and none returns a character that a
// terminal would obey.
package humanize

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Count returns a number and its noun, which takes an s unless the number is one.
func Count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// Size returns a count of bytes in the largest binary unit that it reaches.
func Size(bytes int64) string {
	if bytes < 1<<10 {
		return fmt.Sprint(bytes, " B")
	}
	size := float64(bytes) / (1 << 10)
	prefixes := "KMGTPE"
	for size >= 1023.95 { // what would round to 1024.0
		size /= 1 << 10
		prefixes = prefixes[1:]
	}
	return fmt.Sprintf("%.1f %ciB", size, prefixes[0])
}

// Name returns text as it is, or in quotes if it is empty, or holds a control character, or could
// pass for several names.
func Name(text string) string {
	if quoted := strconv.Quote(text); text == "" || len(quoted) != len(text)+2 || strings.Contains(text, ",") {
		return quoted
	}
	return text
}

// Printable escapes whatever in s a terminal would obey, or could not show.
func Printable(s string) string {
	if utf8.ValidString(s) && !strings.ContainsFunc(s, isUnprintable) {
		return s
	}
	var b strings.Builder
	for len(s) > 0 {
		r, n := utf8.DecodeRuneInString(s)
		invalid := r == utf8.RuneError && n == 1
		if invalid || isUnprintable(r) {
			b.WriteString(strings.Trim(strconv.Quote(s[:n]), `"`))
		} else {
			b.WriteString(s[:n])
		}
		s = s[n:]
	}
	return b.String()
}

func isUnprintable(r rune) bool { return !unicode.IsGraphic(r) }
