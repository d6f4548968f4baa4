//go:build unix && !aix

package env

import (
	"errors"

	"golang.org/x/sys/unix"

	"github.com/ringstone/ringstone/internal/base/errs"
)

// lock uses flock(2), whose locks belong to one opening of the file: a second
// opening in this process is refused too, and a dead process holds nothing. A
// lock by fcntl would instead be lost when any descriptor of the file is closed.
func lock(fd uintptr) error {
	err := unix.Flock(int(fd), unix.LOCK_EX|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) {
		return errs.ErrLocked
	}
	return err
}

func unlock(fd uintptr) error { return unix.Flock(int(fd), unix.LOCK_UN) }
