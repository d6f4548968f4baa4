//go:build linux || darwin

package memory

import (
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

const (
	regionSize = 32 * ChunkSize
	// hugePageChunks is how many chunks a huge page has.
	hugePageChunks = 8
)

// mapped is the address space that all databases of the process draw on.
var mapped struct {
	sync.Mutex
	// Neither free nor fresh chunks hold memory, but for the first few fresh ones, which have never been used.
	free, fresh [][]byte
	regions     int
}

// allocChunk returns a chunk of mapped memory, or of the heap if mapping fails. huge asks for
// huge pages in any new region.
func allocChunk(huge bool) []byte {
	mapped.Lock()
	defer mapped.Unlock()
	if last := len(mapped.free) - 1; last >= 0 {
		chunk := mapped.free[last]
		mapped.free = mapped.free[:last]
		reusePages(chunk)
		return chunk
	}
	if len(mapped.fresh) <= hugePageChunks {
		// The first region keeps small pages, so that a small database stays small.
		mapRegion(huge && mapped.regions > 0)
	}
	if len(mapped.fresh) == 0 {
		return make([]byte, ChunkSize)
	}
	// The first touch of a huge page can take two milliseconds in a virtual machine. So as one page comes
	// into use, another goroutine touches the next.
	beginsPage := len(mapped.fresh)%hugePageChunks == 0
	if huge && mapped.regions > 1 && beginsPage && len(mapped.fresh) > hugePageChunks {
		next := slices.Clone(mapped.fresh[hugePageChunks : 2*hugePageChunks])
		go populatePages(next)
	}
	chunk := mapped.fresh[0]
	mapped.fresh = mapped.fresh[1:]
	return chunk
}

// mapRegion adds to mapped.fresh, unless mapping fails. mapped must be locked.
func mapRegion(huge bool) {
	region, err := unix.Mmap(-1, 0, regionSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		return
	}
	mapped.regions++
	if huge {
		preferHugePages(region)
	}
	mapped.fresh = slices.AppendSeq(mapped.fresh, slices.Chunk(region, ChunkSize))
}

// freeChunk returns a chunk's memory to the system, and keeps its addresses for reuse.
func freeChunk(chunk []byte) {
	releasePages(chunk)
	mapped.Lock()
	defer mapped.Unlock()
	mapped.free = append(mapped.free, chunk)
}
