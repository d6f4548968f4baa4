//go:build unix

package env

import (
	"io"
	"io/fs"
	"math"
	"runtime/debug"
	"sync"

	"golang.org/x/sys/unix"
)

// Retained files switch to mappings once 1/retainedDescriptorDivisor of the process's file descriptors are
// in use.
const retainedDescriptorDivisor = 4

// Retain exchanges the descriptor for a mapping, which holds a removed file as well but counts
// against no limit on open files. A file that cannot be mapped keeps its descriptor.
func (f *osFile) Retain() File {
	size, err := f.Size()
	if err != nil || size > math.MaxInt {
		return f
	}
	raw, err := f.file.SyscallConn()
	if err != nil {
		return f
	}
	var mapped *mappedFile
	_ = raw.Control(func(fd uintptr) { // it fails only if the file is closed
		if descriptorsAreShort(fd) {
			mapped = mapFile(f.file.Name(), int(fd), int(size))
		}
	})
	if mapped == nil {
		return f
	}
	_ = f.Close() // it was only read
	return mapped
}

// descriptorsAreShort estimates the descriptors in use from the newest one. The system hands out
// the lowest that is free, so at least that many are open.
func descriptorsAreShort(newest uintptr) bool {
	var limit unix.Rlimit
	err := unix.Getrlimit(unix.RLIMIT_NOFILE, &limit)
	return err == nil && uint64(newest) >= uint64(limit.Cur)/retainedDescriptorDivisor //nolint:unconvert // Cur is signed on FreeBSD
}

// mappedFile is a file that is read through a mapping, and cannot be written.
type mappedFile struct {
	name string

	mu     sync.RWMutex
	data   []byte // guarded by mu
	closed bool   // guarded by mu
}

// mapFile returns nil if the file cannot be mapped.
func mapFile(name string, fd, size int) *mappedFile {
	if size == 0 {
		return &mappedFile{name: name}
	}
	data, err := unix.Mmap(fd, 0, size, unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return nil
	}
	return &mappedFile{name: name, data: data}
}

func (f *mappedFile) failure(op string, err error) error {
	return &fs.PathError{Op: op, Path: f.name, Err: err}
}

func (f *mappedFile) ReadAt(p []byte, offset int64) (int, error) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	switch {
	case f.closed:
		return 0, f.failure("read", fs.ErrClosed)
	case offset < 0:
		return 0, f.failure("read", fs.ErrInvalid)
	}
	rest := f.data[min(offset, int64(len(f.data))):]
	if !copyMapped(p, rest) {
		return 0, f.failure("read", unix.EIO)
	}
	if len(rest) < len(p) {
		return len(rest), io.EOF
	}
	return len(p), nil
}

// copyMapped reports whether the copy succeeded. A page that the disk cannot read, or that
// has been cut off its file, raises a signal, which would otherwise end the process.
func copyMapped(dst, mapped []byte) (ok bool) {
	before := debug.SetPanicOnFault(true)
	defer debug.SetPanicOnFault(before)
	defer func() { ok = recover() == nil }()
	copy(dst, mapped)
	return true
}

func (f *mappedFile) Size() (int64, error) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	if f.closed {
		return 0, f.failure("stat", fs.ErrClosed)
	}
	return int64(len(f.data)), nil
}

func (f *mappedFile) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return f.failure("close", fs.ErrClosed)
	}
	f.closed = true
	if len(f.data) == 0 {
		return nil
	}
	if err := unix.Munmap(f.data); err != nil {
		return f.failure("munmap", err)
	}
	return nil
}

func (f *mappedFile) WriteAt([]byte, int64) (int, error) { return 0, f.failure("write", unix.EBADF) }

func (f *mappedFile) Allocate(int64) error { return f.failure("allocate", unix.EBADF) }

func (f *mappedFile) Truncate(int64) error { return f.failure("truncate", unix.EBADF) }

func (f *mappedFile) Sync() error { return f.failure("sync", unix.EBADF) }

func (f *mappedFile) StartSync(int64, int64) {}

// SyncForeign does nothing, as File allows: there is no descriptor to sync.
func (f *mappedFile) SyncForeign() error { return nil }
