package block

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ringstone/ringstone/internal/base/row"
)

// A rapid test that fails prints its seed, for -rapid.seed.

// failer is what *testing.T and *rapid.T have in common.
type failer interface{ Fatalf(string, ...any) }

func listOf(all [][]byte) (l list) {
	for _, s := range all {
		l.add(s)
	}
	return l
}

// reopen reads back what w holds, which read must consume exactly.
func reopen(t failer, w *writer, tables []Symbols, read func(*reader)) *page {
	var r reader
	if !r.open(slices.Clip(w.finish(nil)), len(tables)) {
		t.Fatalf("the page does not open")
	}
	read(&r)
	if !r.done() {
		t.Fatalf("the page is bad or has bytes left: %+v", r)
	}
	return &page{data: r.page, tables: tables, bounds: r.bounds, scratchSpace: new(scratchSpace)}
}

func roundTripInts(t failer, values []uint64) (v ints) {
	var w writer
	putInts(&w, values)
	data := reopen(t, &w, nil, func(r *reader) { v.read(r, len(values)) }).data
	forward := make([]uint64, len(values))
	backward := make([]uint64, len(values))
	v.unpack(forward, data, 0, 1)
	v.unpack(backward, data, len(values)-1, -1)
	for i, want := range values {
		if v.at(data, i) != want || forward[i] != want || backward[len(values)-1-i] != want {
			t.Fatalf("element %d of %v: got %d and %d", i, values, v.at(data, i), forward[i])
		}
	}
	return v
}

func TestIntsRoundTrip(t *testing.T) {
	words := rapid.OneOf(rapid.Uint64(), rapid.SampledFrom([]uint64{0, 1, 1000, 1 << 61, math.MaxInt64, 1 << 63, math.MaxUint64}))
	rapid.Check(t, func(t *rapid.T) {
		base := words.Draw(t, "base")
		step := words.Draw(t, "step")
		scale := words.Draw(t, "scale")
		noise := rapid.SliceOfN(words, 1, 40).Draw(t, "noise")
		values := make([]uint64, len(noise))
		for width := range 65 {
			for _, step := range []uint64{0, step, -step * scale} {
				for i, n := range noise {
					values[i] = base + step*uint64(i) + scale*(n&(1<<width-1))
				}
				roundTripInts(t, values)
			}
		}
	})
}

func TestIntsTakeFewBits(t *testing.T) {
	const now = 1_700_000_000_000_000
	for name, c := range map[string]struct {
		value func(i int64) int64
		width uint8
	}{
		"constant":           {func(int64) int64 { return now }, 0},
		"evenly rising":      {func(i int64) int64 { return now + i*1e6 }, 0},
		"evenly falling":     {func(i int64) int64 { return now - i*1e6 }, 0},
		"rising with jitter": {func(i int64) int64 { return now + i*1e6 + i%3*1000 }, 2},
		"multiples":          {func(i int64) int64 { return now + i*7%16*1000 }, 4},
		"around zero":        {func(i int64) int64 { return i*7%16 - 8 }, 4},
		"around the sign":    {func(i int64) int64 { return math.MaxInt64 - 8 + i*7%16 }, 4},
		"57 bits":            {func(i int64) int64 { return i%2<<56 + i%3 }, 64},
	} {
		values := make([]uint64, 101)
		for i := range values {
			values[i] = uint64(c.value(int64(i)))
		}
		if v := roundTripInts(t, values); v.width != c.width {
			t.Errorf("%s: %d bits each, want %d", name, v.width, c.width)
		}
	}
}

func TestFloatsAreScaledOnlyWhereExact(t *testing.T) {
	const unscaled = -1
	for _, form := range []row.Form{row.Float, row.Double} {
		for _, c := range []struct {
			value    float64
			exponent int
		}{
			{0, 0}, {-3, 0}, {21.5, 1}, {-0.07, 2}, {1e-9, 9}, {1e-10, unscaled}, {1e30, unscaled},
			{math.NaN(), unscaled}, {math.Inf(-1), unscaled}, {math.Copysign(0, -1), unscaled},
		} {
			words := []uint64{floatWord(2, form), floatWord(c.value, form)}
			scaled, exponent, ok := scaleFloats(nil, words, form)
			if ok != (c.exponent != unscaled) || ok && (exponent != c.exponent || unscale(scaled[1], powersOfTen[exponent], form) != words[1]) {
				t.Errorf("%v in form %d: %v over 10^%d, ok %v", c.value, form, scaled, exponent, ok)
			}
		}
	}
}

func floatWord(f float64, form row.Form) uint64 {
	if form == row.Float {
		return uint64(math.Float32bits(float32(f)))
	}
	return math.Float64bits(f)
}

func sentence(random *rand.Rand) []byte {
	var s []byte
	for range 3 + random.IntN(12) {
		s = append(append(s, vocabulary[random.IntN(len(vocabulary))]...), ' ')
	}
	return s
}

var vocabulary = strings.Fields("the a of sensor reported temperature above below limit door opened closed battery low naïve at gate")

func sentences(seed uint64, n int) (all [][]byte) {
	random := rand.New(rand.NewPCG(seed, 0))
	for range n {
		all = append(all, sentence(random))
	}
	return all
}

