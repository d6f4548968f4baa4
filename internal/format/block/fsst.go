package block

import (
	"encoding/binary"
	"math/bits"
	"runtime"
	"slices"
)

// FSSTEncoder compresses text with one symbol table; see [Symbols]. Unlike standard FSST it
// first splits the text into words. It writes a word as one symbol if the table has it, and
// otherwise as symbols of up to four bytes. Words recur, so it caches their codes, and most
// words cost one lookup. It is not safe for concurrent use.
type FSSTEncoder struct {
	// Slot is the table's number in the file that is being written.
	Slot uint8

	trained *trainedTable      // what symbols is, unless that came from a file or is being trained
	count   int                // entries of symbols in use
	symbols [maxSymbols]symbol // by code
	// Three tables map a symbol to its code, by the symbol's length.
	words  [1 << wordBits]uint16       // 5 bytes or more, by hash
	shorts [1 << shortBits]uint64      // 3 or 4 bytes, by hash: shortKey<<12 | code
	pairs  [1 << 16]uint16             // 2 bytes, by value; zero if absent
	recent [1 << recentBits]cachedWord // a direct-mapped cache, by the hash of a word
	padded []byte                      // the buffer of pad
	use    *SymbolUse                  // if not nil, it has recorded every code in recent

	// queue holds the words of the strings last split. Those of string i begin at starts[i].
	queue  []symbol
	starts []int
}

// cachedWord is a word and its encoding.
type cachedWord struct {
	word  symbol
	codes uint64 // up to five 12-bit codes from the low end, and their count in the top 4 bits
}

// symbol is a table entry as two little-endian integers: up to 15 bytes of text, with their
// length in the top byte of hi.
type symbol struct{ lo, hi uint64 }

const (
	// maxShort is the length of the longest symbol that need not be a whole word.
	maxShort = 4
	// longWordStep is how many bytes are split at a time from a word too long for a symbol.
	longWordStep = 8
	// maxCachedCodes is how many codes fit in a cachedWord.
	maxCachedCodes = 5

	// The base-2 logarithms of the sizes of the hash tables.
	wordBits   = 15
	shortBits  = 13
	recentBits = 14
)

// masks[n] keeps the first n bytes of a symbol.
var masks = func() (m [entrySize]symbol) {
	for n := range uint(entrySize) {
		m[n] = symbol{lo: 1<<(8*n) - 1, hi: 1<<(8*(max(n, 8)-8)) - 1}
	}
	return m
}()

// cut returns the symbol of the first n bytes of s.
func (s symbol) cut(n uint) symbol {
	return symbol{lo: s.lo & masks[n&15].lo, hi: s.hi&masks[n&15].hi | uint64(n)<<56}
}

func singleByte(b int) symbol { return symbol{lo: uint64(b)}.cut(1) }

func (s symbol) length() uint { return uint(s.hi >> 56) }

func (s symbol) hash() uint64 { return s.lo*0x9E3779B97F4A7C15 + s.hi*0xD6E8FEB86659FD93 }

func (s symbol) wordSlot() uint64 { return s.hash() >> (64 - wordBits) }

// shortKey packs the first n bytes of text, three or four, with their length.
func shortKey(text uint64, n uint) uint64 { return text&(1<<(8*n)-1) | uint64(n)<<32 }

func shortSlot(key uint64) uint64 { return key * 0x9E3779B97F4A7C15 >> (64 - shortBits) }

// load returns the first 16 bytes of s, which must have that capacity but may be shorter.
func load(s []byte) symbol {
	b := (*entryBytes)(s[:entrySize])
	return symbol{lo: binary.LittleEndian.Uint64(b[:]), hi: binary.LittleEndian.Uint64(b[8:])}
}

// scanWindow is how many bytes wordEnds examines.
const scanWindow = 56

// wordEnds returns a bitmap of the offsets at which words end, within the first scanWindow bytes
// of s. A word includes its trailing delimiters, which are the bytes below '0': spaces and most
// punctuation.
func wordEnds(s []byte) uint64 {
	const low, signs = 0x7F7F7F7F7F7F7F7F, 0x8080808080808080
	n := uint(min(len(s), scanWindow))
	var letters uint64
	for at := uint(0); at < n; at += 8 {
		w := binary.LittleEndian.Uint64(s[at : at+8])
		// Eight bytes at once: adding 0x50 sets the top bit of each byte from '0' up, and the
		// multiplication gathers the eight top bits into one byte.
		letters |= ((w&low + 0x5050505050505050 | w) & signs * 0x0002040810204081 >> 56) << (at & 63)
	}
	ends := letters &^ (letters<<1 | 1) & (1<<n - 1) // a word ends where a letter follows a delimiter
	if ends == 0 || len(s) <= scanWindow {
		ends |= 1 << n // otherwise the last word is left whole for the next call
	}
	return ends
}

// capped shortens a word that no symbol could hold.
func capped(n uint) uint {
	if n > maxSymbolLen {
		return longWordStep
	}
	return n
}

// match returns the code and length of the longest symbol that starts s, which is a word or the
// rest of one.
func (e *FSSTEncoder) match(s []byte) (code, length uint) {
	text := load(s)
	if len(s) > maxShort {
		word := text.cut(uint(len(s)))
		code = uint(e.words[word.wordSlot()]) % maxSymbols
		if e.symbols[code] == word {
			return code, uint(len(s))
		}
	}
	four := shortKey(text.lo, 4)
	three := shortKey(text.lo, 3)
	ofFour := e.shorts[shortSlot(four)]
	ofThree := e.shorts[shortSlot(three)]
	ofTwo := e.pairs[uint16(text.lo)]
	switch {
	case ofFour>>12 == four && len(s) >= 4:
		return uint(ofFour % maxSymbols), 4
	case ofThree>>12 == three && len(s) >= 3:
		return uint(ofThree % maxSymbols), 3
	case ofTwo != 0 && len(s) >= 2:
		return uint(ofTwo), 2
	}
	return uint(s[0]), 1
}

