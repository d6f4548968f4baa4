package block

import (
	"bytes"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/ringstone/ringstone/internal/base/row"
)

func sortedKeys(t *rapid.T, prefix []byte, maxKeys int) [][]byte {
	all := rapid.SliceOfN(awkward, 1, maxKeys).Draw(t, "keys")
	for i := range all {
		all[i] = slices.Concat(prefix, all[i])
	}
	slices.SortFunc(all, bytes.Compare)
	return slices.CompactFunc(all, bytes.Equal)
}

// near returns the keys, and others just before and after each.
func near(all [][]byte) [][]byte {
	probes := [][]byte{nil, row.Everything.Hi}
	for _, k := range all {
		probes = append(probes, k, k[:len(k)/2], k[:max(len(k)-1, 0)], row.AppendNext(nil, k), row.AppendAfter(nil, k))
	}
	return probes
}

func TestIndexPageAgainstAPlainSearch(t *testing.T) {
	var b IndexBuilder
	var x Index
	rapid.Check(t, func(t *rapid.T) {
		all := sortedKeys(t, awkward.Draw(t, "prefix"), 60)
		var handles []Handle
		b.Reset()
		for i, k := range all {
			handles = append(handles, Handle{rapid.Uint64().Draw(t, "offset"), rapid.Uint64().Draw(t, "size"), Kind(i) % kinds})
			b.Add(k, handles[i])
		}
		if !x.Open(b.Encode(nil)) || x.Len != len(all) || !bytes.Equal(b.First(), all[0]) {
			t.Fatalf("%d entries of %d", x.Len, len(all))
		}
		for i, want := range all {
			key, ok := x.AppendKey(nil, i)
			if h, known := x.Handle(i); !ok || !known || h != handles[i] || !bytes.Equal(key, want) {
				t.Fatalf("entry %d: %x, %v", i, key, h)
			}
		}
		for _, probe := range near(all) {
			want, found := slices.BinarySearchFunc(all, probe, bytes.Compare)
			if i, equal, ok := x.Search(probe, new([]byte)); !ok || i != want || equal != found {
				t.Fatalf("Search(%x) = %d, %v; want %d, %v", probe, i, equal, want, found)
			}
		}
	})
}

func TestRangeTombstoneBlockAgainstAPlainSearch(t *testing.T) {
	var b RangeTombstoneBuilder
	var read RangeTombstones
	rapid.Check(t, func(t *rapid.T) {
		owner := append([]byte{1}, awkward.Draw(t, "owner")...)
		bounds := sortedKeys(t, owner, 40)
		starts := bounds
		bounds = append(bounds, row.AppendAfter(nil, bounds[len(bounds)-1]))
		var tombstones []row.RangeTombstone
		b.Reset()
		for i := range starts {
			tombstones = append(tombstones, row.RangeTombstone{
				Range: row.Range{Lo: bounds[i], Hi: bounds[i+1]},
				Time:  rapid.Int64().Draw(t, "time"), Wall: rapid.Int64().Draw(t, "wall"),
				Extent: row.Extent(i % 3), PrefixLen: rapid.IntRange(0, len(owner)).Draw(t, "owner length"),
			})
			b.Add(tombstones[i])
		}
		if !read.Open(b.Encode(nil)) || read.Len != len(tombstones) || !bytes.Equal(b.First(), starts[0]) {
			t.Fatalf("%d range tombstones of %d", read.Len, len(tombstones))
		}
		for i, want := range tombstones {
			if got, ok := read.At(i); !ok || !reflect.DeepEqual(got, want) {
				t.Fatalf("range tombstone %d: got %v, want %v", i, got, want)
			}
		}
		for _, probe := range near(starts) {
			want, _ := slices.BinarySearchFunc(starts, probe, bytes.Compare)
			if i, ok := read.Search(probe); !ok || i != want {
				t.Fatalf("Search(%x) = %d, want %d", probe, i, want)
			}
		}
	})
}
