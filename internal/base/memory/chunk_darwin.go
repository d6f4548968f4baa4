package memory

import "golang.org/x/sys/unix"

// On macOS MADV_DONTNEED frees nothing. MADV_FREE_REUSABLE does, and takes the pages off the
// process's footprint, which MADV_FREE_REUSE must undo before they are used again.
// Both are advice: if one is refused, the chunk only stays resident or is miscounted.

func releasePages(chunk []byte) { _ = unix.Madvise(chunk, unix.MADV_FREE_REUSABLE) }

func reusePages(chunk []byte) { _ = unix.Madvise(chunk, unix.MADV_FREE_REUSE) }

func preferHugePages([]byte) {}

func populatePages([][]byte) {}
