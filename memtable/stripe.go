package memtable

import (
	"bytes"
	"cmp"
	"hash/maphash"
	"math/bits"
	"slices"
	"sort"
	"sync"

	"github.com/google/btree"

	"github.com/ringstone/ringstone/internal/base/row"
)

// stripes is how many equal token ranges a table is divided into (lock striping). Each has its own
// lock, and is resized and sorted on its own, so no pause affects the whole table.
const (
	stripeBits = 4 // the leading bits of a token, which choose its stripe
	stripes    = 1 << stripeBits
)

// stripeOf returns the stripe of a key or a bound, from the first byte of its token.
func stripeOf(key []byte) int {
	if len(key) == 0 {
		return 0
	}
	return int(key[0]) * stripes / 256
}

// stripe holds the partitions of one token range. Its methods need mu held, unless they say
// otherwise.
type stripe struct {
	arena *arena

	mu sync.Mutex // guards the rest, and the partitions' records
	// slots is a hash table with linear probing. A slot is hash<<32 | partition, or zero if empty.
	slots []uint64
	// order lists the partitions. order[:sorted] is sorted by key. The rest are in order of
	// arrival, and the first of those was added by the commit unsortedSince.
	order         []ref
	sorted        int
	unsortedSince uint32
	trees         []*btree.BTreeG[item] // of the partitions whose capacity is inTree
	probe         []byte                // the key being searched for in a tree

	last       ref    // the entry that was made last
	lastCommit uint32 // its commit
	arrived    arrivals
	size       int64 // of its entries
}

// seed differs in each process, so that no fixed set of keys causes collisions.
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

// findByHash is find without the comparison of keys, so it may return another partition. It is for
// prefetching, and the commit whose turn it is may call it without mu.
func (s *stripe) findByHash(hash uint32) ref {
	mask := uint32(len(s.slots) - 1)
	for i := hash & mask; len(s.slots) > 0; i = (i + 1) & mask {
		if slot := s.slots[i]; slot == 0 || uint32(slot>>32) == hash {
			return ref(slot)
		}
	}
	return 0
}

// touchSlot reads the slot at which a search for a hash begins. Like findByHash it is for prefetching.
func (s *stripe) touchSlot(hash uint32) byte {
	if len(s.slots) == 0 {
		return 0
	}
	return byte(s.slots[hash&uint32(len(s.slots)-1)])
}

// key returns a partition's key, which never changes and so needs no lock.
func (s *stripe) key(p ref) []byte { return partition(s.arena.at(p)).key() }

// add makes an empty partition for a write.
func (s *stripe) add(a *allocator, w *write, commit uint32) ref {
	key := w.partition
	size := partitionHeader + len(key)
	if w.table.clustered {
		size += boundsSize
	}
	r, b := a.alloc(size)
	clear(b[:partitionHeader])
	le.PutUint32(b, uint32(len(key)))
	copy(b[partitionHeader:], key)
	partition(b).setNewest(row.Never)

	if 4*len(s.order) >= 3*len(s.slots) {
		s.grow(a)
	}
	s.insertSlot(uint64(w.hash)<<32 | uint64(r))
	if s.sorted == len(s.order) {
		s.unsortedSince = commit
	}
	s.order = append(s.order, r)
	return r
}

// grow doubles the hash table, and makes room in order for as many partitions as it can take.
func (s *stripe) grow(a *allocator) {
	old := s.slots
	s.slots = make([]uint64, max(2*len(old), 4))
	s.order = slices.Grow(s.order, 3*len(s.slots)/4-len(s.order))
	const bytesPerSlot = 8 + 3 // the slot, and three quarters of a ref in order
	a.addHeap(bytesPerSlot * (len(s.slots) - len(old)))
	for _, slot := range old {
		if slot != 0 {
			s.insertSlot(slot)
		}
	}
}

func (s *stripe) insertSlot(slot uint64) {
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
	added := s.sortedByKey(s.order[s.sorted:])
	// Merge from the back, so that each old partition moves once.
	end := s.sorted
	for i, f := range slices.Backward(added) {
		at := sort.Search(end, func(j int) bool { return bytes.Compare(s.key(s.order[j]), s.key(f.ref)) > 0 })
		copy(s.order[at+i+1:], s.order[at:end])
		s.order[at+i] = f.ref
		end = at
	}
	s.sorted = len(s.order)
	return s.order
}

// keyed is a partition and its token.
type keyed struct {
	token uint64
	ref   ref
}

// sortedByKey sorts some partitions. Tokens are spread evenly, so a counting sort by their leading bits leaves
// only a few to compare in each bucket.
func (s *stripe) sortedByKey(partitions []ref) []keyed {
	bucketBits := min(bits.Len(uint(len(partitions))), 16)
	bucketOf := func(token uint64) uint64 { return token << stripeBits >> (64 - bucketBits) }
	tokens := make([]uint64, len(partitions))
	ends := make([]uint32, 1<<bucketBits) // at first, the starts
	for i, r := range partitions {
		tokens[i] = be.Uint64(s.key(r))
	}
	for _, token := range tokens {
		ends[bucketOf(token)]++
	}
	var sum uint32
	for bucket, count := range ends {
		ends[bucket] = sum
		sum += count
	}
	sorted := make([]keyed, len(partitions))
	for i, token := range tokens {
		next := &ends[bucketOf(token)]
		sorted[*next] = keyed{token: token, ref: partitions[i]}
		*next++
	}
	byKey := func(x, y keyed) int {
		if x.token != y.token {
			return cmp.Compare(x.token, y.token)
		}
		return bytes.Compare(s.key(x.ref), s.key(y.ref))
	}
	var start uint32
	for _, end := range ends {
		if end-start > 1 {
			slices.SortFunc(sorted[start:end], byKey)
		}
		start = end
	}
	return sorted
}
