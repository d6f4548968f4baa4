package sstable

import (
	"bytes"
	"math"
	"math/bits"
	"sort"
	"sync/atomic"

	"github.com/ringstone/ringstone/internal/base/keyframe"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/simd"
	"github.com/ringstone/ringstone/internal/format/block"
)

// node is a resident index page. It is unpacked for searching, and its entries lead straight to the
// nodes and the cached blocks below them (pointer swizzling). It is safe for concurrent use.
type node struct {
	prefix  block.ShortPrefix // of all the keys
	entries []nodeEntry
	// buckets is a radix table over the heads, from firstHead in steps of 1<<shift. It gives the last entry
	// whose head is below each step, or else the first.
	buckets   []uint16
	firstHead uint64
	shift     uint8
	// inRowIndex is set if the node is a page of a row index. If it is the root of one, partition is the
	// key of that partition.
	inRowIndex bool
	partition  []byte

	// The node is the child of entry parentAt of parent, which is nil for a root.
	parent   *node
	parentAt int
	offset   uint64 // in the file
	page     block.Index
}

// nodeEntry is one entry of a node. cached and child are set only once its handle has been checked.
type nodeEntry struct {
	head   uint64        // see block.Index.Head
	cached atomic.Uint64 // the memory.Address at which the entry's block was last seen
	child  atomic.Pointer[node]
}

const (
	// nodeSize and nodeEntrySize are about what a node takes beyond its page.
	nodeSize      = 640
	nodeEntrySize = 26
	// fewEntries is how many are searched one by one.
	fewEntries = 12
)

// open unpacks a page into n, and reports whether it is well formed.
func (n *node) open(page []byte) bool {
	if !n.page.Open(page) {
		return false
	}
	n.prefix = n.page.Prefix()
	n.entries = make([]nodeEntry, n.page.Len)
	for i := range n.entries {
		n.entries[i].head = n.page.Head(i)
	}
	if len(n.entries) > fewEntries/2 {
		n.fillBuckets()
	}
	return true
}

// find returns the last entry whose key is at most key, or below it if strict, or else the first.
// It reports false if the heads cannot tell, and the page must be searched. If the entry leads to a
// resident row index, and key is of that partition, inChild may be set to say so.
func (n *node) find(key []byte, strict bool) (entry int, inChild, ok bool) {
	head, ok := n.prefix.Head(key)
	if !ok {
		return n.findEnd(key)
	}
	entry, last := n.candidates(head)
	entries := n.entries[:last+1]
	if last-entry > fewEntries {
		entry += sort.Search(last-entry, func(i int) bool { return entries[entry+i+1].head > head })
	} else {
		entry += countAtMost(entries[entry+1:], head)
	}
	if entries[entry].head != head {
		return entry, false, true
	}
	// The usual tie is with the whole key of a partition that has a row index.
	child := entries[entry].child.Load()
	if child == nil || child.partition == nil || !bytes.HasPrefix(key, child.partition) {
		return 0, false, false
	}
	return entry, true, !strict || len(key) > len(child.partition)
}

// countAtMost returns how many entries have a head of at most the one given. It has no branch that depends
// on them, so their CPU cache lines are loaded together.
func countAtMost(entries []nodeEntry, head uint64) int {
	count := uint64(len(entries))
	for i := range entries {
		_, above := bits.Sub64(head, entries[i].head, 0)
		count -= above
	}
	return int(count)
}

// findEnd is find for the bounds at the two ends of a partition, in a page of its row index.
func (n *node) findEnd(key []byte) (entry int, inChild, ok bool) {
	last := len(n.entries) - 1
	switch {
	case !n.inRowIndex:
		return 0, false, false
	case len(key) == 0:
		return 0, false, true
	}
	return last, false, len(key) == 1 && key[0] == keyframe.AfterAll // no clustering key begins so
}

// candidates returns the first and the last entry that may be the last whose head is at most the one given.
func (n *node) candidates(head uint64) (first, last int) {
	if n.buckets == nil {
		return 0, len(n.entries) - 1
	}
	bucket := min((head-min(head, n.firstHead))>>(n.shift&63), uint64(len(n.buckets)-2))
	return int(n.buckets[bucket]), int(n.buckets[bucket+1])
}