// pad returns s, or a copy, with enough spare capacity for load at any offset.
func (e *FSSTEncoder) pad(s []byte) []byte {
	if cap(s)-len(s) >= entrySize {
		return s
	}
	e.padded = append(slices.Grow(e.padded[:0], len(s)+entrySize), s...)
	return e.padded
}

// encodeWord handles a miss in the word cache. It returns up to maxCachedCodes codes, packed as
// in a cachedWord, and the part of the word that they do not cover. If they cover it all, it
// caches them in known.
func (e *FSSTEncoder) encodeWord(known *cachedWord, word symbol) (codes uint64, rest symbol) {
	var room [2 * entrySize]byte
	binary.LittleEndian.PutUint64(room[:], word.lo)
	binary.LittleEndian.PutUint64(room[8:], word.hi)
	text := room[:word.length()]
	count := uint64(0)
	for ; count < maxCachedCodes && len(text) > 0; count++ {
		code, n := e.match(text)
		if e.use != nil {
			e.use.used[code] = true
		}
		codes |= uint64(code) << (12 * count)
		text = text[n:]
	}
	codes |= count << 60
	if len(text) == 0 {
		*known = cachedWord{word: word, codes: codes}
	}
	return codes, load(text).cut(uint(len(text)))
}

func (e *FSSTEncoder) cacheEntry(word symbol) *cachedWord {
	return &e.recent[word.hash()>>(64-recentBits)]
}

// split cuts strings into words, ready for append, and passes over those that are already coded. It then
// prefetches their cache entries: the word cache is too large for the CPU's L1 cache, and this way the
// misses overlap.
func (e *FSSTEncoder) split(l list, coded codedList) {
	words := e.queue[:0]
	e.starts = append(e.starts[:0], 0)
	for i := range l.len() {
		var s []byte
		if !coded.has(i, e) {
			s = e.pad(l.at(i))
		}
		for len(s) > 0 {
			at := uint(0)
			for ends := wordEnds(s); ends != 0; {
				end := uint(bits.TrailingZeros64(ends))
				n := capped(end - at)
				words = append(words, load(s[at:]).cut(n))
				at += n
				if at == end {
					ends &= ends - 1
				}
			}
			s = s[at:]
		}
		e.starts = append(e.starts, len(words))
	}
	var seen uint64
	for _, word := range words {
		known := e.cacheEntry(word)
		seen += known.word.lo + known.codes
	}
	runtime.KeepAlive(seen)
	e.queue = words
}

// append appends the encoding of string i of those last split. A code is three nibbles, so the
// output position is counted in nibbles.
func (e *FSSTEncoder) append(dst []byte, i int) []byte {
	words := e.queue[e.starts[i]:e.starts[i+1]]
	nibbles := 2 * uint(len(dst))
	out := slices.Grow(dst, 2*maxSymbolLen*len(words)+8)
	out = out[:cap(out)]
	var odd uint64 // the last nibble written, if it began a byte
	for _, word := range words {
		for word.hi != 0 { // hi holds the length, so zero means that nothing is left
			known := e.cacheEntry(word)
			codes := known.codes
			if known.word == word {
				word.hi = 0
			} else {
				codes, word = e.encodeWord(known, word)
			}
			// Without branching: drop the count, shift past a pending odd nibble, and store eight bytes. A
			// half-filled last byte is carried over in odd.
			packed := odd | codes<<4>>(4-nibbles&1*4)
			length := nibbles&1 + 3*uint(codes>>60)
			binary.LittleEndian.PutUint64(out[nibbles/2:nibbles/2+8], packed)
			odd = packed >> ((length - 1) * 4 & 63) & -uint64(length&1) & 15
			nibbles = nibbles&^1 + length
		}
	}
	return out[:(nibbles+1)/2]
}

// appendCoded appends a string that was coded elsewhere, with the same table.
func (e *FSSTEncoder) appendCoded(dst, codes []byte) []byte {
	if e.use != nil && !e.use.complete() {
		e.use.note(codes)
	}
	return append(dst, codes...)
}

// TableID is Library.Identify for e's table.
func (e *FSSTEncoder) TableID() uint32 {
	if e.trained == nil {
		return 0
	}
	return e.trained.id
}

// Track returns a new record of the symbols that e writes from now on.
func (e *FSSTEncoder) Track() *SymbolUse {
	// Only a miss in the word cache records symbols, so that hits cost nothing. Empty it.
	clear(e.recent[:])
	e.use = NewSymbolUse(e.Symbols())
	return e.use
}

// Symbols returns the table as a file stores it. A table over a quarter full is padded to full
// size, which decodes without bounds checks.
func (e *FSSTEncoder) Symbols() Symbols {
	count := e.count
	if count > maxSymbols/4 {
		count = maxSymbols
	}
	table := make(Symbols, 0, entrySize*count)
	for _, s := range e.symbols[:count] {
		table = binary.LittleEndian.AppendUint64(table, s.lo)
		table = binary.LittleEndian.AppendUint64(table, s.hi)
	}
	return table
}
