package simd

import (
	"math"
	"math/bits"
)

// Summary describes some signed words. Min and Max are meaningless if Count is 0.
type Summary struct {
	Count int
	// The sum is exact: a 128-bit two's complement integer.
	SumHigh  int64
	SumLow   uint64
	Min, Max int64
}

// Summarize covers those of the elements [from, from+n) of p that lie, as int64s, in [lo, hi].
// The elements must exist, and n is at most 4,096.
func Summarize(p *Packed, from, n int, lo, hi int64) Summary {
	return summarize(p, from, n, lo, hi)
}

// emptySummary has the bounds that any word replaces.
func emptySummary() Summary {
	return Summary{Min: math.MaxInt64, Max: math.MinInt64}
}

func summarizeGo(p *Packed, from, n int, lo, hi int64) Summary {
	s := emptySummary()
	if lo <= hi {
		s.addPacked(p, from, n, lo, hi)
	}
	return s
}

// addPacked adds those of the elements [from, from+n) that lie in [lo, hi], which is not empty.
func (s *Summary) addPacked(p *Packed, from, n int, lo, hi int64) {
	// Two short loops keep their variables in registers, where one long loop would not.
	var buffer [64]uint64
	for n > 0 {
		words := buffer[:min(n, len(buffer))]
		unpackGo(words, p, from)
		s.addWords(words, uint64(lo), uint64(hi-lo))
		from += len(words)
		n -= len(words)
	}
}

// addWords adds the words that exceed lo by at most span.
func (s *Summary) addWords(words []uint64, lo, span uint64) {
	count := s.Count + len(words)
	sumHigh, sumLow := uint64(s.SumHigh), s.SumLow
	least, greatest := s.Min, s.Max
	for _, word := range words {
		if word-lo > span {
			count--
			continue
		}
		var carry uint64
		sumLow, carry = bits.Add64(sumLow, word, 0)
		sumHigh, _ = bits.Add64(sumHigh, uint64(int64(word)>>63), carry)
		least = min(least, int64(word))
		greatest = max(greatest, int64(word))
	}
	*s = Summary{Count: count, SumHigh: int64(sumHigh), SumLow: sumLow, Min: least, Max: greatest}
}
