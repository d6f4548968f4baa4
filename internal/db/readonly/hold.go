package readonly

import (
	"cmp"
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

// Held is a database's directory as of one manifest. That manifest's files are open, so they stay
// readable whatever the writer removes. A file that is not held was lost, not removed by the writer.
//
// As an env.FS it shows only the held files. It is not safe for concurrent use.
type Held struct {
	env.FS
	// Manifest is nil only after HoldCorrupt. ManifestErr then says why, and no file is held.
	Manifest    *manifest.Manifest
	ManifestErr error
	// Names is set by HoldCorrupt. It lists the directory, after Manifest was read and before
	// the WAL segments were opened.
	Names []string

	dir            string
	tolerateDamage bool
	alreadyOpen    OpenFiles           // may be nil
	sstables       map[string]env.File // by name; Open hands each over to its caller
	segments       map[string]env.File // of the WAL, by name
	// nextSegment is the number after the last of the consecutive segments from Manifest.Log on.
	nextSegment uint64
}

// maxAttempts bounds how often Hold starts again because the writer was quicker.
const maxAttempts = 1000

// errManifestReplaced means that the writer may have removed a file before it could be opened.
var errManifestReplaced = errors.New("the manifest was replaced")

// OpenFiles returns the numbers of those of a manifest's SSTables that the caller has open.
type OpenFiles func(*manifest.Manifest) map[uint64]bool

// Hold opens the files that dir's manifest needs. Unless there is an error the caller must Close
// the result.
func Hold(disk env.FS, dir string) (*Held, error) { return HoldNew(disk, dir, nil) }

// HoldNew is Hold for a caller who has some of the SSTables open already. Those are not held.
func HoldNew(disk env.FS, dir string, alreadyOpen OpenFiles) (*Held, error) {
	m, err := ReadManifest(disk, dir)
	if err != nil {
		return nil, err
	}
	return hold(&Held{FS: disk, dir: dir, Manifest: m, alreadyOpen: alreadyOpen})
}

// HoldCorrupt is Hold for tools that report or repair damage. It tolerates a manifest that is lost
// or unreadable, and files that cannot be opened. Read the result through Held.Overlay.
func HoldCorrupt(disk env.FS, dir string) (*Held, error) {
	h := &Held{FS: disk, dir: dir, tolerateDamage: true}
	h.Manifest, h.ManifestErr = manifest.Read(disk, dir)
	if h.Manifest != nil {
		return hold(h)
	}
	names, err := disk.List(dir)
	if err != nil {
		return nil, err
	}
	h.Names = names
	return h, nil
}

// hold follows the writer from manifest to manifest until h has all the files of one. Each attempt
// keeps the SSTables of the last, so all but the first are quick, however large the database is.
func hold(h *Held) (*Held, error) {
	h.segments = map[string]env.File{}
	for range maxAttempts {
		err := h.tryHold()
		if err == nil {
			return h, nil
		}
		if !errors.Is(err, errManifestReplaced) {
			h.Close()
			return nil, err
		}
	}
	h.Close()
	return nil, TooFast(h.dir)
}

// TooFast returns the error of a reader that has given up on catching the writer.
func TooFast(dir string) error {
	return fmt.Errorf("database %s changes faster than it can be opened: %w", dir, errs.ErrConflict)
}

// tryHold opens the files of h.Manifest, and then reads the manifest again. If the writer may have
// removed one of them first, it sets h.Manifest to the new one and returns errManifestReplaced.
func (h *Held) tryHold() error {
	missing, err := h.openSSTables()
	if err != nil {
		return err
	}
	if err := h.openSegments(); err != nil {
		return err
	}
	latest, err := manifest.Read(h.FS, h.dir)
	if err != nil && h.tolerateDamage {
		return nil // there is no later manifest to follow
	}
	if err != nil {
		return err
	}
	// A missing file that is still listed was not removed by the writer. Whoever reads it reports it.
	for _, f := range latest.Files {
		delete(missing, f.Number)
	}
	if len(missing) > 0 || latest.Log != h.Manifest.Log {
		h.Manifest = latest
		return errManifestReplaced
	}
	return nil
}

// openSSTables holds the SSTables of h.Manifest and no others. It returns the numbers of those
// that it did not find.
func (h *Held) openSSTables() (missing map[uint64]bool, err error) {
	earlier := h.sstables
	defer closeAll(earlier)
	h.sstables = map[string]env.File{}
	missing = map[uint64]bool{}
	var skipped map[uint64]bool
	if h.alreadyOpen != nil {
		skipped = h.alreadyOpen(h.Manifest)
	}
	for _, f := range h.Manifest.Files {
		if skipped[f.Number] {
			continue
		}
		name := sstable.Name(f.Number)
		if file := earlier[name]; file != nil {
			h.sstables[name] = file
			delete(earlier, name)
			continue
		}
		found, err := h.openInto(h.sstables, name)
		if err != nil {
			return nil, err
		}
		if found {
			h.sstables[name] = env.Retain(h.sstables[name])
		} else {
			missing[f.Number] = true
		}
	}
	return missing, nil
}

// openSegments holds the WAL segments from h.Manifest.Log on.
func (h *Held) openSegments() error {
	closeAll(h.segments)
	hasWAL := h.Manifest.Log != 0
	if !hasWAL && !h.tolerateDamage {
		return nil
	}
	// A segment after a gap in the numbers is evidence of corruption, so it is held too. The
	// directory is listed first, so that one which the writer creates meanwhile is not taken for that.
	names, err := h.FS.List(h.dir)
	if err != nil {
		return err
	}
	if h.tolerateDamage {
		h.Names = names
	}
	if !hasWAL {
		return nil
	}
	for h.nextSegment = h.Manifest.Log; ; h.nextSegment++ {
		found, err := h.openInto(h.segments, wal.Name(h.nextSegment))
		if err != nil {
			return err
		}
		if !found {
			break
		}
	}
	for _, name := range names {
		if number, ok := wal.ParseName(name); ok && number > h.nextSegment {
			if _, err := h.openInto(h.segments, name); err != nil {
				return err
			}
		}
	}
	return nil
}

// openInto opens a file and puts it in files, unless it is there already. If damage is tolerated,
// any failure counts as not found; the error recurs when the file is opened through Overlay.
func (h *Held) openInto(files map[string]env.File, name string) (found bool, err error) {
	if files[name] != nil {
		return true, nil
	}
	file, err := h.FS.Open(filepath.Join(h.dir, name))
	switch {
	case err == nil:
		files[name] = file
		return true, nil
	case h.tolerateDamage || errors.Is(err, fs.ErrNotExist):
		return false, nil
	}
	return false, err
}

// Open returns a held file. An SSTable can be opened only once: it becomes the caller's, and
// outlives h. A WAL segment is valid until h is closed.
func (h *Held) Open(path string) (env.File, error) {
	name := filepath.Base(path)
	if file := h.sstables[name]; file != nil {
		delete(h.sstables, name)
		return file, nil
	}
	if file := h.segments[name]; file != nil {
		return sharedFile{file}, nil
	}
	return nil, &fs.PathError{Op: "open", Path: path, Err: fs.ErrNotExist}
}

// List returns the names of the held WAL segments.
func (h *Held) List(string) ([]string, error) { return slices.Sorted(maps.Keys(h.segments)), nil }

// Overlay returns the underlying file system with the held files laid over it. Through it each of
// those can be opened any number of times, and is valid until h is closed.
func (h *Held) Overlay() env.FS { return overlayFS{FS: h.FS, held: h} }

type overlayFS struct {
	env.FS
	held *Held
}

func (o overlayFS) Open(path string) (env.File, error) {
	name := filepath.Base(path)
	file := cmp.Or(o.held.sstables[name], o.held.segments[name])
	if file == nil || path != filepath.Join(o.held.dir, name) {
		return o.FS.Open(path)
	}
	return sharedFile{file}, nil
}

// SyncWAL makes durable what has been read of the held WAL segments, so that the reader shows
// no commit that a power loss could undo. The writer's own sync may still be under way.
func (h *Held) SyncWAL() {
	for _, name := range slices.Sorted(maps.Keys(h.segments)) {
		_ = h.segments[name].SyncForeign() // a disk that is read-only or failing can still be read
	}
}

// Recheck is called after the held WAL has been replayed, with the error of that replay. It returns
// the error again unless the writer's progress explains it. It also reports whether the schema has
// changed since Hold, in which case the end of the WAL may belong to a later manifest.
func (h *Held) Recheck(replayErr error) (schemaChanged bool, _ error) {
	m := h.Manifest
	if m.Log == 0 {
		return false, replayErr
	}
	// The last held segment may by now point to one that was created after Hold. Replay reports
	// that one as missing. The reader does not follow it, or it might never catch up.
	next := filepath.Join(h.dir, wal.Name(h.nextSegment))
	damage, _ := errors.AsType[*errs.Corruption](replayErr)
	failedAtNext := damage != nil && damage.File == next && h.nextSegment > m.Log
	nextNotHeld := failedAtNext && errors.Is(replayErr, fs.ErrNotExist)
	if nextNotHeld && exists(h.FS, next) {
		replayErr = nil
	}
	latest, err := manifest.Read(h.FS, h.dir)
	if err != nil {
		return false, err
	}
	if nextNotHeld && latest.Log != m.Log { // it may have been flushed and removed already
		replayErr = nil
	}
	return latest.Changes != m.Changes, replayErr
}

func exists(disk env.FS, path string) bool {
	file, err := disk.Open(path)
	if err == nil {
		_ = file.Close() // it was not even read
	}
	return err == nil
}

// Close closes the files that Open has not handed over.
func (h *Held) Close() {
	closeAll(h.sstables)
	closeAll(h.segments)
}

// closeAll closes in order of name, so that a seeded test repeats exactly.
func closeAll(files map[string]env.File) {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		_ = files[name].Close() // it was only read
	}
	clear(files)
}

// sharedFile is a held file whose Close does nothing.
type sharedFile struct{ env.File }

func (sharedFile) Close() error { return nil }
