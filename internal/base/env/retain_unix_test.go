//go:build linux || darwin

package env_test

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/ringstone/ringstone/internal/base/env"
)

// keepMany keeps a new file more often than the process has descriptors, and returns the last.
func keepMany(t *testing.T, contents string) (path string, last env.File) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	var old syscall.Rlimit
	check(syscall.Getrlimit(syscall.RLIMIT_NOFILE, &old))
	check(syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 64, Max: old.Max}))
	defer func() { check(syscall.Setrlimit(syscall.RLIMIT_NOFILE, &old)) }()

	path = filepath.Join(t.TempDir(), "kept")
	check(os.WriteFile(path, []byte(contents), 0o600))
	for range 100 {
		file, err := env.OS().Open(path)
		check(err)
		kept := env.Retain(file)
		t.Cleanup(func() { _ = kept.Close() }) // the test may have closed it
		last = kept
	}
	return path, last
}

func TestKeptFileIsReadAfterItsRemovalAndNotAfterClose(t *testing.T) {
	for _, contents := range []string{"", "ringstone"} {
		path, file := keepMany(t, contents)
		if err := os.Remove(path); err != nil {
			t.Fatal(err)
		}
		b := make([]byte, 20)
		for _, offset := range []int{0, 4, 30} {
			n, err := file.ReadAt(b, int64(offset))
			if want := contents[min(offset, len(contents)):]; string(b[:n]) != want || !errors.Is(err, io.EOF) {
				t.Errorf("at %d: got %q and %v, want %q", offset, b[:n], err, want)
			}
		}
		if err := file.Close(); err != nil {
			t.Fatal(err)
		}
		if _, err := file.ReadAt(b, 0); !errors.Is(err, fs.ErrClosed) {
			t.Errorf("after Close: got %v", err)
		}
	}
}

func TestKeptFileThatIsCutGivesAnErrorAndNoSignal(t *testing.T) {
	path, file := keepMany(t, strings.Repeat("x", 1<<20))
	if err := os.Truncate(path, 10); err != nil {
		t.Fatal(err)
	}
	_, err := file.ReadAt(make([]byte, 100), 1<<19)
	if !errors.Is(err, syscall.EIO) || !strings.Contains(err.Error(), path) {
		t.Errorf("got %v, want an I/O error that names the file", err)
	}
}
