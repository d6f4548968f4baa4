package store

import (
	"context"

	"github.com/ringstone/ringstone/internal/db/backup"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/format/manifest"
)

// Backup makes a folder hold the database as it is now. It changes nothing in the
// store's own folder, and commits go on meanwhile.
func (s *Store) Backup(ctx context.Context, to backup.Target) (backup.Stats, error) {
	if err := ctx.Err(); err != nil {
		return backup.Stats{}, err
	}
	m, counters, err := s.pinWithCounters(ctx)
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
		ReadPoint: m, Counters: counters, Now: min(s.clock.Trusted(), counters.Clock), FS: c.Env.FS(), Dir: c.Dir,
		Files: c.Files, Budget: s.budget, WorkerMemory: c.workerMemory(), Logger: s.logger, Access: access,
	})
}

// pinWithCounters returns the database as of a commit, with the counters of just that commit:
// they decide which of two backups is the newer.
func (s *Store) pinWithCounters(ctx context.Context) (version.ReadPoint, manifest.Counters, error) {
	if err := s.commitMu.LockContext(ctx); err != nil {
		return version.ReadPoint{}, manifest.Counters{}, err
	}
	s.manifestMu.Lock()
	m, err := s.Pin()
	s.clock.Now() // what has expired by now stays so in the backup
	counters := s.nextCounters(s.timestamps.Save)
	waiting := s.unpublished()
	s.manifestMu.Unlock()
	s.commitMu.Unlock()
	// If the sync fails, the outcome of those commits is unknown, and the backup may have them.
	_, _ = waiting.publish()
	return m, counters, err
}
