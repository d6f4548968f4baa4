package block

import (
	"encoding/binary"
	"math/bits"
	"runtime"
	"slices"
)

// FSSTEncoder writes text with one symbol table. It cuts the text into words, and writes
// each as one symbol if it can, and otherwise in pieces of up to four bytes. Words
// recur, so it remembers the codes of recent ones, and mostly just looks them up.
type FSSTEncoder struct {
	// Slot is the table's number in the file that is being written.
	Slot uint8

	count   int
	symbols [maxSymbols]symbol
	words   [1 << wordBits]uint16  // by the hash of a word: its code
	shorts  [1 << shortBits]uint64 // by the hash of a short key: that key, then its code
	pairs   [1 << 16]uint16        // by two bytes: their code, or zero
	ratio   float64                // coded size over plain size, when it was trained
	recent  [1 << recentBits]spelling
	padded  []byte
	use     *SymbolUse // has every code in recent, unless it is nil

	// queue is the words of the strings last split, which begin at starts.
	queue  []symbol
	starts []int
}

// spelling is a word and its codes, twelve bits each under their count.
type spelling struct {
	word  symbol
	codes uint64
}

// symbol is an entry of the table, as two little-endian words.
type symbol struct{ lo, hi uint64 }

const (
	longestShort = 4
	// unbroken is the length of the word in text that has no delimiter in reach.
	unbroken = 8

	wordBits, shortBits, recentBits = 15, 13, 14
	mostRemembered                  = 5 // codes
)

// masks keep the first n bytes of a symbol.
var masks = func() (m [entrySize]symbol) {
	for n := range uint(entrySize) {
		m[n] = symbol{lo: 1<<(8*n) - 1, hi: 1<<(8*(max(n, 8)-8)) - 1}
	}
	return m
}()

// cut returns the symbol of the first n bytes of s.
func (s symbol) cut(n uint) symbol {
	return symbol{s.lo & masks[n&15].lo, s.hi&masks[n&15].hi | uint64(n)<<56}
}

func singleByte(b int) symbol { return symbol{lo: uint64(b)}.cut(1) }

func (s symbol) length() uint { return uint(s.hi >> 56) }

func (s symbol) hash() uint64 { return s.lo*0x9E3779B97F4A7C15 + s.hi*0xD6E8FEB86659FD93 }

func (s symbol) wordSlot() uint64 { return s.hash() >> (64 - wordBits) }

// shortKey tells apart all strings of three or four bytes.
func shortKey(text uint64, n uint) uint64 { return text&(1<<(8*n)-1) | uint64(n)<<32 }

func shortSlot(key uint64) uint64 { return key * 0x9E3779B97F4A7C15 >> (64 - shortBits) }

// load returns the first bytes of s, which must have the capacity for them.
func load(s []byte) symbol {
	b := (*entryBytes)(s[:entrySize])
	return symbol{binary.LittleEndian.Uint64(b[:]), binary.LittleEndian.Uint64(b[8:])}
}

// window is how many bytes wordEnds looks at.
const window = 56

// wordEnds returns a bit for each place in the first bytes of s at which a word ends,
// and for the end of those bytes. A word ends with its run of spaces and punctuation,
// which for this purpose are the bytes below the digits.
func wordEnds(s []byte) uint64 {
	const low, signs = 0x7F7F7F7F7F7F7F7F, 0x8080808080808080
	n := uint(min(len(s), window))
	var letters uint64
	for at := uint(0); at < n; at += 8 {
		w := binary.LittleEndian.Uint64(s[at : at+8])
		letters |= ((w&low + 0x5050505050505050 | w) & signs * 0x0002040810204081 >> 56) << (at & 63)
	}
	ends := letters &^ (letters<<1 | 1) & (1<<n - 1)
	if ends == 0 || len(s) <= window {
		ends |= 1 << n // otherwise the last word is left whole for the next call
	}
	return ends
}

// capped shortens a word that no symbol could hold.
func capped(n uint) uint {
	if n > maxSymbol {
		return unbroken
	}
	return n
}

