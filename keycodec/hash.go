package keycodec

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/spaolacci/murmur3"
	"golang.org/x/sys/cpu"
)

// hash returns Cassandra's token for a serialized key.
//
// Cassandra's Murmur3 sign-extends the last len%16 bytes, where the standard
// one does not. Those enter the state by XOR just before the finalizer, which
// is a bijection. So when they matter, hash undoes the finalizer, exchanges
// the standard tail words for Cassandra's, and finalizes again.
func hash(key []byte) Token {
	if len(key) == 0 {
		return MinToken
	}
	if len(key) < 16 {
		return hashShort(key)
	}
	h1, h2 := murmur3.Sum128(inNativeOrder(key))
	if isASCII(key) && Token(h1) != MinToken {
		return Token(h1)
	}
	// The tail is the last len%16 bytes, as two words.
	var last [16]byte
	copy(last[:], key[len(key)&^15:])
	k1 := binary.LittleEndian.Uint64(last[:])
	k2 := binary.LittleEndian.Uint64(last[8:])
	if (k1|k2)&byteSigns != 0 {
		// Undo the finalizer.
		h2 -= h1
		h1 -= h2
		h1 = unmix(h1)
		h2 = unmix(h2)
		h2 -= h1
		h1 -= h2

		// Replace the standard tail with the sign-extended one.
		h1 ^= scrambleLow(k1) ^ scrambleLow(signExtended(k1))
		h2 ^= scrambleHigh(k2) ^ scrambleHigh(signExtended(k2))

		// Finalize again.
		h1 += h2
		h2 += h1
		h1 = mix(h1) + mix(h2)
	}
	return tokenOfHash(h1)
}

func tokenOfHash(h uint64) Token {
	if Token(h) == MinToken {
		return MaxToken // as in Cassandra, MinToken is reserved for the empty key
	}
	return Token(h)
}

// hashShort is hash for a key of 1 to 15 bytes. Such a key is all tail, so the few steps that
// hash needs for Cassandra's sake are the whole of Murmur3.
func hashShort(key []byte) Token {
	var k1, k2 uint64
	if n := uint(len(key)); n >= 8 {
		k1 = binary.LittleEndian.Uint64(key)
		k2 = binary.LittleEndian.Uint64(key[n-8:]) >> (8 * (16 - n))
	} else {
		for i, b := range key {
			k1 |= uint64(b) << (8 * uint(i) & 63)
		}
	}
	if (k1|k2)&byteSigns != 0 {
		k1 = signExtended(k1)
		k2 = signExtended(k2)
	}
	h1 := scrambleLow(k1) ^ uint64(len(key))
	h2 := scrambleHigh(k2) ^ uint64(len(key))
	h1 += h2
	h2 += h1
	return tokenOfHash(mix(h1) + mix(h2))
}

// inNativeOrder returns key as package murmur3 must be given it. That loads each whole block
// of 16 bytes as two words in the machine's order, where Murmur3 has them little-endian.
func inNativeOrder(key []byte) []byte {
	if !cpu.IsBigEndian || len(key) < 16 {
		return key
	}
	swapped := slices.Clone(key)
	for at := 0; at < len(key)&^15; at += 8 {
		slices.Reverse(swapped[at : at+8])
	}
	return swapped
}

// signExtended returns the XOR of the bytes of w, each sign-extended in its
// place: a byte is inverted once for each negative byte below it.
func signExtended(w uint64) uint64 {
	parity := w & byteSigns << 1
	parity ^= parity << 8
	parity ^= parity << 16
	parity ^= parity << 32
	return w ^ parity*0xff
}

// The constants of Murmur3 x64-128, and the inverses modulo 2^64 of its finalizer's.
const (
	scramble1 = 0x87c37b91114253d5
	scramble2 = 0x4cf5ad432745937f
	mix1      = 0xff51afd7ed558ccd
	mix2      = 0xc4ceb9fe1a85ec53
	unmix1    = 0x4f74430c22a54005
	unmix2    = 0x9cb4b2f8129337db
)

func scrambleLow(k uint64) uint64  { return bits.RotateLeft64(k*scramble1, 31) * scramble2 }
func scrambleHigh(k uint64) uint64 { return bits.RotateLeft64(k*scramble2, 33) * scramble1 }

// mix is Murmur3's fmix64, and unmix is its inverse.
func mix(h uint64) uint64 {
	h = (h ^ h>>33) * mix1
	h = (h ^ h>>33) * mix2
	return h ^ h>>33
}

func unmix(h uint64) uint64 {
	h = (h ^ h>>33) * unmix2
	h = (h ^ h>>33) * unmix1
	return h ^ h>>33
}
