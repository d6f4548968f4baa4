package sstable_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/testing/crashfs"
	"github.com/ringstone/ringstone/sstable"
)

func TestCopyIsExact(t *testing.T) {
	for seed, s := range []shape{{1, 2, 0, 0}, {300, 400, 0, 0}, {8, 20, 0, 700 << 10}} {
		d := newDisk(t, env.Memory(), sstable.Options{BlockSize: 512}, 1)
		r := d.write("d/f", s.draw(rand.New(rand.NewPCG(uint64(seed), 0))))
		var copied bytes.Buffer
		must(t, r.CopyTo(t.Context(), &copied))
		if !bytes.Equal(copied.Bytes(), d.load(r)) {
			t.Errorf("seed %d: the copy has %d bytes of %d, or other ones", seed, copied.Len(), r.Size)
		}
	}
}

func TestCopyChecksEveryByte(t *testing.T) {
	fs := crashfs.New()
	d := newDisk(t, fs, sstable.Options{BlockSize: 128, Codec: sstable.S2}, 1)
	r := d.write("d/f", shape{6, 10, 0, 0}.draw(rand.New(rand.NewPCG(1, 0))))
	sound := d.load(r)
	for at := range sound {
		flipped := slices.Clone(sound)
		flipped[at] ^= 1 << (at % 8)
		for _, damaged := range [][]byte{flipped, sound[:at]} {
			must(t, fs.WriteFile(r.Path, damaged))
			if err := r.CopyTo(t.Context(), io.Discard); !errors.Is(err, errs.ErrCorrupt) {
				t.Fatalf("damage at %d of %d bytes: got %v, want ErrCorrupt", at, len(damaged), err)
			}
		}
	}
}
