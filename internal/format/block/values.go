package block

import (
	"encoding/binary"
	"slices"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/simd"
)

// Encoding says how a vector of values is stored.
type Encoding uint8

// The encodings. Blocks store these numbers.
const (
	Packed     Encoding = iota // integers, bit-packed
	Scaled                     // floats, as integers over a power of ten
	Plain                      // strings, end to end
	Dictionary                 // strings, as indexes into a few distinct ones
	FSST                       // strings, compressed with one of the file's symbol tables
	Fixed                      // strings of one length that differ only in their last eight bytes
	encodings                  // their number
)

func (e Encoding) String() string {
	return [encodings]string{"packed", "scaled", "plain", "dictionary", "symbols", "fixed"}[e]
}

// maxDictionary is the most distinct strings that a dictionary holds.
const maxDictionary = 64

// maxPrefetchedText is how much of some consecutive strings is prefetched. The CPU sees by then that they
// are being read in order.
const maxPrefetchedText = 2 << 10

// maxFixedPrefix bounds the prefix of Fixed strings, which a reader copies for each.
const maxFixedPrefix = 256

// values is the header of a vector in any encoding.
type values struct {
	// numbers holds the words if Packed or Scaled, the last bytes of each string if Fixed, and the entry
	// numbers if Dictionary. Otherwise it holds the offset in data of each string.
	numbers  ints
	data     extent // Fixed: the shared prefix
	bounds   uint32 // Dictionary: where in page.bounds its entries begin
	size     uint16 // Dictionary: entries. Fixed: bytes after the prefix. FSST: strings. Scaled: the exponent.
	encoding Encoding
	slot     uint8 // FSST: the number of the symbol table
}

// compressedVector is an FSST vector, and where in its page it lies.
type compressedVector struct {
	values
	from, to position
}

// holdsStrings reports whether v has one of the encodings of strings. The zero value has not.
func (v *values) holdsStrings() bool { return v.encoding >= Plain }

// liesEndToEnd reports whether each element is a string with bytes of its own in data.
func (v *values) liesEndToEnd() bool { return v.encoding == Plain || v.encoding == FSST }

// read parses the header of a vector of n words or strings.
func (v *values) read(r *reader, n int) {
	start := position{head: r.head, data: r.data}
	*v = values{encoding: Encoding(r.byte())}
	switch v.encoding {
	case Packed:
		v.numbers.read(r, n)
	case Scaled:
		v.size = uint16(r.count(len(powersOfTen) - 1))
		v.numbers.read(r, n)
	case Plain:
		v.readStored(r, n)
	case Dictionary:
		v.size = uint16(r.count(maxDictionary))
		v.numbers.read(r, n)
		v.readDictionary(r)
	case FSST:
		v.size = uint16(n)
		v.slot = r.byte()
		r.bad = r.bad || int(v.slot) >= r.tables
		v.readStored(r, n)
		r.compressed = append(r.compressed, compressedVector{values: *v, from: start, to: position{head: r.head, data: r.data}})
	case Fixed:
		v.data = r.inline()
		v.size = uint16(r.count(8))
		v.numbers.read(r, n)
		r.bad = r.bad || v.data.size() > maxFixedPrefix
	default:
		r.bad = true
	}
}

// readTexts is read for a vector that must be of strings.
func (v *values) readTexts(r *reader, n int) {
	v.read(r, n)
	r.bad = r.bad || !v.holdsStrings()
}

// readStored parses the offsets and the place of n strings that lie end to end.
func (v *values) readStored(r *reader, n int) {
	size := r.count(len(r.page))
	v.numbers.read(r, n+1)
	v.data = r.take(size)
}

// readDictionary parses and checks the offsets of a dictionary's entries.
func (v *values) readDictionary(r *reader) {
	var entries values
	entries.readStored(r, int(v.size))
	v.data = entries.data
	v.bounds = uint32(len(r.bounds))
	var room [maxDictionary + 1]uint64
	offsets := room[:v.size+1]
	entries.numbers.unpack(offsets, r.page, 0, 1)
	var last uint64
	for _, offset := range offsets {
		r.bad = r.bad || offset < last || offset > uint64(v.data.size())
		r.bounds = append(r.bounds, v.data.from+uint32(offset))
		last = offset
	}
}

// stored returns the bytes of string i, as they lie in the page.
func (v *values) stored(page []byte, i int) ([]byte, bool) {
	lo := v.numbers.at(page, i)
	hi := v.numbers.at(page, i+1)
	if lo > hi || hi > uint64(v.data.size()) {
		return nil, false
	}
	return page[v.data.from:][lo:hi:hi], true
}

