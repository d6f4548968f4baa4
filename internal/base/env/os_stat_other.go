//go:build !unix && !windows

package env

import "os"

// statLinks counts no names, since the system does not tell.
func statLinks(*os.File) (uint64, error) { return 0, nil }
