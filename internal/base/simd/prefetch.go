package simd

// Prefetch asks for every cache line of b.
func Prefetch(b []byte) {
	prefetch(b)
}

// PrefetchWord asks for the cache line of one word.
func PrefetchWord(p *uint64) {
	prefetchWord(p)
}
