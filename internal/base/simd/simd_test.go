package simd

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// Each check holds both the exported function and its Go twin to a model that goes bit by bit. The
// kernels get their slices from fenced memory, where a stray access faults.

const seed = 1

func newRandom(t testing.TB) *rand.Rand {
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("seed %d", seed)
		}
	})
	return rand.New(rand.NewPCG(seed, 0))
}

func randomBytes(random *rand.Rand, n int) []byte {
	b := make([]byte, 0, n+8)
	for len(b) < n {
		b = binary.LittleEndian.AppendUint64(b, random.Uint64())
	}
	return b[:n]
}

func pick[T any](random *rand.Rand, choices ...T) T {
	return choices[random.IntN(len(choices))]
}

// anySize returns a number whose size and sign are both random.
func anySize(random *rand.Rand) uint64 {
	return uint64(int64(random.Uint64()) >> random.IntN(64))
}

// checker has fenced memory for each slice that a kernel takes.
type checker struct {
	random                  *rand.Rand
	data, words, table, out *fence
}

func newChecker(t testing.TB) *checker {
	return &checker{random: newRandom(t), data: newFence(t), words: newFence(t), table: newFence(t), out: newFence(t)}
}

// chooseSide puts the next slices against the fence after them, or less often the one before.
func (c *checker) chooseSide() {
	atStart := c.random.IntN(4) == 0
	for _, f := range []*fence{c.data, c.words, c.table, c.out} {
		f.atStart = atStart
	}
}

func (c *checker) randomPacked(width uint, n int) Packed {
	r := c.random
	slack := pick(r, 8, 8+r.IntN(80), 100)
	return Packed{
		Data:  randomBytes(r, (n*int(width)+7)/8+slack),
		Width: width,
		Base:  pick(r, 0, anySize(r), math.MaxInt64-anySize(r)),
		Step:  pick(r, 0, 1, math.MaxUint64, 1<<63, anySize(r), anySize(r)),
		Scale: pick(r, 1, 1, 1, 0, 1000, 1<<12, 1<<32, 3<<56, anySize(r)),
	}
}

func (c *checker) checkPacked(t *testing.T, p Packed, from, n int) {
	c.chooseSide()
	p.Data = c.data.copyOf(p.Data)
	want := modelUnpack(&p, from, n)
	for twin, unpack := range []func([]uint64, *Packed, int){Unpack, unpackGo} {
		got := c.words.copyOfWords(slices.Repeat([]uint64{0xBAD}, n))
		unpack(got, &p, from)
		if !slices.Equal(got, want) {
			t.Fatalf("twin %d: %d from %d of %+v:\n got %x\nwant %x", twin, n, from, p, got, want)
		}
	}
	limit := func() int64 {
		if n == 0 || c.random.IntN(4) == 0 {
			return pick(c.random, math.MinInt64, math.MaxInt64, int64(anySize(c.random)))
		}
		return int64(pick(c.random, want...)) + c.random.Int64N(3) - 1
	}
	for _, limits := range [][2]int64{{math.MinInt64, math.MaxInt64}, {limit(), limit()}} {
		lo, hi := limits[0], limits[1]
		wantSummary := modelSummarize(want, lo, hi)
		for twin, summarize := range []func(*Packed, int, int, int64, int64) Summary{Summarize, summarizeGo} {
			got := summarize(&p, from, n, lo, hi)
			if got.Count == 0 {
				got.Min, got.Max = 0, 0
			}
			if got != wantSummary {
				t.Fatalf("twin %d: %d from %d of %+v in %d:\n got %+v\nwant %+v", twin, n, from, p, limits, got, wantSummary)
			}
		}
	}
}

func (c *checker) checkUnscale(t *testing.T, words []uint64, power float64) {
	c.chooseSide()
	for twin, unscale := range []func([]uint64, float64){Unscale, unscaleGo} {
		got := c.words.copyOfWords(words)
		unscale(got, power)
		for i, word := range words {
			want := math.Float64bits(float64(int64(word)) / power)
			if got[i] != want {
				t.Fatalf("twin %d: %d / %g: got %x, want %x", twin, int64(word), power, got[i], want)
			}
		}
	}
}

