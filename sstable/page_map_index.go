package sstable

import (
	"slices"

	"github.com/ringstone/ringstone/internal/format/block"
)

// IndexEntry is an entry of an index or, at depth zero, its root page.
type IndexEntry struct {
	Depth int
	// Partition is set on the entry that leads to a row index and on all under it. Those
	// under it have InRowIndex, and a Key that lacks the partition.
	Partition  []byte
	InRowIndex bool
	Key        []byte
	Page       *Page

	parent int64 // the offset of the page that has the entry
}

func (e *IndexEntry) wholeKey() []byte {
	if e.InRowIndex {
		return slices.Concat(e.Partition, e.Key)
	}
	return e.Key
}

// maxIndexKeyBytes bounds the decoded keys of an index page, beyond twice the page's size. A
// page stores the keys' shared prefix once, so a forged page could expand to thousands of times
// its size. A writer ends a page when its keys fill a block, far below this bound.
const maxIndexKeyBytes = 64 << 10

// walkIndex records e, which points to h from the page at offset from, and then its whole
// subtree. It reports whether h leads to a page.
func (m *PageMap) walkIndex(stream Stream, e IndexEntry, h block.Handle, from uint64) (bool, error) {
	kind := indexPage
	if e.Depth > 0 && h.Kind == block.Leaf {
		kind = pageKind(stream)
	}
	var err error
	e.Page, err = m.claim(h, kind, from)
	if e.Page == nil {
		return false, err
	}
	e.parent = int64(from)
	m.Indexes[stream] = append(m.Indexes[stream], e)
	if kind != indexPage {
		return true, nil
	}
	page, err := m.payload(e.Page, new(buffers))
	if err != nil || e.Page.Corruption != "" {
		return true, err
	}
	var index block.Index
	ok := index.Open(page) && e.Depth < maxIndexDepth-1
	room := maxIndexKeyBytes + 2*len(page)
	for i := 0; ok && i < index.Len; i++ {
		below, known := index.Handle(i)
		next := IndexEntry{Depth: e.Depth + 1, Partition: e.Partition, InRowIndex: e.Partition != nil}
		next.Key, ok = index.AppendKey([]byte{}, i)
		if below.Kind == block.RowIndex {
			next.Partition = next.Key
			ok = ok && !next.InRowIndex && stream != RangeTombstoneStream
		}
		room -= len(next.Key)
		ok = ok && known && below.Offset < h.Offset && room >= 0
		if ok {
			if ok, err = m.walkIndex(stream, next, below, h.Offset); err != nil {
				return true, err
			}
		}
	}
	if !ok {
		e.Page.Corruption = malformedIndex
	}
	return true, nil
}

// indexed reports whether every page of a stream's index was read.
func (m *PageMap) indexed(stream Stream) bool {
	return len(m.Indexes[stream]) > 0 &&
		!slices.ContainsFunc(m.Indexes[stream], func(e IndexEntry) bool { return e.Page.isCorruptIndex() })
}
