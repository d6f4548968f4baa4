package simd

import "math"

// Unscale replaces each word, an int64, by the bits of float64(word)/power.
func Unscale(words []uint64, power float64) {
	unscale(words, power)
}

func unscaleGo(words []uint64, power float64) {
	for i, word := range words {
		words[i] = math.Float64bits(float64(int64(word)) / power)
	}
}
