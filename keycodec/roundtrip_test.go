package keycodec

import (
	"bytes"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// A failer is a *testing.T or a *rapid.T.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// checkValue takes a valid value through text and through a Go value.
func checkValue(t failer, v Value) {
	t.Helper()
	same := func(w Value) bool {
		bothNaN := math.IsNaN(v.Float64()) && math.IsNaN(w.Float64())
		return identical(v, w) || bothNaN
	}
	if got, err := typeOf(v.Kind()).Parse(v.String()); err != nil || !same(got) {
		t.Fatalf("Parse(%v, %.60q) = %.60q, %v", v.Kind(), v, got, err)
	}
	if got, err := typeOf(v.Kind()).ValueOf(v.Any()); err != nil || !same(got) {
		t.Fatalf("ValueOf(%v, %T %.60q) = %.60q, %v", v.Kind(), v.Any(), v, got, err)
	}
}

// checkComponent takes a value through a key in each direction.
func checkComponent(t failer, v Value) {
	t.Helper()
	for _, descending := range []bool{false, true} {
		c := clusteredBy(Column{Kind: v.Kind(), Descending: descending})
		got, _, rest, err := c.DecodeClustering(nil, nil, append(clusteringKey(c, v), 0xFF))
		if err != nil || string(rest) != "\xff" || !equalValues(got, []Value{v}) {
			t.Fatalf("descending=%v: %v %.60q decodes as %.60q with rest %x, %v", descending, v.Kind(), v, got, rest, err)
		}
	}
}

func TestValuesRoundTrip(t *testing.T) {
	checkEachKind(t, func(t *rapid.T, k Kind) {
		v := drawValue(t, k)
		checkValue(t, v)
		checkComponent(t, v)
	})
}

func TestExtremeValuesRoundTrip(t *testing.T) {
	for _, v := range []Value{
		parsed(KindDecimal, "1E-2147483647"), parsed(KindDecimal, "0E+2147483648"), parsed(KindDecimal, "-1E+9000"),
		parsed(KindVarint, "-"+strings.Repeat("9", 700)),
		FromWord(KindTimestamp, 1<<63), FromWord(KindTimestamp, math.MaxInt64),
		FromWord(KindDate, 0), FromWord(KindDate, math.MaxUint32),
		parsed(KindInstant, "-292277024626-01-27T08:29:52Z"), parsed(KindInstant, "+292277024627-12-06T15:30:07.999999999Z"),
	} {
		checkValue(t, v)
		checkComponent(t, v)
	}
}

func TestKeysRoundTrip(t *testing.T) {
	check(t, func(t *rapid.T) {
		tb := drawTable(t)
		want := tb.drawKey(t, nil)
		key := tb.encode(want)
		original := slices.Clone(key)

		got, buf, n, err := tb.DecodePartition([]Value{blob("kept")}, []byte("kept"), key)
		if err != nil {
			t.Fatal(err)
		}
		got, buf, rest, err := tb.DecodeClustering(got, buf, key[n:])
		if err != nil || len(rest) != 0 || !equalValues(got[1:], want) {
			t.Fatalf("%q decodes as %q with rest %x, %v", want, got[1:], rest, err)
		}
		if !identical(got[0], blob("kept")) || !bytes.HasPrefix(buf, []byte("kept")) || !bytes.Equal(key, original) {
			t.Fatal("decoding changed its arguments")
		}

		routing, _ := tb.split(want)
		route := must(tb.Route().AppendPartition(nil, routing))
		got, _, n, err = tb.Route().DecodePartition(nil, nil, key)
		if err != nil || !equalValues(got, routing) || !bytes.Equal(key[:n], route) || tb.RouteLen(key) != n {
			t.Fatalf("route %q decodes as %q of length %d (RouteLen %d), %v", routing, got, n, tb.RouteLen(key), err)
		}
		cut := route[:rapid.IntRange(0, n-1).Draw(t, "cut")]
		if _, _, _, err := tb.Route().DecodePartition(nil, nil, cut); err == nil || tb.RouteLen(cut) != 0 {
			t.Fatalf("%x passes for a route, though it is only the start of %x", cut, route)
		}
	})
}

func TestClusteringKeyCanBeBuiltInSteps(t *testing.T) {
	check(t, func(t *rapid.T) {
		tb := drawTable(t)
		values := tb.drawKey(t, nil)[len(tb.partition):]
		n := rapid.IntRange(0, len(values)).Draw(t, "first step")
		got := must(tb.AppendClustering(clusteringKey(tb.Codec, values[:n]...), n, values[n:]))
		if want := clusteringKey(tb.Codec, values...); !bytes.Equal(got, want) {
			t.Fatalf("got %x, want %x", got, want)
		}
	})
}

func TestDecimalKeysDecodeAtTheSmallestScale(t *testing.T) {
	c := clusteredBy(Column{Kind: KindDecimal})
	for text, want := range map[string]string{"1.500": "1.5", "1E+3": "1000", "-0.00": "0", "-120.0": "-120"} {
		got, _, _, err := c.DecodeClustering(nil, nil, clusteringKey(c, parsed(KindDecimal, text)))
		if err != nil || got[0].String() != want {
			t.Errorf("%s decodes as %v, %v; want %s", text, got, err, want)
		}
	}
}
