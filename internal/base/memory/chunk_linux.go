package memory

import "golang.org/x/sys/unix"

// preferHugePages asks for 2 MiB pages, which spare a point read most of its
// TLB misses. It is advice, so a refusal does not matter.
func preferHugePages(region []byte) { _ = unix.Madvise(region, unix.MADV_HUGEPAGE) }

// releasePages frees a chunk's memory. If that is refused, the chunk only stays resident.
func releasePages(chunk []byte) { _ = unix.Madvise(chunk, unix.MADV_DONTNEED) }

// reusePages has nothing to do, since a released page comes back when it is touched.
func reusePages([]byte) {}

// populatePages gives chunks their memory, and leaves their contents alone. If that is refused, as it is
// before Linux 5.14, each page gets its memory when it is touched.
func populatePages(chunks [][]byte) {
	for _, chunk := range chunks {
		_ = unix.Madvise(chunk, unix.MADV_POPULATE_WRITE)
	}
}
