package salvage

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/format/manifest"
	"github.com/ringstone/ringstone/sstable"
)

// unfinished is what the MANIFEST file holds while a salvage runs. No database opens with it, and
// it tells the next salvage that it may clear the directory.
const unfinished = "This salvage has not finished. Run it again.\n"

// destination is the directory being built, locked. Its files must be reached through fs.
type destination struct {
	fs   env.FS
	dir  string
	lock io.Closer
}

// claim locks dir and prepares it. Only those who can read source will be able to read it.
func claim(disk env.FS, dir, source string) (*destination, error) {
	access, err := accessTo(disk, source)
	if err != nil {
		return nil, err
	}
	d := &destination{fs: disk, dir: dir}
	// It is checked before anything is made in it, and again under the lock.
	if err := d.checkFree(); err != nil {
		return nil, err
	}
	locked, err := manifest.LockFolder(disk, dir)
	if err != nil {
		return nil, err
	}
	d.fs = locked
	d.lock = locked
	err = d.checkFree()
	if err == nil {
		err = locked.Restrict(access)
	}
	if err == nil {
		err = d.begin()
	}
	if err != nil {
		return nil, errors.Join(err, locked.Close())
	}
	return d, nil
}

func accessTo(disk env.FS, dir string) (fs.FileMode, error) {
	folder, err := disk.OpenFolder(dir)
	if err != nil {
		return 0, err
	}
	access, err := folder.Access()
	return access, errors.Join(err, folder.Close())
}

func (d *destination) path(name string) string { return filepath.Join(d.dir, name) }

// checkFree fails unless the directory is absent, empty, or left by an unfinished salvage.
func (d *destination) checkFree() error {
	names, err := d.fs.List(d.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil && d.isUnfinished() {
		return nil
	}
	if slices.ContainsFunc(names, func(name string) bool { return name != manifest.LockName && name != manifest.DraftName }) {
		return fmt.Errorf("%w: %s is not empty; salvage builds a new database", errs.ErrInvalid, d.dir)
	}
	return err
}

func (d *destination) isUnfinished() bool {
	file, err := d.fs.Open(d.path(manifest.Name))
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }() // it was only read
	b := make([]byte, len(unfinished)+1)
	n, _ := file.ReadAt(b, 0) // what was read decides
	return string(b[:n]) == unfinished
}

// begin durably marks the directory as unfinished, and removes the files of an earlier attempt.
func (d *destination) begin() error {
	err := d.write(manifest.DraftName, func(w io.Writer) error {
		_, err := io.WriteString(w, unfinished)
		return err
	})
	if err == nil {
		err = d.fs.Rename(d.path(manifest.DraftName), d.path(manifest.Name))
	}
	if err == nil {
		err = d.fs.SyncDir(d.dir)
	}
	if err == nil {
		err = d.removeFiles()
	}
	return err
}

// write makes a file whose bytes are durable.
func (d *destination) write(name string, fill func(io.Writer) error) error {
	file, err := d.fs.Create(d.path(name))
	if err != nil {
		return err
	}
	err = fill(io.NewOffsetWriter(file, 0))
	if err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

func (d *destination) removeFiles() error {
	names, err := d.fs.List(d.dir)
	for _, name := range names {
		if _, ok := sstable.ParseName(name); ok && err == nil {
			err = d.fs.Remove(d.path(name))
		}
	}
	return err
}

func (d *destination) commit(m *manifest.Manifest) error {
	// Numbers read from damaged files could make one that no release would read back.
	if _, err := manifest.Decode(d.path(manifest.Name), m.Encode()); err != nil {
		return err
	}
	w := manifest.Writer{FS: d.fs, Dir: d.dir}
	return w.Write(m, manifest.NewFiles)
}

// close unlocks the directory. After a failure it first gives back the space, if the
// manifest is surely not in force.
func (d *destination) close(failure error) error {
	if failure != nil && !errors.Is(failure, manifest.ErrUncertain) {
		_ = d.removeFiles() // otherwise the next salvage does
	}
	return errors.Join(failure, d.lock.Close())
}
