//go:build !(amd64 || arm64) || purego

package simd

import "runtime"

const cacheLineSize = 64

// prefetch loads a byte of each line, since Go has no prefetch instruction. The loads are
// independent, so their misses overlap. Their values are not used, so they may race with writes.
//
//go:norace
func prefetch(b []byte) {
	if len(b) == 0 {
		return
	}
	sum := b[len(b)-1]
	for i := 0; i < len(b); i += cacheLineSize {
		sum += b[i]
	}
	runtime.KeepAlive(sum)
}

// prefetchAt is prefetch for scattered lines.
//
//go:norace
func prefetchAt(b []byte, offsets []uint32) {
	var sum byte
	for _, offset := range offsets {
		if uint(offset) < uint(len(b)) {
			sum += b[offset]
		}
	}
	runtime.KeepAlive(sum)
}

// prefetchWord does nothing: a single load would only move the stall earlier.
func prefetchWord(*uint64) {}
