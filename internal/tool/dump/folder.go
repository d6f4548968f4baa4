package dump

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/format/manifest"
	"github.com/ringstone/ringstone/sstable"
	"github.com/ringstone/ringstone/wal"
)

// Folder is a database's folder as of one manifest. It holds that manifest's files open,
// so they can be read however slowly, and whatever a writer removes meanwhile.
type Folder struct {
	Dir string
	// Env opens the held files by their paths.
	Env env.Env
	// Manifest is nil if it could not be read, and ManifestErr then says why.
	Manifest    *manifest.Manifest
	ManifestErr error
	// Spare has the schemas that the reserve has, if Manifest is nil.
	Spare []*schema.Table
	// Files and Segments are the numbers of all the SSTables that are there, and of the
	// segments of the log, in order.
	Files, Segments []uint64

	// Unused names the SSTables and then the segments that Manifest has no use for.
	Unused []string

	held *heldFS
}

// attempts bounds how often a folder is opened again because of its writer.
const attempts = 100

// Pin opens a folder, however damaged.
func Pin(e env.Env, dir string) (*Folder, error) {
	if err := e.Check(); err != nil {
		return nil, err
	}
	for range attempts {
		f := &Folder{Dir: dir, held: &heldFS{FS: e.FS(), files: map[string]env.File{}}}
		f.Env = env.New(f.held, nil)
		if err := f.list(); err != nil {
			return nil, err
		}
		// A missing file counts only if the writer cannot have removed it.
		if f.hold() || f.later() == nil {
			return f, nil
		}
		f.Close()
	}
	return nil, fmt.Errorf("%s: database changes faster than it can be opened: %w", dir, errs.ErrConflict)
}

func (f *Folder) list() error {
	if f.Manifest, f.ManifestErr = manifest.Read(f.held, f.Dir); f.Manifest == nil {
		f.Spare = manifest.SpareSchemas(f.held, f.Dir)
	}
	names, err := f.held.List(f.Dir)
	for _, name := range names {
		if n, ok := sstable.ParseName(name); ok {
			f.Files = append(f.Files, n)
		} else if n, ok := wal.ParseName(name); ok && (f.Manifest == nil || f.Manifest.Log != 0 && n > f.Manifest.Log) {
			f.Segments = append(f.Segments, n)
		}
	}
	f.Unused = unused(f.Manifest, names)
	if f.Manifest != nil && f.Manifest.Log != 0 {
		f.Segments = append(f.Segments, f.Manifest.Log)
	}
	slices.Sort(f.Files)
	slices.Sort(f.Segments)
	switch {
	case !errors.Is(f.ManifestErr, fs.ErrNotExist):
	case len(f.Files)+len(f.Segments) == 0:
		f.ManifestErr = fmt.Errorf("%s: %w", f.Dir, errs.ErrNoDatabase)
	default:
		f.ManifestErr = errs.Damaged(filepath.Join(f.Dir, manifest.Name), 0, "file is missing")
	}
	return err
}

func unused(m *manifest.Manifest, names []string) []string {
	if m == nil {
		return nil
	}
	listed := map[uint64]bool{}
	for _, file := range m.Files {
		listed[file.Number] = true
	}
	var files, segments []string
	for _, name := range slices.Sorted(slices.Values(names)) {
		if n, ok := sstable.ParseName(name); ok && !listed[n] {
			files = append(files, name)
		} else if n, ok := wal.ParseName(name); ok && (m.Log == 0 || n < m.Log) {
			segments = append(segments, name)
		}
	}
	return append(files, segments...)
}

// hold opens what the manifest names, and reports whether all of it was there.
func (f *Folder) hold() bool {
	if f.Manifest == nil {
		return true
	}
	whole := true
	for _, n := range f.Segments {
		whole = f.held.hold(filepath.Join(f.Dir, wal.Name(n))) && whole
	}
	for _, file := range f.Manifest.Files {
		path := f.Path(file.Number)
		whole = f.held.hold(path) && whole
		if held := f.held.files[path]; held != nil {
			f.held.files[path] = env.Keep(held)
		}
	}
	return whole
}

// later returns the manifest that a writer has put in the place of f's, or nil.
func (f *Folder) later() *manifest.Manifest {
	m, err := manifest.Read(f.held, f.Dir)
	if err != nil || f.Manifest == nil || string(m.Encode()) == string(f.Manifest.Encode()) {
		return nil
	}
	return m
}

// Path returns the path of an SSTable.
func (f *Folder) Path(number uint64) string { return filepath.Join(f.Dir, sstable.Name(number)) }

// Close lets go of the files.
func (f *Folder) Close() {
	for _, file := range f.held.files {
		_ = file.Close() // it was only read
	}
}

// heldFS opens some files from descriptors that it has kept.
type heldFS struct {
	env.FS
	files map[string]env.File
}

// hold reports whether the file is there. Any other error comes again when it is opened.
func (h *heldFS) hold(path string) bool {
	file, err := h.Open(path)
	if err == nil && h.files[path] == nil {
		h.files[path] = file
	}
	return !errors.Is(err, fs.ErrNotExist)
}

func (h *heldFS) Open(path string) (env.File, error) {
	if file := h.files[path]; file != nil {
		return heldFile{file}, nil
	}
	return h.FS.Open(path)
}

type heldFile struct{ env.File }

func (heldFile) Close() error { return nil }
