package crashfs

import (
	"cmp"
	"errors"
	"io"
	"io/fs"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/errs"
)

// file is an open handle on an inode, or a lock on it.
type file struct {
	fs       *FS
	name     string
	writable bool
	locks    bool
	dirNode  *dirNode // the folder that it locks too, or nil
	inode    *inode   // nil once closed; guarded by fs.mu
}

// openInode returns a new handle on n. c.mu must be held.
func (c *FS) openInode(name string, n *inode, writable bool) *file {
	n.refs++
	n.opens++
	c.open++
	return &file{fs: c, name: name, writable: writable, inode: n}
}

// checkCall returns why a call cannot go ahead, if it cannot.
func (f *file) checkCall(off int64, write bool) error {
	switch {
	case f.inode == nil:
		return fs.ErrClosed
	case off < 0:
		return fs.ErrInvalid
	case write && !f.writable:
		return fs.ErrPermission
	}
	return nil
}

// maxSize returns the greatest length that the file can reach.
func (f *file) maxSize() int64 {
	return f.inode.diskUsage() + max(f.fs.capacity-f.fs.used, 0)
}

func (f *file) ReadAt(p []byte, off int64) (n int, err error) {
	err = f.fs.do(Op{Kind: Read, Name: f.name, Offset: off, Bytes: int64(len(p))}, func() error {
		if err := f.checkCall(off, false); err != nil {
			return err
		}
		n = int(min(int64(len(p)), max(f.inode.cache.size-off, 0)))
		f.inode.cache.read(p[:n], off)
		return nil
	})
	if err == nil && n < len(p) {
		err = io.EOF
	}
	return n, err
}

func (f *file) WriteAt(p []byte, off int64) (n int, err error) {
	err = f.fs.doWithFault(Op{Kind: Write, Name: f.name, Offset: off, Bytes: int64(len(p))}, func(failure error) error {
		if err := f.checkCall(off, true); err != nil {
			return err
		}
		n = len(p)
		if failure != nil {
			short, _ := errors.AsType[ShortWrite](failure)
			n = min(n, max(int(short), 0))
		}
		if diskUsage := max(f.maxSize()-off, 0); diskUsage < int64(n) {
			n = int(diskUsage)
			failure = cmp.Or(failure, errs.ErrNoSpace)
		}
		before := f.inode.diskUsage()
		f.inode.write(p[:n], off)
		f.fs.used += f.inode.diskUsage() - before
		return failure
	})
	return n, err
}

func (f *file) Size() (size int64, err error) {
	err = f.fs.do(Op{Kind: Size, Name: f.name}, func() error {
		if err := f.checkCall(0, false); err != nil {
			return err
		}
		size = f.inode.cache.size
		return nil
	})
	return size, err
}

func (f *file) Allocate(size int64) error {
	return f.fs.do(Op{Kind: Allocate, Name: f.name, Bytes: size}, func() error {
		if err := f.checkCall(0, true); err != nil {
			return err
		}
		before := f.inode.diskUsage()
		defer func() { f.fs.used += f.inode.diskUsage() - before }()
		if size > f.maxSize() {
			f.inode.reserved = f.maxSize() // as on ext4
			return errs.ErrNoSpace
		}
		f.inode.grow(size)
		return nil
	})
}

func (f *file) Truncate(size int64) error {
	return f.fs.do(Op{Kind: Truncate, Name: f.name, Bytes: size}, func() error {
		if err := f.checkCall(size, true); err != nil {
			return err
		}
		before := f.inode.diskUsage()
		f.inode.truncate(size)
		f.fs.used += f.inode.diskUsage() - before
		return nil
	})
}

func (f *file) Sync() error {
	return f.fs.doWithFault(Op{Kind: Sync, Name: f.name}, func(injected error) error {
		if err := f.checkCall(0, false); err != nil {
			return err
		}
		err := f.inode.syncOrFail(injected)
		if err == nil && f.writable && f.inode.links() == 0 {
			return env.ErrRemoved
		}
		return err
	})
}

func (f *file) SyncForeign() error {
	return f.fs.do(Op{Kind: SyncForeign, Name: f.name}, func() error {
		if err := f.checkCall(0, false); err != nil {
			return err
		}
		f.inode.sync()
		return nil
	})
}

func (f *file) Close() error {
	return f.fs.doWithFault(Op{Kind: Close, Name: f.name}, func(injected error) error {
		if err := f.checkCall(0, false); err != nil {
			return err
		}
		if f.locks {
			f.inode.locked = false
		}
		if f.dirNode != nil {
			f.dirNode.locked = false
		}
		f.inode.opens--
		f.fs.release(f.inode)
		f.fs.open--
		f.inode = nil
		return injected
	})
}

// StartSync does nothing, since a crash may keep any of the unsynced bytes as it is.
func (f *file) StartSync(int64, int64) {}
