package row

import (
	"bytes"
	"encoding/binary"

	"github.com/ringstone/ringstone/internal/base/keyframe"
	"github.com/ringstone/ringstone/keycodec"
)

// Range is the keys from Lo up to but excluding Hi.
type Range struct{ Lo, Hi []byte }

// Everything holds every key: none begins with nine 0xFF bytes.
var Everything = Range{Lo: []byte{}, Hi: bytes.Repeat([]byte{0xFF}, 9)}

// Empty reports whether r holds no key.
func (r Range) Empty() bool { return bytes.Compare(r.Lo, r.Hi) >= 0 }

// Contains reports whether key is in r.
func (r Range) Contains(key []byte) bool {
	return bytes.Compare(r.Lo, key) <= 0 && bytes.Compare(key, r.Hi) < 0
}

// Overlaps reports whether two ranges, neither empty, share a key.
func (r Range) Overlaps(s Range) bool {
	return bytes.Compare(r.Lo, s.Hi) < 0 && bytes.Compare(s.Lo, r.Hi) < 0
}

// Intersect returns the keys that are in both ranges.
func (r Range) Intersect(s Range) Range {
	if bytes.Compare(s.Lo, r.Lo) > 0 {
		r.Lo = s.Lo
	}
	if bytes.Compare(s.Hi, r.Hi) < 0 {
		r.Hi = s.Hi
	}
	return r
}

// Union returns the smallest range that holds both.
func (r Range) Union(s Range) Range {
	if bytes.Compare(s.Lo, r.Lo) < 0 {
		r.Lo = s.Lo
	}
	if bytes.Compare(s.Hi, r.Hi) > 0 {
		r.Hi = s.Hi
	}
	return r
}

// Clone returns a range that shares no bytes with r.
func (r Range) Clone() Range { return Range{Lo: bytes.Clone(r.Lo), Hi: bytes.Clone(r.Hi)} }

// AppendAfter appends the bound that follows every key which extends prefix by
// whole columns.
func AppendAfter(dst, prefix []byte) []byte { return append(append(dst, prefix...), keyframe.AfterAll) }

// AfterToken returns the bound that follows every key with the given token.
func AfterToken(t keycodec.Token) []byte {
	if t == keycodec.MaxToken {
		return Everything.Hi
	}
	return AppendToken(nil, t+1)
}

// AppendNext appends the least byte string above key.
func AppendNext(dst, key []byte) []byte { return append(append(dst, key...), 0) }

// Under returns the keys that extend prefix by whole columns, itself included. The
// result shares no bytes with prefix.
func Under(prefix []byte) Range {
	after := AppendAfter(make([]byte, 0, len(prefix)+1), prefix)
	return Range{Lo: after[:len(prefix):len(prefix)], Hi: after}
}

// Abbreviate returns the first eight bytes of a key as a number, padded with zeros, like Pebble's
// abbreviated key. Keys whose numbers differ sort as those do.
func Abbreviate(key []byte) uint64 {
	if len(key) >= 8 {
		return binary.BigEndian.Uint64(key)
	}
	var number uint64
	for i, c := range key {
		number |= uint64(c) << (56 - 8*uint(i))
	}
	return number
}
