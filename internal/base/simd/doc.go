// Package simd holds the vector kernels of the read path: bit unpacking, ALP unscaling, FSST
// expansion, aggregation over packed integers, and prefetching. docs/format/blocks.md describes
// the formats.
//
// Each kernel has a portable version in Go, which defines its result. On amd64 processors with
// AVX2, BMI2 and FMA, assembly does the same work faster. The build tag purego leaves it out,
// and GODEBUG=cpu.avx2=off turns off all of it but the prefetches.
package simd
