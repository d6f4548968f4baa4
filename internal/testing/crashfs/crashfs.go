// Package crashfs is an env.FS for tests that can lose power, fail any call
// and run out of space. Only tests import it.
//
// It keeps two states of everything: what a running process sees, and what is
// on the disk, with the unsynced changes that lie between them. Crash and Kill
// return new file systems and leave the old one running, so a Hook can take an
// image before every call. Sectors never change once made, so images share them.
//
// The same calls and the same seed always give the same image. Folders are
// durable as soon as they are made, moved or removed, and only files that have one name
// may be renamed.
//
// Start with FS.Crash and FS.SetHook.
package crashfs

import (
	"io"
	"io/fs"
	"math"
	"path/filepath"
	"slices"
	"sync"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/errs"
)

// Unlimited is the capacity of a new FS.
const Unlimited = math.MaxInt64

// FS is a file system in memory. Its methods may be called concurrently.
type FS struct {
	mu sync.Mutex // guards the rest, and every inode and file; not held during a Hook

	// The maps are keyed by clean path.
	names    map[string]*inode // what a process sees
	durable  map[string]*inode // what the disk holds
	pending  []nameChange      // what lies between them, oldest first
	dirs     map[string]bool
	dirNodes map[string]*dirNode    // the folders that have been opened
	access   map[string]fs.FileMode // of the folders that have been restricted

	inodes     uint64 // how many were ever made
	open       int
	used       int64 // the lengths of the files that are named or open
	capacity   int64
	createCost int64

	hook  Hook
	calls [kinds]int
	bytes [kinds]int64
}

var _ env.FS = (*FS)(nil)

// New returns an empty file system in which "." and "/" exist.
func New() *FS {
	return &FS{
		names:    map[string]*inode{},
		durable:  map[string]*inode{},
		dirs:     map[string]bool{},
		dirNodes: map[string]*dirNode{},
		access:   map[string]fs.FileMode{},
		capacity: Unlimited,
	}
}

// SetCapacity limits the sum of the files' lengths. A file can always be written below
// its length; only growth fails, with errs.ErrNoSpace. An Allocate that fails keeps all
// the space that was free, until its file is truncated or removed.
func (c *FS) SetCapacity(bytes int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.capacity = bytes
}

// SetCreateCost makes creating a file fail with errs.ErrNoSpace unless so many bytes are
// free, as on XFS. It does not use them up. At first a file can always be made.
func (c *FS) SetCreateCost(bytes int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.createCost = bytes
}

// CreateCost implements env.FS. It is neither counted nor hooked.
func (c *FS) CreateCost(string) int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.createCost
}

// Used returns the sum of the files' lengths. A removed file counts until it is closed.
func (c *FS) Used() int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.used
}

// OpenFiles returns how many files, folders and locks have not been closed.
func (c *FS) OpenFiles() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.open
}

// ReadFile returns a copy of a file's bytes. It is neither counted nor hooked.
func (c *FS) ReadFile(name string) ([]byte, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	n := c.names[filepath.Clean(name)]
	if n == nil {
		return nil, &fs.PathError{Op: "read", Path: name, Err: fs.ErrNotExist}
	}
	data := make([]byte, n.cache.size)
	n.cache.read(data, 0)
	return data, nil
}

// WriteFile makes data the durable contents of a file, as corruption would: those
// who have it open see the change. It creates the file if need be, ignores the
// capacity, and is neither counted nor hooked.
func (c *FS) WriteFile(name string, data []byte) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	name = filepath.Clean(name)
	n := c.names[name]
	if n == nil {
		var err error
		if n, err = c.create(name); err != nil {
			return &fs.PathError{Op: "write", Path: name, Err: err}
		}
		c.syncNames(func(change nameChange) bool { return change.name == name })
	}
	c.used += int64(len(data)) - n.diskUsage()
	*n = inode{id: n.id, refs: n.refs, opens: n.opens, locked: n.locked}
	n.write(data, 0)
	n.sync()
	return nil
}

