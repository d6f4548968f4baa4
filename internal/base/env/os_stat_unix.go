//go:build unix

package env

import (
	"os"

	"golang.org/x/sys/unix"
)

// statLinks returns how many names a file has.
func statLinks(f *os.File) (uint64, error) {
	var stat unix.Stat_t
	err := control(f, "fstat", func(fd uintptr) error { return unix.Fstat(int(fd), &stat) })
	return uint64(stat.Nlink), err //nolint:unconvert // its type differs between systems
}
