package data

import (
	"fmt"
	"slices"
	"testing"
)

func TestBytesSeesAChangeInAnyByte(t *testing.T) {
	for length := 1; length <= 130; length++ {
		text := []byte(corpus()[:length])
		original := Bytes(text)
		for i, was := range text {
			for flipped := 1; flipped < 256; flipped++ {
				text[i] = was ^ byte(flipped)
				if Bytes(text) == original {
					t.Fatalf("missed bits %#x of byte %d of %d", flipped, i, length)
				}
			}
			text[i] = was
		}
		if Bytes(append(text, 0)) == original {
			t.Errorf("missed a zero after %d bytes", length)
		}
	}
}

func TestBytesSeesTwoBytesChangePlaces(t *testing.T) {
	for length := 2; length <= 130; length++ {
		text := []byte(corpus()[:length])
		original := Bytes(text)
		for i := range text {
			for j := range i {
				swapped := slices.Clone(text)
				swapped[i], swapped[j] = text[j], text[i]
				if text[i] != text[j] && Bytes(swapped) == original {
					t.Fatalf("missed the swap of bytes %d and %d of %d", j, i, length)
				}
			}
		}
	}
}

// BenchmarkBytes shows what checking a text adds to a read.
func BenchmarkBytes(b *testing.B) {
	for _, length := range []int{4, 9, 100, 100 << 10} {
		b.Run(fmt.Sprint(length), func(b *testing.B) {
			text := []byte(corpus()[:length])
			for b.Loop() {
				Bytes(text)
			}
		})
	}
}
