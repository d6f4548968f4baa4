package env

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// syncData must not use fsync, which on macOS leaves the bytes in the drive's
// cache. File.Sync issues F_FULLFSYNC, and fsync only where that is unsupported.
func syncData(f *os.File) error { return f.Sync() }

// allocate follows fcntl(2): F_PREALLOCATE may give less than was asked unless
// F_ALLOCATEALL is set, and does not change the file's length.
func allocate(f *os.File, from, to int64) error {
	err := control(f, "preallocate", func(fd uintptr) error {
		store := unix.Fstore_t{Flags: unix.F_ALLOCATEALL, Posmode: unix.F_PEOFPOSMODE, Length: to - from}
		return unix.FcntlFstore(fd, unix.F_PREALLOCATE, &store)
	})
	if errors.Is(err, unix.EINVAL) {
		return errors.ErrUnsupported
	}
	if err != nil {
		return err
	}
	return f.Truncate(to)
}

func countLinks(f *os.File) (uint64, error) { return statLinks(f) }

func createCost(*os.File) int64 { return 0 }

func startSync(*os.File, int64, int64) {}
