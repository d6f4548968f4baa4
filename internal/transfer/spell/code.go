package spell

import (
	"bytes"
	"math/bits"
	"regexp"
)

// notation is what a column's numbers show of how they were written. It tells quantities
// from the codes that only look like them, and that a number would not give back.
type notation struct {
	// Bit n of scales is set if a fraction had n digits, and padded if one ended in a zero
	// that it did not need.
	scales uint64
	padded bool

	bareExponent bool // as in 1E2
	fraction     bool // as in 2.5
	quantity     bool // as in -2.5, 1,234.5 or 1e-05, which no code looks like

	pair         bool // a quoted "1,2", which may be a list
	decimalComma bool // a number with a comma that is no such pair
}

func (n *notation) add(number []byte, mayBeList bool) {
	if countDigits(number) == len(number) {
		return
	}
	unsigned := bytes.TrimPrefix(number, []byte("-"))
	whole := unsigned[:countDigits(unsigned)]
	rest := unsigned[len(whole):]
	if len(rest) > 1 && rest[0]|0x20 == 'e' {
		// Programs write one digit before the exponent, and a point or else the exponent's sign.
		if len(whole) == 1 && (rest[1] == '-' || rest[1] == '+') {
			n.quantity = true
		} else {
			n.bareExponent = true
		}
		return
	}
	if mayBeList && isRisingPair(number) {
		n.pair = true
		return
	}
	n.decimalComma = n.decimalComma || bytes.Contains(rest, []byte(","))
	fraction, pointed := bytes.CutPrefix(rest, []byte("."))
	isPlain := pointed && countDigits(fraction) == len(fraction)
	n.quantity = n.quantity || !isPlain || len(unsigned) < len(number)
	if isPlain && len(fraction) > 0 {
		n.fraction = true
		n.scales |= 1 << len(fraction)
		n.padded = n.padded || len(fraction) > 1 && fraction[len(fraction)-1] == '0'
	}
}

// isRisingPair reports whether text could list two small numbers in order, as 1,2 and 9,12 do.
func isRisingPair(text []byte) bool {
	first, second, _ := bytes.Cut(text, []byte(","))
	for _, part := range [...][]byte{first, second} {
		if len(part) < 1 || len(part) > 2 || part[0] == '0' || countDigits(part) < len(part) {
			return false
		}
	}
	return len(first) < len(second) || len(first) == len(second) && bytes.Compare(first, second) < 0
}

// mayBeCodes reports whether the numbers are better kept as text. In a key 3.1 and 3.10 must
// not become one, even if they are quantities.
func (n *notation) mayBeCodes(key bool) bool {
	// A program pads all its fractions alike, or none. Others are versions and the like.
	paddedUnalike := n.padded && bits.OnesCount64(n.scales) > 1
	return paddedUnalike && (key || !n.quantity) ||
		n.bareExponent && !n.fraction && !n.quantity ||
		n.pair && !n.decimalComma
}

var (
	// isShortCode matches a version, a sort code and a date without its century.
	isShortCode = regexp.MustCompile(`^(\d\d?[.-]){2}\d\d$`).Match
	// isRelease matches a version that is numbered by its year.
	isRelease = regexp.MustCompile(`^\d{4}\.\d+\.\d+$`).Match
	// hasOddYear matches three numbers, of which one has four digits and is no year near ours.
	hasOddYear = regexp.MustCompile(`^` + oddYear + `([./-]\d+){2}$|^(\d+[./-]){2}` + oddYear + `$`).Match
)

const oddYear = `([03-9]\d|1[0-7]|2[1-9])\d\d`

// mayBeCode reports whether a text that reads as a date may as well be a version or the
// number of a part: 1.2.10, 2024.1.3, 6.1.7601. The user's options can say that it is a date.
func mayBeCode(text []byte, o Options) bool {
	return len(text) <= len("12-34-56") && o.FirstYear == 0 && isShortCode(text) ||
		len(text) > 4 && text[4] == '.' && o.Habits&YearFirst == 0 && isRelease(text) ||
		len(text) < dateLen && hasOddYear(text)
}
