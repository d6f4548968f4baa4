package keycodec

import (
	"encoding/binary"
	"unicode/utf8"
)

// Check returns an [ErrBadValue] if the physical form of v is not one that
// its kind allows. Null is valid, as is whatever [Type.ValueOf] and
// [Type.Parse] return. Whether the parts of a nested value suit a column is for
// [Type.ValueOf] to say.
func (v Value) Check() error {
	if v.kind.in(anyWordKinds) && v.data == "" {
		return nil
	}
	return v.check()
}

// anyWordKinds are the kinds of which every word is valid.
const anyWordKinds = integer64Kinds | 1<<KindDouble

// check tries the commonest values first: plain text, and words.
func (v Value) check() error {
	if v.n == 0 && v.kind.in(stringKinds) && (v.kind == KindBlob || isASCII(v.Bytes())) {
		return nil
	}
	if v.kind.IsWord() && v.data == "" && v.n+traits[v.kind].bias <= traits[v.kind].maxRank {
		return nil
	}
	return v.checkSlowly()
}

func (v Value) checkSlowly() error {
	if cause := v.problem(); cause != "" {
		return badValue(v.kind, cause)
	}
	return nil
}

const outOfRange = "out of range"

// problem returns what makes v invalid, or "".
func (v Value) problem() string {
	if v.kind >= kindCount {
		return "unknown kind"
	}
	t := &traits[v.kind]
	if v.kind.IsWord() {
		if len(v.Bytes()) != 0 {
			return "bytes in place of a word"
		}
		if v.n+t.bias > t.maxRank {
			return outOfRange
		}
		return ""
	}
	if v.n != 0 && v.kind != KindNull {
		return "a word in place of bytes"
	}
	if t.width != 0 && len(v.Bytes()) != t.width {
		return "wrong length"
	}
	switch v.kind {
	case KindASCII:
		if !isASCII(v.Bytes()) {
			return "a byte is over 0x7f"
		}
	case KindText:
		if !utf8.Valid(v.Bytes()) {
			return "invalid UTF-8"
		}
	case KindVarint:
		return numberProblem(v.Bytes(), 0)
	case KindDecimal:
		return numberProblem(v.Bytes(), scaleLen)
	case KindTimeUUID:
		if v.Bytes()[6]>>4 != 1 {
			return "not a version 1 UUID"
		}
	case KindInet:
		if len(v.Bytes()) != 4 && len(v.Bytes()) != 16 {
			return "wrong length"
		}
	case KindInstant:
		if _, _, ok := splitInstant(v.Bytes()); !ok {
			return outOfRange
		}
	case KindDuration:
		if v.Duration().hasMixedSigns() {
			return mixedSigns
		}
	case KindList, KindSet, KindMap, KindVector, KindTuple, KindStruct:
		return v.problemAt(1)
	}
	return ""
}

// isASCII reports whether no byte of b has its top bit set. It tests eight bytes at a time.
func isASCII(b []byte) bool {
	le := binary.LittleEndian
	var seen uint64
	switch n := len(b); {
	case n == 0:
	case n < 4:
		seen = uint64(b[0] | b[n/2] | b[n-1])
	case n < 8:
		seen = uint64(le.Uint32(b) | le.Uint32(b[n-4:]))
	default:
		seen = le.Uint64(b[n-8:]) // the last eight, which the loops may not reach
		for ; len(b) > 32; b = b[32:] {
			seen |= le.Uint64(b) | le.Uint64(b[8:]) | le.Uint64(b[16:]) | le.Uint64(b[24:])
		}
		for ; len(b) > 8; b = b[8:] {
			seen |= le.Uint64(b)
		}
	}
	return seen&byteSigns == 0
}
