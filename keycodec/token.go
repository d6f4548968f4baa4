package keycodec

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"

	"github.com/ringstone/ringstone/internal/base/keyframe"
)

// A Token is a position on the ring: the hash of a routing key, and the first
// thing that keys sort by.
type Token int64

// The ends of the ring. Only a routing key that is one empty value has MinToken.
const (
	MinToken Token = math.MinInt64
	MaxToken Token = math.MaxInt64
)

// TokenOf returns the token of the routing key with the given values, in
// declared order. It fails with [ErrBadKey] or [ErrKeyTooLong].
func TokenOf(values ...Value) (Token, error) {
	if len(values) == 0 {
		return 0, fmt.Errorf("%w: no values", ErrBadKey)
	}
	size := framingLen(len(values))
	order := make([]int, len(values))
	for i, v := range values {
		var err error
		if size, err = checkKeyValue(size, v.kind, v); err != nil {
			return 0, fmt.Errorf("value %d: %w", i+1, err)
		}
		order[i] = i
	}
	return hash(appendRoutingKey(make([]byte, 0, size), values, order)), nil
}

func keyToken(key []byte) Token { return Token(keyframe.Token(key)) }

func appendToken(dst []byte, t Token) []byte { return keyframe.AppendToken(dst, int64(t)) }

// A TokenRange holds the tokens after From, up to and including To. It wraps
// from MaxToken to MinToken if To is less than From, and is the whole ring if
// they are equal, as in the zero TokenRange.
type TokenRange struct{ From, To Token }

// Contains reports whether t is in r.
func (r TokenRange) Contains(t Token) bool {
	// Unsigned distances from the first token of the range handle the wraparound.
	return uint64(t-r.From-1) <= uint64(r.To-r.From-1)
}

// SplitRing cuts the ring into n ranges of equal size, to within one token,
// that hold each token once. They are in storage order: the first has From
// MaxToken, and so begins at MinToken. An n below 1 or above 2^20 is taken as
// that bound.
func SplitRing(n int) []TokenRange {
	ranges := make([]TokenRange, min(max(n, 1), 1<<20))
	from := MaxToken
	for i := range ranges {
		to := MaxToken
		if i+1 < len(ranges) {
			offset, _ := bits.Div64(uint64(i+1), 0, uint64(len(ranges)))
			to += Token(offset)
		}
		ranges[i] = TokenRange{From: from, To: to}
		from = to
	}
	return ranges
}

// framingLen returns the bytes that Cassandra's composite format adds to a partition key of n columns.
func framingLen(n int) int {
	if n == 1 {
		return 0
	}
	return 3 * n
}

// appendRoutingKey appends what is hashed: Cassandra's serialization of the
// checked values that order selects.
func appendRoutingKey(dst []byte, values []Value, order []int) []byte {
	if len(order) == 1 {
		return appendSerialized(dst, values[order[0]])
	}
	for _, i := range order {
		start := len(dst)
		dst = append(dst, 0, 0) // the length, filled in below
		dst = appendSerialized(dst, values[i])
		binary.BigEndian.PutUint16(dst[start:], uint16(len(dst)-start-2))
		dst = append(dst, 0)
	}
	return dst
}

// appendSerialized serializes all values that compare equal alike, so that
// one key cannot have two tokens.
func appendSerialized(dst []byte, v Value) []byte {
	switch {
	case v.kind.IsWord():
		return appendUint(dst, canonicalWord(v.kind, v.n), traits[v.kind].width)
	case v.kind == KindDecimal:
		var digits digitBuffer
		return splitDecimal(digits[:0], v.Bytes()).appendDecimal(dst)
	case v.kind.IsNested():
		return appendNestedSerialized(dst, v)
	}
	return append(dst, v.Bytes()...)
}
