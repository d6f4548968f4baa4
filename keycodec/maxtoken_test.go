package keycodec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/big"
	"math/bits"
	"slices"
	"testing"
)

// preimage returns 16 bytes whose Murmur3 hash begins with h. Every step of
// the hash of one block can be undone, and each salt gives other bytes.
func preimage(h Token, salt uint64) []byte {
	inverse := func(odd uint64) uint64 {
		n := new(big.Int).SetUint64(odd)
		return n.ModInverse(n, new(big.Int).Lsh(big.NewInt(1), 64)).Uint64()
	}
	h1 := unmix(uint64(h) - salt)
	h2 := unmix(salt)
	h2 -= h1
	h1 -= h2
	h1, h2 = h1^16, h2^16
	h2 = bits.RotateLeft64((h2-0x38495ab5)*inverse(5)-h1, -31)
	h1 = bits.RotateLeft64((h1-0x52dce729)*inverse(5), -27)
	k1 := bits.RotateLeft64(h1*inverse(scramble2), -31) * inverse(scramble1)
	k2 := bits.RotateLeft64(h2*inverse(scramble1), -33) * inverse(scramble2)
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, k1), k2)
}

// blobHashingTo returns a blob that begins with first and whose hash is h.
func blobHashingTo(h Token, first byte) Value {
	for salt := uint64(0); ; salt++ {
		if b := preimage(h, salt); b[0] == first {
			return FromBytes(KindBlob, b)
		}
	}
}

func TestNoKeyBeginsWithNineFFBytes(t *testing.T) {
	c, err := NewCodec([]Column{{Kind: KindBlob, Routing: true}, {Kind: KindInt}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, tc := range []struct {
		hash, token Token
		ninth       byte
	}{
		{MaxToken, MaxToken, 0x40},
		{MinToken, MaxToken, 0x40},
		{MaxToken - 1, MaxToken - 1, 0xFF},
		{MinToken + 1, MinToken + 1, 0xFF},
	} {
		want := []Value{blobHashingTo(tc.hash, 0xFF), FromWord(KindInt, 7)}
		const before = "before"
		key, err := c.AppendPartition([]byte(before), want)
		key = key[len(before):]
		if err != nil || keyToken(key) != tc.token || key[8] != tc.ninth {
			t.Fatalf("hash %d: key %x, %v; want token %d and then %#x", tc.hash, key, err, tc.token, tc.ninth)
		}
		got, _, n, err := c.DecodePartition(nil, nil, key)
		if err != nil || n != len(key) || slices.CompareFunc(got, want, Compare) != 0 {
			t.Errorf("DecodePartition(%x) = %v, %d, %v; want %v", key, got, n, err, want)
		}
		route, err := c.Route().AppendPartition(nil, want[:1])
		if err != nil || !bytes.Equal(route, key[:c.RouteLen(key)]) {
			t.Errorf("key %x: RouteLen is %d, but the route is %x, %v", key, c.RouteLen(key), route, err)
		}
		got, _, n, err = c.Route().DecodePartition(nil, nil, key)
		if err != nil || n != len(route) || slices.CompareFunc(got, want[:1], Compare) != 0 {
			t.Errorf("the route of %x = %v, %d, %v; want %v", key, got, n, err, want[:1])
		}
	}
}

func TestMaxTokenNeedsItsSeparator(t *testing.T) {
	c, err := NewCodec([]Column{{Kind: KindBlob}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, rest := range []string{"", "\x40", "a\x00", "\xffa\x00"} {
		key := append(appendToken(nil, MaxToken), rest...)
		if _, _, _, err := c.DecodePartition(nil, nil, key); !errors.Is(err, ErrBadKey) || c.RouteLen(key) != 0 {
			t.Errorf("key %x: error %v and RouteLen %d, want ErrBadKey and 0", key, err, c.RouteLen(key))
		}
	}
}
