package parse

import (
	"bytes"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/ringstone/ringstone/internal/tool/literal"
)

// numeral is the number ±digits × 10^exponent. Its zeros are as they were written.
type numeral struct {
	negative bool
	digits   []byte
	exponent int64
}

// trimmed returns n with no zero at either end of its digits.
func (n numeral) trimmed() numeral {
	short := bytes.TrimRight(n.digits, "0")
	n.exponent += int64(len(n.digits) - len(short))
	n.digits = bytes.TrimLeft(short, "0")
	if len(n.digits) == 0 {
		n.exponent = 0
	}
	return n
}

func (n numeral) appendTo(dst []byte) []byte {
	if n.negative {
		dst = append(dst, '-')
	}
	dst = append(dst, n.digits...)
	return strconv.AppendInt(append(dst, 'e'), n.exponent, 10)
}

func markOf(c byte) Convention {
	switch c {
	case '.':
		return DecimalPoint
	case ',':
		return DecimalComma
	}
	return 0
}

// numeral reads a number with its thousands perhaps set apart, and perhaps negative as
// accountants write it: 1,234.5, 1.234,5, 1 234,5, 1'234.5, (12) or 12-.
func (p *Parser) numeral(text []byte) (n numeral, err error) {
	text = toASCII(text)
	switch last := len(text) - 1; {
	case text[0] == '-' || text[0] == '+':
		n.negative = text[0] == '-'
		text = text[1:]
	case text[0] == '(' && text[last] == ')':
		n.negative = true
		text = text[1:last]
	case text[last] == '-':
		n.negative = true
		text = text[:last]
	}
	e := bytes.IndexAny(text, "eE")
	if e >= 0 {
		if n.exponent, err = strconv.ParseInt(string(text[e+1:]), 10, 40); err != nil {
			return n, p.malformed()
		}
		text = text[:e]
	}
	mark, err := p.decimalMark(text, e < 0)
	if err != nil {
		return n, err
	}
	p.digits = p.digits[:0]
	for i, c := range text {
		if isDigit(c) {
			p.digits = append(p.digits, c)
		} else if markOf(c) == mark {
			n.exponent -= int64(len(text) - i - 1)
		}
	}
	n.digits = p.digits
	return n, nil
}

// errTwoMarks is made once, since reading ahead may meet it in every row.
var errTwoMarks = ambiguous("the mark may be a decimal one or set thousands apart: give --decimal-mark point or comma")

// decimalMark returns the decimal mark of an unsigned number. Mostly only one of the two
// makes it well formed.
func (p *Parser) decimalMark(text []byte, mayGroup bool) (Convention, error) {
	switch point, comma := wellFormed(text, '.', mayGroup), wellFormed(text, ',', mayGroup); {
	case !point && !comma:
		return 0, p.malformed()
	case !bytes.ContainsAny(text, ".,"):
	case point && comma:
		need := Need{Flag: decimalMarkFlag, Among: Marks}
		if bytes.IndexByte(text, '.') >= 0 && !literal.IsInteger(p.kind) {
			need.Likely = DecimalPoint
		}
		if mark := p.resolve(need); mark != 0 {
			return mark, nil
		}
		return 0, errTwoMarks
	case point && !p.adopt(DecimalPoint, Marks):
		return 0, p.refuse("the column's decimal mark is a comma (--decimal-mark), and this number does not fit that")
	case comma && !p.adopt(DecimalComma, Marks):
		return 0, p.refuse("the column's decimal mark is a point (--decimal-mark), and this number does not fit that")
	case comma:
		return DecimalComma, nil
	}
	return DecimalPoint, nil
}

// wellFormed reports whether text is an unsigned number if mark is the decimal one.
func wellFormed(text []byte, mark byte, mayGroup bool) bool {
	whole, fraction, _ := bytes.Cut(text, []byte{mark})
	first := countDigits(whole)
	switch {
	case !allDigits(fraction):
		return false
	case first == len(whole):
		return len(whole)+len(fraction) > 0
	case !mayGroup || first < 1 || first > 3 || whole[0] == '0' || strings.IndexByte(".,' ", whole[first]) < 0:
		return false
	}
	for separator, rest := whole[first], whole[first:]; ; {
		size := countDigits(rest[1:])
		rest = rest[1+size:]
		if len(rest) == 0 {
			return size == 3
		}
		isIndian := size == 2 && separator == ',' // as in 12,34,567
		if rest[0] != separator || (size != 3 && !isIndian) {
			return false
		}
	}
}

// needsDecimalComma reports whether an unsigned number has marks that a decimal point does not explain.
func needsDecimalComma(text []byte) bool {
	if e := bytes.IndexAny(text, "eE"); e >= 0 {
		text = text[:e]
	}
	return bytes.ContainsAny(text, ".,") && !wellFormed(text, '.', true)
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func allDigits(text []byte) bool { return countDigits(text) == len(text) }

// countDigits returns how many digits text begins with.
func countDigits(text []byte) (n int) {
	for n < len(text) && isDigit(text[n]) {
		n++
	}
	return n
}

// toASCII replaces the typographic and full-width characters of numbers and times. It
// returns text itself if that is ASCII.
func toASCII(text []byte) []byte {
	var seen byte
	for _, c := range text {
		seen |= c
	}
	if seen < utf8.RuneSelf {
		return text
	}
	return bytes.Map(func(r rune) rune {
		switch {
		case r >= '！' && r <= '～':
			return r - '！' + '!'
		case r == '−' || r == '–':
			return '-'
		case r == '\u00a0' || r == '\u202f' || r == '\u2009':
			return ' '
		case r == '’':
			return '\''
		}
		return r
	}, text)
}
