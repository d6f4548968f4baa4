//go:build !purego

package simd

// minUnscale is the least length that repays the call and the reciprocal.
const minUnscale = 16

func unscale(words []uint64, power float64) {
	smallInteger := power >= 1 && power == float64(uint32(power))
	if useAVX2 && len(words) >= minUnscale && smallInteger {
		n := len(words) &^ 3
		unscaleAVX2(words[:n], power, 1/power)
		words = words[n:]
	}
	unscaleGo(words, power)
}

// unscaleAVX2 takes a positive multiple of four words, and a power that is an integer in [1, 2^32).
//
// Division is slow, so it multiplies by the reciprocal, and corrects that estimate once with fused
// multiply-adds (Markstein's method). The result is the division's, bit for bit. The estimate is
// within 2 units in the last place, so its remainder is exact, and the corrected quotient is within
// 2^-52 units before it is rounded. A true quotient by such a power is at least 2^-33 units from
// any point where the rounding changes.
//
//go:noescape
func unscaleAVX2(words []uint64, power, reciprocal float64)
