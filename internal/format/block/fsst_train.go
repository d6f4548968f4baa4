package block

import (
	"cmp"
	"math/bits"
	"slices"
)

const trainRounds = 4

// measure returns the encoded size of every stride-th string over its plain size.
func (e *FSSTEncoder) measure(sample list, stride int) float64 {
	var buf []byte
	plain, encoded := 1, 0
	for i := 0; i < sample.len(); i += stride {
		e.split(sample.slice(i, i+1), codedList{})
		buf = e.append(buf[:0], 0)
		plain += len(sample.at(i))
		encoded += len(buf)
	}
	return float64(encoded) / float64(plain)
}

// train builds the table for sample, as FSST does. Each round encodes the sample with the
// previous table, and counts symbols, whole words and pairs of adjacent symbols. Those that
// cover the most bytes form the next table.
func (e *FSSTEncoder) train(sample list) {
	e.setTable(nil)
	uses := make(map[symbol]int32, 1<<14)
	var ranked []candidate
	for round := range trainRounds {
		clear(uses)
		roundsLeft := trainRounds - 1 - round
		stride := max(1, roundsLeft*roundsLeft) // early rounds see only part of the sample
		for i := 0; i < sample.len(); i += stride {
			e.countCandidates(uses, e.pad(sample.at(i)))
		}
		ranked = ranked[:0]
		for s, n := range uses {
			if n > 1 {
				ranked = append(ranked, candidate{symbol: s, gain: (n - 1) * int32(s.length())})
			}
		}
		slices.SortFunc(ranked, func(a, b candidate) int {
			return cmp.Or(cmp.Compare(b.gain, a.gain), cmp.Compare(a.lo, b.lo), cmp.Compare(a.hi, b.hi))
		})
		e.setTable(ranked)
	}
	e.dropRare(sample)
}

// minUses is how often the sample must use a symbol for it to stay in the table.
const minUses = 2

// dropRare removes the symbols that the finished table hardly uses, which are mostly parts of
// words that have since got symbols of their own. A large file then tends to use every symbol,
// so pruning leaves the tables of such files equal, and readers can share one copy.
func (e *FSSTEncoder) dropRare(sample list) {
	var uses [maxSymbols]int32
	for i := range sample.len() {
		for s := e.pad(sample.at(i)); len(s) > 0; {
			word := firstWord(s)
			s = s[len(word):]
			for len(word) > 0 {
				code, length := e.match(word)
				uses[code]++
				word = word[length:]
			}
		}
	}
	var kept []candidate
	for code := singleBytes; code < e.count; code++ {
		if uses[code] >= minUses {
			kept = append(kept, candidate{symbol: e.symbols[code]})
		}
	}
	e.setTable(kept)
}

// firstWord returns the prefix of s that is encoded as one word.
func firstWord(s []byte) []byte {
	return s[:capped(uint(bits.TrailingZeros64(wordEnds(s[:min(len(s), entrySize)]))))]
}

// candidate is a possible symbol, with the bytes of the sample that it would cover.
type candidate struct {
	symbol
	gain int32
}

// countCandidates counts how often s would use each symbol that the next table might have.
func (e *FSSTEncoder) countCandidates(uses map[symbol]int32, s []byte) {
	for len(s) > 0 {
		word := firstWord(s)
		s = s[len(word):]
		if len(word) > maxShort {
			uses[load(word).cut(uint(len(word)))]++
		}
		var previous symbol
		for before := uint(0); len(word) > 0; {
			text := load(word)
			_, length := e.match(word)
			countedAsWord := length > maxShort && before == 0
			if length > 1 && !countedAsWord {
				uses[text.cut(length)]++
			}
			if before > 0 && before < maxShort {
				uses[previous.cut(min(before+length, maxShort))]++
			}
			previous = text
			before = length
			word = word[length:]
		}
	}
}

// setTable replaces the table with the single bytes and the best candidates whose hashes do not
// collide.
func (e *FSSTEncoder) setTable(ranked []candidate) {
	clear(e.symbols[:])
	clear(e.words[:])
	clear(e.shorts[:])
	clear(e.pairs[:])
	clear(e.recent[:])
	e.use = nil
	e.trained = nil
	for e.count = 0; e.count < singleBytes; e.count++ {
		e.symbols[e.count] = singleByte(e.count)
	}
	for i := 0; i < len(ranked) && e.count < maxSymbols; i++ {
		if e.insert(ranked[i].symbol) {
			e.count++
		}
	}
}

// insert gives s, of two bytes or more, the code e.count. It reports false if the hash of s
// collides with another symbol's.
func (e *FSSTEncoder) insert(s symbol) bool {
	key := shortKey(s.lo, s.length())
	word := &e.words[s.wordSlot()]
	short := &e.shorts[shortSlot(key)]
	switch {
	case s.length() == 2:
		e.pairs[uint16(s.lo)] = uint16(e.count)
	case s.length() <= maxShort && *short == 0:
		*short = key<<12 | uint64(e.count)
	case s.length() > maxShort && *word == 0:
		*word = uint16(e.count)
	default:
		return false
	}
	e.symbols[e.count] = s
	return true
}
