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
	"github.com/ringstone/ringstone/internal/db/readonly"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/format/manifest"
	"github.com/ringstone/ringstone/sstable"
	"github.com/ringstone/ringstone/wal"
)

// Folder is a database's directory as of one manifest. It holds that manifest's files open,
// so they can be read however slowly, and whatever a writer removes meanwhile.
type Folder struct {
	Dir string
	// Env opens the held files by their paths, and any other from the disk.
	Env env.Env
	// Manifest is nil if it could not be read, and ManifestErr then says why.
	Manifest    *manifest.Manifest
	ManifestErr error
	// Spare is the copy of the schemas in the RESERVE file. It is read only if Manifest is nil.
	Spare []*schema.Table
	// Files has the numbers of all the SSTables in the directory, and Segments those of the
	// WAL segments to replay. Both are in order.
	Files, Segments []uint64
	// Unused names the obsolete files: first the SSTables, then the WAL segments.
	Unused []string

	held *readonly.Held
}

// Pin opens a database's directory, however damaged. The caller must Close it.
func Pin(e env.Env, dir string) (*Folder, error) {
	if err := e.Check(); err != nil {
		return nil, err
	}
	held, err := readonly.HoldCorrupt(e.FS(), dir)
	if err != nil {
		return nil, err
	}
	f := &Folder{
		Dir:         dir,
		Env:         env.New(held.Overlay(), nil),
		Manifest:    held.Manifest,
		ManifestErr: held.ManifestErr,
		held:        held,
	}
	f.noteFiles(held.Names)
	if f.Manifest == nil {
		f.Spare = manifest.SpareSchemas(e.FS(), dir)
	} else {
		f.Unused = slices.Concat(version.Obsolete(f.Manifest, held.Names))
	}
	if errors.Is(f.ManifestErr, fs.ErrNotExist) {
		f.ManifestErr = f.missingManifestError()
	}
	return f, nil
}

// noteFiles sets Files and Segments from a listing of the directory.
func (f *Folder) noteFiles(names []string) {
	m := f.Manifest
	if m != nil && m.Log != 0 {
		f.Segments = []uint64{m.Log} // even if it is missing, so that replay reports that
	}
	for _, name := range names {
		if number, ok := sstable.ParseName(name); ok {
			f.Files = append(f.Files, number)
		}
		number, isSegment := wal.ParseName(name)
		replayed := m == nil || m.Replays(number)
		if isSegment && replayed {
			f.Segments = append(f.Segments, number)
		}
	}
	slices.Sort(f.Files)
	slices.Sort(f.Segments)
	f.Segments = slices.Compact(f.Segments)
}

// missingManifestError tells a database that has lost its manifest from a directory that has no database.
func (f *Folder) missingManifestError() error {
	if len(f.Files)+len(f.Segments) == 0 {
		return fmt.Errorf("%s: %w", f.Dir, errs.ErrNoDatabase)
	}
	return errs.Corrupt(filepath.Join(f.Dir, manifest.Name), 0, "file is missing")
}

// flushedSincePin reports whether a writer has flushed a WAL segment since f was opened.
func (f *Folder) flushedSincePin(segment uint64) bool {
	if f.Manifest == nil {
		return false
	}
	latest, err := manifest.Read(f.Env.FS(), f.Dir)
	return err == nil && latest.Log != f.Manifest.Log && !latest.Replays(segment)
}

// Path returns the path of an SSTable.
func (f *Folder) Path(number uint64) string { return filepath.Join(f.Dir, sstable.Name(number)) }

// Close closes the held files.
func (f *Folder) Close() { f.held.Close() }