func (c *checker) checkExpand(t *testing.T, table, codes []byte, bounds []uint64) (ok bool) {
	c.chooseSide()
	r := c.random
	prefix := randomBytes(r, r.IntN(20))
	want, wantBounds, wantOK := modelExpand(prefix, table, codes, bounds)
	table = c.table.copyOf(table)
	slack := randomBytes(r, pick(r, 0, 8, r.IntN(100), 100))
	codes = c.data.copyOf(slices.Concat(codes, slack))[:len(codes)]
	room := make([]byte, pick(r, 0, r.IntN(200), r.IntN(2000), 20000))
	for twin, expand := range []func(_, _, _ []byte, _ []uint64) ([]byte, bool){Expand, expandGo} {
		dst := c.out.copyOf(slices.Concat(prefix, room))[:len(prefix)]
		gotBounds := c.words.copyOfWords(bounds)
		got, ok := expand(dst, table, codes, gotBounds)
		if ok != wantOK || ok && (!bytes.Equal(got, want) || !slices.Equal(gotBounds, wantBounds)) {
			t.Fatalf("twin %d: %d entries, codes %x, bounds %d:\n got %t %d %x\nwant %t %d %x",
				twin, len(table)/entrySize, codes, bounds, ok, gotBounds, got, wantOK, wantBounds, want)
		}
	}
	return wantOK
}

func TestPackedAtEveryWidthOffsetAndLength(t *testing.T) {
	c := newChecker(t)
	for width := range uint(65) {
		if width > 56 && width < 64 {
			continue
		}
		for from := range 8 {
			for n := range 36 {
				c.checkPacked(t, c.randomPacked(width, from+n), from, n)
			}
		}
		for range 8 {
			from := c.random.IntN(1000)
			n := c.random.IntN(700)
			c.checkPacked(t, c.randomPacked(width, from+n), from, n)
		}
	}
}

// A last group of one element is where the loads reach furthest past the end.
func TestPackedAtEveryDistanceFromTheEnd(t *testing.T) {
	c := newChecker(t)
	for width := range uint(57) {
		for slack := 8; slack < 80; slack++ {
			p := Packed{Data: randomBytes(c.random, (9*int(width)+7)/8+slack), Width: width, Scale: 1}
			c.checkPacked(t, p, 0, 9)
		}
	}
}

func TestLargestSums(t *testing.T) {
	c := newChecker(t)
	for width := uint(49); width <= 54; width++ {
		for _, base := range []uint64{0, 1 << 63, 1<<63 - 1<<width, 1<<63 - 1<<width + 1} {
			for _, step := range []uint64{0, 1 << 39, 1 << 41} {
				p := Packed{Data: bytes.Repeat([]byte{0xFF}, 4096*8), Width: width, Base: base, Step: step, Scale: 1}
				c.checkPacked(t, p, 0, 4096)
			}
		}
	}
}

func TestUnpackSigned(t *testing.T) {
	got := make([]int64, 9)
	UnpackSigned(got, &Packed{Base: 5, Step: math.MaxUint64}, 1)
	if want := []int64{4, 3, 2, 1, 0, -1, -2, -3, -4}; !slices.Equal(got, want) {
		t.Errorf("got %d, want %d", got, want)
	}
}

func TestUnscale(t *testing.T) {
	c := newChecker(t)
	r := c.random
	powers := []float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 3, 1<<32 - 1, 1e22, 0.1, -10, 5e-324, math.Inf(1)}
	for _, power := range powers {
		for n := range 150 {
			words := make([]uint64, n)
			for i := range words {
				words[i] = pick(r, anySize(r), anySize(r), uint64(1)<<r.IntN(64)+r.Uint64N(3)-1)
			}
			c.checkUnscale(t, words, power)
		}
	}
}

// randomStrings returns well-formed strings, with numbers of codes that length chooses.
func randomStrings(random *rand.Rand, entries, n int, length func() int) (codes []byte, bounds []uint64) {
	bounds = []uint64{0}
	for range n {
		for i := range length() {
			code := random.IntN(entries)
			if i%2 == 0 {
				codes = append(codes, byte(code), byte(code>>8))
			} else {
				codes[len(codes)-1] |= byte(code << 4)
				codes = append(codes, byte(code>>4))
			}
		}
		bounds = append(bounds, uint64(len(codes)))
	}
	return codes, bounds
}

