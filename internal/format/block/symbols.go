package block

import (
	"encoding/binary"
	"slices"
)

// Symbols is a symbol table for a variant of FSST (Fast Static Symbol Table) compression: up to
// 4,096 strings of 1 to 15 bytes. Text is stored as their 12-bit codes, where standard FSST has
// 8-bit codes and an escape. Each string decodes on its own, with one load and one store for
// each code.
//
// An entry is 16 bytes: the symbol, padded with zeros, and its length. The
// first 256 are the single bytes, so that any text can be written.
type Symbols []byte

const (
	maxSymbols   = 4096
	entrySize    = 16
	maxSymbolLen = entrySize - 1 // also the offset of the length within an entry
	// codeMask extracts a code that is already multiplied by entrySize.
	codeMask = (maxSymbols - 1) * entrySize
)

// MaxTables is the most symbol tables that a file has.
const MaxTables = 8

type entryBytes = [entrySize]byte

// Valid reports whether s has the size of a symbol table.
func (s Symbols) Valid() bool {
	return len(s) > 0 && len(s)%entrySize == 0 && len(s) <= maxSymbols*entrySize
}

// decode appends the text that codes stand for, and reports whether they are well formed. Every
// three bytes hold two codes, and a last odd code takes two bytes. Each entry is copied whole,
// and the next overwrites its padding.
func (s Symbols) decode(dst, codes []byte) ([]byte, bool) {
	at := len(dst)
	dst = slices.Grow(dst, (len(codes)*2/3+4)*entrySize)
	out := dst[:cap(dst)]
	if len(s) == maxSymbols*entrySize {
		// In a full table every code is valid, so decode four at a time without bounds checks.
		table := (*[maxSymbols * entrySize]byte)(s)
		for ; len(codes) >= 8; codes = codes[6:] {
			four := binary.LittleEndian.Uint64(codes)
			room := (*[4 * entrySize]byte)(out[at:])
			e := (*entryBytes)(table[four<<4&codeMask:])
			*(*entryBytes)(room[:]) = *e
			n := int(e[maxSymbolLen] & 15)
			e = (*entryBytes)(table[four>>8&codeMask:])
			*(*entryBytes)(room[n:]) = *e
			n += int(e[maxSymbolLen] & 15)
			e = (*entryBytes)(table[four>>20&codeMask:])
			*(*entryBytes)(room[n:]) = *e
			n += int(e[maxSymbolLen] & 15)
			e = (*entryBytes)(table[four>>32&codeMask:])
			*(*entryBytes)(room[n:]) = *e
			at += n + int(e[maxSymbolLen]&15)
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
		n := int(a[maxSymbolLen] & 15)
		*(*entryBytes)(room[:]) = *a
		*(*entryBytes)(room[n:]) = *b
		at += n + int(b[maxSymbolLen]&15)
	}
	if len(codes) == 2 {
		i := int(binary.LittleEndian.Uint16(codes)) * entrySize
		if i+entrySize > len(s) {
			return dst, false
		}
		e := (*entryBytes)(s[i:])
		*(*entryBytes)(out[at:]) = *e
		at += int(e[maxSymbolLen] & 15)
	}
	return out[:at], len(codes) != 1
}
