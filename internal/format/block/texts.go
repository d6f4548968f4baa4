package block

import (
	"bytes"
	"encoding/binary"
	"slices"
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

// maxFixedPrefix bounds the prefix of Fixed strings, which a reader copies for each.
const maxFixedPrefix = 256

// texts is a vector of byte strings.
type texts struct {
	encoding Encoding
	data     []byte // Fixed: the shared prefix
	offsets  ints   // of each string, or of each dictionary entry, in data
	codes    ints   // Dictionary: entry numbers. Fixed: the last bytes.
	size     int    // Dictionary: entries. Fixed: bytes after the prefix. FSST: strings.
	symbols  Symbols
	slot     uint8    // FSST: the number of that table
	from, to position // FSST: where in the page the vector lies
}

// read opens a vector of n strings whose encoding byte has been read.
func (v *texts) read(r *reader, encoding Encoding, n int, tables []Symbols) {
	v.encoding = encoding
	switch encoding {
	case Plain:
	case Dictionary:
		v.size = r.count(maxDictionary)
		v.codes.read(r, n)
		n = v.size
	case FSST:
		v.from = position{head: r.head - 1, data: r.data}
		v.size = n
		v.slot = r.byte()
		if int(v.slot) < len(tables) {
			v.symbols = tables[v.slot]
		} else {
			r.bad = true
		}
	case Fixed:
		v.data = r.inline()
		v.size = r.count(8)
		v.codes.read(r, n)
		r.bad = r.bad || len(v.data) > maxFixedPrefix
		return
	default:
		r.bad = true
		return
	}
	size := r.count(len(r.page))
	v.offsets.read(r, n+1)
	v.data = r.take(size)
	if !r.bad {
		v.data = v.data[:size]
		v.to = position{head: r.head, data: r.data}
	}
}

// stored returns the bytes of entry i, as they lie in the page.
func (v *texts) stored(i int) ([]byte, bool) {
	lo := v.offsets.at(i)
	hi := v.offsets.at(i + 1)
	if lo > hi || hi > uint64(len(v.data)) {
		return nil, false
	}
	return v.data[lo:hi:hi], true
}

// appendTo appends string i to dst, and reports whether it is well formed.
func (v *texts) appendTo(dst []byte, i int) ([]byte, bool) {
	switch v.encoding {
	case Fixed:
		dst = append(dst, v.data...)
		return binary.BigEndian.AppendUint64(dst, v.codes.at(i)<<(64-8*uint(v.size)))[:len(dst)+v.size], true
	case Dictionary:
		code := v.codes.at(i)
		if code >= uint64(v.size) {
			return dst, false
		}
		i = int(code)
	}
	s, ok := v.stored(i)
	if v.encoding == FSST && ok {
		return v.symbols.decode(dst, s)
	}
	return append(dst, s...), ok
}

// unpack sets dst to the strings from, from+dir and so on. They point into the page where
// possible. Otherwise they are decoded onto the end of buf, which is returned. numbers is
// scratch space, at least one longer than dst.
func (v *texts) unpack(dst [][]byte, buf []byte, from, dir int, numbers []uint64) (_ []byte, ok bool) {
	switch v.encoding {
	case Dictionary:
		unpack(numbers[:len(dst)], &v.codes, from, dir)
		return buf, v.lookUp(dst, numbers)
	case Fixed:
		for i := range dst {
			at := len(buf)
			buf, _ = v.appendTo(buf, from+i*dir)
			dst[i] = buf[at:len(buf):len(buf)]
		}
		return buf, true
	}
	// In reverse, a string's end comes before its start.
	back := (1 - dir) / 2
	unpack(numbers[:len(dst)+1], &v.offsets, from+back, dir)
	starts := numbers[back:][:len(dst)]
	ends := numbers[1-back:][:len(dst)]
	for i := range dst {
		lo, hi := starts[i], ends[i]
		if lo > hi || hi > uint64(len(v.data)) {
			return buf, false
		}
		if v.encoding == Plain {
			dst[i] = v.data[lo:hi:hi]
			continue
		}
		at := len(buf)
		if buf, ok = v.symbols.decode(buf, v.data[lo:hi]); !ok {
			return buf, false
		}
		dst[i] = buf[at:len(buf):len(buf)]
	}
	return buf, true
}

// lookUp sets dst to the dictionary's entries with the given numbers.
func (v *texts) lookUp(dst [][]byte, codes []uint64) (ok bool) {
	var bounds [maxDictionary + 1]uint32
	many := len(dst) > v.size // enough lookups to repay decoding every offset first
	for e := 0; many && e <= v.size; e++ {
		bounds[e] = uint32(min(v.offsets.at(e), uint64(len(v.data))+1))
	}
	for i, code := range codes[:len(dst)] {
		if code >= uint64(v.size) {
			return false
		}
		if lo, hi := bounds[code], bounds[code+1]; many && lo <= hi && int(hi) <= len(v.data) {
			dst[i] = v.data[lo:hi:hi]
		} else if dst[i], ok = v.stored(int(code)); !ok {
			return false
		}
	}
	return true
}

// putTexts writes l in the first encoding that applies. encoder may be nil.
func (w *writer) putTexts(l list, encoder *FSSTEncoder) Encoding {
	switch {
	case l.size() == 0:
	case w.putDictionary(l):
		return Dictionary
	case w.putFixed(l):
		return Fixed
	case encoder != nil && w.putFSST(l, encoder):
		return FSST
	}
	w.putPlain(l)
	return Plain
}

func (w *writer) putPlain(l list) {
	w.byte(byte(Plain))
	w.offsets = w.offsets[:0]
	for _, end := range l.ends {
		w.offsets = append(w.offsets, uint64(end-l.ends[0]))
	}
	w.putStored(l.data[l.ends[0]:l.ends[l.len()]])
}

// putStored writes data, whose offsets are in w.offsets.
func (w *writer) putStored(data []byte) {
	w.count(len(data))
	putInts(w, w.offsets)
	w.data = append(w.data, data...)
}

// putDictionary writes l as a dictionary if it has few distinct strings, and reports whether it
// did.
func (w *writer) putDictionary(l list) bool {
	var slots [4 * maxDictionary]uint8 // a hash table with linear probing, of entry numbers plus one
	var first [maxDictionary]int       // where in l each entry first occurs
	entries := 0
	limit := min(maxDictionary, l.len()*2/3)
	w.codes = w.codes[:0]
	for i := range l.len() {
		s := l.at(i)
		at := uint8(len(s))
		if len(s) > 0 {
			at = at*29 + s[0]*7 + s[len(s)/2]*53 + s[len(s)-1]*11
		}
		for slots[at] != 0 && !bytes.Equal(l.at(first[slots[at]-1]), s) {
			at++
		}
		if slots[at] == 0 {
			if entries == limit {
				return false
			}
			first[entries] = i
			entries++
			slots[at] = uint8(entries)
		}
		w.codes = append(w.codes, uint64(slots[at]-1))
	}
	w.byte(byte(Dictionary))
	w.count(entries)
	putInts(w, w.codes)
	return w.putBuilt(entries, l.size(), func(dst []byte, e int) []byte { return append(dst, l.at(first[e])...) })
}

// putFixed writes l in the Fixed encoding if that applies, and reports whether it did.
func (w *writer) putFixed(l list) bool {
	first := l.at(0)
	if l.size() != len(first)*l.len() || len(first) > maxFixedPrefix+8 {
		return false
	}
	prefix := first[:max(len(first)-8, 0)]
	w.codes = w.codes[:0]
	for i := range l.len() {
		s := l.at(i)
		if len(s) != len(first) || !bytes.HasPrefix(s, prefix) {
			return false
		}
		w.codes = append(w.codes, headOf(s[len(prefix):])>>(64-8*uint(len(s)-len(prefix))))
	}
	w.byte(byte(Fixed))
	w.putInline(prefix)
	w.count(len(first) - len(prefix))
	putInts(w, w.codes)
	return true
}

// putFSST writes l compressed if that saves a sixteenth, and reports whether it did.
func (w *writer) putFSST(l list, encoder *FSSTEncoder) bool {
	mark := len(w.head)
	w.head = append(w.head, byte(FSST), encoder.Slot)
	encoder.split(l)
	if w.putBuilt(l.len(), l.size()-l.size()/16, encoder.append) {
		return true
	}
	w.head = w.head[:mark]
	return false
}

// putBuilt writes n strings that build appends, unless they exceed limit bytes.
func (w *writer) putBuilt(n, limit int, build func(dst []byte, i int) []byte) bool {
	start := len(w.data)
	w.offsets = append(w.offsets[:0], 0)
	for i := range n {
		w.data = build(w.data, i)
		w.offsets = append(w.offsets, uint64(len(w.data)-start))
	}
	size := len(w.data) - start
	if size > limit {
		w.data = w.data[:start]
		return false
	}
	// The offsets precede the strings in the page, but are known only now. Append them, then rotate
	// them to the front.
	w.count(size)
	putInts(w, w.offsets)
	packed := len(w.data) - start - size
	w.data = slices.Grow(w.data, packed)
	all := w.data[start : len(w.data)+packed]
	copy(all[packed:], all[:size+packed])
	copy(all, all[size+packed:])
	return true
}
