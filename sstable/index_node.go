package sstable

import (
	"bytes"
	"math"
	"sort"
	"sync/atomic"

	"github.com/ringstone/ringstone/internal/base/memory"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/format/block"
)

// node is a resident index page. It is unpacked for searching, and its entries lead straight to the
// nodes and the cached blocks below them (pointer swizzling). It is safe for concurrent use.
type node struct {
	prefix  []byte // of all the keys
	entries []nodeEntry
	// children has a slot for each entry. It is nil if every entry leads to a block.
	children []atomic.Pointer[node]
	// partition is the key of the partition whose row index this is the root of, or nil.
	partition []byte
	offset    uint64 // in the file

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
	nodeSize      = 512
	nodeEntrySize = 16
)

// find returns the last entry whose key is at most key, or below it if strict, or else the first.
// It reports false if the heads cannot tell, and the page must be searched.
func (n *node) find(key []byte, strict bool) (int, bool) {
	entries := n.entries
	head, _, order := block.CutPrefix(key, n.prefix)
	if order < 0 {
		return 0, true
	}
	if order > 0 {
		return len(entries) - 1, true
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
	last := len(entries) - 1
	i := block.Interpolate(head, entries[0].head, entries[last].head, len(entries))
	const maxSteps = 8 // from the guess, before it is given up
	for range maxSteps {
		switch {
		case i < last && entries[i+1].head <= head:
			i++
		case i > 0 && entries[i].head > head:
			i--
		default:
			return i
		}
	}
	above := sort.Search(len(entries), func(i int) bool { return entries[i].head > head })
	return max(above-1, 0)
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
	return r.loadNode(r.roots[s], nil, &r.resident.roots[s])
}

// hasRoomForNode reports whether the index page at h may become resident. Small row indexes may be
// very many, so they leave half of the room to pages that serve more reads.
func (fc *FileCache) hasRoomForNode(h block.Handle) bool {
	const growth = 4 // about how much larger entries are in a node than in a page
	size := nodeSize + growth*min(h.Size, math.MaxUint32)
	if h.Kind == block.RowIndex && h.Size < nodeSize/2 {
		size += uint64(fc.budget.Limit() / residentShare / 2)
	}
	return fc.hasRoom(size)
}

// loadNode reads an index page and publishes it in slot. If two reads race, only the winner's
// copy is kept and charged.
func (r *Reader) loadNode(h block.Handle, partition []byte, slot *atomic.Pointer[node]) (*node, error) {
	page, err := r.read(h, indexPage, &buffers{})
	if err != nil {
		return nil, err
	}
	n := &node{partition: bytes.Clone(partition), offset: h.Offset}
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
	if slot.CompareAndSwap(nil, n) {
		r.charge(cap(page) + len(partition) + nodeSize + nodeEntrySize*len(n.entries) + 8*len(n.children))
	}
	return slot.Load(), nil
}

// PrefetchBlock prefetches into the CPU cache the headers of the block that would hold the row at p,
// if the resident nodes lead to it. It does no I/O, and does not wait for the block.
func (r *Reader) PrefetchBlock(p *row.Point) {
	key := p.Key
	for n := r.resident.roots[p.Section].Load(); n != nil; {
		key = bytes.TrimPrefix(key, n.partition)
		i, _ := n.find(key, false)
		if address := n.entries[i].cached.Load(); address != 0 {
			r.cache.Prefetch(memory.Address(address), blockHeadersSize)
			return
		}
		n = n.child(i)
	}
}
