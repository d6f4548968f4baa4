package record

import (
	"bytes"
	"errors"
	"regexp"
	"strconv"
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
	errOctal         = errors.New(`its \0 before a digit is an octal escape to PostgreSQL, but a NUL to MySQL: write the character itself in the file`)
)

// escapeSet is what a backslash can stand before.
type escapeSet struct {
	letters map[byte]rune
	hex     bool // \xNN is a control character
	others  bool // anything but a letter or digit is itself
}

var (
	dumpEscapes  = escapeSet{letters: map[byte]rune{'n': '\n', 'r': '\r', 't': '\t', 'b': '\b', 'f': '\f', 'v': '\v', '0': 0, 'Z': 0x1a}, others: true}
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
		if err == nil && (n < ' ' || n >= 0x7f && n <= 0xa0) {
			return rune(n), 3
		}
	}
	r, size = utf8.DecodeRune(text)
	if r == '\\' || e.others && !isWord(string(r)) {
		return r, size
	}
	return 0, 0
}

// unescape appends text to buf without one layer of escapes. A backslash that begins none
// stays, and is an error.
func unescape(buf, text []byte, escapes escapeSet) (plain, grown []byte, err error) {
	start := len(buf)
	for {
		before, after, found := bytes.Cut(text, []byte{'\\'})
		buf = append(buf, before...)
		if !found {
			return buf[start:], buf, err
		}
		r, size := escapes.read(after)
		if size == 0 {
			r = '\\'
			err = errUnknownEscape
		} else if len(after) > 1 && after[0] == '0' && '0' <= after[1] && after[1] <= '7' {
			err = errOctal
		}
		buf = utf8.AppendRune(buf, r)
		text = after[size:]
	}
}

// UnescapeCQLSH undoes the inner of the two layers of escapes that COPY TO writes: \\,
// \n, \r, \t, and \xNN for other control characters. It returns text itself if that has
// no backslash, and otherwise bytes that it appends to buf.
func UnescapeCQLSH(buf, text []byte) (plain, grown []byte) {
	if bytes.IndexByte(text, '\\') < 0 {
		return text, buf
	}
	plain, grown, _ = unescape(buf, text, innerEscapes) // other backslashes are text
	return plain, grown
}

var (
	errLayers   = errors.New("its backslashes may be one layer of escapes or two: give --escapes once if cqlsh ran on a Python before 3.10, or else --escapes twice")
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
	var r Record
	for ahead := d.ahead(); given == "" && ahead.next(&r) == nil; {
		for _, f := range r.Fields {
			if bytes.IndexByte(f.Text, '\\') >= 0 && !d.isNullMarker(f.Text) {
				_, _, _ = l.unescape(nil, f) // its flaw is reported when its turn comes
			}
		}
	}
	return l
}

// unescape appends the text of f to buf, and learns what f shows.
func (l *layers) unescape(buf []byte, f Field) (plain, grown []byte, err error) {
	plain, buf, err = unescape(buf, f.Text, cqlshEscapes)
	if err != nil || l.given == EscapedOnce {
		return plain, buf, err
	}
	if !twiceEscaped.Match(f.Text) {
		l.once = true
		if l.given == EscapedTwice {
			return nil, buf, errOneLayer
		}
		return plain, buf, nil
	}
	if bytes.IndexByte(plain, '\\') < 0 {
		return plain, buf, nil
	}
	l.twice = l.twice || f.Form != Quoted
	switch {
	case l.given == "" && l.once == l.twice:
		return nil, buf, errLayers
	case l.given == EscapedTwice || l.twice:
		return unescape(buf, plain, innerEscapes)
	}
	return plain, buf, nil
}
