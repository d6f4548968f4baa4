package simd

// Prefetch asks for every cache line of b.
func Prefetch(b []byte) {
	prefetch(b)
}

// PrefetchAt asks for the cache lines at some offsets in b. An offset outside b does no harm.
func PrefetchAt(b []byte, offsets []uint32) {
	prefetchAt(b, offsets)
}

// PrefetchWord asks for the cache line of one word.
func PrefetchWord(p *uint64) {
	prefetchWord(p)
}