func trainedEncoder() *FSSTEncoder {
	c := new(FSSTEncoder)
	c.train(listOf(sentences(1, 300)))
	return c
}

func roundTripTexts(t failer, all [][]byte, encoder *FSSTEncoder) Encoding {
	var w writer
	var v values
	var tables []Symbols
	if encoder != nil {
		tables = append(tables, encoder.Symbols())
	}
	l := listOf(append([][]byte{[]byte("before")}, all...))
	encoding := w.putTexts(l.slice(1, l.len()), codedList{}, encoder)
	p := reopen(t, &w, tables, func(r *reader) { v.readTexts(r, len(all)) })
	backward := make([][]byte, min(len(all), row.MaxRows))
	one := make([][]byte, 1)
	ok := v.unpackTexts(backward, p, len(backward)-1, -1, new([]byte))
	for i, want := range all {
		got, appended := v.appendText([]byte("x"), p, i)
		unpacked := v.unpackTexts(one, p, i, 1, new([]byte))
		reversed := i >= len(backward) || bytes.Equal(backward[len(backward)-1-i], want)
		if !ok || !appended || !unpacked || string(got) != "x"+string(want) || !bytes.Equal(one[0], want) || !reversed {
			t.Fatalf("%v string %d: got %q, want %q", encoding, i, got[1:], want)
		}
	}
	return encoding
}

// awkward draws byte strings that often tie, and differ only in 0x00 and 0xFF.
var awkward = rapid.Custom(func(t *rapid.T) []byte {
	stem := rapid.SampledFrom([]int{0, 0, 6, 7, 8, 40}).Draw(t, "stem")
	return append(make([]byte, stem), rapid.SliceOfN(rapid.SampledFrom([]byte{0, 1, 0xFF}), 0, 10).Draw(t, "tail")...)
})

func TestTextsRoundTrip(t *testing.T) {
	encoder := trainedEncoder()
	size := rapid.IntRange(0, 12)
	rapid.Check(t, func(t *rapid.T) {
		n := size.Draw(t, "size")
		for _, element := range []*rapid.Generator[[]byte]{
			awkward, rapid.SliceOfN(rapid.ByteMax(1), n, n), rapid.SliceOfN(rapid.Byte(), n, n),
			rapid.Custom(func(t *rapid.T) []byte {
				return append(sentences(rapid.Uint64().Draw(t, "seed"), 1)[0], rapid.SliceOfN(rapid.Byte(), 0, 3).Draw(t, "tail")...)
			}),
		} {
			all := rapid.SliceOfN(element, 1, 40).Draw(t, "strings")
			roundTripTexts(t, all, nil)
			roundTripTexts(t, all, encoder)
		}
	})
}

func TestTextsGetTheEncodingThatSuitsThem(t *testing.T) {
	encoder := trainedEncoder()
	for name, c := range map[string]struct {
		text func(i int) []byte
		want Encoding
	}{
		"empty":        {func(int) []byte { return nil }, Plain},
		"64 distinct":  {func(i int) []byte { return fmt.Append(nil, i%64) }, Dictionary},
		"65 distinct":  {func(i int) []byte { return fmt.Append(nil, i%65) }, Plain},
		"serial names": {func(i int) []byte { return fmt.Appendf(nil, "order-number-%06d", i) }, Fixed},
		"prose":        {func(i int) []byte { return sentences(uint64(i), 1)[0] }, FSST},
	} {
		all := make([][]byte, 200)
		for i := range all {
			all[i] = c.text(i)
		}
		if got := roundTripTexts(t, all, encoder); got != c.want {
			t.Errorf("%s: %v, want %v", name, got, c.want)
		}
	}
}

func TestEncodersTrainOnTextAndKeepWhatStillFits(t *testing.T) {
	var encoders FSSTEncoders
	first := encoders.forSample(new(int), textColumn{}, listOf(sentences(1, 800)))
	if first == nil || first.trained.ratio > 0.5 {
		t.Fatal("no good table for prose")
	}
	table := first.Symbols()
	if c := encoders.forSample(new(int), textColumn{}, listOf(sentences(2, 1600))); c == nil || !bytes.Equal(c.Symbols(), table) {
		t.Error("trained again on the same kind of text")
	}
	shouted := sentences(3, 800)
	noise := sentences(3, 800)
	random := rand.NewChaCha8([32]byte{})
	for i := range shouted {
		shouted[i] = bytes.ToUpper(shouted[i])
		_, _ = random.Read(noise[i]) // never fails
	}
	if c := encoders.forSample(new(int), textColumn{}, listOf(shouted)); c == nil || bytes.Equal(c.Symbols(), table) {
		t.Error("not trained again on other text")
	}
	forNoise := encoders.forSample(new(1), textColumn{}, listOf(noise))
	forSmallSample := encoders.forSample(new(1), textColumn{}, listOf(shouted[:50]))
	beyondLastSlot := encoders.forSample(new(MaxTables), textColumn{}, listOf(shouted))
	if forNoise != nil || forSmallSample != nil || beyondLastSlot != nil {
		t.Error("a table for noise, for a small sample or beyond the last slot")
	}
}
