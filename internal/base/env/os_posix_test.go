//go:build unix

package env

import (
	"errors"
	"io/fs"
	"syscall"
	"testing"

	"github.com/ringstone/ringstone/internal/base/errs"
)

func TestFullDiskIsErrNoSpace(t *testing.T) {
	for errno, full := range map[syscall.Errno]bool{syscall.ENOSPC: true, syscall.EDQUOT: true, syscall.EIO: false} {
		err := classify(&fs.PathError{Op: "write", Path: "f", Err: errno})
		if errors.Is(err, errs.ErrNoSpace) != full || !errors.Is(err, errno) {
			t.Errorf("%v became %v", errno, err)
		}
	}
}
