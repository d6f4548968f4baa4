package sstable

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"weak"

	"github.com/ringstone/ringstone/internal/format/block"
)

func TestNodeFindsWhatASearchOfItsKeysDoes(t *testing.T) {
	decided := 0
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		prefix := bytes.Repeat([]byte{0x40}, random.IntN(10))
		spread := 1 + random.IntN(64) // keys that bunch up make crowded buckets, and ties
		drawKey := func() []byte {
			key := binary.BigEndian.AppendUint64(bytes.Clone(prefix), random.Uint64()>>random.IntN(spread))
			return append(key, 0, 1)[:len(prefix)+1+random.IntN(10)]
		}
		keys := make([][]byte, 1+random.IntN(1<<random.IntN(9)))
		for i := range keys {
			keys[i] = drawKey()
		}
		slices.SortFunc(keys, bytes.Compare)
		keys = slices.CompactFunc(keys, bytes.Equal)
		var builder block.IndexBuilder
		for _, key := range keys {
			builder.Add(key, block.Handle{})
		}
		var n node
		if !n.open(builder.Encode(nil)) {
			t.Fatalf("seed %d: the page does not open", seed)
		}
		for _, key := range keys {
			for i, probe := range [][]byte{key, key, drawKey(), drawKey()} {
				strict := i%2 == 1
				want, equal := slices.BinarySearchFunc(keys, probe, bytes.Compare)
				if !equal || strict {
					want = max(want-1, 0)
				}
				got, _, ok := n.find(probe, strict)
				if ok && got != want {
					t.Fatalf("seed %d: find(%x, %v) = %d, want %d", seed, probe, strict, got, want)
				}
				if ok {
					decided++
				}
			}
		}
	}
	if decided < 1000 {
		t.Errorf("the heads decided only %d searches", decided)
	}
}

// WatchNodes returns a function that counts how many of the nodes now in r's index of rows are still in memory.
func WatchNodes(r *Reader) func() int {
	var nodes []weak.Pointer[node]
	var visit func(*node)
	visit = func(n *node) {
		if n == nil {
			return
		}
		nodes = append(nodes, weak.Make(n))
		for i := range n.entries {
			visit(n.entries[i].child.Load())
		}
	}
	visit(r.resident.roots[RowStream].Load())
	return func() int {
		runtime.GC()
		nodes = slices.DeleteFunc(nodes, func(n weak.Pointer[node]) bool { return n.Value() == nil })
		return len(nodes)
	}
}
