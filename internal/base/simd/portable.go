//go:build !amd64 || purego

package simd

func unpack(dst []uint64, p *Packed, from int) { unpackGo(dst, p, from) }

func unscale(words []uint64, power float64) { unscaleGo(words, power) }

func summarize(p *Packed, from, n int, lo, hi int64) Summary { return summarizeGo(p, from, n, lo, hi) }

func expand(dst, table, codes []byte, bounds []uint64) (_ []byte, ok bool) {
	return expandGo(dst, table, codes, bounds)
}
