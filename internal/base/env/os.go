package env

import (
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
)

const (
	fileMode = 0o644
	dirMode  = 0o755
)

// OS returns the operating system's file system. What each system promises,
// and where it falls short of FS, is described at the calls in the os_*.go files.
func OS() FS { return osFS{names: byPath{}} }

// osFS is an FS made of the calls of a namespace.
type osFS struct{ names namespace }

// namespace is the system calls that take a path. A byPath passes the path on as it is, and
// a heldFolder looks it up in a folder that it has open.
type namespace interface {
	openFile(name string, flag int) (*os.File, error)
	openDir(dir string) (*os.File, error)
	stat(name string) (fs.FileInfo, error)
	remove(name string) error
	rename(from, to string) error
	link(from, to string) error
	syncDir(dir string) error
}

type byPath struct{}

func (byPath) openFile(name string, flag int) (*os.File, error) { return openFile(name, flag) }
func (byPath) openDir(dir string) (*os.File, error)             { return os.Open(dir) }
func (byPath) stat(name string) (fs.FileInfo, error)            { return os.Stat(name) }
func (byPath) remove(name string) error                         { return os.Remove(name) }
func (byPath) rename(from, to string) error                     { return rename(from, to) }
func (byPath) link(from, to string) error                       { return os.Link(from, to) }
func (byPath) syncDir(dir string) error                         { return syncDir(dir) }

func (o osFS) openFile(name string, flag int) (f *os.File, err error) {
	err = retryTransient(func() error {
		f, err = o.names.openFile(name, flag)
		return err
	})
	return f, classify(err)
}

func (o osFS) Create(name string) (File, error) {
	// Truncating an old file would change it under those who have it open.
	const flag = os.O_RDWR | os.O_CREATE | os.O_EXCL
	f, err := o.openFile(name, flag)
	if errors.Is(err, fs.ErrExist) && !o.isDir(name) {
		if err := o.Remove(name); err != nil {
			return nil, err
		}
		f, err = o.openFile(name, flag)
	}
	if err != nil {
		return nil, err
	}
	links, err := countLinks(f)
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return &osFile{file: f, linked: links > 0}, nil
}

func (o osFS) Open(name string) (File, error) {
	f, err := o.openFile(name, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	return &osFile{file: f}, nil
}

func (o osFS) Edit(name string) (File, error) {
	f, err := o.openFile(name, os.O_RDWR)
	if err != nil {
		return nil, err
	}
	links, err := countLinks(f)
	if err == nil && links > 1 {
		err = pathError("open", name, fs.ErrExist)
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return &osFile{file: f, linked: links > 0}, nil
}

func (o osFS) Remove(name string) error {
	return classify(retryTransient(func() error { return o.names.remove(name) }))
}

func (o osFS) Rename(from, to string) error {
	return classify(retryTransient(func() error { return o.names.rename(from, to) }))
}

func (o osFS) Link(from, to string) error { return classify(o.names.link(from, to)) }

func (o osFS) SameFile(a, b string) bool {
	first, errFirst := o.names.stat(a)
	second, errSecond := o.names.stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}

func (o osFS) MkdirAll(dir string) error {
	dir = filepath.Clean(dir)
	parent := filepath.Dir(dir)
	if o.isDir(dir) {
		// The process that created it may have crashed before syncing the parent. This is best effort,
		// since the parent may not be readable.
		_ = o.SyncDir(parent)
		return nil
	}
	if parent != dir {
		if err := o.MkdirAll(parent); err != nil {
			return err
		}
	}
	if err := os.Mkdir(dir, dirMode); err != nil && !o.isDir(dir) {
		return classify(err)
	}
	return o.SyncDir(parent)
}

func (o osFS) isDir(name string) bool {
	info, err := o.names.stat(name)
	return err == nil && info.IsDir()
}

func (o osFS) List(dir string) ([]string, error) {
	f, err := o.names.openDir(dir)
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

func (o osFS) SyncDir(dir string) error { return classify(o.names.syncDir(dir)) }

func (o osFS) SyncFile(name string) error {
	f, err := o.openFile(name, os.O_RDWR)
	if err != nil {
		return err
	}
	// After a failed fsync Linux keeps pages that it will not write unless they are dirtied.
	_, err = io.Copy(io.NewOffsetWriter(f, 0), io.NewSectionReader(f, 0, math.MaxInt64))
	if err == nil {
		err = syncData(f)
	}
	return classify(errors.Join(err, f.Close()))
}

func (o osFS) CreateCost(dir string) int64 {
	f, err := o.names.openDir(dir)
	if err != nil {
		return 0 // no file can be made there at any cost
	}
	defer func() { _ = f.Close() }() // nothing was written, so an error loses nothing
	return createCost(f)
}

func (o osFS) Lock(name string) (io.Closer, error) {
	f, err := o.openFile(name, os.O_RDWR|os.O_CREATE)
	if err != nil {
		return nil, err
	}
	return lockFile(f)
}

// lockFile locks f and takes it over. After an error f is closed.
func lockFile(f *os.File) (io.Closer, error) {
	if err := control(f, "lock", lock); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return osLock{file: f}, nil
}

type osLock struct{ file *os.File }

// Close unlocks first, because closing alone frees the lock late: on Unix a
// child between fork and exec shares it, and Windows may release it only later.
func (l osLock) Close() error {
	return errors.Join(control(l.file, "unlock", unlock), l.file.Close())
}
