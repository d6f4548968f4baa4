package data

import (
	"math/rand/v2"
	"sort"
	"strings"
	"sync"
)

const seed = 0x52696e6773746f6e

// hash is SplitMix64 over a pair of numbers below 2^32. It is a bijection.
func hash(a, b int) uint64 {
	x := uint64(a)<<32 + uint64(b) + seed
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// below maps the low 32 bits of h evenly onto [0, n).
func below(h uint64, n int) int { return int(uint64(uint32(h)) * uint64(n) >> 32) }

// zipf returns the running total of the weights 1, 1/2, 1/3 and so on, scaled to end at 1.
func zipf(n int) []float64 {
	totals := make([]float64, n)
	sum := 0.0
	for i := range totals {
		sum += 1 / float64(i+1)
		totals[i] = sum
	}
	for i := range totals {
		totals[i] /= sum
	}
	return totals
}

// vocabulary is 20,000 words of 2 to 9 letters, drawn with roughly the frequencies of English.
var vocabulary = sync.OnceValue(func() []string {
	const letters = "eeeeeeeeeeeetttttttttaaaaaaaaooooooooiiiiiiinnnnnnnsssssshhhhhhrrrrrrddddllllcccuuummwwffggyyppbvkjxqz"
	rng := rand.New(rand.NewPCG(seed, 1))
	words := make([]string, 20_000)
	for i := range words {
		word := make([]byte, 2+rng.IntN(8))
		for j := range word {
			word[j] = letters[rng.IntN(len(letters))]
		}
		words[i] = string(word)
	}
	return words
})

// prose is running text that rows take their text from, which costs nothing per byte. It is hundreds
// of times the size of a block, so that a compressor seldom meets the same text twice.
type prose string

var corpus = sync.OnceValue(func() prose {
	const size = 4 << 20
	words := vocabulary()
	weights := zipf(len(words))
	rng := rand.New(rand.NewPCG(seed, 2))
	var b strings.Builder
	b.Grow(size + 16)
	for b.Len() < size {
		b.WriteString(words[sort.SearchFloat64s(weights, rng.Float64())])
		b.WriteByte(' ')
	}
	return prose(b.String())
})

// cut returns the substring that h picks, of minLen to maxLen bytes.
func (p prose) cut(h uint64, minLen, maxLen int) string {
	start := below(h, len(p)-maxLen)
	return string(p[start : start+minLen+below(h>>32, maxLen-minLen+1)])
}
