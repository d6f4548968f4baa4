package block

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/wire"
)

// keys is a vector of byte strings that can be searched wherever it is sorted. Each key is a
// prefix that all share, then up to eight bytes held as an integer (the head, an "abbreviated
// key"), then the rest. A search compares heads, and compares bytes only on a tie. It needs no
// knowledge of the types in a key.
type keys struct {
	short    ShortPrefix
	prefixAt uint32    // the offset of the prefix in the page
	heads    ints      // big-endian, padded with zeros
	shorts   smallInts // how many bytes of the head belong to the key
	// The first and last heads are kept here, so that a search can guess without touching the page.
	firstHead, lastHead uint64
	rests               values // the zero value unless some key has a rest
}

// putKeys writes l as a keys vector. encoder compresses the rests, and may be nil.
func (w *writer) putKeys(l list, encoder *FSSTEncoder) {
	prefix := l.at(0)[:l.commonPrefixLen()]
	n := l.len()
	w.heads = slices.Grow(w.heads[:0], n)[:n]
	w.shorts = slices.Grow(w.shorts[:0], n)[:n]
	longest := 0
	for i, end := range l.ends[1:] {
		start := l.ends[i] + len(prefix)
		short := min(end-start, 8)
		w.heads[i] = l.wordAt(start) &^ lowBits[uint8(64-8*short)]
		w.shorts[i] = uint64(short)
		longest = max(longest, end-start)
	}
	long := longest > 8
	w.putInline(prefix)
	putInts(w, w.heads)
	putInts(w, w.shorts)
	w.head = wire.AppendBool(w.head, long)
	if !long {
		return
	}
	w.rests.reset()
	for i := range l.len() {
		w.rests.add(l.at(i)[len(prefix)+int(w.shorts[i]):])
	}
	w.putTexts(w.rests, codedList{}, encoder)
}

func (v *keys) read(r *reader, n int) {
	prefix := r.inline()
	v.prefixAt = prefix.from
	v.short = ShortPrefix{word: row.Abbreviate(prefix.in(r.page)), size: uint32(prefix.size())}
	v.heads.read(r, n)
	v.shorts.read(r, n)
	v.rests = values{}
	if r.byte() != 0 {
		v.rests.readTexts(r, n)
	}
	v.firstHead = v.heads.at(r.page, 0)
	v.lastHead = v.heads.at(r.page, max(n-1, 0))
}

// long reports whether some key has a rest.
func (v *keys) long() bool { return v.rests.holdsStrings() }

// span returns bounds on the first eight bytes, as a number, of any key that begins with one of the n keys.
func (v *keys) span(page []byte, n int) (first, last uint64) {
	shift := 8 * uint(min(v.prefixLen(), 8))
	first = v.short.word | v.firstHead>>shift
	if v.prefixLen()+int(v.shorts.at(page, max(n-1, 0))) < 8 {
		return first, math.MaxUint64
	}
	return first, v.short.word | v.lastHead>>shift
}

// allEmpty reports whether every key is empty, as the clustering keys of a table that has none are.
func (v *keys) allEmpty() bool { return v.prefixLen() == 0 && v.shorts.always(0) && !v.long() }

// usesFSST reports whether the keys need a symbol table.
func (v *keys) usesFSST() bool { return v.rests.encoding == FSST }

// appendTo appends key i to dst, and reports whether it is well formed.
func (v *keys) appendTo(dst []byte, p *page, i int) ([]byte, bool) {
	short := v.shorts.at(p.data, i)
	dst = append(dst, v.prefix(p.data)...)
	dst = binary.BigEndian.AppendUint64(dst, v.heads.at(p.data, i))[:len(dst)+int(min(short, 8))]
	if v.long() {
		return v.rests.appendText(dst, p, i)
	}
	return dst, short <= 8
}

// ShortPrefix is the prefix of a vector's keys in a form that is quick to cut off. Most prefixes are a
// byte or two of a token or a time.
type ShortPrefix struct {
	word uint64 // its first eight bytes, padded with zeros
	size uint32
}

