package keycodec

import (
	"encoding/hex"
	"fmt"
	"math"
	"net/netip"
	"strconv"
	"strings"
)

// String returns the canonical text of v, from which [Type.Parse] gives v back
// (every NaN as the canonical one):
//
//	ascii, text       the text itself, unquoted
//	blob              0x00ff
//	boolean           true
//	integers          -12
//	decimal           1.50, 1E+3, 1E-130
//	float, double     1.0, 1.5E-7, -Infinity, NaN
//	timestamp         2013-12-30T23:00:00.000Z
//	instant           2013-12-30T23:00:00Z, 2013-12-30T23:00:00.000000001Z
//	date              2013-12-30, -0044-03-15, +10000-01-01
//	time              23:00:00.000000000
//	uuid, timeuuid    13814000-1dd2-11b2-8000-000000000000
//	inet              10.0.0.1, 2001:db8::1
//	list              ['a', 'b']
//	set               {1, 2}
//	map               {'2013-12-30': [1.5], '2013-12-31': []}
//	tuple, struct     (1, null, 'a')
//	duration          1y2mo3d4h5m6s7ms, -90d, 0s
//	vector            [0.5, 1.0]
//
// A nested value is a CQL literal. In it text, times, dates and addresses stand
// in single quotes, and a quote within them is doubled. A Value does not know the
// names of its fields, or how many nulls follow the last; [Type.Format] shows those.
//
// The exceptions are null, which gives "null", and an invalid value, which
// gives its bytes if it is ascii or text and otherwise a description.
func (v Value) String() string {
	if v.kind == KindASCII || v.kind == KindText {
		return string(v.Bytes())
	}
	if cause := v.problem(); cause != "" {
		return "<" + v.kind.String() + ": " + cause + ">"
	}
	switch v.kind {
	case KindBlob:
		return "0x" + hex.EncodeToString(v.Bytes())
	case KindBoolean:
		return strconv.FormatBool(v.Bool())
	case KindTinyint, KindSmallint, KindInt, KindBigint:
		return strconv.FormatInt(v.Int64(), 10)
	case KindUint64:
		return strconv.FormatUint(v.n, 10)
	case KindVarint:
		return bigVarint(v.Bytes()).String()
	case KindDecimal:
		return formatDecimal(v.Bytes())
	case KindFloat, KindDouble:
		return formatFloat(v.Float64(), 8*traits[v.kind].width)
	case KindTimestamp:
		sec, ms := floorDiv(v.Int64(), 1000)
		return strings.TrimSuffix(formatDateTime(sec+unixEpoch, ms*1e6), "000000") + "Z"
	case KindInstant:
		sec, nsec, _ := splitInstant(v.Bytes())
		text := strings.TrimRight(formatDateTime(sec, nsec), "0")
		return strings.TrimSuffix(text, ".") + "Z"
	case KindDate:
		return formatDate(v.Int64() + unixEpoch/secondsPerDay)
	case KindTime:
		return formatClock(floorDiv(v.Int64(), 1e9))
	case KindUUID, KindTimeUUID:
		h := hex.EncodeToString(v.Bytes())
		return h[:8] + "-" + h[8:12] + "-" + h[12:16] + "-" + h[16:20] + "-" + h[20:]
	case KindInet:
		addr, _ := netip.AddrFromSlice(v.Bytes())
		return addr.String()
	case KindDuration:
		return formatDuration(v.Duration())
	case KindList, KindSet, KindMap, KindVector, KindTuple, KindStruct:
		return string(appendLiteral(nil, nil, v))
	}
	return "null"
}

// Format is [Value.String] for a value of type t, but shows every field of a tuple, and those of
// a struct by name: {street: 'Main', "ZIP": null}. For any other value it is Value.String.
func (t Type) Format(v Value) string {
	if !v.kind.IsNested() {
		return v.String()
	}
	tree, err := t.tree()
	if err != nil || tree.checkElement(v) != nil {
		return v.String()
	}
	return string(appendLiteral(nil, tree, v))
}

// formatDecimal keeps the scale, so a negative one always takes an exponent.
func formatDecimal(b []byte) string {
	const maxLeadingZeros = 20
	sign := ""
	if isNegative(b[scaleLen:]) {
		sign = "-"
	}
	digits := string(appendDigits(nil, b[scaleLen:]))
	scale := decimalScale(b)
	switch point := int64(len(digits)) - scale; { // the digits before the decimal point
	case scale == 0:
		return sign + digits
	case scale < 0 || point < -maxLeadingZeros:
		mantissa := strings.TrimSuffix(digits[:1]+"."+digits[1:], ".")
		return fmt.Sprintf("%s%sE%+d", sign, mantissa, point-1)
	case point > 0:
		return sign + digits[:point] + "." + digits[point:]
	default:
		return sign + "0." + strings.Repeat("0", int(-point)) + digits
	}
}

// formatFloat lays out the shortest exact digits as Java does, and so as
// Cassandra's tools do.
func formatFloat(f float64, bitSize int) string {
	withPoint := func(s string) string {
		if strings.Contains(s, ".") {
			return s
		}
		return s + ".0"
	}
	size := math.Abs(f)
	inPlainRange := size >= 1e-3 && size < 1e7
	switch {
	case math.IsNaN(f):
		return "NaN"
	case math.IsInf(f, 1):
		return "Infinity"
	case math.IsInf(f, -1):
		return "-Infinity"
	case size == 0 || inPlainRange:
		return withPoint(strconv.FormatFloat(f, 'f', -1, bitSize))
	}
	mantissa, exponent, _ := strings.Cut(strconv.FormatFloat(f, 'e', -1, bitSize), "e")
	n, _ := strconv.Atoi(exponent)
	return withPoint(mantissa) + "E" + strconv.Itoa(n)
}
