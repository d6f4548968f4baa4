package crashfs

import (
	"cmp"
	"errors"
	"io"
	"io/fs"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/errs"
)

// file is one opening of an inode, or a lock on it.
type file struct {
	fs       *FS
	name     string
	writable bool
	locks    bool
	place    *place // the folder that it locks too, or nil
	inode    *inode // nil once closed; guarded by fs.mu
}

// openInode is called with mu held.
func (c *FS) openInode(name string, n *inode, writable bool) *file {
	n.refs++
	n.opens++
	c.open++
	return &file{fs: c, name: name, writable: writable, inode: n}
}

// refuse returns why a call cannot go ahead, if it cannot.
func (f *file) refuse(off int64, write bool) error {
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

// limit returns the greatest length that the file can reach.
func (f *file) limit() int64 {
	return f.inode.room() + max(f.fs.capacity-f.fs.used, 0)
}

func (f *file) ReadAt(p []byte, off int64) (n int, err error) {
	err = f.fs.do(Op{Kind: Read, Name: f.name, Offset: off, Bytes: int64(len(p))}, func() error {
		if err := f.refuse(off, false); err != nil {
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
	err = f.fs.doFaulty(Op{Kind: Write, Name: f.name, Offset: off, Bytes: int64(len(p))}, func(failure error) error {
		if err := f.refuse(off, true); err != nil {
			return err
		}
		n = len(p)
		if failure != nil {
			short, _ := errors.AsType[ShortWrite](failure)
			n = min(n, max(int(short), 0))
		}
		if room := max(f.limit()-off, 0); room < int64(n) {
			n = int(room)
			failure = cmp.Or(failure, errs.ErrNoSpace)
		}
		before := f.inode.room()
		f.inode.write(p[:n], off)
		f.fs.used += f.inode.room() - before
		return failure
	})
	return n, err
}

func (f *file) Size() (size int64, err error) {
	err = f.fs.do(Op{Kind: Size, Name: f.name}, func() error {
		if err := f.refuse(0, false); err != nil {
			return err
		}
		size = f.inode.cache.size
		return nil
	})
	return size, err
}

func (f *file) Allocate(size int64) error {
	return f.fs.do(Op{Kind: Allocate, Name: f.name, Bytes: size}, func() error {
		if err := f.refuse(0, true); err != nil {
			return err
		}
		before := f.inode.room()
		defer func() { f.fs.used += f.inode.room() - before }()
		if size > f.limit() {
			f.inode.taken = f.limit() // as on ext4
			return errs.ErrNoSpace
		}
		f.inode.grow(size)
		return nil
	})
}

func (f *file) Truncate(size int64) error {
	return f.fs.do(Op{Kind: Truncate, Name: f.name, Bytes: size}, func() error {
		if err := f.refuse(size, true); err != nil {
			return err
		}
		before := f.inode.room()
		f.inode.truncate(size)
		f.fs.used += f.inode.room() - before
		return nil
	})
}

func (f *file) Sync() error {
	return f.fs.doFaulty(Op{Kind: Sync, Name: f.name}, func(injected error) error {
		if err := f.refuse(0, false); err != nil {
			return err
		}
		err := f.inode.syncUnless(injected)
		if err == nil && f.writable && f.inode.links() == 0 {
			return env.ErrRemoved
		}
		return err
	})
}

func (f *file) SyncForeign() error {
	return f.fs.do(Op{Kind: SyncForeign, Name: f.name}, func() error {
		if err := f.refuse(0, false); err != nil {
			return err
		}
		f.inode.sync()
		return nil
	})
}

func (f *file) Close() error {
	return f.fs.doFaulty(Op{Kind: Close, Name: f.name}, func(injected error) error {
		if err := f.refuse(0, false); err != nil {
			return err
		}
		if f.locks {
			f.inode.locked = false
		}
		if f.place != nil {
			f.place.locked = false
		}
		f.inode.opens--
		f.fs.release(f.inode)
		f.fs.open--
		f.inode = nil
		return injected
	})
}