// Head returns the head of a key that begins with the prefix. It reports false if the key does not,
// and also if it is under eight bytes long or the prefix is over that.
func (p *ShortPrefix) Head(key []byte) (uint64, bool) {
	size := uint(p.size)
	if len(key) < 8 || size > 8 || binary.BigEndian.Uint64(key)&^lowBits[uint8(64-8*size)] != p.word {
		return 0, false
	}
	// If under eight bytes follow the prefix, load the key's last eight and shift the others out.
	start := min(size, uint(len(key)-8))
	return binary.BigEndian.Uint64(key[start:]) << (8 * (size - start)), true
}

// prefix returns the bytes that all the keys begin with.
func (v *keys) prefix(page []byte) []byte { return page[v.prefixAt:][:v.short.size] }

func (v *keys) prefixLen() int { return int(v.short.size) }

// cutPrefix compares a key with all those that begin with the prefix. If it is one of them, the order
// is zero, and head is its head.
func (v *keys) cutPrefix(page, key []byte) (head uint64, order int) {
	if head, ok := v.short.Head(key); ok {
		return head, 0
	}
	if order := bytes.Compare(key[:min(len(key), v.prefixLen())], v.prefix(page)); order != 0 {
		return 0, order
	}
	return row.Abbreviate(key[v.prefixLen():]), 0
}

// equal reports whether key i is key, given that they have the same prefix and head. ok is false if the
// vector is malformed.
func (v *keys) equal(p *page, i int, key []byte, scratch *[]byte) (equal, ok bool) {
	suffix := key[v.prefixLen():]
	short := int(v.shorts.at(p.data, i))
	if !v.long() || short != min(len(suffix), 8) {
		return short == len(suffix), true
	}
	order, ok := v.compareRest(p, i, suffix[short:], scratch)
	return order == 0, ok
}

// guess returns about where a head lies among keys [lo, hi), of the n that there are.
func (v *keys) guess(page []byte, head uint64, lo, hi, n int) int {
	const fewKeys = 8
	switch {
	case hi-lo <= fewKeys:
		return (lo + hi) / 2
	case hi-lo == n:
		return interpolate(head, v.firstHead, v.lastHead, n)
	}
	return lo + interpolate(head, v.heads.at(page, lo), v.heads.at(page, hi-1), hi-lo)
}

// search returns the first index in [lo, hi) whose key is at least key, or hi, and whether it is
// equal. The vector has n keys. ok is false if it is malformed. It may grow *scratch.
func (v *keys) search(p *page, key []byte, lo, hi, n int, scratch *[]byte) (index int, equal, ok bool) {
	head, order := v.cutPrefix(p.data, key)
	if order < 0 || lo >= hi {
		return lo, false, true
	}
	if order > 0 {
		return hi, false, true
	}
	lo = v.heads.search(p.data, head, lo, hi, v.guess(p.data, head, lo, hi, n))
	return v.breakTie(p, head, key[v.prefixLen():], lo, hi, scratch)
}

// breakTie ends a search, given that lo is the first index whose head is at least that of suffix.
// It is a binary search among equal heads. The first usually decides, so it starts there.
func (v *keys) breakTie(p *page, head uint64, suffix []byte, lo, hi int, scratch *[]byte) (index int, equal, ok bool) {
	short := min(len(suffix), 8)
	for middle := lo; lo < hi; middle = int(uint(lo+hi) >> 1) {
		order := 1
		if v.heads.at(p.data, middle) == head {
			order = int(v.shorts.at(p.data, middle)) - short
		}
		if order == 0 {
			order, ok = v.compareRest(p, middle, suffix[short:], scratch)
			if !ok {
				return lo, false, false
			}
		}
		switch {
		case order == 0:
			return middle, true, true
		case order < 0:
			lo = middle + 1
		default:
			hi = middle
		}
	}
	return lo, false, true
}

// compareRest compares the rest of key i with rest, and reports whether it is well formed.
func (v *keys) compareRest(p *page, i int, rest []byte, scratch *[]byte) (int, bool) {
	if !v.long() {
		return -min(len(rest), 1), true
	}
	*scratch = (*scratch)[:0]
	stored, ok := v.rests.text(p, i, scratch)
	return bytes.Compare(stored, rest), ok
}
