// Package memory keeps a database within one memory budget, and holds its block cache.
//
// Memtables and the block cache both live in chunks of one size, outside the Go heap where the
// system allows, so the garbage collector neither scans them nor doubles the heap on their
// account. The cache takes whatever the memtables and the charged heap memory leave, and shrinks
// when they grow.
//
// A chunk is never unmapped, so a use after release reads wrong bytes but does not fault. Start
// with [Budget], then [Cache]. The other files get memory from each operating system.
package memory

import "sync"

// ChunkSize is the size of every chunk.
const ChunkSize = 256 << 10

// smallBudget is the limit up to which a budget asks for no huge pages. The kernel may refill a
// released chunk to complete a huge page, which a small budget cannot afford.
const smallBudget = 64 << 20

// Budget allocates chunks, and evicts from the block cache to stay within its limit. It never
// refuses: when nothing is left to evict it exceeds the limit, and Usage shows that. It is safe
// for concurrent use.
type Budget struct {
	limit int64
	cache Cache

	mu      sync.Mutex
	inUse   int64    // guarded by mu: bytes in use in chunks and Large buffers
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

// Limit returns the budget in bytes.
func (b *Budget) Limit() int64 { return b.limit }

// Cache returns the budget's block cache.
func (b *Budget) Cache() *Cache { return &b.cache }

// Take returns a chunk with arbitrary contents. The caller must hand it back with Return.
func (b *Budget) Take() []byte {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.take()
}

// Return returns a chunk to the budget. The caller must not use it again.
func (b *Budget) Return(chunk []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.give(chunk)
	b.trimSpare()
}

// Charge counts n bytes of heap memory, or refunds them if n is negative.
func (b *Budget) Charge(n int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.charged += n
	b.makeRoom(0)
	b.trimSpare()
}

// Usage returns the bytes in use, and how many of them are the cache's.
func (b *Budget) Usage() (total, cache int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.inUse + b.charged, int64(b.cache.segments()) * ChunkSize
}

// Close empties the cache. Chunks still in use go back to the system when they are returned.
func (b *Budget) Close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed = true
	for b.cache.segments() > 0 {
		b.cache.evict()
	}
	b.trimSpare()
}

// take is Take with b.mu held.
func (b *Budget) take() []byte {
	b.makeRoom(ChunkSize)
	b.inUse += ChunkSize
	if n := len(b.spare); n > 0 {
		chunk := b.spare[n-1]
		b.spare = b.spare[:n-1]
		return chunk
	}
	return allocChunk(b.limit > smallBudget)
}

// give makes a chunk spare. b.mu must be held.
func (b *Budget) give(chunk []byte) {
	b.inUse -= ChunkSize
	b.spare = append(b.spare, chunk)
}

// footprint returns the bytes that count against the limit. The heap counts twice, since the
// garbage collector lets it double between collections. b.mu must be held.
func (b *Budget) footprint() int64 { return b.inUse + 2*b.charged }

// makeRoom evicts from the cache until n more bytes fit, or the cache is at its minimum. b.mu
// must be held.
func (b *Budget) makeRoom(n int64) {
	for b.footprint()+n > b.limit && b.cache.segments() > minSegments {
		b.cache.evict()
	}
}

// trimSpare returns to the system the spare chunks that exceed the limit. b.mu must be held.
func (b *Budget) trimSpare() {
	for n := len(b.spare); n > 0; n-- {
		if !b.closed && b.footprint()+int64(n)*ChunkSize <= b.limit {
			return
		}
		freeChunk(b.spare[n-1])
		b.spare[n-1] = nil
		b.spare = b.spare[:n-1]
	}
}