func TestExpand(t *testing.T) {
	c := newChecker(t)
	r := c.random
	mixed := randomBytes(r, fullTableSize)
	longest := slices.Clone(mixed)
	for i := lengthOffset; i < len(longest); i += entrySize {
		longest[i] = 0xFF
	}
	verdicts := map[bool]int{}
	for range 4000 {
		entries := pick(r, 1, 256, 1+r.IntN(4096), 4095, 4096)
		most := pick(r, 4, 20, 50, 100, 1100)
		codes, bounds := randomStrings(r, entries, r.IntN(2+1500/max(most, 40)), func() int { return r.IntN(most) })
		switch r.IntN(8) {
		case 0:
			bounds[r.IntN(len(bounds))] += pick(r, 1, 2, 3, math.MaxUint64, anySize(r))
		case 1, 2:
			if len(codes) > 0 {
				codes[r.IntN(len(codes))] ^= 1 << r.IntN(8)
			}
		case 3:
			bounds = bounds[r.IntN(len(bounds)+1):]
		case 4:
			entries = max(entries-1, 1)
		}
		verdicts[c.checkExpand(t, pick(r, mixed, longest)[:entries*entrySize], codes, bounds)]++
	}
	if verdicts[true] < 100 || verdicts[false] < 100 {
		t.Errorf("too few cases of one kind: %v", verdicts)
	}
}

func TestExpandGrowsByTheText(t *testing.T) {
	table := make([]byte, entrySize)
	table[lengthOffset] = 1
	codes := make([]byte, 300_000)
	text, ok := Expand(nil, table, codes, []uint64{0, uint64(len(codes))})
	if !ok || len(text) != 200_000 || cap(text) > 2*len(text) {
		t.Errorf("got %t, and %d bytes in %d", ok, len(text), cap(text))
	}
}

func TestPrefetchLeavesMemoryAlone(t *testing.T) {
	c := newChecker(t)
	Prefetch(nil)
	for n := range 300 {
		c.chooseSide()
		want := randomBytes(c.random, n)
		b := c.data.copyOf(want)
		Prefetch(b)
		PrefetchAt(b, []uint32{0, uint32(n / 2), uint32(n), math.MaxUint32})
		if !bytes.Equal(b, want) {
			t.Fatalf("memory changed at length %d", n)
		}
	}
}

func TestArgumentsStayOnTheStack(t *testing.T) {
	allocations := testing.AllocsPerRun(10, func() {
		var data, text [256]byte
		var words [16]uint64
		p := Packed{Data: data[:], Width: 5, Scale: 1}
		Prefetch(data[:])
		PrefetchAt(data[:], []uint32{64})
		PrefetchWord(&words[0])
		Unpack(words[:], &p, 0)
		Unscale(words[:], 10)
		Summarize(&p, 0, 16, 0, 9)
		Expand(text[:0], data[:], data[:], []uint64{0, 6})
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func FuzzKernels(f *testing.F) {
	c := newChecker(f)
	table := randomBytes(c.random, fullTableSize)
	f.Add(randomBytes(c.random, 200), []byte{0, 6, 30, 9}, uint8(13), uint16(4095), uint64(5), uint64(1000), uint64(1))
	f.Add(make([]byte, 300), []byte{3, 2, 0, 254}, uint8(57), uint16(0), uint64(1<<63), uint64(0), uint64(1<<56))
	f.Fuzz(func(t *testing.T, data, lengths []byte, width uint8, number uint16, base, step, scale uint64) {
		c.random = rand.New(rand.NewPCG(base, uint64(number)))
		data = data[:min(len(data), 4096)]

		p := Packed{Data: slices.Concat(data, make([]byte, 8)), Width: uint(width % 58), Base: base, Step: step, Scale: scale}
		if p.Width == 57 {
			p.Width = 64
		}
		elements := min(len(data)*8/max(int(p.Width), 1), 4096)
		from := int(number) % (elements + 1)
		n := c.random.IntN(elements - from + 1)
		c.checkPacked(t, p, from, n)
		c.checkUnscale(t, modelUnpack(&p, from, n), pick(c.random, math.Pow10(int(number%10)), float64(uint32(scale)|1)))

		var bounds []uint64
		var end uint64
		for _, length := range lengths[:min(len(lengths), 200)] {
			end += uint64(int8(length))
			bounds = append(bounds, end)
		}
		c.checkExpand(t, table[:(1+int(number)%4096)*entrySize], data, bounds)
	})
}
