package keycodec

import (
	"encoding/binary"
	"math"
)

// This file puts nested values in keys. Such a value is a series of parts: its fields, or its elements,
// among which a map's keys and values alternate.
//
// Its component has the kinds that a collection's bytes begin with, then each part, then a zero. A part is
// a byte that holds its kind plus one, and then its own component unless it is null. So a prefix sorts
// first, then a null, and a key can be taken apart without its type.

// headerLen returns how many kinds the bytes of a nested value begin with.
func headerLen(k Kind) int {
	switch k {
	case KindList, KindSet:
		return 1
	case KindMap:
		return 2
	}
	return 0
}

// A partReader consumes the parts of a valid nested value.
type partReader struct {
	fields   fieldReader
	elements elementReader
	value    Value // that of the map's key which was last returned, until it is returned itself
}

func (v Value) partReader() partReader {
	if v.kind.HasFields() {
		return partReader{fields: v.fieldReader()}
	}
	return partReader{elements: v.reader()}
}

func (r *partReader) more() bool { return r.fields.more() || r.elements.more() || !r.value.IsNull() }

func (r *partReader) part() (v Value) {
	switch {
	case r.fields.more():
		return r.fields.field()
	case r.value.IsNull():
		v, r.value = r.elements.entry()
		return v
	}
	v, r.value = r.value, Value{}
	return v
}

// holdsDuration reports whether a valid nested value has a duration at any depth.
func (v Value) holdsDuration() bool {
	for r := v.partReader(); r.more(); {
		if part := r.part(); part.kind == KindDuration || part.kind.IsNested() && part.holdsDuration() {
			return true
		}
	}
	return false
}

func appendNestedComponent(dst []byte, v Value) []byte {
	dst = append(dst, v.data[:headerLen(v.kind)]...)
	for r := v.partReader(); r.more(); {
		part := r.part()
		dst = append(dst, byte(part.kind)+1)
		if !part.IsNull() {
			dst = appendComponent(dst, part)
		}
	}
	return append(dst, terminator)
}

// nestedComponentLen is componentLen for a nested kind.
func nestedComponentLen(k Kind, b []byte, mask byte) int {
	at := headerLen(k)
	for depth := 1; depth > 0; {
		if at >= len(b) || depth > maxNesting {
			return 0
		}
		mark := b[at] ^ mask
		at++
		switch kind := Kind(mark - 1); {
		case mark == terminator:
			depth--
		case kind >= kindCount || kind == KindDuration:
			return 0
		case kind.IsNested():
			at += headerLen(kind)
			depth++
		case kind != KindNull:
			n := componentLen(kind, b[at:], mask)
			if n == 0 {
				return 0
			}
			at += n
		}
	}
	return at
}

// decodeNested appends the value in a measured component to buf. The caller must check that value.
func decodeNested(buf []byte, k Kind, b []byte, mask byte) (_ []byte, ok bool) {
	kinds := []Kind{KindFloat} // of the elements, in turn
	if k.IsCollection() {
		kinds = kinds[:0]
		for _, c := range b[:headerLen(k)] {
			kinds = append(kinds, Kind(c^mask))
			buf = append(buf, c^mask)
		}
	}
	b = b[headerLen(k) : len(b)-1]
	var scratch []byte
	for i := 0; len(b) > 0; i++ {
		kind := Kind(b[0]^mask) - 1
		b = b[1:]
		if k.HasFields() {
			buf = append(buf, byte(kind))
		} else if kind != kinds[i%len(kinds)] {
			return buf, false
		}
		if kind == KindNull {
			continue
		}
		n := componentLen(kind, b, mask)
		var part Value
		if part, scratch, ok = decodeComponent(scratch[:0], kind, b[:n], mask); !ok {
			return buf, false
		}
		buf = appendElement(buf, part)
		b = b[n:]
	}
	return buf, true
}

// appendNestedSerialized follows Cassandra. A vector is its floats. Any other value is its parts, each
// after a length of four bytes that is -1 for null, and a collection begins with its count.
func appendNestedSerialized(dst []byte, v Value) []byte {
	countAt := len(dst)
	if v.kind.IsCollection() {
		dst = append(dst, 0, 0, 0, 0)
	}
	parts := 0
	for r := v.partReader(); r.more(); parts++ {
		switch part := r.part(); {
		case v.kind == KindVector:
			dst = appendSerialized(dst, part)
		case part.IsNull():
			dst = binary.BigEndian.AppendUint32(dst, math.MaxUint32)
		default:
			lengthAt := len(dst)
			dst = appendSerialized(append(dst, 0, 0, 0, 0), part)
			binary.BigEndian.PutUint32(dst[lengthAt:], uint32(len(dst)-lengthAt-4))
		}
	}
	if v.kind.IsCollection() {
		binary.BigEndian.PutUint32(dst[countAt:], uint32(parts/headerLen(v.kind)))
	}
	return dst
}

// nestedSerializedLen is serializedLen for a nested value.
func nestedSerializedLen(v Value) (n int) {
	if v.kind == KindVector {
		return len(v.data)
	}
	if v.kind.IsCollection() {
		n = 4
	}
	for r := v.partReader(); r.more() && n <= maxKeyLen; {
		n += 4 + serializedLen(r.part())
	}
	return n
}
