package env

import (
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"sync"

	"github.com/ringstone/ringstone/internal/base/errs"
)

// Memory returns an empty file system that lives in memory. Syncing does
// nothing, and a file's bytes are freed once it is removed and closed.
func Memory() FS {
	return &memoryFS{files: map[string]*memoryData{}, dirs: map[string]bool{}, locked: map[string]bool{}}
}

// memoryFS keys its maps by clean path.
type memoryFS struct {
	mu     sync.Mutex // guards the maps
	files  map[string]*memoryData
	dirs   map[string]bool
	locked map[string]bool
}

func pathError(op, name string, err error) error {
	return &fs.PathError{Op: op, Path: name, Err: err}
}

// hasDir counts the roots, "." and "/", as always present.
func (m *memoryFS) hasDir(dir string) bool { return m.dirs[dir] || dir == filepath.Dir(dir) }

// link gives data a clean name. The caller holds mu.
func (m *memoryFS) link(op, name string, data *memoryData) error {
	if !m.hasDir(filepath.Dir(name)) {
		return pathError(op, name, fs.ErrNotExist)
	}
	if m.hasDir(name) {
		return pathError(op, name, fs.ErrExist)
	}
	m.files[name] = data
	return nil
}

// children returns the names in a clean folder. The caller holds mu.
func (m *memoryFS) children(dir string) []string {
	var names []string
	for name := range m.files {
		if filepath.Dir(name) == dir {
			names = append(names, filepath.Base(name))
		}
	}
	for name := range m.dirs {
		if filepath.Dir(name) == dir {
			names = append(names, filepath.Base(name))
		}
	}
	slices.Sort(names)
	return names
}

func (m *memoryFS) Create(name string) (File, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	data := new(memoryData)
	if err := m.link("create", filepath.Clean(name), data); err != nil {
		return nil, err
	}
	return newMemoryFile(name, data, true), nil
}

func (m *memoryFS) Open(name string) (File, error) { return m.open(name, false) }

func (m *memoryFS) Edit(name string) (File, error) { return m.open(name, true) }

func (m *memoryFS) open(name string, writable bool) (File, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	data := m.files[filepath.Clean(name)]
	if data == nil {
		return nil, pathError("open", name, fs.ErrNotExist)
	}
	if writable && m.countNames(data) > 1 {
		return nil, pathError("open", name, fs.ErrExist)
	}
	return newMemoryFile(name, data, writable), nil
}

// countNames is called with mu held.
func (m *memoryFS) countNames(data *memoryData) (n int) {
	for _, other := range m.files {
		if other == data {
			n++
		}
	}
	return n
}

func (m *memoryFS) Remove(name string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	name = filepath.Clean(name)
	switch {
	case m.files[name] != nil:
		delete(m.files, name)
	case !m.dirs[name]:
		return pathError("remove", name, fs.ErrNotExist)
	case len(m.children(name)) > 0:
		return pathError("remove", name, fs.ErrExist)
	default:
		delete(m.dirs, name)
	}
	return nil
}

func (m *memoryFS) Rename(from, to string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	from = filepath.Clean(from)
	to = filepath.Clean(to)
	data := m.files[from]
	if data == nil {
		return pathError("rename", from, fs.ErrNotExist)
	}
	if err := m.link("rename", to, data); err != nil || from == to {
		return err
	}
	delete(m.files, from)
	return nil
}

func (m *memoryFS) Link(from, to string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	from = filepath.Clean(from)
	to = filepath.Clean(to)
	switch {
	case m.files[from] == nil:
		return pathError("link", from, fs.ErrNotExist)
	case m.files[to] != nil:
		return pathError("link", to, fs.ErrExist)
	}
	return m.link("link", to, m.files[from])
}

func (m *memoryFS) SameFile(a, b string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	a = filepath.Clean(a)
	b = filepath.Clean(b)
	sameFile := m.files[a] != nil && m.files[a] == m.files[b]
	sameDir := a == b && m.hasDir(a)
	return sameFile || sameDir
}

func (m *memoryFS) MkdirAll(dir string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	var missing []string
	for dir = filepath.Clean(dir); !m.hasDir(dir); dir = filepath.Dir(dir) {
		if m.files[dir] != nil {
			return pathError("mkdir", dir, fs.ErrExist)
		}
		missing = append(missing, dir)
	}
	for _, dir := range missing {
		m.dirs[dir] = true
	}
	return nil
}

func (m *memoryFS) List(dir string) ([]string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	dir = filepath.Clean(dir)
	if !m.hasDir(dir) {
		return nil, pathError("list", dir, fs.ErrNotExist)
	}
	return m.children(dir), nil
}

func (m *memoryFS) SyncDir(dir string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.hasDir(filepath.Clean(dir)) {
		return pathError("sync", dir, fs.ErrNotExist)
	}
	return nil
}

func (m *memoryFS) SyncFile(name string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.files[filepath.Clean(name)] == nil {
		return pathError("sync", name, fs.ErrNotExist)
	}
	return nil
}

func (m *memoryFS) Lock(name string) (io.Closer, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	name = filepath.Clean(name)
	if m.locked[name] {
		return nil, pathError("lock", name, errs.ErrLocked)
	}
	if m.files[name] == nil {
		if err := m.link("lock", name, new(memoryData)); err != nil {
			return nil, err
		}
	}
	m.locked[name] = true
	return &memoryLock{fs: m, name: name}, nil
}

func (m *memoryFS) CreateCost(string) int64 { return 0 }

func (m *memoryFS) OpenFolder(dir string) (Folder, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.hasDir(filepath.Clean(dir)) {
		return nil, pathError("open", dir, fs.ErrNotExist)
	}
	return memoryFolder{m}, nil
}

// memoryFolder has nothing to hold or to hide, since no one else can reach the folder.
type memoryFolder struct{ *memoryFS }

func (memoryFolder) Close() error                 { return nil }
func (memoryFolder) Displaced() bool              { return false }
func (memoryFolder) Access() (fs.FileMode, error) { return fs.ModePerm, nil }
func (memoryFolder) Restrict(fs.FileMode) error   { return nil }

type memoryLock struct {
	fs     *memoryFS
	name   string
	closed bool // guarded by fs.mu
}

func (l *memoryLock) Close() error {
	l.fs.mu.Lock()
	defer l.fs.mu.Unlock()
	if l.closed {
		return pathError("unlock", l.name, fs.ErrClosed)
	}
	l.closed = true
	delete(l.fs.locked, l.name)
	return nil
}
