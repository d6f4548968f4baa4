package store

import (
	"context"

	"github.com/ringstone/ringstone/internal/db/backup"
	"github.com/ringstone/ringstone/internal/db/commit"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/format/manifest"
)

// Backup makes a folder hold the database as it is now. It changes nothing in the store's own
// folder, and commits go on meanwhile.
func (s *Store) Backup(ctx context.Context, to backup.Target) (backup.Stats, error) {
	if err := ctx.Err(); err != nil {
		return backup.Stats{}, err
	}
	point, counters, err := s.pinWithCounters(ctx)
	if err != nil {
		return backup.Stats{}, err
	}
	defer point.Unpin()
	access, err := s.Versions.Folder.Access()
	if err != nil {
		return backup.Stats{}, err
	}
	c := &s.config
	return backup.Make(ctx, to, &backup.Source{
		ReadPoint:    point,
		Counters:     counters,
		Now:          min(s.Clock.PurgeTime(), counters.Clock),
		FS:           s.folder,
		Dir:          c.Dir,
		Files:        c.Files,
		Budget:       s.Budget,
		WorkerMemory: c.workerMemory(),
		Logger:       c.Logger,
		Access:       access,
	})
}

// pinWithCounters returns the database as of a commit, with the counters of just that commit:
// they decide which of two backups is the newer.
func (s *Store) pinWithCounters(ctx context.Context) (point version.ReadPoint, counters manifest.Counters, err error) {
	var unpublished commit.Unpublished
	err = s.Pipeline.Exclusive(ctx, func(appender *commit.Appender) error {
		unpublished = appender.Unpublished()
		point, counters, err = s.Versions.PinWithCounters()
		return err
	})
	// If the sync fails, the outcome of those commits is unknown, and the backup may have them.
	_ = unpublished.Publish()
	return point, counters, err
}