// match returns the symbol to write for the start of s, which is the rest of a word.
func (c *FSSTEncoder) match(s []byte) (code, length uint) {
	text := load(s)
	if len(s) > longestShort {
		word := text.cut(uint(len(s)))
		if code = uint(c.words[word.wordSlot()]) % maxSymbols; c.symbols[code] == word {
			return code, uint(len(s))
		}
	}
	four := shortKey(text.lo, 4)
	three := shortKey(text.lo, 3)
	ofFour := c.shorts[shortSlot(four)]
	ofThree := c.shorts[shortSlot(three)]
	ofTwo := c.pairs[uint16(text.lo)]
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

// pad returns s with the capacity to load a symbol at any place in it.
func (c *FSSTEncoder) pad(s []byte) []byte {
	if cap(s)-len(s) >= entrySize {
		return s
	}
	c.padded = append(slices.Grow(c.padded[:0], len(s)+entrySize), s...)
	return c.padded
}

// learn returns the codes for the start of a word, as a spelling holds them, and the
// rest of the word. If there is no rest it remembers them in known.
func (c *FSSTEncoder) learn(known *spelling, word symbol) (codes uint64, rest symbol) {
	var room [2 * entrySize]byte
	binary.LittleEndian.PutUint64(room[:], word.lo)
	binary.LittleEndian.PutUint64(room[8:], word.hi)
	text := room[:word.length()]
	count := uint64(0)
	for ; count < mostRemembered && len(text) > 0; count++ {
		code, n := c.match(text)
		if c.use != nil {
			c.use.used[code] = true
		}
		codes = codes | uint64(code)<<(12*count)
		text = text[n:]
	}
	codes |= count << 60
	if len(text) == 0 {
		*known = spelling{word, codes}
	}
	return codes, load(text).cut(uint(len(text)))
}

func (c *FSSTEncoder) spellingOf(word symbol) *spelling {
	return &c.recent[word.hash()>>(64-recentBits)]
}

// split cuts strings into words for append. It then touches all their spellings, which
// are too many for the processor's nearest caches, so that the misses overlap.
func (c *FSSTEncoder) split(l list) {
	words := c.queue[:0]
	c.starts = append(c.starts[:0], 0)
	for i := range l.len() {
		for s := c.pad(l.at(i)); len(s) > 0; {
			at := uint(0)
			for ends := wordEnds(s); ends != 0; {
				end := uint(bits.TrailingZeros64(ends))
				n := capped(end - at)
				words = append(words, load(s[at:]).cut(n))
				if at += n; at == end {
					ends &= ends - 1
				}
			}
			s = s[at:]
		}
		c.starts = append(c.starts, len(words))
	}
	var seen uint64
	for _, word := range words {
		known := c.spellingOf(word)
		seen += known.word.lo + known.codes
	}
	runtime.KeepAlive(seen)
	c.queue = words
}

// append appends the codes of string i of those last split.
func (c *FSSTEncoder) append(dst []byte, i int) []byte {
	words := c.queue[c.starts[i]:c.starts[i+1]]
	nibbles := 2 * uint(len(dst))
	out := slices.Grow(dst, 2*maxSymbol*len(words)+8)
	out = out[:cap(out)]
	var odd uint64 // the last nibble written, if it began a byte
	for _, word := range words {
		for word.hi != 0 {
			known := c.spellingOf(word)
			codes := known.codes
			if known.word == word {
				word.hi = 0
			} else {
				codes, word = c.learn(known, word)
			}
			packed := odd | codes<<4>>(4-nibbles&1*4)
			length := nibbles&1 + 3*uint(codes>>60)
			binary.LittleEndian.PutUint64(out[nibbles/2:nibbles/2+8], packed)
			odd = packed >> ((length - 1) * 4 & 63) & -uint64(length&1) & 15
			nibbles = nibbles&^1 + length
		}
	}
	return out[:(nibbles+1)/2]
}

// Track returns a new record of the symbols that c writes from now on.
func (c *FSSTEncoder) Track() *SymbolUse {
	// Symbols are recorded as a word is learnt, which costs a remembered word nothing.
	clear(c.recent[:])
	c.use = NewSymbolUse(c.Symbols())
	return c.use
}

// Symbols returns the table as a file stores it. One that is nearly full is padded,
// because a full one is faster to read.
func (c *FSSTEncoder) Symbols() Symbols {
	count := c.count
	if count > maxSymbols/4 {
		count = maxSymbols
	}
	table := make(Symbols, 0, entrySize*count)
	for _, s := range c.symbols[:count] {
		table = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(table, s.lo), s.hi)
	}
	return table
}
