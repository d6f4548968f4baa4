package memtable

import (
	"encoding/binary"
	"sync/atomic"

	"github.com/ringstone/ringstone/internal/base/memory"
)

// ref is a place in an arena: a chunk, and a multiple of four bytes into it.
// Zero is no place. Refs reach at least 8 GiB, and a memtable is frozen long before.
type ref uint32

const (
	offsetBits = 16
	// ownChunk is the size from which a record is given a chunk of its own.
	ownChunk = memory.ChunkSize / 2
)

// arena holds records until the whole memtable is freed. One goroutine allocates
// while any number read.
type arena struct {
	budget *memory.Budget
	chunks atomic.Pointer[[][]byte]
	size   atomic.Int64 // as of the last commit

	// The rest is the writer's.
	borrowed [][]byte       // the chunks that are the budget's
	large    []memory.Large // the chunks of the largest records
	free     []byte         // the rest of the last of them
	next     ref            // where free begins
	used     int64          // bytes in records, and on the heap
	heap     int64          // bytes on the heap
	charged  int64          // how many of those the budget knows of
}

func (a *arena) at(r ref) []byte {
	return (*a.chunks.Load())[r>>offsetBits][r&(1<<offsetBits-1)*4:]
}

// alloc returns n bytes with arbitrary contents.
func (a *arena) alloc(n int) (ref, []byte) {
	if n >= ownChunk && n < memory.LeastLarge {
		b := make([]byte, n)
		a.addHeap(n)
		return a.addChunk(b), b
	}
	if n >= ownChunk {
		large := a.budget.TakeLarge(n)
		a.large = append(a.large, large)
		a.used += int64(n)
		return a.addChunk(large.Bytes), large.Bytes
	}
	padded := (n + 3) &^ 3
	if padded > len(a.free) {
		a.used += int64(len(a.free))
		a.free = a.budget.Take()
		a.borrowed, a.next = append(a.borrowed, a.free), a.addChunk(a.free)
	}
	r, b := a.next, a.free[:n]
	a.next = r + ref(padded/4)
	a.free = a.free[padded:]
	a.used += int64(padded)
	return r, b
}

func (a *arena) addChunk(b []byte) ref {
	chunks := [][]byte{nil}
	if old := a.chunks.Load(); old != nil {
		chunks = *old
	}
	chunks = append(chunks, b)
	a.chunks.Store(&chunks)
	return ref(len(chunks)-1) << offsetBits
}

// addHeap counts memory that lies outside the chunks.
func (a *arena) addHeap(n int) { a.heap, a.used = a.heap+int64(n), a.used+int64(n) }

// account publishes the size, and tells the budget of the heap now and then.
func (a *arena) account() {
	a.size.Store(a.used)
	if a.heap-a.charged >= memory.ChunkSize/4 {
		a.budget.Charge(a.heap - a.charged)
		a.charged = a.heap
	}
}

func (a *arena) release() {
	for _, chunk := range a.borrowed {
		a.budget.Give(chunk)
	}
	for i := range a.large {
		a.large[i].Release()
	}
	a.large = nil
	a.budget.Charge(-a.charged)
	a.borrowed, a.charged = nil, 0
	a.chunks.Store(nil)
}

var le, be = binary.LittleEndian, binary.BigEndian
