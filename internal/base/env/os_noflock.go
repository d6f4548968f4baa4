//go:build aix || !(unix || windows)

package env

import "errors"

// lock refuses, since without flock nothing would keep a second writer out.
// Reading a database, and keeping one in memory, take no lock from the system.
func lock(uintptr) error { return errors.ErrUnsupported }

func unlock(uintptr) error { return errors.ErrUnsupported }
