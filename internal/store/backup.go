package store

import (
	"context"

	"github.com/ringstone/ringstone/internal/manifest"
	"github.com/ringstone/ringstone/internal/store/backup"
	"github.com/ringstone/ringstone/internal/version"
)

// Backup makes a folder hold the database as it is now. It changes nothing in the
// store's own folder, and holds up no commit.
func (s *Store) Backup(ctx context.Context, to backup.Target) (backup.Stats, error) {
	if err := ctx.Err(); err != nil {
		return backup.Stats{}, err
	}
	m, counters, err := s.pinWithCounters()
	if err != nil {
		return backup.Stats{}, err
	}
	defer m.Unpin()
	access, err := s.access()
	if err != nil {
		return backup.Stats{}, err
	}
	c := &s.config
	return backup.Make(ctx, to, &backup.Source{
		Moment: m, Counters: counters, Now: min(s.clock.Trusted(), counters.Clock), FS: c.Env.FS(), Dir: c.Dir,
		Files: c.Files, Budget: s.budget, WorkerMemory: c.workerMemory(), Logger: s.logger, Access: access,
	})
}

// pinWithCounters is PinVisible, with counters that cover all that the moment holds.
func (s *Store) pinWithCounters() (version.Moment, manifest.Counters, error) {
	s.manifestMu.Lock()
	defer s.manifestMu.Unlock()
	m, err := s.PinVisible()
	s.clock.Now() // what has expired by now stays so in the backup
	return m, s.nextCounters(), err
}
