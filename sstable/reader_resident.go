package sstable

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"sync/atomic"

	"github.com/ringstone/ringstone/internal/format/block"
)

// resident is what every point read passes through: a file's filter, the inner pages of
// its indexes, and its symbol tables. They are kept on the heap, ready for use, while the
// shelf has room, which saves a read half of its misses of the processor's cache. Without
// room the same pages come through the page cache, so memory does not grow with the data.
type resident struct {
	tops    [Streams]atomic.Pointer[node] // these are kept whatever the room
	filter  atomic.Pointer[[]uint64]
	symbols atomic.Pointer[[]*sharedTable]
	// filterTried is set by the one read that loads the filter.
	filterTried atomic.Bool
	bytes       atomic.Int64
}

// One part in residentShare of the budget may be resident.
const residentShare = 16

// node is a resident index page.
type node struct {
	block.Index
	// children has a place for each entry, unless none leads to a page worth keeping.
	children []atomic.Pointer[node]
}

// nodeSize is about what a node takes beyond its page.
const nodeSize = 640

// worthKeeping leaves out blocks, and the many small row indexes.
func worthKeeping(h block.Handle) bool {
	return h.Kind == block.Branch || h.Kind == block.RowIndex && h.Size >= nodeSize/2
}

func (s *FileCache) hasRoom(n uint64) bool {
	return n <= uint64(max(0, s.budget.Limit()/residentShare-s.resident.Load()))
}

func (s *FileCache) charge(n int64) {
	s.resident.Add(n)
	s.budget.Charge(n)
}

func (r *Reader) charge(n int) {
	r.resident.bytes.Add(int64(n))
	r.fileCache.charge(int64(n))
}

// top returns the top page of a stream's index.
func (r *Reader) top(s Stream) (*node, error) {
	if n := r.resident.tops[s].Load(); n != nil {
		return n, nil
	}
	return r.loadNode(r.tops[s], &r.resident.tops[s])
}

// child returns the page that entry i of parent leads to, or nil if it is not resident.
func (r *Reader) child(parent *node, i int, h block.Handle) (*node, error) {
	if parent == nil || parent.children == nil || !worthKeeping(h) {
		return nil, nil
	}
	if n := parent.children[i].Load(); n != nil || !r.fileCache.hasRoom(h.Size+nodeSize) {
		return n, nil
	}
	return r.loadNode(h, &parent.children[i])
}

func (r *Reader) loadNode(h block.Handle, place *atomic.Pointer[node]) (*node, error) {
	page, err := r.read(h, indexPage, new(buffers))
	if err != nil {
		return nil, err
	}
	n := new(node)
	if !n.Open(page) {
		return nil, r.damaged(h.Offset, malformedIndex)
	}
	for i := 0; i < n.Len && n.children == nil; i++ {
		if below, _ := n.Handle(i); worthKeeping(below) {
			n.children = make([]atomic.Pointer[node], n.Len)
		}
	}
	if place.CompareAndSwap(nil, n) {
		r.charge(cap(page) + nodeSize + 8*len(n.children))
	}
	return n, nil
}

// residentFilter returns the filter's words, or nil if they are not resident. The
// first read that finds room loads them.
func (r *Reader) residentFilter() ([]uint64, error) {
	if words := r.resident.filter.Load(); words != nil {
		return *words, nil
	}
	f := r.filter
	if f.lines > uint64(r.Size)/lineSize || !r.fileCache.hasRoom(f.lines*lineSize) || r.resident.filterTried.Swap(true) {
		return nil, nil
	}
	words := make([]uint64, 0, f.lines*lineWords)
	ahead := window{ahead: min(f.lines*lineSize, longestReadahead)}
	for line := uint64(0); line < f.lines; line += pageLines {
		page, err := ahead.page(r, f.page(line), filterPage, false)
		if err != nil {
			return nil, err
		}
		for ; len(page) >= 8; page = page[8:] {
			words = append(words, binary.LittleEndian.Uint64(page))
		}
	}
	if uint64(len(words)) != f.lines*lineWords {
		return nil, r.damaged(f.offset, "filter is of the wrong length")
	}
	r.resident.filter.Store(&words)
	r.charge(8 * len(words))
	return words, nil
}

// sharedTable is a resident symbol table. Large files written one after another often
// have the same tables, and one copy stays in the processor's cache where many would not.
type sharedTable struct {
	symbols block.Symbols
	sum     [sha256.Size]byte
	users   int // guarded by the shelf's mu
}

// residentSymbols returns the file's symbol tables, or nil if they are not resident.
func (r *Reader) residentSymbols() ([]*sharedTable, error) {
	if tables := r.resident.symbols.Load(); tables != nil {
		return *tables, nil
	}
	var size uint64
	for _, h := range r.symbolPages {
		size += min(h.Size, uint64(r.Size))
	}
	if !r.fileCache.hasRoom(size) {
		return nil, nil
	}
	var tables []*sharedTable
	b := new(buffers)
	for _, h := range r.symbolPages {
		page, err := r.read(h, symbolsPage, b)
		if err != nil {
			r.fileCache.unshare(tables)
			return nil, err
		}
		tables = append(tables, r.fileCache.share(page))
	}
	if !r.resident.symbols.CompareAndSwap(nil, &tables) {
		r.fileCache.unshare(tables)
	}
	return tables, nil
}

func (s *FileCache) share(table []byte) *sharedTable {
	sum := sha256.Sum256(table)
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.tables[sum]
	if t == nil {
		t = &sharedTable{symbols: bytes.Clone(table), sum: sum}
		s.tables[sum] = t
		s.charge(int64(len(table)))
	}
	t.users++
	return t
}

func (s *FileCache) unshare(tables []*sharedTable) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range tables {
		t.users--
		if t.users == 0 {
			delete(s.tables, t.sum)
			s.charge(-int64(len(t.symbols)))
		}
	}
}

// evict gives back all that is resident of a file that is being closed.
func (r *Reader) evict() {
	r.fileCache.charge(-r.resident.bytes.Swap(0))
	if tables := r.resident.symbols.Swap(nil); tables != nil {
		r.fileCache.unshare(*tables)
	}
}
