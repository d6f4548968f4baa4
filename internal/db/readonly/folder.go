// Package readonly opens a database's directory without its lock, while another process may be
// writing there. It finds a manifest and the SSTables and WAL segments that go with it, and holds
// those open, so that they stay readable whatever the writer removes.
//
// It changes nothing. It relies on one invariant of the writer: a file is removed only after the
// manifest has ceased to list it.
//
// Start with Hold, which serves a read-only open and its catch-ups. HoldCorrupt serves the tools.
package readonly

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/format/manifest"
	"github.com/ringstone/ringstone/sstable"
	"github.com/ringstone/ringstone/wal"
)

// UnfinishedName marks a directory whose first backup has begun. Without it, the files of
// a backup that was cut short would look like those of a database that lost its manifest.
const UnfinishedName = "UNFINISHED"

// ReadManifest reads the manifest of a directory that must hold a database. If there is none
// it returns ErrNoDatabase, or what CheckHoldsNoData does.
func ReadManifest(disk env.FS, dir string) (*manifest.Manifest, error) {
	m, err := manifest.Read(disk, dir)
	if !errors.Is(err, fs.ErrNotExist) {
		return m, err
	}
	names, _ := disk.List(dir) // a directory that is missing holds nothing
	if slices.Contains(names, manifest.Name) {
		return manifest.Read(disk, dir) // a writer has just made it
	}
	return nil, cmp.Or(CheckHoldsNoData(dir, names), fmt.Errorf("%s: %w", dir, errs.ErrNoDatabase))
}

// CheckHoldsNoData takes the file names of a directory that has no manifest. It returns ErrCorrupt
// if they show that there should be one.
func CheckHoldsNoData(dir string, names []string) error {
	if slices.Contains(names, UnfinishedName) {
		return errs.Corrupt(filepath.Join(dir, manifest.Name), 0, "file is missing, since the backup to this folder was not finished")
	}
	for _, name := range names {
		_, isSSTable := sstable.ParseName(name)
		_, isSegment := wal.ParseName(name)
		if isSSTable || isSegment {
			return errs.Corrupt(filepath.Join(dir, manifest.Name), 0, "file is missing, though the folder holds "+name)
		}
	}
	return nil
}
