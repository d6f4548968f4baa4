package simd

import "runtime"

const cacheLineSize = 64

// Prefetch asks for every cache line of b. Go has no prefetch instruction, so this loads a byte of
// each line. The loads are independent, and their misses overlap.
//
//go:norace
func Prefetch(b []byte) {
	if len(b) == 0 {
		return
	}
	sum := b[len(b)-1]
	for i := 0; i < len(b); i += cacheLineSize {
		sum += b[i]
	}
	runtime.KeepAlive(sum)
}

// PrefetchWord asks for the cache line of one word. A load would stall, so this does nothing.
func PrefetchWord(*uint64) {}
