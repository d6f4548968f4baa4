package sstable

import (
	"bytes"
	"math"
	"math/bits"
	"sort"
	"sync/atomic"

	"github.com/ringstone/ringstone/internal/base/memory"
	"github.com/ringstone/ringstone/internal/base/row"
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
	// children has a slot for each entry. It is nil if every entry leads to a block.
	children []atomic.Pointer[node]
	// partition is the key of the partition whose row index this is the root of, or nil.
	partition  []byte
	inRowIndex bool
	offset     uint64 // in the file
	// The node is the child of entry parentAt of parent, which is nil for a root.
	parent   *node
	parentAt int

	page block.Index
}

// nodeEntry is one entry of a node.
type nodeEntry struct {
	head uint64 // see block.Index.Head
	// cached is the memory.Address at which the entry's block was last seen. It is set only once the
	// entry's handle has been checked.
	cached atomic.Uint64
}

const (
	// nodeSize and nodeEntrySize are about what a node takes beyond its page.
	nodeSize      = 640
	nodeEntrySize = 16 + 4 // with its buckets
)

// find returns the last entry whose key is at most key, or below it if strict, or else the first.
// It reports false if the heads cannot tell, and the page must be searched.
func (n *node) find(key []byte, strict bool) (int, bool) {
	entries := n.entries
	head, ok := n.prefix.Head(key)
	if !ok {
		return 0, len(key) == 0 && !strict && n.partition != nil // the start of the partition
	}
	i := n.lastAtMost(head)
	if entries[i].head != head {
		return i, true
	}
	// The usual tie is with the whole key of a partition that has a row index.
	if child := n.child(i); child != nil && child.partition != nil {
		return i, bytes.HasPrefix(key, child.partition) && (!strict || len(key) > len(child.partition))
	}
	return 0, false
}

// lastAtMost returns the last entry whose head is at most the one given, or else the first.
func (n *node) lastAtMost(head uint64) int {
	entries := n.entries
	bucket := min((head-min(head, n.firstHead))>>(n.shift&63), uint64(len(n.buckets)-2))
	i, last := int(n.buckets[bucket]), int(n.buckets[bucket+1])
	const fewEntries = 8
	if last-i > fewEntries {
		return i + sort.Search(last-i, func(k int) bool { return entries[i+k+1].head > head })
	}
	for i < last && entries[i+1].head <= head {
		i++
	}
	return i
}

// fillBuckets makes the radix table, with one or two buckets for each entry.
func (n *node) fillBuckets() {
	n.firstHead = n.entries[0].head
	span := n.entries[len(n.entries)-1].head - n.firstHead
	n.shift = uint8(max(bits.Len64(span)-bits.Len(uint(len(n.entries))), 0))
	n.buckets = make([]uint16, span>>n.shift+2)
	i := 0
	for bucket := range n.buckets {
		for i+1 < len(n.entries) && (n.entries[i+1].head-n.firstHead)>>n.shift < uint64(bucket) {
			i++
		}
		n.buckets[bucket] = uint16(i)
	}
}

// child returns the node that entry i leads to, or nil if that is not resident.
func (n *node) child(i int) *node {
	if n.children == nil {
		return nil
	}
	return n.children[i].Load()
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
	const growth = 5 // about how much larger entries are in a node than in a page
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
	if !n.page.Open(page) {
		return nil, r.corruptAt(h.Offset, malformedIndex)
	}
	n.prefix = n.page.Prefix()
	n.entries = make([]nodeEntry, n.page.Len)
	for i := range n.entries {
		n.entries[i].head = n.page.Head(i)
		if below, _ := n.page.Handle(i); below.Kind != block.Leaf && n.children == nil {
			n.children = make([]atomic.Pointer[node], n.page.Len)
		}
	}
	n.fillBuckets()
	if slot.CompareAndSwap(nil, n) {
		r.charge(cap(page) + len(n.partition) + nodeSize + nodeEntrySize*len(n.entries) + 8*len(n.children))
	}
	return slot.Load(), nil
}

// findCached is indexCursor.seek through resident nodes alone, to an entry whose block has been
// cached. It returns nil if they do not lead to one.
func (r *Reader) findCached(s Stream, key []byte, strict bool) (leaf *node, entry int) {
	for n := r.resident.roots[s].Load(); n != nil; n = n.child(entry) {
		ok := len(n.partition) == 0 || bytes.HasPrefix(key, n.partition)
		if ok {
			key = key[len(n.partition):]
			entry, ok = n.find(key, strict)
		}
		if !ok {
			break
		}
		if n.entries[entry].cached.Load() != 0 {
			return n, entry
		}
	}
	return nil, 0
}

// PrefetchBlock prefetches into the CPU cache the headers of the block that would hold the row at p,
// if the resident nodes lead to it. It does no I/O, and does not wait for the block.
func (r *Reader) PrefetchBlock(p *row.Point) {
	if leaf, entry := r.findCached(Stream(p.Section), p.Key, false); leaf != nil {
		r.cache.Prefetch(memory.Address(leaf.entries[entry].cached.Load()), r.headersSize[p.Section])
	}
}
