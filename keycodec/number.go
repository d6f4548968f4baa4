package keycodec

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math/big"
	"math/bits"
	"strconv"
)

const (
	// maxNumberLen bounds a varint or decimal, because converting one to or
	// from digits takes more than linear time.
	maxNumberLen = 65535
	// maxDigits is more digits than maxNumberLen bytes can hold.
	maxDigits = 157826
	// smallDigits digits always fit an int64.
	smallDigits = 18
	scaleLen    = 4
)

// "Varint" here is CQL's type, an integer of any size in big-endian two's complement, and not
// the LEB128 of encoding/binary. A decimal is a 4-byte scale and then a varint, the unscaled value.

// digitBuffer holds the digits of any int64.
type digitBuffer [20]byte

// numberProblem returns what is wrong with the varint that follows skip bytes of b, or "".
func numberProblem(b []byte, skip int) string {
	switch {
	case len(b) <= skip:
		return "wrong length"
	case len(b) > maxNumberLen:
		return outOfRange
	case isPadded(b[skip:]):
		return "not in its shortest form"
	}
	return ""
}

// isPadded reports whether the first byte of a varint only repeats the sign of the second.
func isPadded(varint []byte) bool {
	return len(varint) > 1 && int8(varint[0]) == int8(varint[1])>>7
}

func isNegative(varint []byte) bool { return varint[0] >= 0x80 }

func appendSmallVarint(dst []byte, n int64) []byte {
	return appendUint(dst, uint64(n), bits.Len64(uint64(n^n>>63))/8+1)
}

func appendBigVarint(dst []byte, n *big.Int) []byte {
	if n.IsInt64() {
		return appendSmallVarint(dst, n.Int64())
	}
	var magnitude big.Int
	if n.Sign() < 0 {
		magnitude.Not(n)
	} else {
		magnitude.Set(n)
	}
	start := len(dst)
	dst = append(dst, make([]byte, magnitude.BitLen()/8+1)...)
	magnitude.FillBytes(dst[start:])
	if n.Sign() < 0 {
		invert(dst[start:])
	}
	return dst
}

// smallVarint reads a varint of 1 to 8 bytes.
func smallVarint(b []byte) int64 {
	n := int64(int8(b[0]))
	for _, c := range b[1:] {
		n = n<<8 | int64(c)
	}
	return n
}

func bigVarint(b []byte) *big.Int {
	n := new(big.Int).SetBytes(b)
	if isNegative(b) {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
	}
	return n
}

func compareVarints(a, b []byte) int {
	signedLen := func(v []byte) int {
		if isNegative(v) {
			return -len(v)
		}
		return len(v)
	}
	return cmp.Or(cmp.Compare(signedLen(a), signedLen(b)), bytes.Compare(a, b))
}

// appendDigits appends the decimal digits of a varint's absolute value.
func appendDigits(dst, varint []byte) []byte {
	if len(varint) > 8 {
		n := bigVarint(varint)
		return n.Abs(n).Append(dst, 10)
	}
	n := uint64(smallVarint(varint))
	if isNegative(varint) {
		n = -n
	}
	return strconv.AppendUint(dst, n, 10)
}

// appendVarintOfDigits appends the varint whose absolute value is written as
// digits followed by the given number of zeros.
func appendVarintOfDigits(dst []byte, negative bool, digits []byte, zeros int) []byte {
	if len(digits)+zeros > smallDigits {
		n, _ := new(big.Int).SetString("0"+string(digits), 10)
		n.Mul(n, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(zeros)), nil))
		if negative {
			n.Neg(n)
		}
		return appendBigVarint(dst, n)
	}
	var n int64
	for _, c := range digits {
		n = n*10 + int64(c-'0')
	}
	for range zeros {
		n *= 10
	}
	if negative {
		n = -n
	}
	return appendSmallVarint(dst, n)
}

// A numeric is a decimal with its scale forgotten: sign × 0.digits × 10^exponent.
// The digits neither begin nor end with '0', so each number has one numeric.
type numeric struct {
	sign     int
	digits   []byte
	exponent int64
}

func decimalScale(b []byte) int64 { return int64(int32(binary.BigEndian.Uint32(b))) }

// splitDecimal returns the numeric of a valid decimal, with its digits
// appended to the empty slice buf.
func splitDecimal(buf, b []byte) numeric {
	digits := appendDigits(buf, b[scaleLen:])
	if digits[0] == '0' {
		return numeric{}
	}
	n := numeric{sign: 1, digits: bytes.TrimRight(digits, "0"), exponent: int64(len(digits)) - decimalScale(b)}
	if isNegative(b[scaleLen:]) {
		n.sign = -1
	}
	return n
}

func (n numeric) compare(o numeric) int {
	if n.sign != o.sign {
		return cmp.Compare(n.sign, o.sign)
	}
	return n.sign * cmp.Or(cmp.Compare(n.exponent, o.exponent), bytes.Compare(n.digits, o.digits))
}

// appendDecimal appends n at the smallest scale of 0 or more that holds it.
// The exponent must be at most maxDigits, and the scale fit an int32.
func (n numeric) appendDecimal(dst []byte) []byte {
	scale := int64(len(n.digits)) - n.exponent
	dst = binary.BigEndian.AppendUint32(dst, uint32(max(scale, 0)))
	return appendVarintOfDigits(dst, n.sign < 0, n.digits, int(max(-scale, 0)))
}
