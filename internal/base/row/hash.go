package row

import (
	"encoding/binary"
	"math/bits"
)

// Hash mixes b into seed. Filters and sketches store its results, so it is a
// part of the file format. A partition's hash has the seed zero, and a row's is
// that of its clustering key with its partition's hash as the seed.
func Hash(seed uint64, b []byte) uint64 {
	h := Mix(seed ^ uint64(len(b)) ^ 0x243F6A8885A308D3)
	whole := b
	for ; len(b) >= 8; b = b[8:] {
		h = Mix(h ^ binary.LittleEndian.Uint64(b))
	}
	var tail uint64
	if len(whole) >= 8 {
		tail = binary.LittleEndian.Uint64(whole[len(whole)-8:]) >> (64 - 8*uint(len(b)))
	} else {
		for i, c := range b {
			tail |= uint64(c) << (8 * i)
		}
	}
	return Mix(Mix(h ^ tail))
}

// Mix folds the 128-bit product of x and a constant into 64 bits.
func Mix(x uint64) uint64 {
	hi, lo := bits.Mul64(x, 0x9E3779B97F4A7C15)
	return hi ^ lo
}
