package bind

import "encoding/binary"

// A textCache holds a few short strings that a column has had, so that a column
// of few values, such as a status, is filled with no allocation.
type textCache struct {
	entries [8]cachedText // an unused one holds the empty string, and its key
	next    int           // the entry to be replaced next
	// hints has, for each hash, the index of the entry that last had it. It saves a
	// search, whose branches the processor could not predict.
	hints [1 << hintBits]uint8
}

type cachedText struct {
	key  textKey
	text string
}

const (
	maxCachedText = 16
	hintBits      = 6
)

// A textKey identifies a text of up to maxCachedText bytes, and is compared without a call.
type textKey struct {
	head, tail uint64 // the first and last bytes, which overlap so as to cover them all
	length     int
}

func keyOf(b []byte) textKey {
	n := len(b)
	switch {
	case n >= 8:
		return textKey{binary.LittleEndian.Uint64(b), binary.LittleEndian.Uint64(b[n-8:]), n}
	case n >= 4:
		return textKey{uint64(binary.LittleEndian.Uint32(b)), uint64(binary.LittleEndian.Uint32(b[n-4:])), n}
	case n >= 1:
		return textKey{uint64(b[0]) | uint64(b[n/2])<<8, uint64(b[n-1]), n}
	}
	return textKey{}
}

// hash is Fibonacci hashing, to hintBits bits.
func (k textKey) hash() uint64 { return (k.head + k.tail) * 0x9E3779B97F4A7C15 >> (64 - hintBits) }

// fill is the fillLoop for text. It stops looking in the cache at the first miss, and adds
// only that value, so a column whose values never recur pays for one miss in each call.
func (c *textCache) fill(to []*string, v *Vector) bool {
	hits := c.fillCached(to, v.Bytes)
	if hits == len(to) {
		return true
	}
	copyInPieces(to[hits:], v.Bytes[hits:], copyTextPiece)
	missed := v.Bytes[hits]
	if len(missed) <= maxCachedText {
		c.entries[c.next] = cachedText{key: keyOf(missed), text: *to[hits]}
		c.next = (c.next + 1) % len(c.entries)
	}
	return true
}

// fillCached sets the leading elements of to whose text is in the cache, and returns how many they are.
func (c *textCache) fillCached(to []*string, from [][]byte) int {
	for i, b := range from[:len(to)] {
		key := keyOf(b)
		hint := &c.hints[key.hash()]
		entry := &c.entries[*hint%uint8(len(c.entries))]
		if entry.key != key {
			index := c.search(key)
			if index < 0 {
				return i
			}
			*hint = uint8(index)
			entry = &c.entries[index]
		}
		*to[i] = entry.text
	}
	return len(to)
}

// search returns the index of the entry that has key, or -1.
func (c *textCache) search(key textKey) int {
	for i := range c.entries {
		if c.entries[i].key == key {
			return i
		}
	}
	return -1
}
