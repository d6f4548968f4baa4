package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/format/manifest"
)

// openReadOnly opens a database while another process may be writing to it. The store begins
// empty, and catches up with the folder.
func openReadOnly(c Config) (*Store, error) {
	folder, err := c.Env.FS().OpenFolder(c.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: %w", c.Dir, errs.ErrNoDatabase)
	}
	if err != nil {
		return nil, err
	}
	c.OpenFiles = math.MaxInt // a file that was closed could not be opened again
	s := newStore(c, folder)
	s.follower = &follower{store: s, turn: s.life.NewSemaphore()}
	empty := &manifest.Manifest{Counters: manifest.Counters{Clock: math.MinInt64 / 2}}
	err = s.assemble(env.New(&s.follower.files, nil), &manifest.Writer{FS: folder, Dir: c.Dir}, empty)
	if err == nil {
		err = s.CatchUp(context.Background())
	}
	if err != nil {
		s.release()
		return nil, errors.Join(err, folder.Close())
	}
	return s, nil
}

// CatchUp makes a read-only store show what its folder holds now. If it fails, reads see what they
// did before. A store that can be written is never behind, so there it does nothing.
func (s *Store) CatchUp(ctx context.Context) error {
	if err := s.checkOpen(ctx); err != nil || s.follower == nil {
		return err
	}
	return s.follower.catchUp(ctx)
}

// checkOpen fails if Close has begun, or ctx has ended.
func (s *Store) checkOpen(ctx context.Context) error {
	if s.life.Closing() {
		return s.life.ClosedError()
	}
	return ctx.Err()
}
