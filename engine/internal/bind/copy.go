package bind

import "strings"

// copyStrings sets each *to[i] to a copy of from[i], in one allocation of their total size.
func copyStrings(to []*string, from [][]byte, size int) {
	var builder strings.Builder
	builder.Grow(size)
	for _, b := range from {
		builder.Write(b)
	}
	all := builder.String()
	to = to[:len(from)]
	for i, b := range from {
		*to[i] = all[:len(b)]
		all = all[len(b):]
	}
}

// copyBlobs is copyStrings for blobs. No copy is nil, or has room to grow into the next.
func copyBlobs(to []*[]byte, from [][]byte, size int) {
	all := make([]byte, size)
	to = to[:len(from)]
	for i, b := range from {
		n := copy(all, b)
		*to[i] = all[:n:n]
		all = all[n:]
	}
}

// maxPiece is the most bytes that the values of several rows share, and so
// what one small value can keep alive.
const maxPiece = 4 << 10

// copyInPieces copies a value to every element of to, with one call of copyPiece
// for each maxPiece bytes. A longer value is a piece by itself.
func copyInPieces[T any](to []*T, from [][]byte, copyPiece func(to []*T, from [][]byte, size int)) {
	from = from[:len(to)]
	start := 0
	size := 0
	for i, b := range from {
		if size+len(b) > maxPiece && i > start {
			copyPiece(to[start:i], from[start:i], size)
			start = i
			size = 0
		}
		size += len(b)
	}
	copyPiece(to[start:], from[start:], size)
}

// A textCache holds a few short strings that a column has had, so that a column
// of few values, such as a status, is filled with no allocation.
type textCache struct {
	texts [8]string
	next  int // the text to be replaced next
	// hints has, for each hash, the index of the text that last had it. It saves a
	// search, whose branches the processor could not predict.
	hints [64]uint8
}

const maxCachedText = 32

// fill is the fillLoop for text. It stops looking in the cache at the first miss, and adds
// only that value, so a column whose values never recur pays for one miss in each call.
func (c *textCache) fill(to []*string, v *Vector) bool {
	hits := c.fillCached(to, v.Bytes)
	if hits == len(to) {
		return true
	}
	copyInPieces(to[hits:], v.Bytes[hits:], copyStrings)
	missed := *to[hits]
	if len(missed) <= maxCachedText {
		c.texts[c.next] = missed
		c.next = (c.next + 1) % len(c.texts)
	}
	return true
}

// fillCached sets the leading elements of to whose text is in the cache, and returns how many they are.
func (c *textCache) fillCached(to []*string, from [][]byte) int {
	for i, b := range from[:len(to)] {
		if len(b) == 0 {
			*to[i] = ""
			continue
		}
		hash := uint(len(b)) + 3*uint(b[0]) + 5*uint(b[len(b)-1])
		hint := &c.hints[hash%uint(len(c.hints))]
		text := c.texts[*hint%uint8(len(c.texts))]
		if text != string(b) {
			index := c.search(b)
			if index < 0 {
				return i
			}
			*hint = uint8(index)
			text = c.texts[index]
		}
		*to[i] = text
	}
	return len(to)
}

// search returns the index of b among the texts, or -1.
func (c *textCache) search(b []byte) int {
	for i := range c.texts {
		if c.texts[i] == string(b) {
			return i
		}
	}
	return -1
}
