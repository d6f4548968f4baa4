package parse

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

	fraction     bool // as in 2.5
	quantity     bool // as in 1,234 or 1.5e-08, which no code looks like
	bareExponent bool // as in 1E2
	list         bool // as in 101,102,103
	decimalComma bool // as in 1,2 or 1.100.200, where nothing says that the mark is a comma
}

func (n *notation) add(number []byte, commaIsMark bool) {
	number = bytes.Trim(toASCII(number), "-()")
	rest := number[countDigits(number):]
	fraction, hasPoint := bytes.CutPrefix(rest, []byte("."))
	switch {
	case len(rest) == 0:
	case hasPoint && allDigits(fraction):
		n.fraction = true
		n.scales |= 1 << len(fraction)
		needlessZero := len(fraction) > 1 && fraction[len(fraction)-1] == '0'
		n.padded = n.padded || needlessZero
	case commaIsMark && rest[0] == ',' && wellFormed(number, ',', false):
		n.quantity = true
	case isBareExponent(number):
		n.bareExponent = true
	case mayBeList(number):
		n.list = true
	case !commaIsMark && needsDecimalComma(number):
		n.decimalComma = true
	case bytes.ContainsAny(rest, ".,"):
		n.quantity = true
	}
}

// mayBeCodes reports whether the numbers are better kept as text. In a key 3.1 and 3.10 must
// not become one, even if they are quantities.
func (n *notation) mayBeCodes(key bool) bool {
	// A program pads all its fractions alike, or none. Others are versions and the like.
	paddedUnalike := n.padded && bits.OnesCount64(n.scales) > 1
	mayBeVersions := paddedUnalike && (key || !n.quantity)
	onlyCodes := (n.bareExponent || n.list) && !n.fraction && !n.quantity
	return n.decimalComma || mayBeVersions || onlyCodes
}

var (
	// isBareExponent matches what no program writes: it has a point, or one digit and a signed exponent.
	isBareExponent = regexp.MustCompile(`^(\d[eE]|\d\d+[eE][-+]?)\d+$`).Match
	// mayBeList matches thousands, or India's lakhs, whose groups could be like numbers in a row.
	mayBeList = regexp.MustCompile(`^(\d{3}|\d\d?(,[1-9]\d)+)(,[1-9]\d\d)+$`).Match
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
	shortCode := len(text) <= len("12-34-56") && o.FirstYear == 0 && isShortCode(text)
	release := len(text) > 4 && text[4] == '.' && o.Conventions&YearFirst == 0 && isRelease(text)
	partNumber := len(text) < dateLen && hasOddYear(text)
	return shortCode || release || partNumber
}
