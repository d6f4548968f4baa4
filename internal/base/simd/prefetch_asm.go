//go:build (amd64 || arm64) && !purego

package simd

//go:noescape
func prefetch(b []byte)

//go:noescape
func prefetchAt(b []byte, offsets []uint32)

//go:noescape
func prefetchWord(p *uint64)
