//go:build !windows

package env

import (
	"errors"
	"io"
	"os"
	"syscall"

	"github.com/ringstone/ringstone/internal/base/errs"
)

// openFile needs no special flags here: by unlink(2), a removed file lives on until its
// last descriptor is closed. NFS keeps that promise only within one client.
func openFile(name string, flag int) (*os.File, error) {
	return os.OpenFile(name, flag, fileMode)
}

// rename is atomic to other processes by rename(2). POSIX is silent on power
// loss; there we rely on the file system's journal, as every database does.
func rename(from, to string) error { return os.Rename(from, to) }

// syncDir is needed because, by fsync(2), syncing a file does not sync its name.
func syncDir(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	return syncAndClose(f)
}

func (h *heldFolder) sync() error {
	f, err := h.openDir(h.path)
	if err != nil {
		return err
	}
	return syncAndClose(f)
}

func syncAndClose(folder *os.File) error {
	err := folder.Sync()
	if errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		// Some network and FUSE file systems have no such call, and offer
		// nothing stronger to use in its place.
		err = nil
	}
	return errors.Join(err, folder.Close())
}

func (h *heldFolder) renameWithin(from, to string) error { return h.root.Rename(from, to) }

// lock locks the folder itself.
func (h *heldFolder) lock(string) (io.Closer, error) {
	f, err := h.openDir(h.path)
	if err != nil {
		return nil, err
	}
	lock, err := lockFile(f)
	if err != nil && !errors.Is(err, errs.ErrLocked) {
		// Some file systems lock only what is open for writing, which a folder cannot
		// be. There the lock on the file stands alone.
		return closers{}, nil
	}
	return lock, err
}

// isTransient is false because no other process can make a call on a name fail for a moment.
func isTransient(error) bool { return false }

func isFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

func interrupted(err error) bool { return errors.Is(err, syscall.EINTR) }
