package memtable

import (
	"bytes"
	"cmp"
	"hash/maphash"
	"slices"
	"sort"
	"sync"

	"github.com/google/btree"

	"github.com/ringstone/ringstone/internal/base/row"
)

// stripes is how many slices of the ring a table is cut into. Each has its own
// lock, and grows and sorts alone, so no pause is for the whole table.
const stripes = 16

func stripeOf(key []byte) int {
	if len(key) == 0 {
		return 0
	}
	return int(key[0]) * stripes / 256
}

// stripe holds the partitions of one slice of the ring.
type stripe struct {
	arena *arena

	mu    sync.Mutex
	slots []uint64 // guarded by mu: a hash table of hash<<32 | partition
	// order lists the partitions: the first sorted of them by key, the rest as they
	// came, from commit unsortedSince on. Guarded by mu.
	order         []ref
	sorted        int
	unsortedSince uint32
	trees         []*btree.BTreeG[item] // guarded by mu
	probe         []byte                // guarded by mu
}

// seed differs in each process, so that no choice of keys can crowd a table.
var seed = maphash.MakeSeed()

func hashOf(key []byte) uint32 { return uint32(maphash.Bytes(seed, key)) }

// find returns the partition with the given key and hash, or zero.
func (s *stripe) find(key []byte, hash uint32) ref {
	mask := uint32(len(s.slots) - 1)
	for i := hash & mask; len(s.slots) > 0 && s.slots[i] != 0; i = (i + 1) & mask {
		if slot := s.slots[i]; uint32(slot>>32) == hash && bytes.Equal(s.key(ref(slot)), key) {
			return ref(slot)
		}
	}
	return 0
}

// guess returns what find most likely would, without looking at any key.
func (s *stripe) guess(hash uint32) ref {
	mask := uint32(len(s.slots) - 1)
	for i := hash & mask; len(s.slots) > 0; i = (i + 1) & mask {
		if slot := s.slots[i]; slot == 0 || uint32(slot>>32) == hash {
			return ref(slot)
		}
	}
	return 0
}

func (s *stripe) key(p ref) []byte { return partition(s.arena.at(p)).key() }

// add makes an empty partition.
func (s *stripe) add(key []byte, hash, commit uint32) ref {
	r, b := s.arena.alloc(partitionHeader + len(key))
	clear(b[:partitionHeader])
	le.PutUint32(b, uint32(len(key)))
	copy(b[partitionHeader:], key)
	partition(b).setNewest(row.Never)

	if 4*len(s.order) >= 3*len(s.slots) {
		old := s.slots
		s.slots = make([]uint64, max(2*len(old), 4))
		s.order = slices.Grow(s.order, 3*len(s.slots)/4-len(s.order))
		s.arena.addHeap((8 + 3) * (len(s.slots) - len(old)))
		for _, slot := range old {
			if slot != 0 {
				s.place(slot)
			}
		}
	}
	s.place(uint64(hash)<<32 | uint64(r))
	if s.sorted == len(s.order) {
		s.unsortedSince = commit
	}
	s.order = append(s.order, r)
	return r
}

func (s *stripe) place(slot uint64) {
	mask := uint32(len(s.slots) - 1)
	i := uint32(slot>>32) & mask
	for s.slots[i] != 0 {
		i = (i + 1) & mask
	}
	s.slots[i] = slot
}

// ordered returns, sorted by key, at least the partitions that a reader of the
// given commit sees. The order is kept, so only new partitions are ever sorted.
func (s *stripe) ordered(commit uint32) []ref {
	if s.sorted == len(s.order) || s.unsortedSince > commit {
		return s.order[:s.sorted]
	}
	type keyed struct {
		token uint64
		ref   ref
	}
	fresh := make([]keyed, len(s.order)-s.sorted)
	for i, r := range s.order[s.sorted:] {
		fresh[i] = keyed{be.Uint64(s.key(r)), r}
	}
	slices.SortFunc(fresh, func(x, y keyed) int {
		if x.token != y.token {
			return cmp.Compare(x.token, y.token)
		}
		return bytes.Compare(s.key(x.ref), s.key(y.ref))
	})
	// Merge from the back, so that each old partition moves once.
	end := s.sorted
	for i, f := range slices.Backward(fresh) {
		at := sort.Search(end, func(j int) bool { return bytes.Compare(s.key(s.order[j]), s.key(f.ref)) > 0 })
		copy(s.order[at+i+1:], s.order[at:end])
		s.order[at+i], end = f.ref, at
	}
	s.sorted = len(s.order)
	return s.order
}
