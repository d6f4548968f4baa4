//go:build !linux && !darwin

package env

import (
	"os"
	"path/filepath"
)

// linkInto gives the file at a path a name in the folder, if that is still where it was.
func (h *heldFolder) linkInto(from, name string) error {
	held, err := h.root.Stat(".")
	if err != nil {
		return err
	}
	found, err := os.Stat(h.resolved)
	if err != nil {
		return err
	}
	if !os.SameFile(held, found) {
		return pathError("link", h.resolved, ErrRemoved)
	}
	return os.Link(from, filepath.Join(h.resolved, name))
}
