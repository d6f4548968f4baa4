// Package env abstracts the file system and the clock, like LevelDB's Env, so that tests can crash
// the one and set the other.
//
// All of the engine's file I/O goes through an FS. Every reading of the time that decides a
// timestamp or an expiry goes through an Env. Timers and measured durations do not: write stalls,
// backoff and periodic work use package time directly, and are tested with testing/synctest.
//
// Start with FS, whose comments say what the engine may assume of a disk. OS and Memory implement
// it, as does package crashfs for tests.
package env

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/ringstone/ringstone/internal/base/errs"
)

// FS is a file system. Errors name their file. A missing file is
// fs.ErrNotExist and a full disk is errs.ErrNoSpace, by errors.Is.
//
// Creating, linking, renaming or removing a name survives a power loss only once
// SyncDir has returned for its folder.
type FS interface {
	// Create makes an empty file for reading and writing, replacing any other.
	Create(name string) (File, error)
	// Open opens a file for reading.
	Open(name string) (File, error)
	// Edit opens a file that exists for reading and writing. It refuses one that has
	// a second name with fs.ErrExist, since that may be another database's.
	Edit(name string) (File, error)
	// Remove removes a name. Files that are open stay readable.
	Remove(name string) error
	// Rename atomically moves from to to, replacing any file there.
	Rename(from, to string) error
	// Link gives a file a second name, which must be free. Many file systems cannot,
	// and none can link across file systems.
	Link(from, to string) error
	// SameFile reports whether two names are known to lead to one file or folder.
	SameFile(a, b string) bool
	// MkdirAll makes a folder and its parents, durably.
	MkdirAll(dir string) error
	// List returns the names in a folder, sorted and without the folder.
	List(dir string) ([]string, error)
	// SyncDir makes a folder's names durable.
	SyncDir(dir string) error
	// SyncFile makes the bytes of a file that another process wrote durable, even if
	// a sync of them has failed. To do so it writes them again, in place.
	SyncFile(name string) error
	// Lock takes an exclusive lock on a file, creating it if need be, or fails
	// at once with errs.ErrLocked. It also excludes callers in this process.
	Lock(name string) (io.Closer, error)
	// OpenFolder opens a handle on the directory that dir names now.
	OpenFolder(dir string) (Folder, error)
	// CreateCost returns how many bytes must be free for a file to be made in dir,
	// beyond those of the file itself.
	CreateCost(dir string) int64
}

// Folder is an FS that holds a handle on one directory, as for openat(2). The path that it was
// opened by, and the paths of the files directly in it, refer to that directory even if it is moved
// or replaced. Other paths resolve as in the FS that it came from.
//
// Lock on a file in the directory locks the directory too, so that deleting the lock file does not
// let a second writer in.
type Folder interface {
	FS
	// Close releases the handle. Its open files and locks are not affected.
	io.Closer
	// Access returns who can read the folder and all its files, as a mask of
	// permissions: 0o700, with 0o070 if the group can and 0o007 if others can.
	Access() (fs.FileMode, error)
	// Restrict removes the permissions that are not in access from the folder, and from files created
	// in it later. It must not be called concurrently with any other method.
	Restrict(access fs.FileMode) error
	// Displaced reports whether the path that it was opened by is known to lead to another directory now.
	Displaced() bool
}

// File is an open file. Its methods may be called concurrently.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	// Size returns the file's length.
	Size() (int64, error)
	// Allocate grows the file to size with zeros and reserves the space, so
	// that writing below size does not find the disk full. A file system that
	// copies on write (ZFS, Btrfs, APFS) may break that promise. It never shrinks
	// the file, and must not run concurrently with a write past the file's end.
	// After a failure the file may keep space that it took: see Grow.
	Allocate(size int64) error
	// Truncate frees all the space beyond size, which is at most the file's length.
	Truncate(size int64) error
	// Sync makes the file's bytes and length durable. After a failure the
	// unsynced bytes may be gone, though a later Sync succeeds. If the file
	// has been removed nothing of it is durable, and Sync fails with ErrRemoved.
	Sync() error
	// StartSync asks the system to begin writing n bytes from offset to the disk, so that a later Sync
	// has less to wait for. It promises nothing, and leaves any failure for that Sync to report.
	StartSync(offset, n int64)
	// SyncForeign makes durable what another process has written to a file that is open for
	// reading. It does nothing where that cannot be done without hiding a failure from the writer.
	SyncForeign() error
}

// ErrRemoved means that a file which is in use has been removed. It matches fs.ErrNotExist.
var ErrRemoved = fmt.Errorf("the file, or its folder, was removed while in use: %w", fs.ErrNotExist)

// Grow extends a file from the length from to the length to. If that fails it truncates the file
// back, because a failed allocation keeps the space that it took, which on ext4 is all that was
// free.
func Grow(f File, from, to int64) error {
	if err := f.Allocate(to); err != nil {
		return errors.Join(err, f.Truncate(from))
	}
	return nil
}

// Clock tells the wall time, which may step in either direction.
type Clock func() time.Time

// Env is a file system and a clock. Only New makes a usable one, which keeps
// other modules from calling the constructors that take it.
type Env struct {
	fs        FS
	clock     Clock
	monotonic func() time.Duration
	scheduler Scheduler // nil for Go's own
}

// New returns an Env. A nil clock means time.Now.
func New(fs FS, clock Clock) Env {
	if clock == nil {
		clock = time.Now
	}
	start := time.Now()
	return Env{fs: fs, clock: clock, monotonic: func() time.Duration { return time.Since(start) }}
}

// WithMonotonic returns e with another monotonic clock. A test uses it to make a change of its
// Clock count as elapsed time, and not as a clock step.
func (e Env) WithMonotonic(elapsed func() time.Duration) Env {
	e.monotonic = elapsed
	return e
}

// Check refuses an Env that New did not make.
func (e Env) Check() error {
	if e.fs == nil {
		return fmt.Errorf("this package is a part of engine and cannot be used alone: %w", errs.ErrInvalid)
	}
	return nil
}

// WithFS returns e with another file system.
func (e Env) WithFS(disk FS) Env {
	e.fs = disk
	return e
}

// FS returns the file system.
func (e Env) FS() FS { return e.fs }

// Now returns the wall time in microseconds since 1970.
func (e Env) Now() int64 { return e.clock().UnixMicro() }

// Monotonic returns the microseconds since some fixed instant. Unlike Now it never steps.
func (e Env) Monotonic() int64 { return e.monotonic().Microseconds() }
