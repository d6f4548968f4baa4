package record

import (
	"bytes"
	"errors"
	"regexp"
	"strconv"
	"unicode"
	"unicode/utf8"
)

// Escapes says how many times a file's text was escaped with backslashes. With the zero
// value the file must show that, wherever it matters.
type Escapes string

// The numbers of times.
const (
	NotEscaped   Escapes = "none"
	EscapedOnce  Escapes = "once"  // by PostgreSQL, MySQL, or cqlsh before Python 3.10
	EscapedTwice Escapes = "twice" // by cqlsh since
)

var (
	errUnknownEscape = errors.New("a backslash in it begins no known escape: check --format, --escapes and --null")
	errOctal         = errors.New(`its \0 before a digit is an octal escape to PostgreSQL, but a NUL to MySQL: ` +
		`write the character itself in the file`)
)

// escapeSet is what a backslash can stand before.
type escapeSet struct {
	letters map[byte]rune
	hex     bool // \xNN is a control character
	others  bool // anything but a letter or digit is itself
}

var (
	dumpLetters  = map[byte]rune{'n': '\n', 'r': '\r', 't': '\t', 'b': '\b', 'f': '\f', 'v': '\v', '0': 0, 'Z': 0x1a}
	dumpEscapes  = escapeSet{letters: dumpLetters, others: true}
	cqlshEscapes = escapeSet{letters: map[byte]rune{'n': '\n', 'r': '\r', 't': '\t'}, hex: true, others: true}
	innerEscapes = escapeSet{letters: cqlshEscapes.letters, hex: true}
)

// read returns what the text after a backslash stands for, and its length, or 0 if it is no escape.
func (e escapeSet) read(text []byte) (r rune, size int) {
	if len(text) == 0 {
		return 0, 0
	}
	if r, ok := e.letters[text[0]]; ok {
		return r, 1
	}
	if e.hex && text[0] == 'x' && len(text) >= 3 {
		n, err := strconv.ParseUint(string(text[1:3]), 16, 8)
		if err == nil && (unicode.IsControl(rune(n)) || n == '\u00a0') {
			return rune(n), 3
		}
	}
	r, size = utf8.DecodeRune(text)
	standsForItself := e.others && !isWord(string(r))
	if r == '\\' || standsForItself {
		return r, size
	}
	return 0, 0
}

// scratch holds the text of a record's fields that is not as the file has it.
type scratch []byte

// unescape appends text without one layer of escapes, and returns what it appended. A
// backslash that begins no escape stays, and is an error.
func (s *scratch) unescape(text []byte, escapes escapeSet) (plain []byte, err error) {
	start := len(*s)
	for {
		before, after, found := bytes.Cut(text, []byte{'\\'})
		*s = append(*s, before...)
		if !found {
			return (*s)[start:], err
		}
		r, size := escapes.read(after)
		if size == 0 {
			r = '\\'
			err = errUnknownEscape
		} else if len(after) > 1 && after[0] == '0' && '0' <= after[1] && after[1] <= '7' {
			err = errOctal
		}
		*s = utf8.AppendRune(*s, r)
		text = after[size:]
	}
}

// HasCQLSHEscape reports whether text has what looks like the inner of the two layers of
// escapes that COPY TO writes: \\, \n, \r, \t, or \xNN for another control character.
func HasCQLSHEscape(text []byte) bool {
	if bytes.IndexByte(text, '\\') < 0 {
		return false
	}
	plain, _ := new(scratch).unescape(text, innerEscapes) // other backslashes are text
	return len(plain) < len(text)
}

var (
	errLayers = errors.New("its backslashes may be one layer of escapes or two: " +
		"give --escapes once if cqlsh ran on a Python before 3.10, or else --escapes twice")
	errOneLayer = errors.New("it has one layer of escapes, and --escapes says twice")

	// twiceEscaped matches the fields that two layers of escapes can have made.
	twiceEscaped = regexp.MustCompile(`^(?:[^\\]|\\[^\\nrtx]|\\\\(?:\\\\|[nrt]|x(?:[0189][0-9a-f]|7f|a0)))*$`)
)

// layers finds how many times cqlsh escaped a file. It escapes text once itself. Python's
// CSV writer then doubles each backslash since 3.10, and before that quoted the field.
type layers struct {
	given Escapes
	// once and twice are set when a field has been seen that only that many layers make.
	once, twice bool
}

func newLayers(d *delimited, given Escapes) *layers {
	l := &layers{given: given}
	if given != "" {
		return l
	}
	for r := range d.preview() {
		for _, f := range r.Fields {
			if bytes.IndexByte(f.Text, '\\') >= 0 && !d.isNullMarker(f.Text) {
				_, _ = l.unescape(&d.scratch, f) // an error is reported when the record is read
			}
		}
	}
	return l
}

// unescape returns the text of f, which it appends to buf, and learns what f shows.
func (l *layers) unescape(buf *scratch, f Field) ([]byte, error) {
	plain, err := buf.unescape(f.Text, cqlshEscapes)
	if err != nil || l.given == EscapedOnce {
		return plain, err
	}
	if !twiceEscaped.Match(f.Text) {
		l.once = true
		if l.given == EscapedTwice {
			return nil, errOneLayer
		}
		return plain, nil
	}
	if bytes.IndexByte(plain, '\\') < 0 { // both readings are the same
		return plain, nil
	}
	l.twice = l.twice || f.Form != Quoted
	switch {
	case l.given == "" && l.once == l.twice:
		return nil, errLayers
	case l.given == EscapedTwice || l.twice:
		return buf.unescape(plain, innerEscapes)
	}
	return plain, nil
}
