package parse

import (
	"bytes"
	"math"
	"strconv"

	"github.com/ringstone/ringstone/internal/tool/literal"
	"github.com/ringstone/ringstone/keycodec"
)

func isSigned(k keycodec.Kind) bool { return k >= keycodec.KindTinyint && k <= keycodec.KindBigint }

// Every number of so many digits is exact in an int64, and comes back from a double or
// from a float.
const int64Digits, doubleDigits, floatDigits = 18, 15, 6

var powersOfTen = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

// plainNumber is the fast path for most numbers: a sign, a few digits, and perhaps the
// decimal mark that the column is known to have.
func (p *Parser) plainNumber(text []byte) (v keycodec.Value, ok bool) {
	isFloat := literal.IsFloat(p.kind)
	if len(text) == 0 || len(text) > int64Digits || (!isFloat && !isSigned(p.kind)) {
		return v, false
	}
	sign := int64(1)
	if text[0] == '-' {
		sign = -1
		text = text[1:]
	}
	n := int64(0)
	digits := len(text)
	scale := 0
	for i, c := range text {
		switch {
		case isDigit(c):
			n = n*10 + int64(c-'0')
		case isFloat && digits == len(text) && p.conventions&markOf(c) != 0: // the first mark
			digits--
			scale = digits - i
		default:
			return v, false
		}
	}
	// Both operands of each division are exact, so it rounds once, to the nearest.
	switch {
	case digits == 0:
	case p.kind == keycodec.KindDouble && digits <= doubleDigits:
		f := float64(n) / powersOfTen[scale] * float64(sign)
		return keycodec.FromWord(p.kind, math.Float64bits(f)), true
	case p.kind == keycodec.KindFloat && digits <= floatDigits:
		f := float32(n) / float32(powersOfTen[scale]) * float32(sign)
		return keycodec.FromWord(p.kind, uint64(math.Float32bits(f))), true
	case isSigned(p.kind):
		v = keycodec.FromWord(p.kind, uint64(sign*n))
		return v, v.Check() == nil
	}
	return v, false
}

func (p *Parser) number(text []byte) (keycodec.Value, error) {
	if literal.IsFloat(p.kind) {
		switch {
		case isAmong(text, "NaN", "-NaN"):
			return p.canonical([]byte("NaN"))
		case isAmong(text, "Infinity", "+Infinity", "Inf", "+Inf", "∞"):
			return p.canonical([]byte("Infinity"))
		case isAmong(text, "-Infinity", "-Inf", "-∞"):
			return p.canonical([]byte("-Infinity"))
		}
	}
	n, err := p.numeral(text)
	switch {
	case err != nil:
		return keycodec.Value{}, err
	case literal.IsFloat(p.kind):
		return p.float(n)
	case literal.IsInteger(p.kind):
		return p.integer(n)
	}
	p.buf = n.appendTo(p.buf[:0])
	return p.canonical(p.buf)
}

// integer takes any spelling of a whole number, such as 12.0 or 1.2e1.
func (p *Parser) integer(n numeral) (keycodec.Value, error) {
	const maxZeros = 160_000 // more than a varint has
	n = n.trimmed()
	negative := n.negative && len(n.digits) > 0
	switch {
	case n.exponent < 0:
		return keycodec.Value{}, p.refuse("it is not a whole number")
	case n.exponent > maxZeros, p.kind != keycodec.KindVarint && n.exponent > 20, p.kind == keycodec.KindUint64 && negative:
		return keycodec.Value{}, p.refuse("out of range")
	}
	p.buf = p.buf[:0]
	if negative {
		p.buf = append(p.buf, '-')
	}
	p.buf = append(append(p.buf, '0'), n.digits...)
	for range n.exponent {
		p.buf = append(p.buf, '0')
	}
	return p.canonical(p.buf)
}

// float refuses a number whose digits the nearest float would not give back.
func (p *Parser) float(n numeral) (keycodec.Value, error) {
	bits := 64
	if p.kind == keycodec.KindFloat {
		bits = 32
	}
	p.buf = n.appendTo(p.buf[:0])
	f, err := strconv.ParseFloat(string(p.buf), bits) // canonical would allocate
	if err != nil {
		return keycodec.Value{}, p.refuse("out of range")
	}
	n = n.trimmed()
	if !p.options.Round && !p.prints(f, -1, bits, n.digits) && !p.prints(f, len(n.digits)-1, bits, n.digits) {
		nearest := strconv.FormatFloat(f, 'g', -1, bits)
		return keycodec.Value{}, p.wouldRound("it would be rounded to " + nearest + ", which --round allows")
	}
	if p.kind == keycodec.KindFloat {
		return keycodec.FromWord(p.kind, uint64(math.Float32bits(float32(f)))), nil
	}
	return keycodec.FromWord(p.kind, math.Float64bits(f)), nil
}

// prints reports whether f has the given significant digits at a precision of strconv's.
func (p *Parser) prints(f float64, precision, bits int, digits []byte) bool {
	p.buf = strconv.AppendFloat(p.buf[:0], math.Abs(f), 'e', precision, bits)
	printed, _, _ := bytes.Cut(p.buf, []byte("e"))
	if len(printed) > 1 {
		printed[1] = printed[0] // over the point
		printed = printed[1:]
	}
	return bytes.Equal(bytes.TrimRight(printed, "0"), digits)
}
