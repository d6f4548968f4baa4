//go:build !purego

package simd

import "math/bits"

const (
	// groupSize is how many elements the assembly decodes at once.
	groupSize = 8
	// Below these lengths, Go is done before the assembly has set up its registers.
	minFillLine  = 20
	minUnpack    = 8
	minSummarize = 8
)

// vectorCount returns how many of the elements [from, from+n) the assembly can decode without
// loading from beyond p.Data. It loads up to 16 bytes at every other element of a group, and
// rounds the last group up.
func (p *Packed) vectorCount(from, n int) int {
	end := uint(from + n)
	size := uint(len(p.Data))
	if (end+groupSize)*p.Width/8+16 <= size {
		return n
	}
	if (end*p.Width+7)/8+8 > size {
		return 0
	}
	// Only 8 bytes are sure to follow. They are enough for whole groups with three elements after
	// them: 16 bytes are loaded only at widths over 14, where five elements fill the first 8.
	return max(n-3, 0) &^ (groupSize - 1)
}

func unpack(dst []uint64, p *Packed, from int) {
	if !useAVX2 || len(dst) < minUnpack {
		unpackGo(dst, p, from)
		return
	}
	line := p.Base + p.Step*uint64(from)
	if p.Width == 0 && len(dst) < minFillLine {
		fillLine(dst, line, p.Step)
		return
	}
	if p.Width == 0 {
		fillLineAVX2(dst, line, p.Step)
		return
	}
	n := p.vectorCount(from, len(dst))
	if n > 0 {
		unpackAVX2(&dst[0], p, from, n, line)
	}
	if n < len(dst) {
		unpackGo(dst[n:], p, from+n)
	}
}

// AVX2 has no minimum or maximum of 64-bit integers, but has them for doubles, and positive doubles
// sort as their bits do. So the assembly summarizes each element's offset from a floor, plus
// offsetBias, which makes the bits a normal double. 4,096 offsets also add up without a carry.
const (
	offsetBits   = 52
	offsetBias   = 1 << offsetBits
	maxSummarize = 1 << (64 - offsetBits)
)

// limits returns what the frame alone proves of the elements [from, from+n), as int64s: that they
// lie in [floor, ceiling]. ok is false unless that range is under 2^offsetBits wide.
func (p *Packed) limits(from, n int) (floor, ceiling int64, ok bool) {
	step := int64(p.Step)
	riseHigh, rise := bits.Mul64(uint64(max(step, -step)), uint64(n-1))
	spreadHigh, spread := bits.Mul64(p.Scale, 1<<p.Width-1)
	floor = int64(p.Base) + step*int64(from)
	if step < 0 {
		floor -= int64(rise)
	}
	ceiling = floor + int64(rise+spread)
	narrow := riseHigh|spreadHigh|(rise|spread)>>(offsetBits-1) == 0
	return floor, ceiling, narrow && floor <= ceiling
}

func summarize(p *Packed, from, n int, lo, hi int64) Summary {
	count := p.vectorCount(from, n)
	floor, ceiling, ok := p.limits(from, n)
	if !useAVX2 || !ok || count < minSummarize || count > maxSummarize {
		return summarizeGo(p, from, n, lo, hi)
	}
	lo = max(lo, floor)
	hi = min(hi, ceiling)
	s := emptySummary()
	if lo > hi {
		return s
	}
	shift := offsetBias - floor
	line := p.Base + p.Step*uint64(from) + uint64(shift)
	filter := lo > floor || hi < ceiling
	kept, sum, least, greatest := summarizeAVX2(p, from, count, line, lo+shift, hi+shift, filter)
	if kept > 0 {
		s = Summary{Count: kept, Min: least - shift, Max: greatest - shift}
		s.SumHigh, s.SumLow = multiplyAdd(floor, uint64(kept), sum-uint64(kept)*offsetBias)
	}
	if count < n {
		s.addPacked(p, from+count, n-count, lo, hi)
	}
	return s
}

// multiplyAdd returns x*y + z in 128 bits.
func multiplyAdd(x int64, y, z uint64) (high int64, low uint64) {
	upper, lower := bits.Mul64(uint64(x), y)
	upper -= y & uint64(x>>63) // as a uint64, a negative x is too great by 2^64
	low, carry := bits.Add64(lower, z, 0)
	return int64(upper + carry), low
}

// fillLineAVX2 is fillLine for at least four words.
//
//go:noescape
func fillLineAVX2(dst []uint64, first, step uint64)

// unpackAVX2 stores n > 0 elements. line stands for Base + Step*from.
//
//go:noescape
func unpackAVX2(dst *uint64, p *Packed, from, n int, line uint64)

// summarizeAVX2 covers those of n > 0 elements that lie in [lo, hi], as all must unless filter is
// set. line stands for Base + Step*from, and must make each element the bits of a positive normal
// double. The sum is modulo 2^64.
//
//go:noescape
func summarizeAVX2(p *Packed, from, n int, line uint64, lo, hi int64, filter bool) (count int, sum uint64, least, greatest int64)
