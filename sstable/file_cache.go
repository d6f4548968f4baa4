package sstable

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/klauspost/compress/zstd"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/memory"
)

// FileCache is LevelDB's table cache: it bounds how many SSTables have an open file descriptor,
// and closes the least recently used. It also holds what the readers of one database share: the
// memory budget, a zstd decoder and the symbol tables. It is safe for concurrent use.
type FileCache struct {
	fs     env.FS
	budget *memory.Budget
	limit  int
	zstd   *zstd.Decoder

	// Reads and BytesRead count the reads from files.
	Reads, BytesRead atomic.Int64
	// Lookups counts the block cache lookups for blocks of rows, and Misses those that failed.
	Lookups, Misses atomic.Int64

	resident atomic.Int64 // bytes of resident metadata, over all readers

	mu     sync.Mutex
	tables map[[sha256.Size]byte]*sharedTable // guarded by mu
	idle   sync.Cond                          // signalled when a file's last read ends
	open   []*Reader                          // guarded by mu: the readers whose file is open
	ticks  uint64                             // guarded by mu: a logical clock for LRU order
	closed bool                               // guarded by mu
}

// descriptor is a Reader's entry in the FileCache, and is guarded by FileCache.mu.
type descriptor struct {
	file     env.File // nil while closed
	users    int      // reads in progress
	lastUsed uint64   // FileCache.ticks at the last read
}

// NewFileCache returns a cache that keeps at most limit files open. It exceeds the limit only
// while all of them are being read.
func NewFileCache(e env.Env, budget *memory.Budget, limit int) (*FileCache, error) {
	if err := e.Check(); err != nil {
		return nil, err
	}
	decoder, err := newZstdDecoder()
	if err != nil {
		return nil, err
	}
	s := &FileCache{fs: e.FS(), budget: budget, limit: limit, zstd: decoder, tables: map[[sha256.Size]byte]*sharedTable{}}
	s.idle.L = &s.mu
	return s, nil
}

// Close waits for reads in progress and closes every file. Later reads that miss the block cache
// fail with ErrClosed.
func (fc *FileCache) Close() {
	fc.mu.Lock()
	defer fc.mu.Unlock()
	fc.closed = true
	for len(fc.open) > 0 {
		if r := fc.open[0]; r.descriptor.users > 0 {
			fc.idle.Wait()
		} else {
			fc.closeFile(r)
		}
	}
}

// acquire returns r's file, opening it if necessary. The caller must call release.
func (fc *FileCache) acquire(r *Reader) (env.File, error) {
	fc.mu.Lock()
	defer fc.mu.Unlock()
	if fc.closed {
		return nil, fmt.Errorf("%s: %w", r.Path, errs.ErrClosed)
	}
	d := &r.descriptor
	if d.file == nil {
		fc.makeRoom()
		file, err := fc.fs.Open(r.Path)
		if err != nil {
			return nil, err
		}
		d.file = file
		fc.open = append(fc.open, r)
	}
	fc.ticks++
	d.users++
	d.lastUsed = fc.ticks
	return d.file, nil
}

// release ends a read that acquire began.
func (fc *FileCache) release(r *Reader) {
	fc.mu.Lock()
	defer fc.mu.Unlock()
	r.descriptor.users--
	if r.descriptor.users == 0 && fc.closed {
		fc.idle.Broadcast()
	}
}

// makeRoom closes idle files, least recently used first, until one more may be opened. fc.mu
// must be held.
func (fc *FileCache) makeRoom() {
	for len(fc.open) >= fc.limit {
		var oldest *Reader
		for _, r := range fc.open {
			if r.descriptor.users > 0 {
				continue
			}
			if oldest == nil || r.descriptor.lastUsed < oldest.descriptor.lastUsed {
				oldest = r
			}
		}
		if oldest == nil {
			return
		}
		fc.closeFile(oldest)
	}
}

// closeFile closes r's file if it is open. fc.mu must be held.
func (fc *FileCache) closeFile(r *Reader) {
	if i := slices.Index(fc.open, r); i >= 0 {
		_ = r.descriptor.file.Close() // it was only read, so nothing can be lost
		r.descriptor.file = nil
		fc.open = slices.Delete(fc.open, i, i+1)
	}
}
