// Package keyframe defines the framing of an encoded key: the token in front, and the marker bytes
// between and after its components. Package keycodec writes keys with them, and the engine uses
// them to build the bounds between keys. docs/format/keys.md specifies them.
package keyframe

import (
	"bytes"
	"encoding/binary"
	"math"
)

const (
	// TokenLen is the length of the token that begins a key.
	TokenLen = 8
	// Separator comes before every component but the first.
	Separator = 0x40
	// AfterAll, in place of a Separator, makes a bound that sorts after every key with that prefix.
	AfterAll = 0xFF
	// Terminator ends a string. Within one, 0x00 and 0x01 are written as Escape and the byte plus one.
	Terminator = 0x00
	Escape     = 0x01
)

const signBit = 1 << 63

// Token returns the token that key begins with, or the least of all if key is
// too short to hold one.
func Token(key []byte) int64 {
	if len(key) < TokenLen {
		return math.MinInt64
	}
	return int64(binary.BigEndian.Uint64(key) ^ signBit)
}

// AppendToken appends the bytes that begin every key with the given token. They
// sort before those keys, and after all keys with a smaller token.
func AppendToken(dst []byte, token int64) []byte {
	return binary.BigEndian.AppendUint64(dst, uint64(token)^signBit)
}

// PlainString returns the value of a whole partition key of one string column, if that lies in the key as it
// is: with no separator before it and no escape in it.
func PlainString(key []byte) ([]byte, bool) {
	if len(key) <= TokenLen || binary.BigEndian.Uint64(key) == math.MaxUint64 || key[len(key)-1] != Terminator {
		return nil, false
	}
	text := key[TokenLen : len(key)-1]
	return text, bytes.IndexByte(text, Escape) < 0
}
