//go:build unix

package transfer

import (
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
)

// descriptorNamed returns the open file descriptor that a path such as /dev/stdout or
// /dev/fd/3 stands for, perhaps through links.
func descriptorNamed(path string) (descriptor int, ok bool) {
	const maxLinks = 40
	descriptors, err := filepath.EvalSymlinks("/dev/fd")
	if err != nil {
		return 0, false
	}
	for range maxLinks {
		parent, name := filepath.Split(path)
		folder, _ := filepath.EvalSymlinks(parent + ".") // one that is missing is not that of descriptors
		if folder == descriptors {
			descriptor, err = strconv.Atoi(name)
			return descriptor, err == nil
		}
		if path, err = os.Readlink(path); err != nil {
			break
		}
		if !filepath.IsAbs(path) {
			path = parent + path
		}
	}
	return 0, false
}

// openInPlace opens a file to write at its end. A descriptor is duplicated: opened anew
// it would have an offset of its own, and its other writers would overwrite ours.
func openInPlace(path string) (*os.File, error) {
	descriptor, ok := descriptorNamed(path)
	if !ok {
		return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	}
	duplicate, err := syscall.Dup(descriptor)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(duplicate), path), nil
}
