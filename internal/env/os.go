package env

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"github.com/ringstone/ringstone/internal/fault"
)

const (
	fileMode = 0o644
	dirMode  = 0o755
)

// OS returns the operating system's file system. What each system promises,
// and where it falls short of FS, is told beside the calls in the os_*.go files.
func OS() FS { return osFS{} }

type osFS struct{}

func (osFS) Create(name string) (File, error) {
	// Truncating an old file would change it under those who have it open.
	const flag = os.O_RDWR | os.O_CREATE | os.O_EXCL
	f, err := openFile(name, flag)
	if errors.Is(err, fs.ErrExist) && !isDir(name) {
		if err = os.Remove(name); err == nil {
			f, err = openFile(name, flag)
		}
	}
	if err != nil {
		return nil, classify(err)
	}
	return &osFile{file: f}, nil
}

func (osFS) Open(name string) (File, error) {
	f, err := openFile(name, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	return &osFile{file: f}, nil
}

func (osFS) Remove(name string) error { return classify(os.Remove(name)) }

func (osFS) Rename(from, to string) error { return classify(rename(from, to)) }

func (osFS) Link(from, to string) error { return classify(os.Link(from, to)) }

func (osFS) SameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}

func (o osFS) MkdirAll(dir string) error {
	dir = filepath.Clean(dir)
	parent := filepath.Dir(dir)
	if isDir(dir) {
		// Whoever made it may have died before syncing. The parent need not be
		// ours to open, so this cannot be required to work.
		_ = syncDir(parent)
		return nil
	}
	if parent != dir {
		if err := o.MkdirAll(parent); err != nil {
			return err
		}
	}
	if err := os.Mkdir(dir, dirMode); err != nil && !isDir(dir) {
		return classify(err)
	}
	return o.SyncDir(parent)
}

func isDir(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}

func (osFS) List(dir string) ([]string, error) {
	f, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	names, err := f.Readdirnames(0)
	if err = errors.Join(err, f.Close()); err != nil {
		return nil, err
	}
	slices.Sort(names)
	return names, nil
}

func (osFS) SyncDir(dir string) error { return classify(syncDir(dir)) }

func (osFS) SyncFile(name string) error {
	f, err := openFile(name, os.O_RDWR)
	if err != nil {
		return err
	}
	// After a failed fsync Linux keeps pages that it will not write unless they are dirtied.
	if _, err = io.Copy(io.NewOffsetWriter(f, 0), io.NewSectionReader(f, 0, math.MaxInt64)); err == nil {
		err = syncData(f)
	}
	return classify(errors.Join(err, f.Close()))
}

func (osFS) Lock(name string) (io.Closer, error) {
	f, err := openFile(name, os.O_RDWR|os.O_CREATE)
	if err != nil {
		return nil, classify(err)
	}
	if err := control(f, "lock", lock); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return osLock{f}, nil
}

type osLock struct{ file *os.File }

// Close unlocks first, because closing alone frees the lock late: on Unix a
// child between fork and exec shares it, and Windows frees it at leisure.
func (l osLock) Close() error {
	return errors.Join(control(l.file, "unlock", unlock), l.file.Close())
}

type osFile struct {
	file    *os.File
	growing sync.Mutex // held by Allocate from measuring the file to growing it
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

func (f *osFile) Sync() error { return classify(syncData(f.file)) }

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
	if raw.Control(func(fd uintptr) {
		for err = call(fd); interrupted(err); {
			err = call(fd)
		}
	}) != nil {
		err = fs.ErrClosed
	}
	if err != nil {
		return &fs.PathError{Op: op, Path: f.Name(), Err: err}
	}
	return nil
}

// classify makes a full disk or a spent quota match fault.ErrNoSpace too.
func classify(err error) error {
	if err != nil && isFull(err) {
		return fmt.Errorf("%w: %w", fault.ErrNoSpace, err)
	}
	return err
}
