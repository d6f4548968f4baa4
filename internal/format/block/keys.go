package block

import (
	"bytes"
	"cmp"
	"encoding/binary"

	"github.com/ringstone/ringstone/internal/base/wire"
)

// keys is a vector of byte strings that can be searched wherever it is sorted. Each key is a
// prefix that all share, then up to eight bytes held as an integer (the head, an "abbreviated
// key"), then the rest. A search compares heads, and compares bytes only on a tie. It needs no
// knowledge of the types in a key.
type keys struct {
	prefix []byte
	heads  ints  // big-endian, padded with zeros
	shorts ints  // how many bytes of the head belong to the key
	rests  texts // valid only if long
	long   bool  // some key has a rest
}

// headOf returns the first eight bytes of b, padded with zeros.
func headOf(b []byte) uint64 {
	if len(b) >= 8 {
		return binary.BigEndian.Uint64(b)
	}
	if cap(b) >= 8 {
		return binary.BigEndian.Uint64(b[:8]) &^ (1<<(64-8*uint(len(b))) - 1)
	}
	var head uint64
	for i, c := range b {
		head |= uint64(c) << (56 - 8*i)
	}
	return head
}

// putKeys writes l as a keys vector. encoder compresses the rests, and may be nil.
func (w *writer) putKeys(l list, encoder *FSSTEncoder) {
	prefix := l.at(0)
	for i := 1; i < l.len() && len(prefix) > 0; i++ {
		if k := l.at(i); !bytes.HasPrefix(k, prefix) {
			prefix = prefix[:wire.CommonPrefix(prefix, k)]
		}
	}
	w.heads, w.shorts = w.heads[:0], w.shorts[:0]
	long := false
	for i := range l.len() {
		k := l.at(i)[len(prefix):]
		w.heads = append(w.heads, headOf(k))
		w.shorts = append(w.shorts, uint64(min(len(k), 8)))
		long = long || len(k) > 8
	}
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
	w.putTexts(w.rests, encoder)
}

func (v *keys) read(r *reader, n int, tables []Symbols) {
	v.prefix = r.inline()
	v.heads.read(r, n)
	v.shorts.read(r, n)
	v.long = r.byte() != 0
	if v.long {
		v.rests.read(r, Encoding(r.byte()), n, tables)
	}
}

// usesFSST reports whether the keys need a symbol table.
func (v *keys) usesFSST() bool { return v.long && v.rests.encoding == FSST }

// appendTo appends key i to dst, and reports whether it is well formed.
func (v *keys) appendTo(dst []byte, i int) ([]byte, bool) {
	short := v.shorts.at(i)
	if len(v.prefix) == 1 { // common for tokens, and cheaper than a call to memmove
		dst = append(dst, v.prefix[0])
	} else {
		dst = append(dst, v.prefix...)
	}
	dst = binary.BigEndian.AppendUint64(dst, v.heads.at(i))[:len(dst)+int(min(short, 8))]
	if v.long {
		return v.rests.appendTo(dst, i)
	}
	return dst, short <= 8
}

// search returns the first index in [lo, hi) whose key is at least key, or hi, and whether it is
// equal. ok is false if the vector is malformed. It may grow *scratch.
func (v *keys) search(key []byte, lo, hi int, scratch *[]byte) (index int, equal, ok bool) {
	n := min(len(key), len(v.prefix))
	switch c := bytes.Compare(key[:n], v.prefix); {
	case c < 0:
		return lo, false, true
	case c > 0:
		return hi, false, true
	}
	key = key[n:]
	head := headOf(key)
	lo = v.heads.search(head, lo, hi)
	// Binary search among equal heads. The first usually decides, so start there.
	for mid := lo; lo < hi; mid = int(uint(lo+hi) >> 1) {
		c := 1
		if v.heads.at(mid) == head {
			c = cmp.Compare(v.shorts.at(mid), uint64(min(len(key), 8)))
			if c == 0 {
				if c, ok = v.compareRest(mid, key[min(len(key), 8):], scratch); !ok {
					return lo, false, false
				}
			}
		}
		switch {
		case c == 0:
			return mid, true, true
		case c < 0:
			lo = mid + 1
		default:
			hi = mid
		}
	}
	return lo, false, true
}

// compareRest compares the rest of key i with rest, and reports whether it is well formed.
func (v *keys) compareRest(i int, rest []byte, scratch *[]byte) (int, bool) {
	if !v.long {
		return -min(len(rest), 1), true
	}
	var ok bool
	*scratch, ok = v.rests.appendTo((*scratch)[:0], i)
	return bytes.Compare(*scratch, rest), ok
}
