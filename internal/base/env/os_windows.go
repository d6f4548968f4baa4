package env

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/windows"

	"github.com/ringstone/ringstone/internal/base/errs"
)

// syncAccess includes writing because FlushFileBuffers demands it.
const syncAccess = os.O_RDWR

// openFile differs from os.OpenFile in FILE_SHARE_DELETE, without which an open
// file can be neither removed nor renamed. On FAT, and before Windows 10, the
// removed name stays taken until the file's last handle is closed.
func openFile(name string, flag int) (*os.File, error) {
	access := uint32(windows.GENERIC_READ)
	disposition := uint32(windows.OPEN_EXISTING)
	if flag&os.O_RDWR != 0 {
		access |= windows.GENERIC_WRITE
	}
	if flag&os.O_EXCL != 0 {
		disposition = windows.CREATE_NEW
	} else if flag&os.O_CREATE != 0 {
		disposition = windows.OPEN_ALWAYS
	}
	return openShared(name, access, disposition, windows.FILE_ATTRIBUTE_NORMAL)
}

func openShared(name string, access, disposition, attributes uint32) (*os.File, error) {
	const share = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	path, err := windows.UTF16PtrFromString(name)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	h, err := windows.CreateFile(path, access, share, nil, disposition, attributes, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return os.NewFile(uintptr(h), name), nil
}

// rename asks MoveFileEx to write through. Microsoft does not document the call
// as atomic; we rely on NTFS journalling a move within one volume. It also will
// not replace a file that is open, however shared, as when a reader has the
// manifest. The rename of os.Root has POSIX semantics, and will.
func rename(from, to string) error {
	err := moveThrough(from, to)
	if err == nil {
		return nil
	}
	inUse := errors.Is(err, windows.ERROR_ACCESS_DENIED) || errors.Is(err, windows.ERROR_SHARING_VIOLATION)
	if !inUse || filepath.Dir(from) != filepath.Dir(to) {
		return &os.LinkError{Op: "rename", Old: from, New: to, Err: err}
	}
	root, err := os.OpenRoot(filepath.Dir(to))
	if err != nil {
		return err
	}
	if err := errors.Join(root.Rename(filepath.Base(from), filepath.Base(to)), root.Close()); err != nil {
		return err
	}
	// The file has moved, so only this step may be tried again.
	var f *os.File
	err = retryTransient(func() (err error) {
		f, err = openFile(to, syncAccess)
		return err
	})
	if err != nil {
		return err
	}
	return errors.Join(syncData(f), f.Close())
}

func moveThrough(from, to string) error {
	source, err := windows.UTF16PtrFromString(from)
	if err != nil {
		return err
	}
	target, err := windows.UTF16PtrFromString(to)
	if err != nil {
		return err
	}
	return windows.MoveFileEx(source, target, windows.MOVEFILE_REPLACE_EXISTING|windows.MOVEFILE_WRITE_THROUGH)
}

// syncDir has no documented counterpart on Windows. It flushes the folder's
// handle where that is allowed. Elsewhere names are as durable as flushing
// their files and writing renames through makes them.
func syncDir(dir string) error {
	f, err := openShared(dir, windows.GENERIC_WRITE, windows.OPEN_EXISTING, windows.FILE_FLAG_BACKUP_SEMANTICS)
	if err == nil {
		err = errors.Join(f.Sync(), f.Close())
	}
	if errors.Is(err, windows.ERROR_ACCESS_DENIED) || errors.Is(err, windows.ERROR_SHARING_VIOLATION) ||
		errors.Is(err, windows.ERROR_INVALID_FUNCTION) || errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	return err
}

// syncData is FlushFileBuffers, which covers the file's bytes and metadata.
func syncData(f *os.File) error { return f.Sync() }

// allocate sets the end of the file, which takes the clusters at once unless
// the file is sparse or compressed.
func allocate(f *os.File, _, to int64) error { return f.Truncate(to) }

// lock uses LockFileEx, whose locks belong to one handle, so a second opening in
// this process is refused too. They also bar reads, so it locks a byte far past
// the end, which lets a program that copies the folder read the file.
func lock(fd uintptr) error {
	const flags = windows.LOCKFILE_EXCLUSIVE_LOCK | windows.LOCKFILE_FAIL_IMMEDIATELY
	err := windows.LockFileEx(windows.Handle(fd), flags, 0, 1, 0, lockedByte())
	if errors.Is(err, windows.ERROR_LOCK_VIOLATION) {
		return errs.ErrLocked
	}
	return err
}

func unlock(fd uintptr) error {
	return windows.UnlockFileEx(windows.Handle(fd), 0, 1, 0, lockedByte())
}

func lockedByte() *windows.Overlapped { return &windows.Overlapped{OffsetHigh: 1} }

// Windows does not let a folder that os.Root has open be renamed or removed, so its
// resolved path goes on leading to it. The calls below need a path.

func (h *heldFolder) renameWithin(from, to string) error {
	return rename(filepath.Join(h.resolved, from), filepath.Join(h.resolved, to))
}

func (h *heldFolder) sync() error { return syncDir(h.resolved) }

// lock keeps the locked file from being removed, since a folder cannot be locked. Unlike
// openFile, os.Open does not grant FILE_SHARE_DELETE.
func (h *heldFolder) lock(name string) (io.Closer, error) {
	return os.Open(filepath.Join(h.resolved, name))
}

// countLinks returns how many names a file has.
func countLinks(f *os.File) (uint64, error) {
	var info windows.ByHandleFileInformation
	err := control(f, "stat", func(fd uintptr) error { return windows.GetFileInformationByHandle(windows.Handle(fd), &info) })
	return uint64(info.NumberOfLinks), err
}

func createCost(*os.File) int64 { return 0 }

// isTransient reports whether err may only mean that another process, such as a virus
// scanner or an indexer, has the file open, or that a rename over it is under way. A missing
// file is not waited for, since the engine often asks for files that are not there.
func isTransient(err error) bool {
	return errors.Is(err, windows.ERROR_ACCESS_DENIED) || errors.Is(err, windows.ERROR_SHARING_VIOLATION)
}

func isFull(err error) bool {
	return errors.Is(err, windows.ERROR_DISK_FULL) || errors.Is(err, windows.ERROR_HANDLE_DISK_FULL) ||
		errors.Is(err, windows.ERROR_DISK_QUOTA_EXCEEDED)
}

// interrupted is false because no signal cuts a call short on Windows.
func interrupted(error) bool { return false }

func startSync(*os.File, int64, int64) {}
