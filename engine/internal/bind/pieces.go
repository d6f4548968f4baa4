package bind

import "strings"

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

// copyTextPiece sets each *to[i] to a copy of from[i], in one allocation of their total size.
func copyTextPiece(to []*string, from [][]byte, size int) {
	all := joinText(from, size)
	to = to[:len(from)]
	for i, b := range from {
		*to[i] = all[:len(b)]
		all = all[len(b):]
	}
}

func joinText(values [][]byte, size int) string {
	if areAdjacent(values, size) {
		return string(values[0][:size])
	}
	var all strings.Builder
	all.Grow(size)
	for _, b := range values {
		all.Write(b)
	}
	return all.String()
}

// areAdjacent reports whether values lie end to end within the capacity of the
// first, as they do when they were decoded into one buffer. One copy then serves them all.
func areAdjacent(values [][]byte, size int) bool {
	if cap(values[0]) < size {
		return false
	}
	all := values[0][:size]
	offset := 0
	for _, b := range values {
		if len(b) > 0 && &b[0] != &all[offset] {
			return false
		}
		offset += len(b)
	}
	return true
}

// copyBlobPiece is copyTextPiece for blobs. No copy is nil, or has room to grow into the next.
func copyBlobPiece(to []*[]byte, from [][]byte, size int) {
	all := make([]byte, size)
	for i, b := range from {
		n := copy(all, b)
		*to[i] = all[:n:n]
		all = all[n:]
	}
}
