package wire

import (
	"bytes"
	"encoding/binary"
	"math"
	"testing"

	"pgregory.net/rapid"
)

func TestFieldsRoundTripAndEveryCutFails(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		u := rapid.Uint64().Draw(t, "u")
		v := rapid.Int64().Draw(t, "v")
		flag := rapid.Bool().Draw(t, "flag")
		n := rapid.IntRange(0, math.MaxInt32).Draw(t, "n")
		s := rapid.SliceOf(rapid.Byte()).Draw(t, "s")
		b := binary.LittleEndian.AppendUint64(binary.AppendVarint(binary.AppendUvarint(nil, u), v), u)
		b = AppendBool(AppendBytes(AppendCount(b, n), s), flag)
		for cut := range len(b) + 1 {
			r := NewReader(b[:cut])
			gotU := r.Uvarint()
			gotV := r.Varint()
			gotFixed := r.Uint64()
			gotN := r.Upto(n)
			gotS := r.Bytes()
			gotFlag := r.Bool()
			whole := cut == len(b)
			if r.Done() != whole || r.Failed() == whole || r.Len() != 0 {
				t.Fatalf("%d of %d bytes: done %v, failed %v, %d left", cut, len(b), r.Done(), r.Failed(), r.Len())
			}
			if whole && (gotU != u || gotV != v || gotFixed != u || gotN != n || !bytes.Equal(gotS, s) || gotFlag != flag) {
				t.Fatal("read", gotU, gotV, gotFixed, gotN, gotS, gotFlag)
			}
		}
	})
}

func TestFailureIsSticky(t *testing.T) {
	for name, c := range map[string]struct {
		in   []byte
		read func(*Reader) int
	}{
		"varint of over 64 bits": {bytes.Repeat([]byte{0xFF}, 11), func(r *Reader) int { return int(r.Uvarint()) }},
		"over the limit":         {[]byte{5}, func(r *Reader) int { return r.Upto(4) }},
		"negative limit":         {[]byte{5}, func(r *Reader) int { return r.Upto(-1) }},
		"count past the end":     {[]byte{100}, (*Reader).Count},
		"length of 2^32":         {binary.AppendUvarint(nil, 1<<32), func(r *Reader) int { return len(r.Bytes()) }},
		"length of 2^64-1":       {binary.AppendUvarint(nil, math.MaxUint64), func(r *Reader) int { return len(r.Bytes()) }},
		"negative take":          {nil, func(r *Reader) int { return len(r.Take(-1)) }},
		"huge take":              {nil, func(r *Reader) int { return len(r.Take(math.MaxInt)) }},
	} {
		r := NewReader(append(c.in, 1, 1, 1))
		if got := c.read(&r); got != 0 || !r.Failed() || r.Done() || r.Byte() != 0 || r.Uvarint() != 0 {
			t.Errorf("%s: got %d, failed %v, %d left", name, got, r.Failed(), r.Len())
		}
	}
}

func TestAppendingToAFieldLeavesTheNextAlone(t *testing.T) {
	r := NewReader([]byte{1, 'a', 'b'})
	_ = append(r.Bytes(), 'x')
	if r.Done() || r.Byte() != 'b' {
		t.Error("the next field is gone")
	}
}

func TestChecksumIsCRC32C(t *testing.T) {
	const check = 0xE3069283 // the standard check value, of "123456789"
	if got := Checksum(Checksum(0, []byte("1234")), []byte("56789")); got != check {
		t.Errorf("got %#x", got)
	}
}

func TestCommonPrefix(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		bits := rapid.SliceOf(rapid.ByteMax(1))
		a := bits.Draw(t, "a")
		b := bits.Draw(t, "b")
		if n := CommonPrefix(a, b); !bytes.Equal(a[:n], b[:n]) || n < min(len(a), len(b)) && a[n] == b[n] {
			t.Fatal("got", n)
		}
	})
}
