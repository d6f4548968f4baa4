package memtable

import (
	"encoding/binary"
	"sync/atomic"

	"github.com/ringstone/ringstone/internal/base/memory"
)

// ref is a 32-bit pointer into an arena: the index of a chunk, and an offset into it in units of
// four bytes. Zero is nil. Refs can address at least 8 GiB, and a memtable is rotated long before
// that.
type ref uint32

const (
	offsetBits = 16
	// minOwnChunkSize is the size from which a record is given a chunk of its own.
	minOwnChunkSize = memory.ChunkSize / 2
)

// arena is a bump allocator, whose records live until the whole memtable is freed. One goroutine
// allocates while any number read.
type arena struct {
	budget *memory.Budget
	chunks atomic.Pointer[[][]byte]
	size   atomic.Int64 // as of the last commit

	// Only the writer uses the rest.
	budgetChunks [][]byte       // the chunks to return to the budget
	large        []memory.Large // the chunks of the largest records
	free         []byte         // the unused part of the last of budgetChunks
	next         ref            // where free begins
	used         int64          // bytes in records, plus heap
	heap         int64          // bytes on the Go heap
	charged      int64          // how much of heap has been charged to the budget
}

// at returns the bytes from r to the end of its chunk.
func (a *arena) at(r ref) []byte {
	return (*a.chunks.Load())[r>>offsetBits][r&(1<<offsetBits-1)*4:]
}

// alloc returns n bytes with arbitrary contents.
func (a *arena) alloc(n int) (ref, []byte) {
	if n >= minOwnChunkSize && n < memory.MinLarge {
		b := make([]byte, n)
		a.addHeap(n)
		return a.addChunk(b), b
	}
	if n >= minOwnChunkSize {
		large := a.budget.TakeLarge(n)
		a.large = append(a.large, large)
		a.used += int64(n)
		return a.addChunk(large.Bytes), large.Bytes
	}
	padded := (n + 3) &^ 3
	if padded > len(a.free) {
		a.used += int64(len(a.free))
		a.free = a.budget.Take()
		a.budgetChunks = append(a.budgetChunks, a.free)
		a.next = a.addChunk(a.free)
	}
	r := a.next
	b := a.free[:n]
	a.next = r + ref(padded/4)
	a.free = a.free[padded:]
	a.used += int64(padded)
	return r, b
}

// addChunk makes b addressable, and returns a ref to its start.
func (a *arena) addChunk(b []byte) ref {
	chunks := [][]byte{nil} // chunk zero is unused, so that no record has the ref zero
	if old := a.chunks.Load(); old != nil {
		chunks = *old
	}
	chunks = append(chunks, b)
	a.chunks.Store(&chunks)
	return ref(len(chunks)-1) << offsetBits
}

// addHeap counts memory that lies outside the chunks.
func (a *arena) addHeap(n int) {
	a.heap += int64(n)
	a.used += int64(n)
}

// publishSize ends a commit: it updates size, and charges the budget for the heap once enough has
// built up.
func (a *arena) publishSize() {
	a.size.Store(a.used)
	if a.heap-a.charged >= memory.ChunkSize/4 {
		a.budget.Charge(a.heap - a.charged)
		a.charged = a.heap
	}
}

// release returns all memory to the budget. Every ref is then invalid.
func (a *arena) release() {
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

var (
	le = binary.LittleEndian
	be = binary.BigEndian
)
