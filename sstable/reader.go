package sstable

import (
	"errors"
	"io"
	"math"
	"sync"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/memory"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/format/block"
)

// Reader is an open file. It is safe for concurrent use, and its exported fields must
// not change once it is shared.
type Reader struct {
	Path  string
	Size  int64
	Table *schema.Table // as it was when the file was written
	Stats Stats

	fileCache  *FileCache
	descriptor descriptor // guarded by the shelf's mu
	cache      *memory.Cache
	cacheFile  uint64
	resident   resident

	contents
}

// Open reads a file's footer and directory.
func (s *FileCache) Open(path string) (*Reader, error) {
	r := s.newReader(path)
	if err := r.load(); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (s *FileCache) newReader(path string) *Reader {
	return &Reader{Path: path, fileCache: s, cache: s.budget.Cache(), cacheFile: s.budget.Cache().NewFile()}
}

func (r *Reader) load() error {
	file, err := r.fileCache.borrow(r)
	if err != nil {
		return err
	}
	r.Size, err = file.Size()
	r.fileCache.handBack(r)
	if err != nil {
		return err
	}
	h, err := r.readFooter()
	if err != nil {
		return err
	}
	page, err := r.read(h, directoryPage, new(buffers))
	if err != nil {
		return err
	}
	var d directory
	if !d.read(page) {
		return r.damaged(h.Offset, "directory is malformed")
	}
	r.Table = d.table
	r.Stats = d.stats
	r.contents = d.contents
	r.charge(2 * len(page))
	return nil
}

// HasUnprunedSymbols reports whether the file's symbol tables may hold words that are not in
// its rows, but were in those of any file written before it.
func (r *Reader) HasUnprunedSymbols() bool { return len(r.symbolPages) > 0 && !r.pruned }

// Close shuts the file. No read of it may be under way.
func (r *Reader) Close() {
	r.evict()
	r.fileCache.mu.Lock()
	defer r.fileCache.mu.Unlock()
	r.fileCache.shut(r)
}

func (r *Reader) damaged(offset uint64, cause string) error {
	return errs.Damaged(r.Path, int64(offset), cause)
}

func (r *Reader) readAt(b []byte, offset uint64) error {
	file, err := r.fileCache.borrow(r)
	if err != nil {
		return err
	}
	n, err := file.ReadAt(b, int64(offset))
	r.fileCache.handBack(r)
	r.fileCache.Reads.Add(1)
	r.fileCache.BytesRead.Add(int64(n))
	switch {
	case n == len(b):
		return nil
	case errors.Is(err, io.EOF):
		return r.damaged(offset, "file has been cut short")
	}
	return err
}

func (r *Reader) checkHandle(h block.Handle) error {
	if size := uint64(r.Size); h.Offset > size || h.Size > size-h.Offset || h.Size > math.MaxInt {
		return r.damaged(min(h.Offset, size), "page lies outside the file")
	}
	return nil
}

var spareBuffers = sync.Pool{New: func() any { return new(buffers) }}

// read returns a page's payload, which lies in b, without using the cache.
func (r *Reader) read(h block.Handle, kind pageKind, b *buffers) ([]byte, error) {
	if err := r.checkHandle(h); err != nil {
		return nil, err
	}
	if err := r.readAt(resize(&b.stored, int(h.Size)), h.Offset); err != nil {
		return nil, err
	}
	return r.verify(b.stored, h, kind, &b.inflated)
}

func (r *Reader) verify(stored []byte, h block.Handle, kind pageKind, buf *[]byte) ([]byte, error) {
	payload, corruption := r.fileCache.openPage(stored, h.Offset, kind, buf)
	if corruption != "" {
		return nil, r.damaged(h.Offset, corruption)
	}
	return payload, nil
}

// touched returns how much of a cached page a reader should fetch at once. In a block of
// numbers it will jump all over. In one of text, most lines are other rows' strings.
func (r *Reader) touched(h block.Handle, kind pageKind) int {
	switch {
	case kind == rowsPage && len(r.symbolPages) == 0:
		return int(min(h.Size, 6<<10))
	case kind <= indexPage:
		return int(min(h.Size, 512))
	}
	return 0
}

func (r *Reader) key(h block.Handle) memory.Key {
	return memory.Key{File: r.cacheFile, Offset: h.Offset}
}

func (r *Reader) largeValue(h block.Handle) (memory.Page, error) { return r.page(h, valuePage) }

// page returns a page's payload by way of the cache. The caller must release it.
func (r *Reader) page(h block.Handle, kind pageKind) (memory.Page, error) {
	key := r.key(h)
	if page, ok := r.cache.Fetch(key, r.touched(h, kind)); ok {
		return page, nil
	}
	if kind <= staticsPage {
		r.fileCache.Misses.Add(1)
	}
	b := spareBuffers.Get().(*buffers)
	payload, err := r.read(h, kind, b)
	if err != nil || len(payload) > memory.MaxPage {
		return memory.Page{Data: payload}, err // the page keeps the buffers
	}
	defer spareBuffers.Put(b)
	return r.cache.Put(key, payload), nil
}
