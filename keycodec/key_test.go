package keycodec

import (
	"bytes"
	"errors"
	"testing"

	"pgregory.net/rapid"
)

func TestDecodeUndoesEncode(t *testing.T) {
	check(t, func(t *rapid.T) {
		tb := drawTable(t)
		values := tb.drawKey(t, nil)
		values = values[:rapid.IntRange(len(tb.partition), len(values)).Draw(t, "count")]
		key := must(tb.Encode(values...))
		if want := tb.encode(values); !bytes.Equal(key, want) {
			t.Fatalf("Encode(%q) = %x, and its parts are %x", values, key, want)
		}
		got, err := tb.Decode(key)
		clear(key)
		if err != nil || !equalValues(got, values) {
			t.Fatalf("got %q, %v; want %q", got, err, values)
		}
	})
}

func TestEncodeAndDecodeRefuseWhatIsNoKey(t *testing.T) {
	c := must(NewCodec([]Column{{Kind: KindText}}, []Column{{Kind: KindText}}))
	a := parsed(KindText, "a")
	for _, values := range [][]Value{nil, {a, a, a}, {a, {}}} {
		if key, err := c.Encode(values...); !errors.Is(err, ErrBadKey) || key != nil {
			t.Errorf("Encode(%q) = %x, %v; want ErrBadKey", values, key, err)
		}
	}
	partition := string(must(c.Encode(a)))
	for why, key := range map[string]string{
		"empty":         "",
		"another token": "\x00" + partition[1:],
		"cut short":     partition + "\x40a",
		"a bound":       partition + "\xff",
		"invalid UTF-8": partition + "\x40\xff\x00",
		"too long":      partition + "\x40" + string(bytes.Repeat([]byte("a"), 65536)) + "\x00",
	} {
		if values, err := c.Decode([]byte(key)); !errors.Is(err, ErrBadKey) || values != nil {
			t.Errorf("%s: got %.20q, %v; want ErrBadKey", why, values, err)
		}
	}
}

func TestZeroCodecFailsWithoutPanic(t *testing.T) {
	values := []Value{blob("a")}
	key := make([]byte, 16)
	for _, c := range []*Codec{nil, {}, new(Codec).Route()} {
		_, encode := c.Encode(values...)
		_, decode := c.Decode(key)
		_, partition := c.AppendPartition(nil, nil)
		_, clustering := c.AppendClustering(nil, 0, values)
		for i, err := range []error{encode, decode, partition, clustering} {
			if !errors.Is(err, ErrBadKey) {
				t.Errorf("call %d on %v: got %v, want ErrBadKey", i, c, err)
			}
		}
		if got, _, _, _ := c.DecodeClustering(nil, nil, key); got != nil || c.RouteLen(key) != 0 {
			t.Errorf("%v finds the values %v and a route of %d bytes", c, got, c.RouteLen(key))
		}
	}
}
