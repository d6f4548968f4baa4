package keycodec

import (
	"bytes"
	"errors"
	"testing"
)

// FuzzKey decodes any bytes as a key. They must be refused by name, or be the
// only encoding of their values.
func FuzzKey(f *testing.F) {
	codec := func(first, second uint8) *Codec {
		a := Kind(first)%KindInstant + 1
		b := Kind(second)%KindInstant + 1
		return must(NewCodec([]Column{{Kind: b}, {Kind: a, Routing: true}}, []Column{{Kind: a, Descending: true}, {Kind: b}}))
	}
	for _, k := range allKinds() {
		c := codec(uint8(k-1), uint8(k-1))
		pair := []Value{parsed(k, samples[k]), parsed(k, samples[k])}
		key := must(c.AppendClustering(must(c.AppendPartition(nil, pair)), 0, pair))
		f.Add(uint8(k-1), uint8(k-1), key)
		f.Add(uint8(k-1), uint8(k-1), key[:len(key)-1])
		f.Add(uint8(k-1), uint8(k-1), append(append(appendToken(nil, MaxToken), 0x40), key[8:]...))
	}
	f.Fuzz(func(t *testing.T, first, second uint8, key []byte) {
		c := codec(first, second)
		values, buf, n, err := c.DecodePartition(nil, nil, key)
		var rest []byte
		if err == nil {
			values, _, rest, err = c.DecodeClustering(values, buf, key[n:])
		}
		if err != nil {
			if !errors.Is(err, ErrBadKey) || c.RouteLen(key) > len(key) {
				t.Fatalf("error %v, RouteLen %d", err, c.RouteLen(key))
			}
			return
		}
		if _, _, n, err := c.Route().DecodePartition(nil, nil, key); err != nil || n != c.RouteLen(key) {
			t.Fatalf("the route decodes as %d, %v; RouteLen %d", n, err, c.RouteLen(key))
		}
		again, err := c.AppendPartition(nil, values[:2])
		if err == nil {
			again, err = c.AppendClustering(again, 0, values[2:])
		}
		if err != nil {
			// Decoding verifies neither length nor text.
			for _, v := range values {
				if v.Check() != nil && v.Kind() != KindASCII && v.Kind() != KindText {
					t.Fatalf("decoded the invalid %v", v)
				}
			}
			if !errors.Is(err, ErrKeyTooLong) && !errors.Is(err, ErrBadValue) {
				t.Fatal(err)
			}
			return
		}
		if !bytes.Equal(append(afterToken(again), rest...), afterToken(key)) {
			t.Fatalf("%x decodes as %q, which encodes as %x", key, values, again)
		}
	})
}

// afterToken drops the part of a key that decoding does not verify.
func afterToken(key []byte) []byte {
	if keyToken(key) == MaxToken {
		return key[9:]
	}
	return key[8:]
}

// FuzzValue reads its input as text and as a physical form. What is accepted
// must survive text, a Go value and a key, and the rest be refused by name.
func FuzzValue(f *testing.F) {
	for _, k := range allKinds() {
		v := parsed(k, samples[k])
		f.Add(uint8(k), []byte(samples[k]), v.Word())
		f.Add(uint8(k), v.Bytes(), ^v.Word())
	}
	f.Add(uint8(KindDecimal), []byte("1E+2147483648"), uint64(0))
	f.Add(uint8(KindInstant), []byte("-292277024626-01-27 09:29:52+01:00"), uint64(0))
	f.Add(uint8(KindList), []byte{byte(KindUUID)}, uint64(0))
	f.Add(uint8(kindCount), []byte("null"), uint64(0))
	f.Fuzz(func(t *testing.T, kind uint8, data []byte, word uint64) {
		k := Kind(kind)
		values := []Value{FromBytes(k, data), FromWord(k, word)}
		if v, err := typeOf(k).Parse(string(data)); err == nil && v.Check() == nil && !v.IsNull() {
			values = append(values, v)
		} else if !errors.Is(err, ErrBadValue) {
			t.Fatalf("Parse gives %v, %v", v, err)
		}
		for _, v := range values {
			if Compare(v, values[0]) != -Compare(values[0], v) {
				t.Fatalf("%v and %v have no order", v, values[0])
			}
			_, err := TokenOf(v)
			switch {
			case v.IsNull() || v.Check() != nil:
				if !errors.Is(err, ErrBadKey) || v.Any() != nil {
					t.Fatalf("the invalid %q (%v) gives %v as a key and Any %v", v.String(), v.Time(), err, v.Any())
				}
			case k.IsNested(): // FuzzCollectionBytes and FuzzNestedComponent have the rest
			case k == KindDuration:
				checkValue(t, v)
			case errors.Is(err, ErrKeyTooLong):
				checkValue(t, v)
			default:
				checkValue(t, v)
				checkComponent(t, v)
			}
		}
	})
}
