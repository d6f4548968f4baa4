package readonly

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/format/manifest"
	"github.com/ringstone/ringstone/sstable"
	"github.com/ringstone/ringstone/wal"
)

// Held is a database's folder as of one manifest. Its files are open, so they stay
// readable whatever the writer removes. A file that it lacks is truly missing.
type Held struct {
	env.FS
	dir      string
	Manifest *manifest.Manifest
	// tables and segments are by name. A table's file is handed over when it is opened.
	tables, segments map[string]env.File
	// nextSegment is the first that did not follow on from the manifest's.
	nextSegment uint64
}

// holdRounds bounds how often a reader finds that the writer was quicker.
const holdRounds = 1000

// Hold opens the files that dir's manifest needs. Each round keeps the tables' files of
// the last, so all but the first take a few calls, however large the database is. Unless
// there is an error the caller must Close the result.
func Hold(disk env.FS, dir string) (_ *Held, err error) {
	h := &Held{FS: disk, dir: dir, tables: map[string]env.File{}, segments: map[string]env.File{}}
	if h.Manifest, err = ReadManifest(disk, dir); err != nil {
		return nil, err
	}
	for range holdRounds {
		var done bool
		if done, err = h.round(); done {
			return h, nil
		} else if err != nil {
			h.Close()
			return nil, err
		}
	}
	h.Close()
	return nil, TooFast(dir)
}

// TooFast returns the error of a reader that has given up on catching the writer.
func TooFast(dir string) error {
	return fmt.Errorf("database %s changes faster than it can be opened: %w", dir, errs.ErrConflict)
}

// round reports whether h has its manifest's files. If not, it moves on to a later one.
func (h *Held) round() (done bool, err error) {
	missing, err := h.openTables()
	if err == nil {
		err = h.openSegments()
	}
	if err != nil {
		return false, err
	}
	// The writer removes only what a later manifest has let go of.
	now, err := manifest.Read(h.FS, h.dir)
	if err != nil {
		return false, err
	}
	for _, f := range now.Files {
		delete(missing, f.Number)
	}
	if done = len(missing) == 0 && now.Log == h.Manifest.Log; !done {
		h.Manifest = now
	}
	return done, nil
}

func (h *Held) openTables() (missing map[uint64]bool, err error) {
	earlier := h.tables
	defer closeAll(earlier)
	h.tables = map[string]env.File{}
	missing = map[uint64]bool{}
	for _, f := range h.Manifest.Files {
		name := sstable.Name(f.Number)
		if file := earlier[name]; file != nil {
			h.tables[name] = file
			delete(earlier, name)
			continue
		}
		found, err := h.take(h.tables, name)
		if err != nil {
			return nil, err
		}
		if found {
			h.tables[name] = env.Keep(h.tables[name])
		} else {
			missing[f.Number] = true
		}
	}
	return missing, nil
}

func (h *Held) openSegments() error {
	closeAll(h.segments)
	if h.Manifest.Log == 0 {
		return nil
	}
	// A segment beyond a gap is evidence of damage. The listing comes first, so that
	// none begun later can pass for such.
	names, err := h.FS.List(h.dir)
	if err != nil {
		return err
	}
	for h.nextSegment = h.Manifest.Log; ; h.nextSegment++ {
		if found, err := h.take(h.segments, wal.Name(h.nextSegment)); err != nil {
			return err
		} else if !found {
			break
		}
	}
	for _, name := range names {
		if number, ok := wal.ParseName(name); ok && number > h.nextSegment {
			if _, err := h.take(h.segments, name); err != nil {
				return err
			}
		}
	}
	return nil
}

// take puts a file in files, unless it is there already or does not exist.
func (h *Held) take(files map[string]env.File, name string) (found bool, err error) {
	if files[name] != nil {
		return true, nil
	}
	file, err := h.FS.Open(filepath.Join(h.dir, name))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err == nil {
		files[name] = file
	}
	return err == nil, err
}

// Open returns a held file.
func (h *Held) Open(path string) (env.File, error) {
	name := filepath.Base(path)
	if file := h.tables[name]; file != nil {
		delete(h.tables, name)
		return file, nil
	}
	if file := h.segments[name]; file != nil {
		return lent{file}, nil
	}
	return nil, &fs.PathError{Op: "open", Path: path, Err: fs.ErrNotExist}
}

// List returns the names of the held segments.
func (h *Held) List(string) ([]string, error) { return slices.Sorted(maps.Keys(h.segments)), nil }

// SyncLog makes durable what has been read of the held segments, so that the reader shows
// no commit that a power loss takes back. The writer's own sync may still be under way.
func (h *Held) SyncLog() {
	for _, name := range slices.Sorted(maps.Keys(h.segments)) {
		_ = h.segments[name].SyncForeign() // a disk that is read-only or failing can still be read
	}
}

// Recheck is called once the held log has been replayed, with the error of that. It
// returns the error unless the writer's progress explains it, and reports whether the
// schema has changed, in which case the end of the log may belong to a later manifest.
func (h *Held) Recheck(err error) (altered bool, _ error) {
	m := h.Manifest
	if m.Log == 0 {
		return false, err
	}
	// The log may by now lead on to a segment that was begun after the hold. The reader
	// does not follow it, or it might never catch up.
	next := filepath.Join(h.dir, wal.Name(h.nextSegment))
	damage, _ := errors.AsType[*errs.Damage](err)
	leadsOn := damage != nil && damage.File == next && h.nextSegment > m.Log && errors.Is(err, fs.ErrNotExist)
	if leadsOn && exists(h.FS, next) {
		err = nil
	}
	now, readErr := manifest.Read(h.FS, h.dir)
	if readErr != nil {
		return false, readErr
	}
	if leadsOn && now.Log != m.Log { // it has come and gone
		err = nil
	}
	return now.Changes != m.Changes, err
}

func exists(disk env.FS, path string) bool {
	file, err := disk.Open(path)
	if err == nil {
		_ = file.Close() // it was not even read
	}
	return err == nil
}

// Close lets go of all that has not been handed over.
func (h *Held) Close() {
	closeAll(h.tables)
	closeAll(h.segments)
}

// closeAll closes in order of name, so that a history can be repeated.
func closeAll(files map[string]env.File) {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		_ = files[name].Close() // it was only read
	}
	clear(files)
}

// lent is a file that stays open for its owner.
type lent struct{ env.File }

func (lent) Close() error { return nil }
