package watch_test

import (
	"math/rand/v2"
	"testing"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/watch"
)

// between returns the one-byte keys from lo up to, but not including, hi.
func between(lo, hi int) row.Range { return row.Range{Lo: []byte{byte(lo)}, Hi: []byte{byte(hi)}} }

func TestKeySetHoldsExactlyTheKeysAdded(t *testing.T) {
	const tables, keys = 3, 64
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		var set watch.KeySet
		var added, held [tables][keys]bool
		for range 20 {
			table := random.Uint32N(tables)
			lo := random.IntN(keys)
			hi := min(lo+random.IntN(12), keys)
			set.Add(table, between(lo, hi))
			for key := lo; key < hi; key++ {
				added[table][key] = true
			}
		}
		set.Normalize()
		for table, ranges := range set.ByTable {
			for key := range keys {
				held[table][key] = ranges.Overlap(between(key, key+1))
			}
		}
		if held != added {
			t.Fatalf("seed %d: holds %v, want %v", seed, held, added)
		}
	}
}

func TestKeySetDoesNotGrowWithRepeatedKeys(t *testing.T) {
	const repeats = 20_000
	var set watch.KeySet
	for range repeats {
		set.Add(1, between(1, 2))
	}
	for _, ranges := range set.ByTable {
		if len(ranges) > repeats/10 {
			t.Fatalf("holds %d copies of one range", len(ranges))
		}
	}
}
