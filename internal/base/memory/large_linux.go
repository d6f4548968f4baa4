package memory

import (
	"math/bits"
	"sync"

	"golang.org/x/sys/unix"
)

// freeRegions is address space that holds no memory, by the logarithm of its size.
var freeRegions struct {
	sync.Mutex
	bySize [bits.UintSize][][]byte
}

func sizeClass(n int) int { return bits.Len(uint(n - 1)) }

// allocLarge returns a region of at least n bytes. Only the pages that are written take memory.
func allocLarge(n int) []byte {
	class := sizeClass(n)
	freeRegions.Lock()
	defer freeRegions.Unlock()
	if free := freeRegions.bySize[class]; len(free) > 0 {
		freeRegions.bySize[class] = free[:len(free)-1]
		return free[len(free)-1]
	}
	region, err := unix.Mmap(-1, 0, 1<<class, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE|unix.MAP_NORESERVE)
	if err != nil {
		return make([]byte, n, n+1) // the extra capacity tells freeLarge that this is heap memory
	}
	// From this size, a partly used huge page wastes at most an eighth.
	if n >= 16<<20 {
		preferHugePages(region)
	}
	return region
}

// freeLarge returns a region's memory to the system, and keeps its addresses for reuse.
func freeLarge(region []byte) {
	if cap(region) != len(region) {
		return
	}
	_ = unix.Madvise(region, unix.MADV_DONTNEED) // if refused, the region only stays resident
	class := sizeClass(len(region))
	freeRegions.Lock()
	defer freeRegions.Unlock()
	freeRegions.bySize[class] = append(freeRegions.bySize[class], region)
}
