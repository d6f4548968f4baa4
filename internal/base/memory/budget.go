// Package memory keeps a database within one number.
//
// Memtables and the page cache both live in chunks of one size, outside the Go
// heap where the system allows: the collector neither scans them nor doubles
// the heap on their account. The cache takes whatever the memtables and the
// charged heap memory leave, and gives it back when they grow.
//
// A chunk is never unmapped, so bytes used after their loan has ended are
// wrong but do not fault. Start with Budget, then Cache.
package memory

import "sync"

// ChunkSize is the size of every chunk.
const ChunkSize = 256 << 10

// smallBudget is the limit up to which a budget asks for no huge pages: the system may
// make one whole again around a chunk that has been given back.
const smallBudget = 64 << 20

// Budget hands out chunks. It never refuses: when nothing is left to evict it
// goes over the limit, and Usage shows that.
type Budget struct {
	limit int64
	cache Cache

	mu      sync.Mutex
	lent    int64    // guarded by mu: bytes in chunks that are in use
	charged int64    // guarded by mu: bytes on the Go heap
	spare   [][]byte // guarded by mu: free chunks that are still resident
	closed  bool     // guarded by mu
}

// NewBudget returns a budget of limit bytes.
func NewBudget(limit int64) *Budget {
	b := &Budget{limit: limit}
	b.charged = b.cache.init(b)
	return b
}

// Limit returns the budget.
func (b *Budget) Limit() int64 { return b.limit }

// Cache returns the budget's page cache.
func (b *Budget) Cache() *Cache { return &b.cache }

// Take returns a chunk with arbitrary contents.
func (b *Budget) Take() []byte {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.take()
}

// Give takes back a chunk.
func (b *Budget) Give(chunk []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.give(chunk)
	b.shed()
}

// Charge counts n bytes of heap memory, or refunds them if n is negative.
func (b *Budget) Charge(n int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.charged += n
	b.makeRoom(0)
	b.shed()
}

// Usage returns the bytes in use, and how many of them are the cache's.
func (b *Budget) Usage() (total, cache int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.lent + b.charged, int64(b.cache.segments()) * ChunkSize
}

// Close empties the cache. Chunks still lent go back to the system as they
// are given back.
func (b *Budget) Close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed = true
	for b.cache.segments() > 0 {
		b.cache.evict()
	}
	b.shed()
}

func (b *Budget) take() []byte {
	b.makeRoom(ChunkSize)
	b.lent += ChunkSize
	if n := len(b.spare); n > 0 {
		chunk := b.spare[n-1]
		b.spare = b.spare[:n-1]
		return chunk
	}
	return obtain(b.limit > smallBudget)
}

func (b *Budget) give(chunk []byte) {
	b.lent -= ChunkSize
	b.spare = append(b.spare, chunk)
}

// claimed counts the heap twice, since the collector lets as much garbage build up again.
func (b *Budget) claimed() int64 { return b.lent + 2*b.charged }

func (b *Budget) makeRoom(n int64) {
	for b.claimed()+n > b.limit && b.cache.segments() > leastSegments {
		b.cache.evict()
	}
}

// shed returns to the system the spare chunks that the limit has no room for.
func (b *Budget) shed() {
	for n := len(b.spare); n > 0; n-- {
		if !b.closed && b.claimed()+int64(n)*ChunkSize <= b.limit {
			return
		}
		surrender(b.spare[n-1])
		b.spare[n-1], b.spare = nil, b.spare[:n-1]
	}
}
