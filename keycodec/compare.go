package keycodec

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
)

// Compare returns -1, 0 or +1 as a sorts before, with or after b in the
// ascending order of their type, which is Cassandra's. Decimals compare by
// numeric value; -0.0 is before 0.0; all NaNs are equal and after +Infinity.
// Collections and vectors compare element by element, a key before its value, and a
// prefix comes first. Structs and tuples compare field by field. Durations have no
// natural order, and compare as their bytes do. Values of different kinds sort by kind, so null is first. The
// order of an invalid value is unspecified.
func Compare(a, b Value) int {
	k := a.kind
	switch {
	case k != b.kind:
		return cmp.Compare(k, b.kind)
	case k == KindNull:
		return 0
	case k.IsWord():
		return cmp.Compare(wordRank(k, a.n), wordRank(k, b.n))
	case k.in(bytewiseKinds) || a.problem() != "" || b.problem() != "":
		return bytes.Compare(a.Bytes(), b.Bytes())
	case k.IsNested():
		return compareElements(a, b)
	case k == KindVarint:
		return compareVarints(a.Bytes(), b.Bytes())
	case k == KindDecimal:
		var x, y digitBuffer
		return splitDecimal(x[:0], a.Bytes()).compare(splitDecimal(y[:0], b.Bytes()))
	default:
		ahi, alo := uuidRank(k, a.Bytes())
		bhi, blo := uuidRank(k, b.Bytes())
		return cmp.Or(cmp.Compare(ahi, bhi), cmp.Compare(alo, blo))
	}
}

// bytewiseKinds are the kinds whose values sort as their bytes do.
const bytewiseKinds = stringKinds | 1<<KindInet | 1<<KindInstant | 1<<KindDuration

// The NaNs of Java and Python. Go's math.NaN differs, and would get another token.
const (
	floatNaN  = 0x7fc00000
	doubleNaN = 0x7ff8000000000000
)

// canonicalWord replaces any NaN with the canonical one, and returns other words unchanged.
func canonicalWord(k Kind, w uint64) uint64 {
	switch {
	case k == KindFloat && w&math.MaxInt32 > 0x7f800000:
		return floatNaN
	case k == KindDouble && w&math.MaxInt64 > 0x7ff0000000000000:
		return doubleNaN
	}
	return w
}

// wordRank maps a word to an unsigned number, as wide as its kind, that sorts
// as the value does.
func wordRank(k Kind, w uint64) uint64 {
	t := &traits[k]
	if k != KindFloat && k != KindDouble {
		return w + t.bias
	}
	w = canonicalWord(k, w)
	if sign := t.maxRank>>1 + 1; w&sign == 0 {
		return w | sign
	}
	return w ^ t.maxRank
}

// wordFromRank undoes wordRank.
func wordFromRank(k Kind, rank uint64) uint64 {
	t := &traits[k]
	if k != KindFloat && k != KindDouble {
		return rank - t.bias
	}
	if sign := t.maxRank>>1 + 1; rank&sign != 0 {
		return rank ^ sign
	}
	return rank ^ t.maxRank
}

// byteSigns is the sign bit of each byte of a word.
const byteSigns = 0x8080808080808080

// uuidRank rearranges a UUID into 128 bits that sort as it does: the version,
// then the time of a version 1 or the rest of any other's high half, then the
// low half.
func uuidRank(k Kind, b []byte) (hi, lo uint64) {
	hi = binary.BigEndian.Uint64(b)
	lo = binary.BigEndian.Uint64(b[8:])
	if k == KindTimeUUID {
		lo ^= byteSigns // Cassandra compares each byte of a timeuuid's low half as signed
	}
	version := hi >> 12 & 0xf
	if version == 1 {
		return hi<<48 | hi>>16&0xffff<<32 | hi>>32, lo
	}
	return version<<60 | hi>>16<<12 | hi&0xfff, lo
}

// appendUUIDFromRank undoes uuidRank.
func appendUUIDFromRank(dst []byte, k Kind, hi, lo uint64) []byte {
	if k == KindTimeUUID {
		lo ^= byteSigns
	}
	if version := hi >> 60; version == 1 {
		hi = hi<<32 | hi>>32&0xffff<<16 | hi>>48
	} else {
		hi = hi>>12<<16 | version<<12 | hi&0xfff
	}
	dst = binary.BigEndian.AppendUint64(dst, hi)
	return binary.BigEndian.AppendUint64(dst, lo)
}
