package env

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Resolve returns a path that leads where the operating system takes path to lead, and
// still does once it has been cleaned or joined. Package filepath takes "link/.." for
// ".", while the system goes to the parent of the link's target. A path without such a step is
// returned as it is. What follows the last ".." need not exist.
func Resolve(path string) (string, error) {
	if runtime.GOOS == "windows" {
		return path, nil // Windows itself removes ".." before it follows links
	}
	elements := strings.Split(path, "/")
	end := len(elements)
	for end > 0 && elements[end-1] != ".." {
		end--
	}
	isName := func(element string) bool { return element != "" && element != "." && element != ".." }
	if !slices.ContainsFunc(elements[:end], isName) {
		return path, nil
	}
	parent, err := filepath.EvalSymlinks(strings.Join(elements[:end], "/"))
	if err != nil {
		return "", withPath(err, path)
	}
	return filepath.Join(parent, filepath.Join(elements[end:]...)), nil
}

// Abs is filepath.Abs, but resolves ".." as the operating system does. The path of the
// working folder may have symbolic links too.
func Abs(path string) (string, error) {
	if runtime.GOOS != "windows" && !filepath.IsAbs(path) {
		working, err := os.Getwd()
		if err != nil {
			return "", err
		}
		path = working + "/" + path
	}
	path, err := Resolve(path)
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}
