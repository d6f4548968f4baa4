package simd

import (
	"math"
	"math/big"
	"slices"
)

// The models follow docs/format/blocks.md bit by bit, and share no code with the kernels.

func modelBits(data []byte, from, width int) (n uint64) {
	for i := range width {
		bit := from + i
		n |= uint64(data[bit/8]>>(bit%8)&1) << i
	}
	return n
}

func modelUnpack(p *Packed, from, n int) (words []uint64) {
	for i := from; i < from+n; i++ {
		words = append(words, p.Base+p.Step*uint64(i)+p.Scale*modelBits(p.Data, i*int(p.Width), int(p.Width)))
	}
	return words
}

func modelSummarize(words []uint64, lo, hi int64) Summary {
	var kept []int64
	var sum big.Int
	for _, word := range words {
		if v := int64(word); lo <= v && v <= hi {
			kept = append(kept, v)
			sum.Add(&sum, big.NewInt(v))
		}
	}
	if len(kept) == 0 {
		return Summary{}
	}
	low := new(big.Int).And(&sum, new(big.Int).SetUint64(math.MaxUint64))
	high := new(big.Int).Rsh(&sum, 64)
	return Summary{Count: len(kept), SumHigh: high.Int64(), SumLow: low.Uint64(), Min: slices.Min(kept), Max: slices.Max(kept)}
}

func modelExpand(dst, table, codes []byte, bounds []uint64) (text []byte, offsets []uint64, ok bool) {
	text = slices.Clone(dst)
	for i, start := range bounds {
		offsets = append(offsets, uint64(len(text)))
		if i == len(bounds)-1 {
			break
		}
		end := bounds[i+1]
		if start > end || end > uint64(len(codes)) || (end-start)%3 == 1 {
			return nil, nil, false
		}
		for bit := int(start) * 8; bit < int(end)*8; {
			width := 12
			if int(end)*8-bit == 16 {
				width = 16
			}
			at := int(modelBits(codes, bit, width)) * 16
			if at >= len(table) {
				return nil, nil, false
			}
			text = append(text, table[at:at+int(table[at+15]%16)]...)
			bit += width
		}
	}
	return text, offsets, true
}
