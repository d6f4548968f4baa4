package keycodec

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/ringstone/ringstone/internal/base/keyframe"
)

// A component is one value inside a key. Components of one kind sort as their
// values do and none is a prefix of another, so inverting their bits reverses
// their order. Readers take a mask, which is 0xFF for inverted bytes and else 0.
const (
	terminator = keyframe.Terminator
	escape     = keyframe.Escape

	varintShort = 0x80 // a varint's header is this plus its length less one
	varintLong  = 0xFF // or this, and then its length in two bytes

	decimalZero = 0x80 // a decimal's first byte is this plus its sign: -1, 0 or 1
)

func invert(b []byte) {
	for ; len(b) >= 8; b = b[8:] {
		binary.LittleEndian.PutUint64(b, ^binary.LittleEndian.Uint64(b))
	}
	for i := range b {
		b[i] = ^b[i]
	}
}

// appendUint appends the low width bytes of n, big-endian.
func appendUint(dst []byte, n uint64, width int) []byte {
	if width == 8 {
		return binary.BigEndian.AppendUint64(dst, n)
	}
	if width == 4 {
		return binary.BigEndian.AppendUint32(dst, uint32(n))
	}
	for shift := 8 * (width - 1); shift >= 0; shift -= 8 {
		dst = append(dst, byte(n>>shift))
	}
	return dst
}

// readUint reads all of b, which is at most 8 bytes, big-endian.
func readUint(b []byte, mask byte) (n uint64) {
	if len(b) == 8 {
		return binary.BigEndian.Uint64(b) ^ uint64(int8(mask))
	}
	for _, c := range b {
		n = n<<8 | uint64(c^mask)
	}
	return n
}

// appendComponent appends the ascending component of a value that has passed checkKeyValue.
func appendComponent(dst []byte, v Value) []byte {
	switch v.kind {
	case KindASCII, KindText, KindBlob, KindInet:
		return append(appendEscaped(dst, v.Bytes()), terminator)
	case KindInstant:
		return append(dst, v.Bytes()...)
	case KindUUID, KindTimeUUID:
		hi, lo := uuidRank(v.kind, v.Bytes())
		dst = appendUint(dst, hi, 8)
		return appendUint(dst, lo, 8)
	case KindVarint:
		return appendVarintComponent(dst, v.Bytes())
	case KindDecimal:
		return appendDecimalComponent(dst, v.Bytes())
	case KindList, KindSet, KindMap, KindVector, KindTuple, KindStruct:
		return appendNestedComponent(dst, v)
	}
	return appendUint(dst, wordRank(v.kind, v.n), traits[v.kind].width)
}

// unescapedPrefixLen returns how many bytes at the start of b need no escape.
func unescapedPrefixLen(b []byte) int {
	// special tests eight bytes at once. The lowest bit set in its result is in the first byte below 2.
	special := func(at int) uint64 {
		w := binary.LittleEndian.Uint64(b[at:])
		return (w - 0x0202020202020202) &^ w & byteSigns
	}
	n := 0
	if len(b) < 8 {
		for n < len(b) && b[n] > escape {
			n++
		}
		return n
	}
	for ; n < len(b)-8; n += 8 {
		if found := special(n); found != 0 {
			return n + bits.TrailingZeros64(found)/8
		}
	}
	// The last eight bytes may overlap those tested. With no bit set, TrailingZeros64 gives 64.
	return len(b) - 8 + bits.TrailingZeros64(special(len(b)-8))/8
}

// appendEscaped appends b with each 0x00 and 0x01 escaped, and no terminator.
func appendEscaped(dst, b []byte) []byte {
	plain := unescapedPrefixLen(b)
	dst = append(dst, b[:plain]...)
	for _, c := range b[plain:] {
		if c <= escape {
			dst = append(dst, escape, c+1)
		} else {
			dst = append(dst, c)
		}
	}
	return dst
}

// appendVarintComponent appends a header that sorts by sign and length, and then the varint.
func appendVarintComponent(dst, varint []byte) []byte {
	start := len(dst)
	if len(varint) <= varintLong-varintShort {
		dst = append(dst, byte(varintShort+len(varint)-1))
	} else {
		dst = appendUint(append(dst, varintLong), uint64(len(varint)), 2)
	}
	if isNegative(varint) {
		invert(dst[start:]) // a longer negative number is smaller
	}
	return append(dst, varint...)
}

// appendDecimalComponent appends the sign, the exponent and the digits, two to a byte.
func appendDecimalComponent(dst, decimal []byte) []byte {
	var digits digitBuffer
	n := splitDecimal(digits[:0], decimal)
	dst = append(dst, byte(decimalZero+n.sign))
	if n.sign == 0 {
		return dst
	}
	start := len(dst)
	var exponent [8]byte
	dst = appendVarintComponent(dst, appendSmallVarint(exponent[:0], n.exponent))
	for i := 0; i < len(n.digits); i += 2 {
		pair := 10 * (n.digits[i] - '0')
		if i+1 < len(n.digits) {
			pair += n.digits[i+1] - '0'
		}
		dst = append(dst, pair+1)
	}
	dst = append(dst, terminator)
	if n.sign < 0 {
		invert(dst[start:])
	}
	return dst
}

// componentLen returns the length of the component that begins b, or 0 if b
// holds no whole one.
func componentLen(k Kind, b []byte, mask byte) int {
	n := traits[k].width
	switch {
	case n != 0: // fixed width
	case k == KindVarint:
		head, body := varintLens(b, mask)
		n = head + body
	case k == KindDecimal:
		return decimalLen(b, mask)
	case k.IsNested():
		return nestedComponentLen(k, b, mask)
	default:
		return bytes.IndexByte(b, terminator^mask) + 1
	}
	if n > len(b) {
		return 0
	}
	return n
}

