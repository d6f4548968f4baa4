//go:build linux || darwin

package env

import (
	"errors"

	"golang.org/x/sys/unix"
)

// linkInto gives the file at a path a name in the folder. os.Root links only within itself.
func (h *heldFolder) linkInto(from, name string) error {
	folder, err := h.openDir(h.path)
	if err != nil {
		return err
	}
	err = control(folder, "linkat", func(fd uintptr) error { return unix.Linkat(unix.AT_FDCWD, from, int(fd), name, 0) })
	return errors.Join(err, folder.Close())
}
