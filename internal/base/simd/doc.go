// Package simd holds the vector kernels of the read path: bit unpacking, ALP unscaling, FSST
// expansion, aggregation over packed integers, and prefetching. docs/format/blocks.md describes
// the formats.
//
// Each kernel has a portable version in Go, which defines its result. On amd64 processors with
// AVX2 and BMI2, assembly does the same work faster. The build tag purego leaves the assembly out,
// and GODEBUG=cpu.avx2=off turns off all of it but the prefetches.
package simd
