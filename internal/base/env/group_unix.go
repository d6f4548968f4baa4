//go:build unix

package env

import (
	"io/fs"
	"os"
	"syscall"
)

func isOfOwnGroup(file fs.FileInfo) bool {
	stat, ok := file.Sys().(*syscall.Stat_t)
	return ok && int(stat.Gid) == os.Getegid()
}
