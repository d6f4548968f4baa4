package store

import (
	"errors"
	"fmt"
	"io/fs"
	"math"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/db/readonly"
)

// besideAttempts bounds how often a reader starts again because of the writer.
const besideAttempts = 10

// wholeLog is the last commit of a replay that is to stop at none.
const wholeLog = math.MaxUint64

// openBeside opens a database read-only, as one snapshot, while another process may
// be writing to it. It takes no lock, so the writer may remove any file at any time.
// It therefore takes hold of them all first, which is quick, and only then reads them.
func openBeside(c Config) (*Store, error) {
	opened, err := c.Env.FS().OpenFolder(c.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: %w", c.Dir, errs.ErrNoDatabase)
	}
	if err != nil {
		return nil, err
	}
	c.Env = c.Env.WithFS(opened)
	s, err := loadBeside(c)
	if err != nil {
		return nil, errors.Join(err, opened.Close())
	}
	s.folder = opened
	return s, nil
}

// loadBeside loads the database, and starts again if the writer gets in the way.
func loadBeside(c Config) (*Store, error) {
	c.OpenFiles = math.MaxInt
	var overtaken bool
	var suspicion error
	for range besideAttempts {
		h, err := readonly.Hold(c.Env.FS(), c.Dir)
		if err != nil {
			return nil, err
		}
		s := newStore(c)
		err = s.loadHeld(h, overtaken)
		h.Close()
		if err == nil {
			return s, nil
		}
		_ = s.release() // it has no lock, and has written nothing
		switch {
		case errors.Is(err, errSchemaChanged):
			overtaken = true
		case !errors.Is(err, errs.ErrCorrupt) || suspicion != nil && suspicion.Error() == err.Error():
			return nil, err
		default:
			// Damage stays put. A segment that the writer took back and made again does not.
			suspicion = err
		}
	}
	return nil, readonly.TooFast(c.Dir)
}

// errSchemaChanged means that the end of the log may belong to a later manifest.
var errSchemaChanged = errors.New("the schema changed while the log was read")

// loadHeld loads the held files. If a change of schema has overtaken the Open, it stops
// at the manifest's own last commit: that is after all that the Open must see, and before
// any further change, so it is never overtaken twice.
func (s *Store) loadHeld(h *readonly.Held, overtaken bool) error {
	m, last := h.Manifest, uint64(wholeLog)
	if overtaken {
		last = m.Seq
	}
	_, err := s.load(env.New(h, nil), m, last)
	h.SyncLog()
	altered, err := h.Recheck(err)
	if altered && !overtaken {
		return errSchemaChanged
	}
	return err
}
