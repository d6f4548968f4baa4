package block

import (
	"encoding/binary"
	"slices"
)

// Symbols is a file's table of up to 4,096 strings of 1 to 15 bytes. Text is
// stored as their 12-bit numbers, so each string decodes alone, at the cost of a
// load and a store for each code.
//
// An entry is 16 bytes: the symbol, padded with zeros, and its length. The
// first 256 are the single bytes, so that any text can be written.
type Symbols []byte

const (
	maxSymbols = 4096
	entrySize  = 16
	maxSymbol  = entrySize - 1
	// codeMask takes a code that has been shifted to the offset of its entry.
	codeMask = (maxSymbols - 1) * entrySize
)

// MaxTables is the most symbol tables that a file has.
const MaxTables = 8

type entryBytes = [entrySize]byte

// Valid reports whether s has the size of a symbol table.
func (s Symbols) Valid() bool {
	return len(s) > 0 && len(s)%entrySize == 0 && len(s) <= maxSymbols*entrySize
}

// expand appends the text that codes stand for: two codes in every three bytes,
// and a last odd one in two.
func (s Symbols) expand(dst, codes []byte) ([]byte, bool) {
	at := len(dst)
	dst = slices.Grow(dst, (len(codes)*2/3+4)*entrySize)
	out := dst[:cap(dst)]
	if len(s) == maxSymbols*entrySize {
		// In a full table every code is valid, so four go with no check of their own.
		table := (*[maxSymbols * entrySize]byte)(s)
		for ; len(codes) >= 8; codes = codes[6:] {
			four := binary.LittleEndian.Uint64(codes)
			room := (*[4 * entrySize]byte)(out[at:])
			e := (*entryBytes)(table[four<<4&codeMask:])
			*(*entryBytes)(room[:]) = *e
			n := int(e[maxSymbol] & 15)
			e = (*entryBytes)(table[four>>8&codeMask:])
			*(*entryBytes)(room[n:]) = *e
			n += int(e[maxSymbol] & 15)
			e = (*entryBytes)(table[four>>20&codeMask:])
			*(*entryBytes)(room[n:]) = *e
			n += int(e[maxSymbol] & 15)
			e = (*entryBytes)(table[four>>32&codeMask:])
			*(*entryBytes)(room[n:]) = *e
			at += n + int(e[maxSymbol]&15)
		}
	}
	for ; len(codes) >= 3; codes = codes[3:] {
		pair := int(codes[0]) | int(codes[1])<<8 | int(codes[2])<<16
		i := pair << 4 & codeMask
		j := pair >> 8 & codeMask
		room := (*[2 * entrySize]byte)(out[at:])
		if max(i, j)+entrySize > len(s) {
			return dst, false
		}
		a := (*entryBytes)(s[i:])
		b := (*entryBytes)(s[j:])
		n := int(a[maxSymbol] & 15)
		*(*entryBytes)(room[:]) = *a
		*(*entryBytes)(room[n:]) = *b
		at += n + int(b[maxSymbol]&15)
	}
	if len(codes) == 2 {
		i := int(binary.LittleEndian.Uint16(codes)) * entrySize
		if i+entrySize > len(s) {
			return dst, false
		}
		e := (*entryBytes)(s[i:])
		*(*entryBytes)(out[at:]) = *e
		at += int(e[maxSymbol] & 15)
	}
	return out[:at], len(codes) != 1
}
