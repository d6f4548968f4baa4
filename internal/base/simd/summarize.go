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

func summarizeGo(p *Packed, from, n int, lo, hi int64) Summary {
	s := Summary{Min: math.MaxInt64, Max: math.MinInt64}
	mask := uint64(1)<<p.Width - 1
	for i := from; i < from+n; i++ {
		v := int64(p.Base + p.Step*uint64(i) + p.Scale*(bitsAt(p.Data, uint(i)*p.Width)&mask))
		if v < lo || v > hi {
			continue
		}
		var carry uint64
		s.SumLow, carry = bits.Add64(s.SumLow, uint64(v), 0)
		s.SumHigh += v>>63 + int64(carry)
		s.Count++
		s.Min = min(s.Min, v)
		s.Max = max(s.Max, v)
	}
	return s
}
