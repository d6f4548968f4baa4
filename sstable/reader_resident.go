package sstable

import (
	"bytes"
	"crypto/sha256"
	"sync/atomic"

	"github.com/ringstone/ringstone/internal/format/block"
)

// resident is the metadata that every point read needs: a file's filter, inner index pages and
// symbol tables. While there is room they are kept parsed on the heap, which halves a read's CPU
// cache misses. Otherwise they go through the block cache, so memory does not grow with the
// data. Each is loaded on first use, and published atomically.
type resident struct {
	roots   [Streams]atomic.Pointer[node] // index roots, kept even when there is no room
	filter  atomic.Pointer[[]filterLine]
	symbols atomic.Pointer[symbolTables]
	// filterTried is set by the one read that loads the filter.
	filterTried atomic.Bool
	bytes       atomic.Int64 // charged to the budget, without the shared symbol tables
}

// Resident metadata may take 1/residentShare of the memory budget.
const residentShare = 16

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

// residentFilter returns the filter's lines, or nil if they are not resident. The
// first read that finds room loads them.
func (r *Reader) residentFilter() ([]filterLine, error) {
	if lines := r.resident.filter.Load(); lines != nil {
		return *lines, nil
	}
	return r.loadFilter()
}

func (r *Reader) loadFilter() ([]filterLine, error) {
	f := r.filter
	plausible := f.lines <= uint64(r.Size)/lineSize
	if !plausible || !r.fileCache.hasRoom(f.lines*lineSize) {
		return nil, nil
	}
	if r.resident.filterTried.Swap(true) {
		return nil, nil // another read is loading it, or failed to
	}
	lines := make([]filterLine, 0, f.lines)
	ahead := readahead{ahead: min(f.lines*lineSize, maxReadahead)}
	for line := uint64(0); line < f.lines; line += pageLines {
		page, err := ahead.page(r, f.page(line), filterPage, false)
		if err != nil {
			return nil, err
		}
		for ; len(page) >= lineSize; page = page[lineSize:] {
			lines = append(lines, filterLine(page))
		}
	}
	if uint64(len(lines)) != f.lines {
		return nil, r.corruptAt(f.offset, "filter is of the wrong length")
	}
	r.resident.filter.Store(&lines)
	r.charge(lineSize * len(lines))
	return lines, nil
}

// sharedTable is a resident symbol table, deduplicated by content. Large files written in
// succession often have equal tables, and one copy stays in the CPU cache where many would not.
type sharedTable struct {
	symbols block.Symbols
	sum     [sha256.Size]byte
	users   int // guarded by FileCache.mu
}

// symbolTables is a file's resident symbol tables.
type symbolTables struct {
	symbols []block.Symbols
	shared  []*sharedTable // has a reference for each
}

// residentSymbols returns the file's symbol tables, or nil if they are not resident.
func (r *Reader) residentSymbols() ([]block.Symbols, error) {
	if tables := r.resident.symbols.Load(); tables != nil {
		return tables.symbols, nil
	}
	return r.loadSymbols()
}

func (r *Reader) loadSymbols() ([]block.Symbols, error) {
	var size uint64
	for _, h := range r.symbolPages {
		size += min(h.Size, uint64(r.Size))
	}
	if !r.fileCache.hasRoom(size) {
		return nil, nil
	}
	tables := new(symbolTables)
	b := new(buffers)
	for _, h := range r.symbolPages {
		page, err := r.read(h, symbolsPage, b)
		if err != nil {
			r.fileCache.unshare(tables.shared)
			return nil, err
		}
		shared := r.fileCache.share(page)
		tables.shared = append(tables.shared, shared)
		tables.symbols = append(tables.symbols, shared.symbols)
	}
	if !r.resident.symbols.CompareAndSwap(nil, tables) {
		r.fileCache.unshare(tables.shared)
	}
	return tables.symbols, nil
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
	// An idle reader may still point to the file, and must not keep these alive.
	r.resident.filter.Store(nil)
	for s := range r.resident.roots {
		r.resident.roots[s].Swap(nil).unlink()
	}
	if tables := r.resident.symbols.Swap(nil); tables != nil {
		r.fileCache.unshare(tables.shared)
	}
}
