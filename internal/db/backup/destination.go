package backup

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/db/readonly"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/format/manifest"
)

// ErrNewer refuses to replace a backup that may be the only copy of some commits.
var ErrNewer = errors.New("it holds a backup with commits that this database lacks")

// destination is the directory of a backup that is being made.
type destination struct {
	Target
	// local is set if the database's files are on the same FS.
	local    bool
	current  *manifest.Manifest // the one in the directory, or nil
	counters manifest.Counters  // of the manifest that will replace it
	stats    Stats
}

func (d *destination) path(name string) string { return filepath.Join(d.Dir, name) }

func (d *destination) refuse(why string) error {
	return fmt.Errorf("%w: cannot back up to %s: it %s", errs.ErrInvalid, d.Dir, why)
}

// claim locks the directory and prepares it. It checks the directory before it creates the lock
// file, so that one which is refused is left as it was.
func (d *destination) claim(access fs.FileMode) (io.Closer, error) {
	if err := d.inspect(); err != nil {
		return nil, err
	}
	lock, err := manifest.LockFolder(d.FS, d.Dir)
	if errors.Is(err, errs.ErrLocked) {
		return nil, fmt.Errorf("cannot back up to %s: %w", d.Dir, errs.ErrLocked)
	}
	if err != nil {
		return nil, err
	}
	d.FS = lock
	if err := d.prepare(); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	if err := lock.Restrict(access); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return lock, nil
}

// inspect reads the directory's manifest, and checks that all it holds may be replaced.
func (d *destination) inspect() (err error) {
	d.current = nil
	names, err := d.FS.List(d.Dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return fmt.Errorf("cannot back up to %s: %w", d.Dir, err)
	case slices.Contains(names, manifest.Name):
		return d.inspectDatabase()
	case slices.Contains(names, readonly.UnfinishedName):
		return nil
	}
	for _, name := range names {
		if name != manifest.LockName && name != "lost+found" { // the root of a volume is empty enough
			return d.refuse(fmt.Sprintf("holds %q, and is not a backup", name))
		}
	}
	return nil
}

func (d *destination) inspectDatabase() (err error) {
	d.current, err = manifest.Read(d.FS, d.Dir)
	switch {
	case err != nil:
		return fmt.Errorf("cannot tell whether %s is a backup that may be replaced: %w", d.Dir, err)
	case !d.current.WasBackup():
		return d.refuse("holds a database that is not a backup")
	case !d.current.IsBackup():
		return d.refuse("holds a backup that has since been written to")
	case d.current.ID != d.counters.ID:
		return d.refuse("holds a backup of another database")
	case !d.DiscardNewer && !d.counters.Includes(&d.current.Counters):
		return fmt.Errorf("%w: cannot back up to %s: %w", errs.ErrInvalid, d.Dir, ErrNewer)
	}
	return nil
}

// prepare leaves the directory with only what its last backup uses. The caller has its lock.
func (d *destination) prepare() error {
	if err := d.inspect(); err != nil { // again: a writer may have been here before the lock was taken
		return err
	}
	if d.current != nil {
		d.counters.LastFile = max(d.counters.LastFile, d.current.LastFile)
	} else if err := d.markUnfinished(); err != nil {
		return err
	}
	// A killed backup may have left its manifest or mark visible but not yet durable.
	if err := d.FS.SyncDir(d.Dir); err != nil {
		return err
	}
	return d.removeObsolete()
}

// markUnfinished marks the directory as that of a first backup, unless an earlier attempt has.
func (d *destination) markUnfinished() error {
	// Creating it again would for a moment leave the last attempt's files without it.
	mark, err := d.FS.Open(d.path(readonly.UnfinishedName))
	if errors.Is(err, fs.ErrNotExist) {
		mark, err = d.FS.Create(d.path(readonly.UnfinishedName))
	}
	if err != nil {
		return err
	}
	return mark.Close()
}

// newNumber returns a number that neither the database nor the directory has used.
func (d *destination) newNumber() uint64 {
	d.counters.LastFile++
	return d.counters.LastFile
}

// commit replaces the manifest, which is the one step that makes the new backup current.
func (d *destination) commit(tables []manifest.Table) error {
	next := &manifest.Manifest{Counters: d.counters, Tables: tables}
	next.MarkBackup()
	w := manifest.Writer{FS: d.FS, Dir: d.Dir}
	err := w.Write(next, manifest.NewFiles)
	if err == nil {
		d.current = next
	}
	return err
}

// removeObsolete removes the SSTables that the directory's manifest does not list, and the mark of
// an unfinished first backup once there is a manifest. That manifest must be durable.
func (d *destination) removeObsolete() error {
	names, err := d.FS.List(d.Dir)
	obsolete, _ := version.Obsolete(cmp.Or(d.current, &manifest.Manifest{}), names) // a backup writes no WAL
	if d.current != nil && slices.Contains(names, readonly.UnfinishedName) {
		obsolete = append(obsolete, readonly.UnfinishedName)
	}
	for _, name := range obsolete {
		err = errors.Join(err, d.FS.Remove(d.path(name)))
	}
	return err
}
