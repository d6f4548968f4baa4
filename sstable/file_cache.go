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

// FileCache is what the readers of one database share: the memory budget, and a
// bound on how many of their files are open at once.
type FileCache struct {
	fs     env.FS
	budget *memory.Budget
	limit  int
	zstd   *zstd.Decoder

	// Reads and BytesRead count the reads from files.
	Reads, BytesRead atomic.Int64
	// Lookups counts the blocks of rows asked of the cache, and Misses those that it
	// did not have.
	Lookups, Misses atomic.Int64

	resident atomic.Int64 // bytes

	mu     sync.Mutex
	tables map[[sha256.Size]byte]*sharedTable // guarded by mu
	idle   sync.Cond                          // signalled when a file's last read ends
	open   []*Reader                          // guarded by mu
	ticks  uint64                             // guarded by mu
	closed bool                               // guarded by mu
}

// descriptor is a Reader's open file.
type descriptor struct {
	file     env.File // nil while shut
	users    int
	lastUsed uint64
}

// NewFileCache returns a shelf that keeps at most limit files open, beyond those in
// the middle of a read.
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

// Close waits for the reads under way and shuts every file. Later reads that
// miss the cache fail with ErrClosed.
func (s *FileCache) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.closed = true; len(s.open) > 0; {
		if r := s.open[0]; r.descriptor.users > 0 {
			s.idle.Wait()
		} else {
			s.shut(r)
		}
	}
}

// borrow returns r's open file, which the caller must hand back.
func (s *FileCache) borrow(r *Reader) (env.File, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, fmt.Errorf("%s: %w", r.Path, errs.ErrClosed)
	}
	d := &r.descriptor
	if d.file == nil {
		s.makeRoom()
		file, err := s.fs.Open(r.Path)
		if err != nil {
			return nil, err
		}
		d.file = file
		s.open = append(s.open, r)
	}
	s.ticks++
	d.users, d.lastUsed = d.users+1, s.ticks
	return d.file, nil
}

func (s *FileCache) handBack(r *Reader) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r.descriptor.users--
	if r.descriptor.users == 0 && s.closed {
		s.idle.Broadcast()
	}
}

func (s *FileCache) makeRoom() {
	for len(s.open) >= s.limit {
		var oldest *Reader
		for _, r := range s.open {
			if r.descriptor.users == 0 && (oldest == nil || r.descriptor.lastUsed < oldest.descriptor.lastUsed) {
				oldest = r
			}
		}
		if oldest == nil {
			return
		}
		s.shut(oldest)
	}
}

func (s *FileCache) shut(r *Reader) {
	if i := slices.Index(s.open, r); i >= 0 {
		_ = r.descriptor.file.Close() // it was only read, so nothing can be lost
		r.descriptor.file = nil
		s.open = slices.Delete(s.open, i, i+1)
	}
}