// Create implements env.FS.
func (c *FS) Create(name string) (f env.File, err error) {
	name = filepath.Clean(name)
	err = c.do(Op{Kind: Create, Name: name}, func() error {
		if max(c.capacity-c.used, 0) < c.createCost {
			return errs.ErrNoSpace
		}
		n, err := c.create(name)
		if err == nil {
			f = c.openInode(name, n, true)
		}
		return err
	})
	return f, err
}

// Open implements env.FS.
func (c *FS) Open(name string) (f env.File, err error) {
	name = filepath.Clean(name)
	err = c.do(Op{Kind: Open, Name: name}, func() error {
		if c.names[name] == nil {
			return fs.ErrNotExist
		}
		f = c.openInode(name, c.names[name], false)
		return nil
	})
	return f, err
}

// Edit implements env.FS.
func (c *FS) Edit(name string) (f env.File, err error) {
	name = filepath.Clean(name)
	err = c.do(Op{Kind: Edit, Name: name}, func() error {
		switch n := c.names[name]; {
		case n == nil:
			return fs.ErrNotExist
		case n.links() > 1:
			return fs.ErrExist
		default:
			f = c.openInode(name, n, true)
			return nil
		}
	})
	return f, err
}

// Remove implements env.FS.
func (c *FS) Remove(name string) error {
	name = filepath.Clean(name)
	return c.do(Op{Kind: Remove, Name: name}, func() error {
		switch {
		case c.names[name] != nil:
			c.unlink(name)
		case !c.dirs[name]:
			return fs.ErrNotExist
		case len(c.children(name)) > 0:
			return fs.ErrExist
		default:
			c.syncDir(name)
			c.forgetFolder(name)
		}
		return nil
	})
}

// Rename implements env.FS. It is durable once to's folder is synced.
func (c *FS) Rename(from, to string) error {
	from = filepath.Clean(from)
	to = filepath.Clean(to)
	return c.do(Op{Kind: Rename, Name: from, To: to}, func() error {
		n := c.names[from]
		if n == nil {
			return fs.ErrNotExist
		}
		if err := c.checkName(to); err != nil || from == to {
			return err
		}
		if old := c.names[to]; old != nil {
			c.release(old)
		}
		delete(c.names, from)
		c.names[to] = n
		c.pending = append(c.pending, nameChange{name: to, inode: n, moved: true})
		return nil
	})
}

// Link implements env.FS. The new name is durable once its folder is synced.
func (c *FS) Link(from, to string) error {
	from = filepath.Clean(from)
	to = filepath.Clean(to)
	return c.do(Op{Kind: Link, Name: from, To: to}, func() error {
		n := c.names[from]
		switch {
		case n == nil:
			return fs.ErrNotExist
		case c.names[to] != nil:
			return fs.ErrExist
		}
		if err := c.checkName(to); err != nil {
			return err
		}
		n.refs++
		c.names[to] = n
		c.pending = append(c.pending, nameChange{name: to, inode: n})
		return nil
	})
}

// SameFile implements env.FS. It is neither counted nor hooked.
func (c *FS) SameFile(a, b string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	a = filepath.Clean(a)
	b = filepath.Clean(b)
	sameInode := c.names[a] != nil && c.names[a] == c.names[b]
	sameDir := a == b && c.hasDir(a)
	return sameInode || sameDir
}

// MkdirAll implements env.FS.
func (c *FS) MkdirAll(dir string) error {
	dir = filepath.Clean(dir)
	return c.do(Op{Kind: MkdirAll, Name: dir}, func() error {
		var missing []string
		for d := dir; !c.hasDir(d); d = filepath.Dir(d) {
			if c.names[d] != nil {
				return fs.ErrExist
			}
			missing = append(missing, d)
		}
		for _, d := range missing {
			c.dirs[d] = true
		}
		return nil
	})
}

// List implements env.FS.
func (c *FS) List(dir string) (names []string, err error) {
	dir = filepath.Clean(dir)
	err = c.do(Op{Kind: List, Name: dir}, func() error {
		if !c.hasDir(dir) {
			return fs.ErrNotExist
		}
		names = c.children(dir)
		return nil
	})
	return names, err
}

