// Package readonly looks at a database's folder without its lock: whether it holds a
// database, and which files make one snapshot of it while another process writes.
//
// It changes nothing, and relies on one promise of the writer's: a file is removed only
// after a manifest has let go of it.
//
// Start with Hold.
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

// UnfinishedName marks a folder whose first backup has begun. Without it, the files of
// one that was cut short would look like those of a database that lost its manifest.
const UnfinishedName = "UNFINISHED"

// ReadManifest reads the manifest of a folder that must hold a database. If there is none
// it returns ErrNoDatabase, or what CheckHoldsNoData does.
func ReadManifest(disk env.FS, dir string) (*manifest.Manifest, error) {
	m, err := manifest.Read(disk, dir)
	if !errors.Is(err, fs.ErrNotExist) {
		return m, err
	}
	names, _ := disk.List(dir) // a folder that is missing holds nothing
	if slices.Contains(names, manifest.Name) {
		return manifest.Read(disk, dir) // a writer has just made it
	}
	return nil, cmp.Or(CheckHoldsNoData(dir, names), fmt.Errorf("%s: %w", dir, errs.ErrNoDatabase))
}

// CheckHoldsNoData takes the names in a folder with no manifest. If they show that it should
// have one, it returns ErrCorrupt.
func CheckHoldsNoData(dir string, names []string) error {
	if slices.Contains(names, UnfinishedName) {
		return errs.Damaged(filepath.Join(dir, manifest.Name), 0, "file is missing, since the backup to this folder was not finished")
	}
	for _, name := range names {
		_, isTable := sstable.ParseName(name)
		if _, isLog := wal.ParseName(name); isTable || isLog {
			return errs.Damaged(filepath.Join(dir, manifest.Name), 0, "file is missing, though the folder holds "+name)
		}
	}
	return nil
}
