package keycodec

import (
	"cmp"
	"encoding/binary"
	"iter"
	"math"
	"math/bits"
)

// A collection's bytes name the kind of its elements, or those of its keys and
// values, so that it can be read without its Type. The elements follow end to
// end, each after its length unless its kind has a fixed width. A vector's bytes are
// its elements alone. In this package's own lists of elements, a map's keys and
// values alternate.

// Elements yields each element of a list, set or vector, paired with null, or each
// key of a map with its value, in order. Their bytes are a part of v's. Any
// other value, or an invalid one, has no elements.
func (v Value) Elements() iter.Seq2[Value, Value] {
	return func(yield func(Value, Value) bool) {
		if !v.kind.in(elementKinds) || v.problem() != "" {
			return
		}
		for r := v.reader(); r.more(); {
			if !yield(r.entry()) {
				return
			}
		}
	}
}

// An elementReader consumes a collection's bytes. It checks only that each
// element is there whole; once one is not, it is failed and gives nulls.
type elementReader struct {
	// first is the kind of the elements or keys, and second that of a map's values.
	first, second Kind
	rest          []byte
	failed        bool
}

// reader returns a reader positioned after the header of element kinds.
func (v Value) reader() elementReader {
	b := v.Bytes()
	if v.kind == KindVector {
		return elementReader{first: KindFloat, rest: b, failed: len(b) == 0 || len(b) > 4*maxDimension}
	}
	n := headerLen(v.kind)
	if len(b) < n {
		return elementReader{failed: true}
	}
	for _, k := range b[:n] {
		if Kind(k) == KindNull || Kind(k) >= kindCount {
			return elementReader{failed: true}
		}
	}
	r := elementReader{first: Kind(b[0]), rest: b[n:]}
	if n == 2 {
		r.second = Kind(b[1])
	}
	return r
}

func (r *elementReader) more() bool { return !r.failed && len(r.rest) > 0 }

// entry consumes an element and returns it with null, or a key and its value.
func (r *elementReader) entry() (first, second Value) {
	first, rest, ok := cutElement(r.first, r.rest)
	if ok && r.second != KindNull {
		second, rest, ok = cutElement(r.second, rest)
	}
	// Assigning rest itself would make every Value's bytes escape to the heap.
	r.rest = r.rest[len(r.rest)-len(rest):]
	r.failed = !ok
	return first, second
}

// cutElement returns the element of kind k that b begins with, and what follows.
func cutElement(k Kind, b []byte) (v Value, rest []byte, ok bool) {
	t := &traits[k]
	size := uint64(t.width)
	start := 0
	if size == 0 {
		size, start = binary.Uvarint(b)
		if start != uvarintLen(size) { // truncated, or not the shortest encoding
			return Value{}, nil, false
		}
	}
	b = b[start:]
	if size > uint64(len(b)) {
		return Value{}, nil, false
	}
	if !k.IsWord() {
		return FromBytes(k, b[:size]), b[size:], true
	}
	w := readUint(b[:size], 0)
	if k.in(signedKinds) {
		w = (w+t.bias)&t.maxRank - t.bias // extends the sign
	}
	return FromWord(k, w), b[size:], true
}

func uvarintLen(n uint64) int { return (bits.Len64(n|1) + 6) / 7 }

func appendElement(dst []byte, v Value) []byte {
	width := traits[v.kind].width
	if v.kind.IsWord() {
		return appendUint(dst, v.n, width)
	}
	if width == 0 {
		dst = binary.AppendUvarint(dst, uint64(len(v.data)))
	}
	return append(dst, v.data...)
}

// elementLen returns how many bytes appendElement appends.
func elementLen(v Value) int {
	return cmp.Or(traits[v.kind].width, uvarintLen(uint64(len(v.data)))+len(v.data))
}

// problemAt is problem for a value that is at the given depth, from 1, if it is nested.
func (v Value) problemAt(depth int) string {
	switch {
	case !v.kind.IsNested():
		return v.problem()
	case depth > maxNesting:
		return tooDeep
	case v.kind.HasFields():
		return v.fieldsProblem(depth)
	}
	return v.elementsProblem(depth)
}

func (v Value) elementsProblem(depth int) string {
	sorted := v.kind == KindSet || v.kind == KindMap
	r := v.reader()
	var last Value
	for r.more() {
		first, second := r.entry()
		if cause := cmp.Or(first.problemAt(depth+1), second.problemAt(depth+1)); cause != "" {
			return cause
		}
		if sorted && !r.failed && compareElements(last, first) >= 0 {
			return "elements are out of order or repeated"
		}
		last = first
	}
	if r.failed {
		return "malformed elements"
	}
	return ""
}

// compareElements is Compare for values that are known to be valid.
func compareElements(a, b Value) int {
	switch {
	case a.kind != b.kind || !a.kind.IsNested():
		return Compare(a, b)
	case a.kind.HasFields():
		return compareFields(a, b)
	}
	return compareCollections(a, b)
}

func compareCollections(a, b Value) int {
	x := a.reader()
	y := b.reader()
	for x.more() && y.more() {
		x1, x2 := x.entry()
		y1, y2 := y.entry()
		if c := compareElements(x1, y1); c != 0 {
			return c
		}
		if c := compareElements(x2, y2); c != 0 {
			return c
		}
	}
	return cmp.Compare(len(x.rest), len(y.rest))
}

// vectorAny is Any for a valid vector.
func (v Value) vectorAny() []float32 {
	floats := make([]float32, 0, len(v.data)/4)
	for r := v.reader(); r.more(); {
		element, _ := r.entry()
		floats = append(floats, math.Float32frombits(uint32(element.n)))
	}
	return floats
}

// collectionAny is Any for a valid collection.
func (v Value) collectionAny() any {
	elements := []any{}
	pairs := [][2]any{}
	for r := v.reader(); r.more(); {
		first, second := r.entry()
		if v.kind == KindMap {
			pairs = append(pairs, [2]any{first.Any(), second.Any()})
		} else {
			elements = append(elements, first.Any())
		}
	}
	if v.kind == KindMap {
		return pairs
	}
	return elements
}
