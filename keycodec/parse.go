package keycodec

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"strconv"
	"strings"
)

// Parse returns the valid value of type t that text spells, or an
// [ErrBadValue]. It reads the forms of [Value.String], and also: hex digits
// and exponents in either case; True and TRUE; a plus sign; a fraction of a
// second of up to nine digits, or none; a space for the T of a timestamp or
// instant, and an offset such as -05:00 or -0500 for its Z; a duration in weeks,
// or in ISO 8601's forms, such as P1DT2H. It trims no space
// and rounds nothing, except a float or double to the nearest one.
//
// It reads the forms of [Type.Format] too. In a nested value, spaces may stand between
// the parts, any element may be quoted, a struct's fields may come in any order or be
// left out, and the rest is as for [Type.Collect]. The result is null only for an
// empty collection or a struct of nulls, and only if that is not frozen.
func (t Type) Parse(text string) (Value, error) {
	if k := t.scalarKind(); k != KindNull {
		v, _, err := appendParsed(nil, k, text)
		return v, err
	}
	tree, err := t.tree()
	if err != nil {
		return Value{}, err
	}
	return tree.parseLiteral(text)
}

func appendParsed(buf []byte, k Kind, text string) (Value, []byte, error) {
	v, extended, err := parse(buf, k, text)
	if err != nil {
		return Value{}, buf, fmt.Errorf("%.64q: %w", text, err)
	}
	return v, extended, nil
}

const badSyntax = "invalid syntax"

func parse(buf []byte, k Kind, text string) (Value, []byte, error) {
	s := scanner{text: text}
	switch k {
	case KindASCII, KindText:
		return checkedSuffix(k, append(buf, text...), len(buf))
	case KindBlob:
		s.expect("0")
		s.expect("xX")
		if b, err := hex.AppendDecode(buf, []byte(s.text)); err == nil && !s.failed {
			return checkedSuffix(k, b, len(buf))
		}
	case KindBoolean:
		switch text {
		case "false", "False", "FALSE":
			return FromWord(k, 0), buf, nil
		case "true", "True", "TRUE":
			return FromWord(k, 1), buf, nil
		}
	case KindTinyint, KindSmallint, KindInt, KindBigint:
		n, err := strconv.ParseInt(text, 10, 64)
		return parsedWord(buf, k, uint64(n), err)
	case KindUint64:
		n, err := strconv.ParseUint(strings.TrimPrefix(text, "+"), 10, 64)
		return parsedWord(buf, k, n, err)
	case KindVarint, KindDecimal:
		return parseVarintOrDecimal(buf, k, text)
	case KindFloat, KindDouble:
		return parseFloat(buf, k, text)
	case KindTimestamp, KindInstant:
		sec, nsec := s.dateTime()
		if s.done() {
			return appendDateTime(buf, k, sec, nsec)
		}
	case KindDate:
		days := s.date()
		if s.done() {
			return checked(dateOf(days), buf)
		}
	case KindTime:
		sec, nsec := s.clock()
		if s.done() {
			return FromWord(k, uint64(sec*1e9+nsec)), buf, nil
		}
	case KindUUID, KindTimeUUID:
		if id, ok := parseUUID(text); ok {
			return convertUUID(buf, k, id)
		}
	case KindInet:
		if addr, err := netip.ParseAddr(text); err == nil {
			return convertAddr(buf, k, addr)
		}
	case KindDuration:
		return parseDuration(buf, text)
	}
	return Value{}, buf, badValue(k, badSyntax)
}

// parsedWord finishes a word that package strconv returned with err.
func parsedWord(buf []byte, k Kind, w uint64, err error) (Value, []byte, error) {
	switch {
	case err == nil:
		return checked(FromWord(k, w), buf)
	case errors.Is(err, strconv.ErrRange):
		return Value{}, buf, badValue(k, outOfRange)
	}
	return Value{}, buf, badValue(k, badSyntax)
}

// A numeral is a number in decimal notation, taken apart.
type numeral struct {
	negative        bool
	whole, fraction string
	exponent        int64
	integer         bool // written with neither a point nor an exponent
}

func parseNumeral(text string) (n numeral, ok bool) {
	s := scanner{text: text}
	n.negative = s.sign() < 0
	n.whole = s.digits()
	n.integer = s.done()
	if s.accept(".") {
		n.fraction = s.digits()
	}
	s.require(n.whole != "" || n.fraction != "")
	if s.accept("eE") {
		sign := s.sign()
		n.exponent = s.number(1, smallDigits, math.MaxInt64)
		if sign < 0 {
			n.exponent = -n.exponent
		}
	}
	return n, s.done()
}

func parseVarintOrDecimal(buf []byte, k Kind, text string) (Value, []byte, error) {
	n, ok := parseNumeral(text)
	fractionalVarint := k == KindVarint && !n.integer
	if !ok || fractionalVarint {
		return Value{}, buf, badValue(k, badSyntax)
	}
	var small digitBuffer
	digits := append(small[:0], strings.TrimLeft(n.whole, "0")...)
	scale := int64(len(n.fraction)) - n.exponent
	if len(digits) == 0 {
		n.fraction = strings.TrimLeft(n.fraction, "0")
	}
	if len(digits)+len(n.fraction) > maxDigits || scale != int64(int32(scale)) {
		return Value{}, buf, badValue(k, outOfRange)
	}
	start := len(buf)
	if k == KindDecimal {
		buf = binary.BigEndian.AppendUint32(buf, uint32(scale))
	}
	digits = append(digits, n.fraction...)
	buf = appendVarintOfDigits(buf, n.negative, digits, 0)
	return checkedSuffix(k, buf, start)
}

func parseFloat(buf []byte, k Kind, text string) (Value, []byte, error) {
	switch text {
	case "NaN", "Infinity", "+Infinity", "-Infinity":
	default:
		// strconv alone would also take "inf", underscores and hexadecimal.
		if _, ok := parseNumeral(text); !ok {
			return Value{}, buf, badValue(k, badSyntax)
		}
	}
	f, err := strconv.ParseFloat(text, 8*traits[k].width)
	w := math.Float64bits(f)
	if k == KindFloat {
		w = uint64(math.Float32bits(float32(f)))
	}
	return parsedWord(buf, k, canonicalWord(k, w), err)
}

func parseUUID(text string) (id [16]byte, ok bool) {
	if len(text) != 36 || text[8] != '-' || text[13] != '-' || text[18] != '-' || text[23] != '-' {
		return id, false
	}
	digits := make([]byte, 0, 32)
	for _, group := range [...]string{text[:8], text[9:13], text[14:18], text[19:23], text[24:]} {
		digits = append(digits, group...)
	}
	_, err := hex.Decode(id[:], digits)
	return id, err == nil
}