// text returns string i, and whether it is well formed. It points into the page where possible.
// Otherwise it is decoded onto the end of *buf.
func (v *values) text(p *page, i int, buf *[]byte) (s []byte, ok bool) {
	var start int
	switch v.encoding {
	case Dictionary:
		code := v.numbers.at(p.data, i)
		if code >= uint64(v.size) {
			return nil, false
		}
		bounds := p.bounds[v.bounds+uint32(code):][:2]
		return p.data[bounds[0]:bounds[1]:bounds[1]], true
	case Fixed:
		start = len(*buf)
		*buf = v.appendFixed(*buf, p.data, v.numbers.at(p.data, i))
		ok = true
	case FSST:
		start = len(*buf)
		bounds := [2]uint64{v.numbers.at(p.data, i), v.numbers.at(p.data, i+1)}
		*buf, ok = simd.Expand(*buf, p.tables[v.slot], v.data.in(p.data), bounds[:])
	default:
		return v.stored(p.data, i)
	}
	return slices.Clip((*buf)[start:]), ok
}

// appendFixed appends the Fixed string whose last bytes are those of number.
func (v *values) appendFixed(dst, page []byte, number uint64) []byte {
	dst = append(dst, v.data.in(page)...)
	end := len(dst) + int(v.size)
	return binary.BigEndian.AppendUint64(dst, number<<(64-8*uint(v.size)))[:end]
}

// appendText appends string i to dst, and reports whether it is well formed.
func (v *values) appendText(dst []byte, p *page, i int) ([]byte, bool) {
	s, ok := v.text(p, i, &dst)
	if v.encoding == Fixed || v.encoding == FSST {
		return dst, ok
	}
	return append(dst, s...), ok
}

// unpackTexts is text for the strings from, from+dir and so on, to which it sets dst.
func (v *values) unpackTexts(dst [][]byte, p *page, from, dir int, buf *[]byte) (ok bool) {
	if dir < 0 {
		ok = v.unpackTexts(dst, p, from-len(dst)+1, 1, buf)
		slices.Reverse(dst)
		return ok
	}
	switch v.encoding {
	case Dictionary:
		return v.lookUp(dst, p, from)
	case Fixed:
		numbers := p.numbers[:len(dst)]
		v.numbers.unpack(numbers, p.data, from, 1)
		for i, number := range numbers {
			start := len(*buf)
			*buf = v.appendFixed(*buf, p.data, number)
			dst[i] = slices.Clip((*buf)[start:])
		}
		return true
	}
	bounds := p.numbers[:len(dst)+1]
	v.numbers.unpack(bounds, p.data, from, 1)
	text := v.data.in(p.data)
	if lo, hi := bounds[0], bounds[len(dst)]; lo <= hi && hi <= uint64(len(text)) {
		simd.Prefetch(text[lo:min(hi, lo+maxPrefetchedText)])
	}
	if v.encoding == FSST {
		*buf, ok = simd.Expand(*buf, p.tables[v.slot], text, bounds)
		if !ok {
			return false
		}
		text = *buf
	}
	lo := bounds[0]
	for i, hi := range bounds[1:] {
		if lo > hi || hi > uint64(len(text)) {
			return false
		}
		dst[i] = text[lo:hi]
		lo = hi
	}
	return true
}

// lookUp is unpackTexts for a dictionary, going forward.
func (v *values) lookUp(dst [][]byte, p *page, from int) bool {
	codes := p.numbers[:len(dst)]
	v.numbers.unpack(codes, p.data, from, 1)
	bounds := p.bounds[v.bounds:][:v.size+1]
	entries := p.entries[:v.size]
	for e := range entries {
		entries[e] = p.data[bounds[e]:bounds[e+1]:bounds[e+1]]
	}
	for i, code := range codes {
		if code >= uint64(len(entries)) {
			return false
		}
		dst[i] = entries[code]
	}
	return true
}

// word returns element i of a Packed or Scaled vector.
func (v *values) word(page []byte, i int, form row.Form) uint64 {
	word := v.numbers.at(page, i)
	if v.encoding == Scaled {
		return unscale(word, powersOfTen[v.size], form)
	}
	return word
}

// unpackWords is word for the elements from, from+dir and so on, to which it sets dst.
func (v *values) unpackWords(dst []uint64, page []byte, from, dir int, form row.Form) {
	v.numbers.unpack(dst, page, from, dir)
	if v.encoding != Scaled {
		return
	}
	power := powersOfTen[v.size]
	if form != row.Float {
		simd.Unscale(dst, power)
		return
	}
	for i, word := range dst {
		dst[i] = unscale(word, power, form)
	}
}
