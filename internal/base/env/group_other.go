//go:build !unix

package env

import "io/fs"

func isOfOwnGroup(fs.FileInfo) bool { return true }
