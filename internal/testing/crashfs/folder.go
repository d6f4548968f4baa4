package crashfs

import (
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"

	"github.com/ringstone/ringstone/internal/base/env"
)

// dirNode is the identity of a folder, which survives a rename as an inode does. It is guarded by FS.mu.
type dirNode struct {
	path   string // where it is now; once it is removed, a path that leads nowhere
	locked bool
}

// folder is an open handle on a dirNode.
type folder struct {
	*FS
	opened  string // the path that it was opened by
	dirNode *dirNode
	closed  bool // guarded by FS.mu
}

// OpenFolder implements env.FS. A Hook sees the paths that the files have at the time.
func (c *FS) OpenFolder(dir string) (f env.Folder, err error) {
	dir = filepath.Clean(dir)
	err = c.do(Op{Kind: OpenFolder, Name: dir}, func() error {
		if !c.hasDir(dir) {
			return fs.ErrNotExist
		}
		if c.dirNodes[dir] == nil {
			c.dirNodes[dir] = &dirNode{path: dir}
		}
		c.open++
		f = &folder{FS: c, opened: dir, dirNode: c.dirNodes[dir]}
		return nil
	})
	return f, err
}

// MoveFolder durably renames a folder that holds only files, as an operator might. The
// path to must be free. It is neither counted nor hooked, and no call may be under way.
func (c *FS) MoveFolder(from, to string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	from = filepath.Clean(from)
	to = filepath.Clean(to)
	if !c.dirs[from] {
		return &fs.PathError{Op: "move", Path: from, Err: fs.ErrNotExist}
	}
	if err := c.checkName(to); err != nil {
		return &fs.PathError{Op: "move", Path: to, Err: err}
	}
	moved := func(name string) string {
		if filepath.Dir(name) != from {
			return name
		}
		return filepath.Join(to, filepath.Base(name))
	}
	for _, names := range []map[string]*inode{c.names, c.durable} {
		before := maps.Clone(names)
		clear(names)
		for name, n := range before {
			names[moved(name)] = n
		}
	}
	for i := range c.pending {
		c.pending[i].name = moved(c.pending[i].name)
	}
	if p := c.dirNodes[from]; p != nil {
		p.path = to
		c.dirNodes[to] = p
		delete(c.dirNodes, from)
	}
	if access, ok := c.access[from]; ok {
		c.access[to] = access
	}
	c.dirs[to] = true
	c.forgetFolder(from)
	return nil
}

// RemoveFolder durably removes a folder and the files in it, as an operator might. It is
// neither counted nor hooked.
func (c *FS) RemoveFolder(dir string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	dir = filepath.Clean(dir)
	for _, name := range slices.Sorted(maps.Keys(c.names)) {
		if filepath.Dir(name) == dir {
			c.unlink(name)
		}
	}
	c.syncDir(dir)
	c.forgetFolder(dir)
}

// forgetFolder frees the name of an empty folder. The caller holds mu.
func (c *FS) forgetFolder(dir string) {
	if p := c.dirNodes[dir]; p != nil {
		p.path = dir + " (removed)"
	}
	delete(c.dirNodes, dir)
	delete(c.access, dir)
	delete(c.dirs, dir)
}

// locate translates a name under the path that f was opened by to where that folder is now.
func (f *folder) locate(name string) string {
	f.mu.Lock()
	defer f.mu.Unlock()
	name = filepath.Clean(name)
	now := f.dirNode.path
	if f.closed {
		now = f.opened + " (closed)"
	}
	switch f.opened {
	case name:
		return now
	case filepath.Dir(name):
		return filepath.Join(now, filepath.Base(name))
	}
	return name
}

func (f *folder) Create(name string) (env.File, error) { return f.FS.Create(f.locate(name)) }
func (f *folder) Open(name string) (env.File, error)   { return f.FS.Open(f.locate(name)) }
func (f *folder) Edit(name string) (env.File, error)   { return f.FS.Edit(f.locate(name)) }
func (f *folder) Remove(name string) error             { return f.FS.Remove(f.locate(name)) }
func (f *folder) SyncDir(name string) error            { return f.FS.SyncDir(f.locate(name)) }
func (f *folder) SyncFile(name string) error           { return f.FS.SyncFile(f.locate(name)) }
func (f *folder) List(name string) ([]string, error)   { return f.FS.List(f.locate(name)) }

func (f *folder) Rename(from, to string) error { return f.FS.Rename(f.locate(from), f.locate(to)) }
func (f *folder) Link(from, to string) error   { return f.FS.Link(f.locate(from), f.locate(to)) }
func (f *folder) SameFile(a, b string) bool    { return f.FS.SameFile(f.locate(a), f.locate(b)) }

func (f *folder) Lock(name string) (io.Closer, error) {
	if filepath.Dir(name) != f.opened {
		return f.FS.Lock(name)
	}
	return f.lock(f.locate(name), f.dirNode)
}

func (f *folder) Displaced() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.dirNode.path != f.opened && f.hasDir(f.opened)
}

func (f *folder) Access() (fs.FileMode, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.currentAccess(), nil
}

func (f *folder) Restrict(access fs.FileMode) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.access[f.dirNode.path] = f.currentAccess() & access
	return nil
}

// currentAccess returns the folder's permissions. f.mu must be held.
func (f *folder) currentAccess() fs.FileMode {
	if access, ok := f.access[f.dirNode.path]; ok {
		return access
	}
	return fs.ModePerm
}

func (f *folder) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return &fs.PathError{Op: "close", Path: f.opened, Err: fs.ErrClosed}
	}
	f.closed = true
	f.open--
	return nil
}
