package block

import (
	"math"

	"github.com/ringstone/ringstone/internal/base/row"
)

// Measurements are mostly short decimals. When every float of a vector is exactly an integer
// divided by one power of ten, the integers are stored and bit-packed, as in ALP (adaptive
// lossless floating-point compression).
var powersOfTen = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9}

// maxScaled bounds the size of the integers.
const maxScaled = 1 << 51

// unscale returns the bits of n divided by power. It defines the encoding:
// scaleFloats keeps only what this gives back exactly.
func unscale(n uint64, power float64, form row.Form) uint64 {
	f := float64(int64(n)) / power
	if form == row.Float {
		return uint64(math.Float32bits(float32(f)))
	}
	return math.Float64bits(f)
}

// scaleFloats finds the least exponent that turns all the floats in words into integers without
// loss. It returns the integers in dst's memory.
func scaleFloats(dst, words []uint64, form row.Form) (scaled []uint64, exponent int, ok bool) {
next:
	for exponent, power := range powersOfTen {
		dst = dst[:0]
		for _, word := range words {
			f := math.Float64frombits(word)
			if form == row.Float {
				f = float64(math.Float32frombits(uint32(word)))
			}
			f *= power
			inRange := math.Abs(f) < maxScaled // false for NaN too
			if !inRange {
				return dst, 0, false
			}
			n := uint64(int64(math.RoundToEven(f)))
			if unscale(n, power, form) != word {
				continue next
			}
			dst = append(dst, n)
		}
		return dst, exponent, true
	}
	return dst, 0, false
}
