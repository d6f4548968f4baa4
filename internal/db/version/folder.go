package store

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/format/manifest"
)

// checkFolder fails if the database has been removed from under the store, since no commit
// is then durable, however well it was synced. It looks for the manifest, which goes
// whether the folder is removed or only emptied.
func (s *Store) checkFolder() error {
	if err := s.manifest.CheckOwn(); err != nil {
		return err
	}
	path := filepath.Join(s.config.Dir, manifest.Name)
	if s.checkPresent(path) == nil {
		return nil
	}
	// On Windows the name may be missing for a moment while the manifest is replaced.
	s.manifestMu.Lock()
	defer s.manifestMu.Unlock()
	return s.checkPresent(path)
}

// checkNotEmptied fails if the manifest is another's, or has been removed and a file of v with
// it. A new manifest would hide that loss from checkFolder. The caller holds manifestMu.
func (s *Store) checkNotEmptied(v *version.Version) error {
	if err := s.manifest.CheckOwn(); err != nil {
		return err
	}
	if s.checkPresent(filepath.Join(s.config.Dir, manifest.Name)) == nil {
		return nil
	}
	for f := range v.Files {
		if err := s.checkPresent(f.Path); err != nil {
			return err
		}
	}
	return nil
}

// checkPresent fails only if the file is known to be missing.
func (s *Store) checkPresent(path string) error {
	if s.folder.SameFile(path, path) {
		return nil // the common case, which needs no descriptor
	}
	file, err := s.folder.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s: %w", path, env.ErrRemoved)
	}
	if err == nil {
		_ = file.Close() // it was not even read
	}
	return nil
}

// access returns who can read the database.
func (s *Store) access() (fs.FileMode, error) {
	s.folderMu.RLock()
	defer s.folderMu.RUnlock()
	if s.left {
		return 0, s.closedError()
	}
	return s.folder.Access()
}
