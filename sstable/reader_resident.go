package sstable

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"sync/atomic"

	"github.com/ringstone/ringstone/internal/format/block"
)

// resident is the metadata that every point read needs: a file's filter, inner index pages and
// symbol tables. While there is room they are kept parsed on the heap, which halves a read's CPU
// cache misses. Otherwise they go through the block cache, so memory does not grow with the
// data. Each is loaded on first use, and published atomically.
type resident struct {
	roots   [Streams]atomic.Pointer[node] // index roots, kept even when there is no room
	filter  atomic.Pointer[[]uint64]
	symbols atomic.Pointer[[]*sharedTable]
	// filterTried is set by the one read that loads the filter.
	filterTried atomic.Bool
	bytes       atomic.Int64 // charged to the budget, without the shared symbol tables
}

// Resident metadata may take 1/residentShare of the memory budget.
const residentShare = 16

// node is a resident index page.
type node struct {
	block.Index
	// children has a slot for each entry. It is nil if no entry is worthKeeping.
	children []atomic.Pointer[node]
}

// nodeSize is about what a node takes beyond its page.
const nodeSize = 640

// worthKeeping reports whether the page at h should become resident. Blocks and small row
// indexes are too many.
func worthKeeping(h block.Handle) bool {
	largeRowIndex := h.Kind == block.RowIndex && h.Size >= nodeSize/2
	return h.Kind == block.Branch || largeRowIndex
}

// hasRoom reports whether n more bytes may become resident.
func (fc *FileCache) hasRoom(n uint64) bool {
	return n <= uint64(max(0, fc.budget.Limit()/residentShare-fc.resident.Load()))
}

func (fc *FileCache) charge(n int64) {
	fc.resident.Add(n)
	fc.budget.Charge(n)
}

func (r *Reader) charge(n int) {
	r.resident.bytes.Add(int64(n))
	r.fileCache.charge(int64(n))
}

// root returns the root page of a stream's index.
func (r *Reader) root(s Stream) (*node, error) {
	if n := r.resident.roots[s].Load(); n != nil {
		return n, nil
	}
	return r.loadNode(r.roots[s], &r.resident.roots[s])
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

// loadNode reads an index page and publishes it in slot. If two reads race, only the winner's
// copy is kept and charged.
func (r *Reader) loadNode(h block.Handle, slot *atomic.Pointer[node]) (*node, error) {
	page, err := r.read(h, indexPage, new(buffers))
	if err != nil {
		return nil, err
	}
	n := new(node)
	if !n.Open(page) {
		return nil, r.corruptAt(h.Offset, malformedIndex)
	}
	for i := 0; i < n.Len && n.children == nil; i++ {
		if below, _ := n.Handle(i); worthKeeping(below) {
			n.children = make([]atomic.Pointer[node], n.Len)
		}
	}
	if slot.CompareAndSwap(nil, n) {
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
	plausible := f.lines <= uint64(r.Size)/lineSize
	if !plausible || !r.fileCache.hasRoom(f.lines*lineSize) {
		return nil, nil
	}
	if r.resident.filterTried.Swap(true) {
		return nil, nil // another read is loading it, or failed to
	}
	words := make([]uint64, 0, f.lines*lineWords)
	ahead := readahead{ahead: min(f.lines*lineSize, maxReadahead)}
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
		return nil, r.corruptAt(f.offset, "filter is of the wrong length")
	}
	r.resident.filter.Store(&words)
	r.charge(8 * len(words))
	return words, nil
}

// sharedTable is a resident symbol table, deduplicated by content. Large files written in
// succession often have equal tables, and one copy stays in the CPU cache where many would not.
type sharedTable struct {
	symbols block.Symbols
	sum     [sha256.Size]byte
	users   int // guarded by FileCache.mu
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

// share returns a counted reference to the shared copy of table.
func (fc *FileCache) share(table []byte) *sharedTable {
	sum := sha256.Sum256(table)
	fc.mu.Lock()
	defer fc.mu.Unlock()
	t := fc.tables[sum]
	if t == nil {
		t = &sharedTable{symbols: bytes.Clone(table), sum: sum}
		fc.tables[sum] = t
		fc.charge(int64(len(table)))
	}
	t.users++
	return t
}

// unshare drops references that share returned.
func (fc *FileCache) unshare(tables []*sharedTable) {
	fc.mu.Lock()
	defer fc.mu.Unlock()
	for _, t := range tables {
		t.users--
		if t.users == 0 {
			delete(fc.tables, t.sum)
			fc.charge(-int64(len(t.symbols)))
		}
	}
}

// releaseResident refunds the resident metadata of a file that is being closed.
func (r *Reader) releaseResident() {
	r.fileCache.charge(-r.resident.bytes.Swap(0))
	if tables := r.resident.symbols.Swap(nil); tables != nil {
		r.fileCache.unshare(*tables)
	}
}
