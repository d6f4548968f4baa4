package version

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path/filepath"
	"sync"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/db/lifecycle"
	"github.com/ringstone/ringstone/internal/format/manifest"
)

// Folder deletes a database's obsolete files, for as long as the folder is the database's
// own. After Close, or a restore into the folder, a name may belong to another database.
type Folder struct {
	life     *lifecycle.State
	fs       env.Folder
	manifest *manifest.Writer
	logger   *slog.Logger

	mu   sync.RWMutex // read-locked while fs is used, so that Close waits for that
	left bool         // guarded by mu
}

// NewFolder returns the folder in which w writes manifests. The caller closes fs, after Close.
func NewFolder(life *lifecycle.State, fs env.Folder, w *manifest.Writer, logger *slog.Logger) *Folder {
	return &Folder{life: life, fs: fs, manifest: w, logger: logger}
}

// Delete deletes a file that nothing needs. If it cannot, the next Open does.
func (f *Folder) Delete(path string) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	if f.left || f.manifest.CheckOwnership() != nil {
		return
	}
	if err := f.fs.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		f.logger.Warn("cannot remove a file that is no longer used", "error", err)
	}
}

// Discard closes and deletes SSTables that no manifest has ever listed.
func (f *Folder) Discard(files []*File) {
	for _, file := range files {
		file.Close()
		f.Delete(file.Path)
	}
}

// Access returns the permission bits that say who can read the database, for a backup to copy.
func (f *Folder) Access() (fs.FileMode, error) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	if f.left {
		return 0, f.life.ClosedError()
	}
	return f.fs.Access()
}

// Close waits for the deletions under way, and makes later ones do nothing. A read that
// outlives Close may still release the last reference to an obsolete file.
func (f *Folder) Close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.left = true
}

func (f *Folder) checkManifestPresent() error {
	return f.checkPresent(filepath.Join(f.manifest.Dir, manifest.Name))
}

// checkNotEmptied fails if the manifest is another database's, or has been removed along with
// a file of v. Writing a new manifest would then hide the loss from Set.CheckFolder.
func (f *Folder) checkNotEmptied(v *Version) error {
	if err := f.manifest.CheckOwnership(); err != nil {
		return err
	}
	if f.checkManifestPresent() == nil {
		return nil
	}
	for file := range v.Files {
		if err := f.checkPresent(file.Path); err != nil {
			return err
		}
	}
	return nil
}

// checkPresent fails only if the file is known to be missing.
func (f *Folder) checkPresent(path string) error {
	if f.fs.SameFile(path, path) {
		return nil // the common case, which needs no descriptor
	}
	file, err := f.fs.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s: %w", path, env.ErrRemoved)
	}
	if err == nil {
		_ = file.Close() // it was not even read
	}
	return nil
}