// SyncDir implements env.FS. If it fails, the names stay unsynced.
func (c *FS) SyncDir(dir string) error {
	dir = filepath.Clean(dir)
	return c.do(Op{Kind: SyncDir, Name: dir}, func() error {
		if !c.hasDir(dir) {
			return fs.ErrNotExist
		}
		c.syncDir(dir)
		return nil
	})
}

// SyncFile implements env.FS. If it fails, it drops the unsynced bytes as Sync does.
func (c *FS) SyncFile(name string) error {
	name = filepath.Clean(name)
	return c.doWithFault(Op{Kind: SyncFile, Name: name}, func(injected error) error {
		if c.names[name] == nil {
			return fs.ErrNotExist
		}
		if injected == nil {
			c.names[name].disk = c.names[name].cache.share()
		}
		return c.names[name].syncOrFail(injected)
	})
}

// Lock implements env.FS.
func (c *FS) Lock(name string) (io.Closer, error) { return c.lock(name, nil) }

// lock locks a file, and a folder too unless that is nil.
func (c *FS) lock(name string, folder *dirNode) (lock io.Closer, err error) {
	name = filepath.Clean(name)
	err = c.do(Op{Kind: Lock, Name: name}, func() error {
		fileLocked := c.names[name] != nil && c.names[name].locked
		folderLocked := folder != nil && folder.locked
		if fileLocked || folderLocked {
			return errs.ErrLocked
		}
		if c.names[name] == nil {
			if _, err := c.create(name); err != nil {
				return err
			}
		}
		f := c.openInode(name, c.names[name], false)
		f.locks = true
		f.inode.locked = true
		if folder != nil {
			f.dirNode = folder
			folder.locked = true
		}
		lock = f
		return nil
	})
	return lock, err
}

// The methods below take clean paths, and their callers hold mu.

func (c *FS) hasDir(dir string) bool { return c.dirs[dir] || dir == filepath.Dir(dir) }

// checkName returns an error unless a file could have the given name.
func (c *FS) checkName(name string) error {
	if !c.hasDir(filepath.Dir(name)) {
		return fs.ErrNotExist
	}
	if c.hasDir(name) {
		return fs.ErrExist
	}
	return nil
}

func (c *FS) children(dir string) []string {
	var names []string
	for name := range c.names {
		if filepath.Dir(name) == dir {
			names = append(names, filepath.Base(name))
		}
	}
	for name := range c.dirs {
		if filepath.Dir(name) == dir {
			names = append(names, filepath.Base(name))
		}
	}
	slices.Sort(names)
	return names
}

// create replaces an old file in two steps, as env.OS does, so a crash may
// leave neither.
func (c *FS) create(name string) (*inode, error) {
	if err := c.checkName(name); err != nil {
		return nil, err
	}
	if c.names[name] != nil {
		c.unlink(name)
	}
	c.inodes++
	n := &inode{id: c.inodes, refs: 1}
	c.names[name] = n
	c.pending = append(c.pending, nameChange{name: name, inode: n})
	return n, nil
}

func (c *FS) unlink(name string) {
	c.release(c.names[name])
	delete(c.names, name)
	c.pending = append(c.pending, nameChange{name: name})
}

// release drops one reference to n, and frees its space with the last.
func (c *FS) release(n *inode) {
	n.refs--
	if n.refs == 0 {
		c.used -= n.diskUsage()
	}
}

func (c *FS) syncDir(dir string) {
	c.syncNames(func(change nameChange) bool { return filepath.Dir(change.name) == dir })
}

// syncNames makes the chosen pending changes durable, in order.
func (c *FS) syncNames(chosen func(nameChange) bool) {
	left := c.pending[:0]
	for _, change := range c.pending {
		if !chosen(change) {
			left = append(left, change)
			continue
		}
		change.apply(c.durable)
		// The file has durably left the names that it had in other folders, so
		// all that remains of those changes is that the names become free.
		for i, earlier := range left {
			if change.moved && earlier.inode == change.inode {
				left[i] = nameChange{name: earlier.name}
			}
		}
	}
	clear(c.pending[len(left):])
	c.pending = left
}
