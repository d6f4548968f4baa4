package env

import (
	"os"

	"golang.org/x/sys/unix"
)

// syncData uses fdatasync, which by fsync(2) flushes the drive's cache and
// covers the file's length, and skips only such metadata as its times.
func syncData(f *os.File) error {
	return control(f, "fdatasync", func(fd uintptr) error { return unix.Fdatasync(int(fd)) })
}

// allocate uses fallocate(2), which promises that writes to the range will not fail for
// lack of space. A file system without it answers EOPNOTSUPP, which matches
// errors.ErrUnsupported. The length is set afterwards, so that a reader of the file does
// not see it grow and shrink when the room is refused.
func allocate(f *os.File, from, to int64) error {
	err := control(f, "fallocate", func(fd uintptr) error {
		return unix.Fallocate(int(fd), unix.FALLOC_FL_KEEP_SIZE, from, to-from)
	})
	if err != nil {
		return err
	}
	return f.Truncate(to)
}

// countLinks returns how many names a file has. It asks for nothing else: once a file's
// times have been read, Linux 6.13 and later update its inode at the very next write.
func countLinks(f *os.File) (uint64, error) {
	var stat unix.Statx_t
	err := control(f, "statx", func(fd uintptr) error {
		return unix.Statx(int(fd), "", unix.AT_EMPTY_PATH, unix.STATX_NLINK, &stat)
	})
	if err != nil || stat.Mask&unix.STATX_NLINK == 0 {
		return statLinks(f) // old kernels and some sandboxes have no statx
	}
	return uint64(stat.Nlink), nil
}

// xfsCreateCost is well above the 200 KiB or so that XFS wants free before it makes a
// file. That is for the worst case of its B-trees, and grows with the size of the disk.
const xfsCreateCost = 1 << 20

func createCost(folder *os.File) int64 {
	var stat unix.Statfs_t
	err := control(folder, "fstatfs", func(fd uintptr) error { return unix.Fstatfs(int(fd), &stat) })
	if err == nil && stat.Type == unix.XFS_SUPER_MAGIC {
		return xfsCreateCost
	}
	return 0
}

// startSync does not wait for the writes. A call that did would take their errors, and hide them from Sync.
func startSync(f *os.File, offset, n int64) {
	_ = control(f, "sync_file_range", func(fd uintptr) error {
		return unix.SyncFileRange(int(fd), offset, n, unix.SYNC_FILE_RANGE_WRITE)
	})
}
