package keycodec

import (
	"encoding/binary"
	"unicode/utf8"
)

// Check returns an [ErrBadValue] if the physical form of v is not one that
// its kind allows. Null is valid, as is whatever [Type.ValueOf] and
// [Type.Parse] return. Whether a collection's elements suit a column is for
// [Type.ValueOf] to say.
func (v Value) Check() error {
	if v.kind.in(anyWordKinds) && v.data == "" {
		return nil
	}
	return v.check()
}

// anyWordKinds are the kinds of which every word is valid.
const anyWordKinds = integer64Kinds | 1<<KindDouble

func (v Value) check() error {
	if v.isValidFast() {
		return nil
	}
	if cause := v.problem(); cause != "" {
		return badValue(v.kind, cause)
	}
	return nil
}

// isValidFast is the fast path of Check. False means only that v needs the full check.
func (v Value) isValidFast() bool {
	if v.kind.IsWord() {
		t := &traits[v.kind]
		return v.data == "" && v.n+t.bias <= t.maxRank
	}
	if v.n != 0 || !v.kind.in(stringKinds) {
		return false
	}
	return v.kind == KindBlob || isASCII(v.Bytes())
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
	case KindList, KindSet, KindMap:
		return v.collectionProblem(1)
	}
	return ""
}

// isASCII reports whether no byte of b has its top bit set. It tests eight bytes at a time.
func isASCII(b []byte) bool {
	var seen uint64
	if len(b) < 8 {
		for _, c := range b {
			seen |= uint64(c)
		}
	} else {
		seen = binary.LittleEndian.Uint64(b[len(b)-8:]) // the last eight, which the loop may not reach
		for ; len(b) > 8; b = b[8:] {
			seen |= binary.LittleEndian.Uint64(b)
		}
	}
	return seen&byteSigns == 0
}
