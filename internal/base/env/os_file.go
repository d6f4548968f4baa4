package env

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"sync"

	"github.com/ringstone/ringstone/internal/base/errs"
)

type osFile struct {
	file    *os.File
	growing sync.Mutex // held by Allocate from measuring the file to growing it
	// linked is set if the link count was above zero at opening. Some file systems always report zero,
	// and there Sync cannot detect a removal.
	linked bool
}

// ReadAt is one pread on Unix, with no lock and no allocation. On Windows the
// reads of one file take turns.
func (f *osFile) ReadAt(p []byte, off int64) (int, error) { return f.file.ReadAt(p, off) }

func (f *osFile) WriteAt(p []byte, off int64) (int, error) {
	n, err := f.file.WriteAt(p, off)
	return n, classify(err)
}

func (f *osFile) Size() (int64, error) {
	info, err := f.file.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

func (f *osFile) Allocate(size int64) error {
	f.growing.Lock()
	defer f.growing.Unlock()
	old, err := f.Size()
	if err != nil || size <= old {
		return err
	}
	err = allocate(f.file, old, size)
	if errors.Is(err, errors.ErrUnsupported) {
		err = writeZeros(f.file, old, size)
	}
	return classify(err)
}

func (f *osFile) StartSync(offset, n int64) { startSync(f.file, offset, n) }

// writeZeros reserves space where the file system has no call for it.
func writeZeros(f io.WriterAt, from, to int64) error {
	zeros := make([]byte, min(to-from, 256<<10))
	for from < to {
		n, err := f.WriteAt(zeros[:min(to-from, int64(len(zeros)))], from)
		if err != nil {
			return err
		}
		from += int64(n)
	}
	return nil
}

func (f *osFile) Truncate(size int64) error { return classify(f.file.Truncate(size)) }

func (f *osFile) Sync() error {
	if err := syncData(f.file); err != nil {
		return classify(err)
	}
	if !f.linked {
		return nil
	}
	// Syncing a removed file succeeds, though nothing of it will survive.
	links, err := countLinks(f.file)
	if err == nil && links == 0 {
		return pathError("sync", f.file.Name(), ErrRemoved)
	}
	return err
}

// SyncForeign relies on Linux, which reports a failed write to every descriptor of the file.
func (f *osFile) SyncForeign() error {
	if runtime.GOOS != "linux" {
		return nil
	}
	return f.Sync()
}

func (f *osFile) Close() error { return classify(f.file.Close()) }

// control runs a system call on f's descriptor, which cannot be closed and
// reused meanwhile, and names the file in its error.
func control(f *os.File, op string, call func(fd uintptr) error) error {
	raw, err := f.SyscallConn()
	if err != nil {
		return err
	}
	controlErr := raw.Control(func(fd uintptr) {
		for err = call(fd); interrupted(err); {
			err = call(fd)
		}
	})
	if controlErr != nil {
		err = fs.ErrClosed
	}
	if err != nil {
		return &fs.PathError{Op: op, Path: f.Name(), Err: err}
	}
	return nil
}

// classify makes a full disk or an exceeded quota match errs.ErrNoSpace too.
func classify(err error) error {
	if err != nil && isFull(err) {
		return fmt.Errorf("%w: %w", errs.ErrNoSpace, err)
	}
	return err
}
