//go:build linux || darwin

package memory

import (
	"sync"

	"golang.org/x/sys/unix"
)

const regionSize = 32 * ChunkSize

// mapped is the address space that all databases of the process draw on.
var mapped struct {
	sync.Mutex
	free    [][]byte // chunks that hold no memory
	regions int
}

// allocChunk returns a chunk of mapped memory, or of the heap if mapping fails. huge asks for
// huge pages in any new region.
func allocChunk(huge bool) []byte {
	mapped.Lock()
	defer mapped.Unlock()
	if len(mapped.free) == 0 {
		region, err := unix.Mmap(-1, 0, regionSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
		if err != nil {
			return make([]byte, ChunkSize)
		}
		// The first region keeps small pages, so that a small database stays small.
		mapped.regions++
		if huge && mapped.regions > 1 {
			preferHugePages(region)
		}
		for end := regionSize; end > 0; end -= ChunkSize {
			mapped.free = append(mapped.free, region[end-ChunkSize:end:end])
		}
	}
	last := len(mapped.free) - 1
	chunk := mapped.free[last]
	mapped.free = mapped.free[:last]
	reusePages(chunk)
	return chunk
}

// freeChunk returns a chunk's memory to the system, and keeps its addresses for reuse.
func freeChunk(chunk []byte) {
	releasePages(chunk)
	mapped.Lock()
	defer mapped.Unlock()
	mapped.free = append(mapped.free, chunk)
}
