package simd

import (
	"fmt"
	"math"
	"testing"
)

// benchmarkTwins times the exported function, which picks the best version, and then the Go twin.
func benchmarkTwins[F any](b *testing.B, name string, elements int, best, twin F, call func(kernel F, i int)) {
	for version, kernel := range []F{best, twin} {
		b.Run(fmt.Sprintf("%s/n=%d/%s", name, elements, []string{"best", "go"}[version]), func(b *testing.B) {
			for i := range b.N {
				call(kernel, i)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(elements), "ns/element")
		})
	}
}

func benchmarkVectors(b *testing.B, run func(name string, p *Packed)) {
	data := randomBytes(newRandom(b), 8192)
	for _, p := range []Packed{
		{Width: 0, Scale: 1}, {Width: 13, Scale: 1}, {Width: 13, Scale: 1000}, {Width: 7, Scale: 1 << 56},
		{Width: 33, Scale: 1}, {Width: 64, Scale: 1},
	} {
		p.Data = data
		p.Step = 1e9
		run(fmt.Sprintf("width=%d,scale=%d", p.Width, p.Scale), &p)
	}
}

func BenchmarkUnpack(b *testing.B) {
	benchmarkVectors(b, func(name string, p *Packed) {
		for _, n := range []int{8, 20, 128} {
			dst := make([]uint64, n)
			benchmarkTwins(b, name, n, Unpack, unpackGo, func(unpack func([]uint64, *Packed, int), i int) {
				unpack(dst, p, i%64)
			})
		}
	})
}

func BenchmarkSummarize(b *testing.B) {
	benchmarkVectors(b, func(name string, p *Packed) {
		run := func(name string, n int, lo int64) {
			benchmarkTwins(b, name, n, Summarize, summarizeGo, func(summarize func(*Packed, int, int, int64, int64) Summary, i int) {
				summarize(p, i%64, n, lo, math.MaxInt64)
			})
		}
		for _, n := range []int{8, 20, 128, 600} {
			run(name, n, math.MinInt64)
		}
		run(name+",filtered", 600, 300e9)
	})
}

// Unscale overwrites its input, so the times include an Unpack.
func BenchmarkUnscale(b *testing.B) {
	for _, n := range []int{16, 20, 128} {
		words := make([]uint64, n)
		benchmarkTwins(b, "power=100", n, Unscale, unscaleGo, func(unscale func([]uint64, float64), i int) {
			Unpack(words, &Packed{Base: 2150, Step: 7}, i)
			unscale(words, 100)
		})
	}
}

func BenchmarkExpand(b *testing.B) {
	const strings = 1 << 14 // too many for the branch predictor to learn their lengths
	random := newRandom(b)
	table := randomBytes(random, fullTableSize)
	for i := lengthOffset; i < len(table); i += entrySize {
		table[i] = byte(1 + random.IntN(8))
	}
	dst := make([]byte, 0, 1<<16)
	for _, most := range []int{10, 45} {
		codes, all := randomStrings(random, 4096, strings+128, func() int { return 3 + random.IntN(most-2) })
		for _, n := range []int{1, 20, 128} {
			bounds := make([]uint64, n+1)
			name := fmt.Sprintf("codes=3-%d", most)
			benchmarkTwins(b, name, n, Expand, expandGo, func(expand func(_, _, _ []byte, _ []uint64) ([]byte, bool), i int) {
				copy(bounds, all[i*n%strings:])
				if _, ok := expand(dst, table, codes, bounds); !ok {
					b.Fatal("malformed")
				}
			})
		}
	}
}

func BenchmarkPrefetch(b *testing.B) {
	cached := make([]byte, 256)
	for range b.N {
		Prefetch(cached)
	}
}