// fillBuckets makes the radix table, with a bucket for every one or two entries.
func (n *node) fillBuckets() {
	// The first key is left out, since it may be cut short and so lie far below the others.
	n.firstHead = n.entries[1].head
	span := n.entries[len(n.entries)-1].head - n.firstHead
	n.shift = uint8(max(bits.Len64(span)-bits.Len(uint(len(n.entries)/2)), 0))
	n.buckets = make([]uint16, span>>n.shift+2)
	i := 0
	for bucket := range n.buckets {
		for i+1 < len(n.entries) && (n.entries[i+1].head-n.firstHead)>>n.shift < uint64(bucket) {
			i++
		}
		n.buckets[bucket] = uint16(i)
	}
}

// root returns the root page of a stream's index.
func (r *Reader) root(s Stream) (*node, error) {
	if n := r.resident.roots[s].Load(); n != nil {
		return n, nil
	}
	return r.loadNode(r.roots[s], new(node), &r.resident.roots[s])
}

// hasRoomForNode reports whether the index page at h may become resident. Small row indexes may be
// very many, so they leave half of the room to pages that serve more reads.
func (fc *FileCache) hasRoomForNode(h block.Handle) bool {
	const growth = 6 // about how much larger entries are in a node than in a page
	size := nodeSize + growth*min(h.Size, math.MaxUint32)
	if h.Kind == block.RowIndex && h.Size < nodeSize/2 {
		size += uint64(fc.budget.Limit() / residentShare / 2)
	}
	return fc.hasRoom(size)
}

// loadNode reads an index page into n, and publishes that in slot. If two reads race, only the winner's
// copy is kept and charged.
func (r *Reader) loadNode(h block.Handle, n *node, slot *atomic.Pointer[node]) (*node, error) {
	page, err := r.read(h, indexPage, &buffers{})
	if err != nil {
		return nil, err
	}
	n.offset = h.Offset
	n.inRowIndex = n.partition != nil || n.parent != nil && n.parent.inRowIndex
	if !n.open(page) {
		return nil, r.corruptAt(h.Offset, malformedIndex)
	}
	if slot.CompareAndSwap(nil, n) {
		r.charge(cap(page) + len(n.partition) + nodeSize + nodeEntrySize*len(n.entries))
	}
	return slot.Load(), nil
}

// unlink cuts n, which may be nil, from all the nodes below it. An idle cursor still points to the last node
// that it used, and through that one's parents would keep the whole index of a closed file alive.
func (n *node) unlink() {
	if n == nil {
		return
	}
	for i := range n.entries {
		n.entries[i].child.Swap(nil).unlink()
	}
}

// findCached is indexCursor.seek through resident nodes alone, to an entry whose block has been
// cached. It returns nil if they do not lead to one.
func (r *Reader) findCached(s Stream, key []byte, strict bool) (leaf *node, entry int) {
	for n := r.resident.roots[s].Load(); n != nil; {
		entry, inChild, ok := n.find(key, strict)
		if !ok {
			break
		}
		if n.entries[entry].cached.Load() != 0 {
			return n, entry
		}
		n = n.entries[entry].child.Load()
		if n != nil && n.partition != nil {
			if !inChild && !bytes.HasPrefix(key, n.partition) {
				break
			}
			key = key[len(n.partition):]
		}
	}
	return nil, 0
}

// PrefetchIndex prefetches into the CPU cache the index entries that a search for the row at p will end
// at. It searches only the root, and does not wait for the node below that.
func (r *Reader) PrefetchIndex(p *row.Point) {
	root := r.resident.roots[p.Section].Load()
	if root == nil {
		return
	}
	entry, _, _ := root.find(p.Key, false)
	n := root.entries[entry].child.Load()
	if n == nil {
		return
	}
	if head, ok := n.prefix.Head(p.Key); ok {
		first, last := n.candidates(head)
		simd.PrefetchWord(&n.entries[first].head)
		simd.PrefetchWord(&n.entries[last].head)
	}
}
