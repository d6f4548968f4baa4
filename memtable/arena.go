package memtable

import (
	"encoding/binary"
	"sync"
	"sync/atomic"

	"github.com/ringstone/ringstone/internal/base/memory"
)

// ref is a 32-bit pointer into an arena: the index of a chunk, and an offset into it in units of
// four bytes. Zero is nil. Refs can address at least 8 GiB, and a memtable is rotated long before
// that.
type ref uint32

const (
	offsetBits = 16
	// minOwnChunkSize is the size from which a record that does not fit in the open chunk gets its own.
	minOwnChunkSize = memory.ChunkSize / 2
)

// arena holds records, which live until the whole memtable is freed. It is safe for concurrent use.
type arena struct {
	budget *memory.Budget
	chunks atomic.Pointer[[][]byte] // written under mu
	size   atomic.Int64             // bytes in records, plus heap, of the commits that have been applied

	mu           sync.Mutex     // guards the rest
	budgetChunks [][]byte       // the chunks to return to the budget
	large        []memory.Large // the chunks of the largest records
	charged      int64          // bytes on the Go heap that the budget has been charged for
}

// at returns the bytes from r to the end of its chunk.
func (a *arena) at(r ref) []byte {
	return (*a.chunks.Load())[r>>offsetBits][r&(1<<offsetBits-1)*4:]
}

// newChunk returns a chunk of the budget.
func (a *arena) newChunk() (ref, []byte) {
	chunk := a.budget.Take()
	a.mu.Lock()
	defer a.mu.Unlock()
	a.budgetChunks = append(a.budgetChunks, chunk)
	return a.addChunk(chunk), chunk
}

// newLargeChunk returns a chunk for one record of n bytes, which are too many for a chunk of the budget.
func (a *arena) newLargeChunk(n int) (ref, []byte) {
	large := a.budget.TakeLarge(n)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.large = append(a.large, large)
	return a.addChunk(large.Bytes), large.Bytes
}

// newHeapChunk returns a chunk of n bytes on the Go heap, for which the caller must charge.
func (a *arena) newHeapChunk(n int) (ref, []byte) {
	chunk := make([]byte, n)
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.addChunk(chunk), chunk
}

// addChunk makes b addressable, and returns a ref to its start. a.mu must be held.
func (a *arena) addChunk(b []byte) ref {
	chunks := [][]byte{nil} // chunk zero is unused, so that no record has the ref zero
	if old := a.chunks.Load(); old != nil {
		chunks = *old
	}
	chunks = append(chunks, b)
	a.chunks.Store(&chunks)
	return ref(len(chunks)-1) << offsetBits
}

// charge charges the budget for n bytes on the Go heap, until release.
func (a *arena) charge(n int64) {
	a.budget.Charge(n)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.charged += n
}

// release returns all memory to the budget. Every ref is then invalid.
func (a *arena) release() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, chunk := range a.budgetChunks {
		a.budget.Return(chunk)
	}
	for i := range a.large {
		a.large[i].Release()
	}
	a.large = nil
	a.budget.Charge(-a.charged)
	a.budgetChunks = nil
	a.charged = 0
	a.chunks.Store(nil)
}

// allocator is a bump allocator in an arena. Each commit under way has its own.
type allocator struct {
	*arena
	free      []byte // the unused part of its chunk
	next      ref    // where free begins
	used      int64  // bytes in records, plus heap, that arena.size lacks
	uncharged int64  // bytes on the Go heap that the budget has not been charged for
}

// alloc returns n bytes with arbitrary contents.
func (a *allocator) alloc(n int) (ref, []byte) {
	padded := (n + 3) &^ 3
	if padded > len(a.free) {
		if n >= minOwnChunkSize {
			return a.allocAlone(n)
		}
		a.used += int64(len(a.free))
		a.next, a.free = a.newChunk()
	}
	r := a.next
	b := a.free[:n]
	a.next = r + ref(padded/4)
	a.free = a.free[padded:]
	a.used += int64(padded)
	return r, b
}

// allocAlone gives a record a chunk of its own.
func (a *allocator) allocAlone(n int) (ref, []byte) {
	if n < memory.MinLarge {
		a.addHeap(n)
		return a.newHeapChunk(n)
	}
	a.used += int64(n)
	return a.newLargeChunk(n)
}

// addHeap counts memory that lies outside the chunks.
func (a *allocator) addHeap(n int) {
	a.uncharged += int64(n)
	a.used += int64(n)
}

// publishSize ends a commit: it updates the arena's size, and charges the budget for the heap once
// enough has built up.
func (a *allocator) publishSize() {
	a.size.Add(a.used)
	a.used = 0
	if a.uncharged >= memory.ChunkSize/4 {
		a.charge(a.uncharged)
		a.uncharged = 0
	}
}

var (
	le = binary.LittleEndian
	be = binary.BigEndian
)
