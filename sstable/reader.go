package sstable

import (
	"errors"
	"io"
	"math"
	"sync"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/memory"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/format/block"
)

// Reader is an open SSTable, from which Finders and Cursors read. Its file descriptor is opened
// on demand by the FileCache. It is safe for concurrent use, and its exported fields must not
// change once it is shared.
type Reader struct {
	Path  string
	Size  int64
	Table *schema.Table // as it was when the file was written
	Stats Stats
	// LargeValues is what the directory says of those.
	LargeValues LargeValues

	valueFiles []*Reader // see SetValueFiles
	fileCache  *FileCache
	descriptor descriptor    // guarded by fileCache.mu
	cache      *memory.Cache // the block cache
	// The file has two numbers in the block cache. Blocks of rows are cached parsed, so no handle, however
	// corrupt, may lead from one kind of page to the other.
	cachedPages, cachedBlocks uint64
	clusteringSpan            struct{ lo, hi uint64 } // Stats.Clustering, abbreviated
	headersSize               [row.Sections]int       // how much of a cached block to prefetch
	resident                  resident

	contents
}

// Open reads a file's footer and directory.
func (fc *FileCache) Open(path string) (*Reader, error) {
	r := fc.newReader(path)
	if err := r.load(); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (fc *FileCache) newReader(path string) *Reader {
	cache := fc.budget.Cache()
	return &Reader{Path: path, fileCache: fc, cache: cache, cachedPages: cache.NewFile(), cachedBlocks: cache.NewFile()}
}

func (r *Reader) load() error {
	file, err := r.fileCache.acquire(r)
	if err != nil {
		return err
	}
	r.Size, err = file.Size()
	r.fileCache.release(r)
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
		return r.corruptAt(h.Offset, "directory is malformed")
	}
	r.describe(&d)
	r.charge(2 * len(page)) // about the size of the decoded directory
	return nil
}

// describe takes the file's directory, and what follows from it.
func (r *Reader) describe(d *directory) {
	r.Table = d.table
	r.Stats = d.stats
	r.LargeValues = d.largeValues
	r.contents = d.contents
	r.clusteringSpan.lo = row.Abbreviate(r.Stats.Clustering.Lo)
	r.clusteringSpan.hi = row.Abbreviate(r.Stats.Clustering.Hi)
	for section, layout := range r.Table.Layouts {
		clustered := row.Section(section) == row.Rows && len(r.Table.Clustering) > 0
		r.headersSize[section] = block.HeadersSize(len(layout.Columns), clustered, r.Stats.Expiring)
	}
}

// HasUnprunedSymbols reports whether the file's symbol tables may hold text from other files,
// which matters when that text must be erased.
func (r *Reader) HasUnprunedSymbols() bool { return len(r.symbolPages) > 0 && !r.pruned }

// Close closes the file and frees its resident metadata. No read may be in progress.
func (r *Reader) Close() {
	r.releaseResident()
	r.valueFiles = nil // or a live file would keep every generation of closed ones from the garbage collector
	r.fileCache.mu.Lock()
	defer r.fileCache.mu.Unlock()
	r.fileCache.closeFile(r)
}

// corruptAt returns an ErrCorrupt that names this file and the offset.
func (r *Reader) corruptAt(offset uint64, cause string) error {
	return errs.Corrupt(r.Path, int64(offset), cause)
}

// readAt fills b from the file. A short read is corruption.
func (r *Reader) readAt(b []byte, offset uint64) error {
	file, err := r.fileCache.acquire(r)
	if err != nil {
		return err
	}
	n, err := file.ReadAt(b, int64(offset))
	r.fileCache.release(r)
	r.fileCache.Reads.Add(1)
	r.fileCache.BytesRead.Add(int64(n))
	switch {
	case n == len(b):
		return nil
	case errors.Is(err, io.EOF):
		return r.corruptAt(offset, "file has been cut short")
	}
	return err
}

// checkHandle rejects a handle outside the file, before anything is allocated for it.
func (r *Reader) checkHandle(h block.Handle) error {
	if size := uint64(r.Size); h.Offset > size || h.Size > size-h.Offset || h.Size > math.MaxInt {
		return r.corruptAt(min(h.Offset, size), "page lies outside the file")
	}
	return nil
}

// spareBuffers holds the buffers through which pages are read into the block cache.
var spareBuffers = sync.Pool{New: func() any { return new(buffers) }}

// read reads a page into b and returns its payload, bypassing the block cache.
func (r *Reader) read(h block.Handle, kind pageKind, b *buffers) ([]byte, error) {
	if err := r.checkHandle(h); err != nil {
		return nil, err
	}
	if err := r.readAt(resize(&b.stored, int(h.Size)), h.Offset); err != nil {
		return nil, err
	}
	return r.verify(b.stored, h, kind, &b.decompressed)
}

// verify is openPage with corruption turned into an error.
func (r *Reader) verify(stored []byte, h block.Handle, kind pageKind, buf *[]byte) ([]byte, error) {
	payload, corruption := r.fileCache.openPage(stored, h.Offset, kind, buf)
	if corruption != "" {
		return nil, r.corruptAt(h.Offset, corruption)
	}
	return payload, nil
}

func (r *Reader) cacheKey(h block.Handle) memory.Key {
	return memory.Key{File: r.cachedPages, Offset: h.Offset}
}

// page returns a page's payload through the block cache. The caller must release it. Blocks of rows
// are cached in another form: see pinnedBlock.
func (r *Reader) page(h block.Handle, kind pageKind) (memory.Page, error) {
	const headersSize = 512 // about that of the headers and first vector of a page that has them
	prefetch := 0
	if kind <= indexPage {
		prefetch = headersSize
	}
	key := r.cacheKey(h)
	if page, ok := r.cache.Get(key, prefetch); ok {
		return page, nil
	}
	b := spareBuffers.Get().(*buffers)
	payload, err := r.read(h, kind, b)
	if err != nil || len(payload) > memory.MaxPage {
		return memory.Page{Data: payload}, err // too large to cache, so b is not returned to the pool
	}
	defer spareBuffers.Put(b)
	return r.cache.Put(key, nil, payload), nil
}
