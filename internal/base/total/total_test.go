package total

import (
	"cmp"
	"math"
	"math/big"
	"testing"

	"pgregory.net/rapid"

	"github.com/ringstone/ringstone/internal/base/simd"
	"github.com/ringstone/ringstone/keycodec"
)

func TestRanksSortAsValuesDo(t *testing.T) {
	odd := rapid.SampledFrom([]float64{0, math.Copysign(0, -1), math.Inf(1), math.Inf(-1), math.NaN(), -math.NaN()})
	floats := rapid.OneOf(odd, rapid.Float64())
	for kind, words := range map[keycodec.Kind]*rapid.Generator[uint64]{
		keycodec.KindBigint: rapid.Uint64(),
		keycodec.KindUint64: rapid.Uint64(),
		keycodec.KindDouble: rapid.Map(floats, math.Float64bits),
		keycodec.KindFloat:  rapid.Map(floats, func(f float64) uint64 { return uint64(math.Float32bits(float32(f))) }),
	} {
		order := OrderOf(kind)
		compare := func(a, b uint64) int { return keycodec.Compare(keycodec.FromWord(kind, a), keycodec.FromWord(kind, b)) }
		rapid.Check(t, func(t *rapid.T) {
			a := words.Draw(t, "a")
			b := words.Draw(t, "b")
			if cmp.Compare(order.Rank(a), order.Rank(b)) != compare(a, b) || compare(order.Word(order.Rank(a)), a) != 0 {
				t.Fatalf("%v %#x and %#x have the ranks %d and %d", kind, a, b, order.Rank(a), order.Rank(b))
			}
		})
	}
}

func TestIntegersAreSummedExactly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		order := rapid.SampledFrom([]Order{Signed, Unsigned}).Draw(t, "order")
		words := rapid.SliceOfN(rapid.OneOf(rapid.Uint64(), rapid.Just[uint64](math.MaxInt64)), 1, 20).Draw(t, "words")
		parts := [2]Total{{Order: order}, {Order: order}}
		sum := new(big.Int)
		least, greatest := int64(math.MaxInt64), int64(math.MinInt64)
		for i, word := range words {
			parts[i%2].AddWord(word)
			value := new(big.Int).SetUint64(word)
			if order == Signed {
				value.SetInt64(int64(word))
			}
			sum.Add(sum, value)
			least = min(least, order.Rank(word))
			greatest = max(greatest, order.Rank(word))
		}
		got := &parts[0]
		got.Add(&parts[1])
		if got.IntegerSum().Cmp(sum) != 0 || got.Count != int64(len(words)) || got.Min != least || got.Max != greatest {
			t.Fatalf("got %v in %+v, want %v from %d to %d", got.IntegerSum(), got, sum, least, greatest)
		}
	})
}

func TestFloatSumKeepsWhatRoundingLoses(t *testing.T) {
	for want, floats := range map[float64][]float64{2: {1, 1e100, 1, -1e100}, math.Inf(1): {1, math.Inf(1), 1}} {
		part := Total{Order: Double}
		for _, f := range floats {
			part.AddWord(math.Float64bits(f))
		}
		whole := Total{Order: Double}
		whole.Add(&part)
		if got := whole.FloatSum(); got != want {
			t.Errorf("%v sum to %v, want %v", floats, got, want)
		}
	}
}

func TestScaledSumMayBeNegative(t *testing.T) {
	got := Total{Order: Double}
	got.AddScaled(simd.Summary{Count: 2, SumHigh: -1, SumLow: 1<<64 - 25, Min: -30, Max: 5}, 10)
	if got.FloatSum() != -2.5 || Double.Word(got.Min) != math.Float64bits(-3) || Double.Word(got.Max) != math.Float64bits(0.5) {
		t.Errorf("got %v in %+v", got.FloatSum(), got)
	}
}
