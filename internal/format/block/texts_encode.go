package block

import (
	"bytes"
	"slices"

	"github.com/ringstone/ringstone/internal/base/row"
)

// putTexts writes l in the first encoding that applies. encoder may be nil.
func (w *writer) putTexts(l list, coded codedList, encoder *FSSTEncoder) Encoding {
	switch {
	case l.size() == 0:
	case w.putDictionary(l):
		return Dictionary
	case w.putFixed(l):
		return Fixed
	case encoder != nil && w.putFSST(l, coded, encoder):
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
		w.codes = append(w.codes, row.Abbreviate(s[len(prefix):])>>(64-8*uint(len(s)-len(prefix))))
	}
	w.byte(byte(Fixed))
	w.putInline(prefix)
	w.count(len(first) - len(prefix))
	putInts(w, w.codes)
	return true
}

// putFSST writes l compressed if that saves a sixteenth, and reports whether it did.
func (w *writer) putFSST(l list, coded codedList, encoder *FSSTEncoder) bool {
	mark := len(w.head)
	w.head = append(w.head, byte(FSST), encoder.Slot)
	encoder.split(l, coded)
	encode := func(dst []byte, i int) []byte {
		if coded.has(i, encoder) {
			return encoder.appendCoded(dst, coded.codes.at(i))
		}
		return encoder.append(dst, i)
	}
	if w.putBuilt(l.len(), l.size()-l.size()/16, encode) {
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
