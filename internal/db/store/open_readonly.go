package store

import (
	"errors"
	"fmt"
	"io/fs"
	"math"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/db/readonly"
	"github.com/ringstone/ringstone/internal/format/manifest"
)

// maxOpenAttempts bounds how often a read-only open starts again because of the writer.
const maxOpenAttempts = 10

// openReadOnly opens a database as one snapshot, while another process may be writing to it. It
// takes no lock, so the writer may delete any file at any time. It therefore opens them all
// first, which is quick, and only then reads them.
func openReadOnly(c Config) (*Store, error) {
	folder, err := c.Env.FS().OpenFolder(c.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: %w", c.Dir, errs.ErrNoDatabase)
	}
	if err != nil {
		return nil, err
	}
	s, err := loadWithRetries(c, folder)
	if err != nil {
		return nil, errors.Join(err, folder.Close())
	}
	return s, nil
}

// loadWithRetries loads the database, and starts again if the writer gets in the way.
func loadWithRetries(c Config, folder env.Folder) (*Store, error) {
	c.OpenFiles = math.MaxInt // a file that was closed could not be opened again
	schemaChanged := false
	lastCorruption := ""
	for range maxOpenAttempts {
		held, err := readonly.Hold(folder, c.Dir)
		if err != nil {
			return nil, err
		}
		s := newStore(c, folder)
		err = s.loadHeld(held, schemaChanged)
		held.Close()
		if err == nil {
			return s, nil
		}
		s.release()
		switch {
		case errors.Is(err, errSchemaChanged):
			schemaChanged = true
		case errors.Is(err, errs.ErrCorrupt) && err.Error() != lastCorruption:
			// The writer may have deleted and recreated a WAL segment while it was read, which
			// looks like corruption. The error is reported only if it recurs unchanged.
			lastCorruption = err.Error()
		default:
			return nil, err
		}
	}
	return nil, readonly.TooFast(c.Dir)
}

// errSchemaChanged means that the end of the WAL may belong to a later manifest.
var errSchemaChanged = errors.New("the schema changed while the log was read")

// loadHeld loads the held files. If the schema changed during an earlier attempt, replay stops at
// the manifest's own last commit. That is after all that the open must see, and before any
// further change, so this attempt cannot fail in the same way.
func (s *Store) loadHeld(held *readonly.Held, schemaChanged bool) error {
	m := held.Manifest
	lastSequence := uint64(wholeWAL)
	if schemaChanged {
		lastSequence = m.Seq
	}
	files := env.New(held, nil)
	err := s.assemble(files, &manifest.Writer{FS: s.folder, Dir: s.config.Dir}, m)
	if err == nil {
		_, err = s.replay(files, m, lastSequence)
	}
	held.SyncWAL()
	altered, err := held.Recheck(err)
	if altered && !schemaChanged {
		return errSchemaChanged
	}
	return err
}
