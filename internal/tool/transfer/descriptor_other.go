//go:build !unix

package transfer

import "os"

// descriptorNamed finds none, since here no path stands for a file descriptor.
func descriptorNamed(string) (descriptor int, ok bool) { return 0, false }

// openInPlace opens a file to write at its end.
func openInPlace(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
}