// varintLens returns the lengths of a varint component's header and body, or
// zeros if the header is truncated or is not the shortest.
func varintLens(b []byte, mask byte) (head, body int) {
	if len(b) == 0 {
		return 0, 0
	}
	if b[0]^mask < varintShort {
		mask = ^mask
	}
	if first := b[0] ^ mask; first != varintLong {
		return 1, int(first-varintShort) + 1
	}
	if len(b) >= 3 {
		if body = int(readUint(b[1:3], mask)); body > varintLong-varintShort {
			return 3, body
		}
	}
	return 0, 0
}

// decimalSign returns the sign that begins a decimal component, and the mask
// for the rest of it.
func decimalSign(first, mask byte) (sign int, restMask byte) {
	sign = int(first^mask) - decimalZero
	if sign < 0 {
		return sign, ^mask
	}
	return sign, mask
}

// decimalLen is componentLen for a decimal.
func decimalLen(b []byte, mask byte) int {
	if len(b) == 0 {
		return 0
	}
	sign, mask := decimalSign(b[0], mask)
	if sign == 0 {
		return 1
	}
	exponent := componentLen(KindVarint, b[1:], mask)
	pairs := bytes.IndexByte(b[1+exponent:], terminator^mask)
	validSign := sign == 1 || sign == -1
	if !validSign || exponent == 0 || pairs <= 0 {
		return 0
	}
	return 1 + exponent + pairs + 1
}

// decodeComponent decodes b, which componentLen has measured. It fails for
// bytes that appendComponent would not write, except that it leaves ascii and
// text unchecked: a bound may hold any bytes there.
func decodeComponent(buf []byte, k Kind, b []byte, mask byte) (v Value, _ []byte, ok bool) {
	if k.IsWord() {
		w := wordFromRank(k, readUint(b, mask))
		inRange := w+traits[k].bias <= traits[k].maxRank
		return FromWord(k, w), buf, inRange && w == canonicalWord(k, w)
	}
	start := len(buf)
	switch k {
	case KindInstant:
		v, buf = unmask(buf, k, b, mask)
		ok = true
	case KindUUID, KindTimeUUID:
		buf = appendUUIDFromRank(buf, k, readUint(b[:8], mask), readUint(b[8:], mask))
		v = tail(k, buf, start)
		ok = true
	case KindVarint:
		return decodeVarint(buf, b, mask)
	case KindList, KindSet, KindMap, KindVector, KindTuple, KindStruct:
		buf, ok = decodeNested(buf, k, b, mask)
		v = tail(k, buf, start)
	case KindDecimal:
		buf, ok = decodeDecimal(buf, b, mask)
		v = tail(k, buf, start)
	default:
		v, buf, ok = unescape(buf, k, b[:len(b)-1], mask)
	}
	return v, buf, ok && (k.in(stringKinds) || v.problem() == "")
}

// unmask returns b as a value, copying it to buf only if it is inverted.
func unmask(buf []byte, k Kind, b []byte, mask byte) (Value, []byte) {
	if mask == 0 {
		return tail(k, b, 0), buf
	}
	start := len(buf)
	buf = append(buf, b...)
	invert(buf[start:])
	return tail(k, buf, start), buf
}

// unescape decodes a string component without its terminator. It copies to buf only if it must.
func unescape(buf []byte, k Kind, b []byte, mask byte) (v Value, _ []byte, ok bool) {
	if bytes.IndexByte(b, escape^mask) < 0 {
		v, buf = unmask(buf, k, b, mask)
		return v, buf, true
	}
	start := len(buf)
	for i := 0; i < len(b); i++ {
		c := b[i] ^ mask
		if c == escape {
			i++
			if i == len(b) {
				return Value{}, buf, false
			}
			c = (b[i] ^ mask) - 1
			if c > escape {
				return Value{}, buf, false
			}
		}
		buf = append(buf, c)
	}
	return tail(k, buf, start), buf, true
}

func decodeVarint(buf, b []byte, mask byte) (v Value, _ []byte, ok bool) {
	head, _ := varintLens(b, mask)
	v, buf = unmask(buf, KindVarint, b[head:], mask)
	headerIsNegative := b[0]^mask < varintShort
	return v, buf, !isPadded(v.Bytes()) && isNegative(v.Bytes()) == headerIsNegative
}

// decodeDecimal appends the decimal in a measured component to buf.
func decodeDecimal(buf, b []byte, mask byte) (_ []byte, ok bool) {
	var n numeric
	n.sign, mask = decimalSign(b[0], mask)
	if n.sign == 0 {
		return n.appendDecimal(buf), true
	}
	end := 1 + componentLen(KindVarint, b[1:], mask)
	var small digitBuffer
	exponent, _, ok := decodeVarint(small[:0], b[1:end], mask)
	if !ok || len(exponent.Bytes()) > 4 {
		return buf, false
	}
	n.exponent = smallVarint(exponent.Bytes())
	n.digits = small[:0]
	for _, c := range b[end : len(b)-1] {
		pair := (c ^ mask) - 1
		if pair > 99 {
			return buf, false
		}
		n.digits = append(n.digits, '0'+pair/10, '0'+pair%10)
	}
	if last := len(n.digits) - 1; n.digits[last] == '0' {
		n.digits = n.digits[:last]
	}
	count := int64(len(n.digits))
	zeroAtEnd := n.digits[0] == '0' || n.digits[count-1] == '0'
	tooLarge := max(count, n.exponent) > maxDigits || count-n.exponent > math.MaxInt32
	if zeroAtEnd || tooLarge {
		return buf, false
	}
	return n.appendDecimal(buf), true
}
