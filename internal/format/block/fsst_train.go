package block

import (
	"cmp"
	"math/bits"
	"slices"
)

const trainRounds = 4

// measure returns the coded size of every stride-th string over its plain size.
func (c *FSSTEncoder) measure(sample list, stride int) float64 {
	var buf []byte
	plain, coded := 1, 0
	for i := 0; i < sample.len(); i += stride {
		c.split(sample.slice(i, i+1))
		buf = c.append(buf[:0], 0)
		plain += len(sample.at(i))
		coded += len(buf)
	}
	return float64(coded) / float64(plain)
}

// train builds the table for sample. Each round codes the sample with the last
// table, and keeps the symbols, words and joins of neighbours that cover the most.
func (c *FSSTEncoder) train(sample list) {
	c.adopt(nil)
	uses := make(map[symbol]int32, 1<<14)
	var ranked []candidate
	for round := range trainRounds {
		clear(uses)
		for i := 0; i < sample.len(); i += max(1, (trainRounds-1-round)*(trainRounds-1-round)) {
			c.tally(uses, c.pad(sample.at(i)))
		}
		ranked = ranked[:0]
		for s, n := range uses {
			if n > 1 {
				ranked = append(ranked, candidate{s, (n - 1) * int32(s.length())})
			}
		}
		slices.SortFunc(ranked, func(a, b candidate) int {
			return cmp.Or(cmp.Compare(b.gain, a.gain), cmp.Compare(a.lo, b.lo), cmp.Compare(a.hi, b.hi))
		})
		c.adopt(ranked)
	}
	c.dropRare(sample)
}

// leastUses is how often a symbol must be written for the sample to stay in the table.
const leastUses = 2

// dropRare removes the symbols that the finished table hardly uses, which are mostly pieces of
// words that have since got symbols of their own. A large file then tends to use every symbol,
// so pruning leaves the tables of such files equal, and readers can share one copy.
func (c *FSSTEncoder) dropRare(sample list) {
	var uses [maxSymbols]int32
	for i := range sample.len() {
		for s := c.pad(sample.at(i)); len(s) > 0; {
			word := firstWord(s)
			s = s[len(word):]
			for len(word) > 0 {
				code, length := c.match(word)
				uses[code]++
				word = word[length:]
			}
		}
	}
	var kept []candidate
	for code := singleBytes; code < c.count; code++ {
		if uses[code] >= leastUses {
			kept = append(kept, candidate{symbol: c.symbols[code]})
		}
	}
	c.adopt(kept)
}

// firstWord returns the start of s that is coded as one word.
func firstWord(s []byte) []byte {
	return s[:capped(uint(bits.TrailingZeros64(wordEnds(s[:min(len(s), entrySize)]))))]
}

type candidate struct {
	symbol
	gain int32
}

// tally counts the uses that s would make of each symbol that the next table might have.
func (c *FSSTEncoder) tally(uses map[symbol]int32, s []byte) {
	for len(s) > 0 {
		word := firstWord(s)
		s = s[len(word):]
		if len(word) > longestShort {
			uses[load(word).cut(uint(len(word)))]++
		}
		var previous symbol
		for before := uint(0); len(word) > 0; {
			text := load(word)
			_, length := c.match(word)
			if length > 1 && (length <= longestShort || before > 0) {
				uses[text.cut(length)]++
			}
			if before > 0 && before < longestShort {
				uses[previous.cut(min(before+length, longestShort))]++
			}
			previous = text
			before = length
			word = word[length:]
		}
	}
}

// adopt fills the table from the best candidates whose hashes do not collide.
func (c *FSSTEncoder) adopt(ranked []candidate) {
	clear(c.symbols[:])
	clear(c.words[:])
	clear(c.shorts[:])
	clear(c.pairs[:])
	clear(c.recent[:])
	c.use = nil
	for c.count = 0; c.count < singleBytes; c.count++ {
		c.symbols[c.count] = singleByte(c.count)
	}
	for i := 0; i < len(ranked) && c.count < maxSymbols; i++ {
		if c.enter(ranked[i].symbol) {
			c.count++
		}
	}
}

// enter gives s, of two bytes or more, the code c.count. It reports false if the hash of s
// collides with another's.
func (c *FSSTEncoder) enter(s symbol) bool {
	key := shortKey(s.lo, s.length())
	word := &c.words[s.wordSlot()]
	short := &c.shorts[shortSlot(key)]
	switch {
	case s.length() == 2:
		c.pairs[uint16(s.lo)] = uint16(c.count)
	case s.length() <= longestShort && *short == 0:
		*short = key<<12 | uint64(c.count)
	case s.length() > longestShort && *word == 0:
		*word = uint16(c.count)
	default:
		return false
	}
	c.symbols[c.count] = s
	return true
}
