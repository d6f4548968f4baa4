package keycodec

import (
	"bytes"
	"testing"

	"pgregory.net/rapid"
)

func TestShortKeysHashAsInCassandra(t *testing.T) {
	check(t, func(t *rapid.T) {
		key := drawBytes(t, 1, 15)
		var tail [2]uint64
		for i, b := range key {
			tail[i/8] ^= uint64(int8(b)) << (8 * (i % 8))
		}
		h1 := scrambleLow(tail[0]) ^ uint64(len(key))
		h2 := scrambleHigh(tail[1]) ^ uint64(len(key))
		if got, want := hashShort(key), tokenOfHash(mix(h1+h2)+mix(h1+2*h2)); got != want {
			t.Fatalf("%x has the token %d, want %d", key, got, want)
		}
	})
}

func TestPlainStringKeysAreASCIIWithNoEscape(t *testing.T) {
	column := Column{Kind: KindBlob}
	for size := 1; size <= 25; size++ {
		for at := range size {
			for b := range 256 {
				text := bytes.Repeat([]byte{2}, size)
				text[at] = byte(b)
				value := FromBytes(KindBlob, text)
				if got, want := column.isPlainStringKey(&value), b > escape && b < 0x80; got != want {
					t.Fatalf("%x is plain: %v, want %v", text, got, want)
				}
			}
		}
	}
}

func TestIntegerPartitionKeysEqualThoseOfTheGeneralPath(t *testing.T) {
	kinds := rapid.SampledFrom([]Kind{KindTinyint, KindSmallint, KindInt, KindBigint, KindTimestamp, KindUint64})
	check(t, func(t *rapid.T) {
		var columns []Column
		var values []Value
		for _, k := range rapid.SliceOfN(kinds, 1, maxIntegerColumns).Draw(t, "kinds") {
			value := drawValue(t, k)
			if rapid.IntRange(0, 9).Draw(t, "unchecked") == 9 {
				value = FromWord(kinds.Draw(t, "kind"), rapid.Uint64().Draw(t, "word"))
			}
			columns = append(columns, Column{Kind: k})
			values = append(values, value)
		}
		fast := must(NewCodec(columns, nil))
		general := *fast
		general.integerPartition = false
		want, err := general.AppendPartition([]byte("before"), values)
		got, ok := fast.appendIntegerPartition([]byte("before"), values)
		if ok != (err == nil) || !bytes.Equal(got, want) {
			t.Fatalf("got %x, %v; want %x, %v", got, ok, want, err)
		}
	})
}

func TestSetWordLeavesNothingOfTheOldValue(t *testing.T) {
	value := blob("old")
	value.SetWord(KindInt, 7)
	if value != FromWord(KindInt, 7) {
		t.Errorf("got %#v", value)
	}
}
