package env

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// osFolder is the operating system's Folder.
type osFolder struct {
	osFS
	held *heldFolder
}

// heldFolder is a namespace in which one folder is reached by its handle.
type heldFolder struct {
	root *os.Root
	path string // the clean path that it was opened by
	// resolved is that path without its symbolic links, for the calls that take no handle.
	resolved string
	access   fs.FileMode // masks the permissions of new files
	// exposed is set if the folder could not be restricted, so that only its files' own
	// permissions keep others out.
	exposed bool
}

func (osFS) OpenFolder(dir string) (Folder, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil {
		resolved = dir // Windows cannot resolve every kind of mount
	}
	held := &heldFolder{root: root, path: filepath.Clean(dir), resolved: resolved, access: fs.ModePerm}
	return osFolder{osFS: osFS{names: held}, held: held}, nil
}

func (f osFolder) Close() error { return f.held.root.Close() }

func (f osFolder) Displaced() bool {
	held, err := f.held.stat(f.held.path)
	if err != nil {
		return false
	}
	atPath, err := os.Stat(f.held.path)
	return err == nil && !os.SameFile(held, atPath)
}

// Lock locks the file as well as the folder, since earlier releases lock only the file.
func (f osFolder) Lock(name string) (io.Closer, error) {
	file, err := f.osFS.Lock(name)
	base, inside := f.held.locate(name)
	if err != nil || !inside {
		return file, err
	}
	folder, err := f.held.lock(base)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return closers{folder, file}, nil
}

// closers closes its elements in order.
type closers []io.Closer

func (all closers) Close() (err error) {
	for _, c := range all {
		err = errors.Join(err, c.Close())
	}
	return err
}

func (f osFolder) Access() (fs.FileMode, error) {
	folder, err := f.held.stat(f.held.path)
	if err != nil {
		return 0, err
	}
	names, err := f.List(f.held.path)
	if err != nil {
		return 0, err
	}
	// A class of users needs the right to enter the folder, and to read each file.
	readers := (modeForOwnGroup(folder) & 0o011) << 2
	for _, name := range names {
		if file, err := f.held.root.Stat(name); err == nil && file.Mode().IsRegular() {
			readers &= modeForOwnGroup(file)
		}
	}
	// Widen each read bit to the whole of its class.
	return 0o700 | readers | readers>>1 | readers>>2, nil
}

// modeForOwnGroup returns a file's permissions as they apply to the process's own group, which new
// files get. If the file belongs to another group, the group bits are limited to those for others.
func modeForOwnGroup(file fs.FileInfo) fs.FileMode {
	mode := file.Mode().Perm()
	if isOfOwnGroup(file) {
		return mode
	}
	others := mode & 0o007
	return mode&^0o070 | mode&(others<<3)
}

func (f osFolder) Restrict(access fs.FileMode) error {
	folder, err := f.held.stat(f.held.path)
	if err != nil {
		return err
	}
	f.held.access = access
	if excess := folder.Mode().Perm() &^ access; excess != 0 {
		// The folder may be another user's, or on a file system without permissions.
		f.held.exposed = f.held.root.Chmod(".", folder.Mode()&^excess) != nil
	}
	return nil
}

// locate returns the name within the folder of the folder itself, or of a file directly in it.
func (h *heldFolder) locate(path string) (name string, inside bool) {
	path = filepath.Clean(path)
	if path == h.path {
		return ".", true
	}
	return filepath.Base(path), filepath.Dir(path) == h.path
}

// withPath puts the whole path in an error of os.Root, which has only the last element.
func withPath(err error, path string) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return pathError(failure.Op, path, failure.Err)
	}
	return err
}

func (h *heldFolder) openFile(path string, flag int) (*os.File, error) {
	name, inside := h.locate(path)
	if !inside {
		return openFile(path, flag)
	}
	f, err := h.root.OpenFile(name, flag, fileMode&h.access)
	if flag&os.O_CREATE != 0 && errors.Is(err, fs.ErrNotExist) {
		return nil, pathError("create", path, ErrRemoved)
	}
	return f, withPath(err, path)
}

func (h *heldFolder) openDir(path string) (*os.File, error) {
	name, inside := h.locate(path)
	if !inside {
		return os.Open(path)
	}
	f, err := h.root.Open(name)
	return f, withPath(err, path)
}

func (h *heldFolder) stat(path string) (fs.FileInfo, error) {
	name, inside := h.locate(path)
	if !inside {
		return os.Stat(path)
	}
	info, err := h.root.Stat(name)
	return info, withPath(err, path)
}

func (h *heldFolder) remove(path string) error {
	name, inside := h.locate(path)
	if !inside {
		return os.Remove(path)
	}
	return withPath(h.root.Remove(name), path)
}

func (h *heldFolder) rename(from, to string) error {
	source, fromInside := h.locate(from)
	target, toInside := h.locate(to)
	switch {
	case !fromInside && !toInside:
		return rename(from, to)
	case !fromInside || !toInside:
		return &os.LinkError{Op: "rename", Old: from, New: to, Err: errors.ErrUnsupported}
	}
	err := h.renameWithin(source, target)
	if failure, ok := errors.AsType[*os.LinkError](err); ok {
		return &os.LinkError{Op: "rename", Old: from, New: to, Err: failure.Err}
	}
	return err
}

func (h *heldFolder) link(from, to string) error {
	source, fromInside := h.locate(from)
	target, toInside := h.locate(to)
	var err error
	switch {
	case fromInside && toInside:
		err = h.root.Link(source, target)
	case fromInside:
		err = errors.ErrUnsupported
	case !toInside:
		return os.Link(from, to)
	case h.exposed:
		err = fs.ErrPermission // a link has the permissions of the file that it shares
	default:
		err = h.linkInto(from, target)
	}
	if err != nil {
		return &os.LinkError{Op: "link", Old: from, New: to, Err: err}
	}
	return nil
}

func (h *heldFolder) syncDir(path string) error {
	if filepath.Clean(path) != h.path {
		return syncDir(path)
	}
	return h.sync()
}
