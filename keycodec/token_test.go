package keycodec

import (
	"bytes"
	"cmp"
	"math"
	"testing"

	"pgregory.net/rapid"
)

func drawToken(t *rapid.T) Token {
	return Token(rapid.OneOf(rapid.Int64(), rapid.Int64Range(-1, 1), rapid.Just[int64](math.MinInt64), rapid.Just[int64](math.MaxInt64)).Draw(t, "token"))
}

func TestTokenBytesSortAsTokens(t *testing.T) {
	check(t, func(t *rapid.T) {
		a := drawToken(t)
		b := drawToken(t)
		x := appendToken(nil, a)
		y := appendToken(nil, b)
		if keyToken(x) != a || keyToken(x[:7]) != MinToken || bytes.Compare(x, y) != cmp.Compare(a, b) {
			t.Fatalf("tokens %d and %d are %x and %x", a, b, x, y)
		}
	})
}

func TestEmptyRoutingValueHasMinToken(t *testing.T) {
	c := must(NewCodec([]Column{{Kind: KindBlob, Routing: true}, {Kind: KindBlob}}, nil))
	if got := keyToken(must(c.AppendPartition(nil, []Value{blob(""), blob("")}))); got != MinToken {
		t.Errorf("token %d, want MinToken", got)
	}
}

func TestEveryNaNHasOneToken(t *testing.T) {
	for _, k := range []Kind{KindFloat, KindDouble} {
		want := must(TokenOf(parsed(k, "NaN")))
		for _, nan := range []Value{must(typeOf(k).ValueOf(math.NaN())), FromWord(k, traits[k].maxRank)} {
			if got := must(TokenOf(nan)); got != want {
				t.Errorf("%v %#x has token %d, want %d", k, nan.Word(), got, want)
			}
		}
	}
}

func TestTokenRangeContains(t *testing.T) {
	check(t, func(t *rapid.T) {
		r := TokenRange{drawToken(t), drawToken(t)}
		token := drawToken(t)
		want := token > r.From || token <= r.To
		if r.From < r.To {
			want = token > r.From && token <= r.To
		}
		if r.Contains(token) != want {
			t.Fatalf("%v.Contains(%d) is not %v", r, token, want)
		}
	})
}

func TestSplitRingCoversTheRingEvenly(t *testing.T) {
	for n, count := range map[int]int{-1: 1, 0: 1, 1: 1, 2: 2, 3: 3, 1000: 1000, math.MaxInt: 1 << 20} {
		ranges := SplitRing(n)
		from := MaxToken
		for _, r := range ranges {
			// Both sides are a size less one, so that the whole ring fits a uint64.
			size := uint64(r.To - r.From - 1)
			fair := math.MaxUint64 / uint64(count)
			unfair := size != fair && size != fair-1
			if r.From != from || unfair {
				t.Fatalf("SplitRing(%d) has %v after %d", n, r, from)
			}
			from = r.To
		}
		if len(ranges) != count || from != MaxToken {
			t.Errorf("SplitRing(%d) gives %d ranges that end at %d", n, len(ranges), from)
		}
	}
}
