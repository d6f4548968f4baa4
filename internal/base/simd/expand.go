package simd

import (
	"encoding/binary"
	"slices"
)

const (
	entrySize     = 16 // of a symbol table: the symbol, padded with zeros, then its length
	lengthOffset  = entrySize - 1
	fullTableSize = 4096 * entrySize
	// codeMask extracts a 12-bit code that is already multiplied by entrySize.
	codeMask = fullTableSize - entrySize

	// pieceSize is the most bytes of codes for which room is made at once. It is a multiple of
	// three, so that a piece holds whole codes.
	pieceSize = 768
)

type entry = [entrySize]byte

// Expand decodes len(bounds)-1 FSST strings, of which string i is codes[bounds[i]:bounds[i+1]]. It
// appends the texts end to end to dst, and replaces bounds by their offsets in the result. The
// table is 1 to 4,096 entries of 16 bytes.
//
// Bounds and codes are untrusted. If they are malformed, ok is false, and neither bounds nor the
// appended bytes mean anything. Expand may read codes, and overwrite dst, up to their capacities.
func Expand(dst, table, codes []byte, bounds []uint64) (_ []byte, ok bool) {
	return expand(dst, table, codes, bounds)
}

func expandGo(dst, table, codes []byte, bounds []uint64) (_ []byte, ok bool) {
	if len(bounds) == 0 {
		return dst, true
	}
	start := bounds[0]
	bounds[0] = uint64(len(dst))
	for i := 1; i < len(bounds); i++ {
		end := bounds[i]
		if start > end || end > uint64(len(codes)) {
			return dst, false
		}
		for ; end-start > pieceSize; start += pieceSize {
			dst, ok = expandPiece(dst, table, codes[start:start+pieceSize])
			if !ok {
				return dst, false
			}
		}
		dst, ok = expandPiece(dst, table, codes[start:end])
		if !ok {
			return dst, false
		}
		start = end
		bounds[i] = uint64(len(dst))
	}
	return dst, true
}

// expandPiece appends the text of one string or piece. Every three bytes hold two codes, and a last
// odd code takes two bytes. Each entry is copied whole, and the next overwrites its padding.
func expandPiece(dst, table, codes []byte) (_ []byte, ok bool) {
	at := len(dst)
	dst = slices.Grow(dst, (len(codes)*2/3+4)*entrySize)
	out := dst[:cap(dst)]
	if len(table) == fullTableSize {
		// In a full table every code is valid, so decode four at a time without bounds checks.
		full := (*[fullTableSize]byte)(table)
		for ; len(codes) >= 6 && cap(codes) >= 8; codes = codes[6:] {
			four := binary.LittleEndian.Uint64(codes[:8])
			room := (*[4 * entrySize]byte)(out[at:])
			n := put(room[:], full[four<<4&codeMask:])
			n += put(room[n:], full[four>>8&codeMask:])
			n += put(room[n:], full[four>>20&codeMask:])
			n += put(room[n:], full[four>>32&codeMask:])
			at += n
		}
	}
	for ; len(codes) >= 3; codes = codes[3:] {
		pair := int(codes[0]) | int(codes[1])<<8 | int(codes[2])<<16
		first := pair << 4 & codeMask
		second := pair >> 8 & codeMask
		if max(first, second)+entrySize > len(table) {
			return dst, false
		}
		room := (*[2 * entrySize]byte)(out[at:])
		n := put(room[:], table[first:])
		at += n + put(room[n:], table[second:])
	}
	if len(codes) == 2 {
		last := int(binary.LittleEndian.Uint16(codes)) * entrySize
		if last+entrySize > len(table) {
			return dst, false
		}
		at += put(out[at:], table[last:])
	}
	return out[:at], len(codes) != 1
}

// put copies the entry that begins table to room, and returns the length of its symbol.
func put(room, table []byte) int {
	e := (*entry)(table)
	*(*entry)(room) = *e
	return int(e[lengthOffset] & 15)
}
