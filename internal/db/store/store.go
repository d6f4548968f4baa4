package store

import (
	"context"
	"sync"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/memory"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/background"
	"github.com/ringstone/ringstone/internal/db/catalog"
	"github.com/ringstone/ringstone/internal/db/clock"
	"github.com/ringstone/ringstone/internal/db/commit"
	"github.com/ringstone/ringstone/internal/db/ingest"
	"github.com/ringstone/ringstone/internal/db/lifecycle"
	"github.com/ringstone/ringstone/internal/db/metrics"
	"github.com/ringstone/ringstone/internal/db/move"
	"github.com/ringstone/ringstone/internal/db/read"
	"github.com/ringstone/ringstone/internal/db/txn"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/sstable"
)

// Store is an open database. It is safe for concurrent use.
type Store struct {
	Budget     *memory.Budget
	Metrics    *metrics.Counters
	Clock      *clock.Clock
	Timestamps *clock.Timestamps

	// The live files and memtables.
	Current  *version.Current
	Versions *version.Set

	// The foreground.
	Reads        *read.Manager
	Pipeline     *commit.Pipeline
	Transactions *txn.Manager
	Catalog      *catalog.Catalog
	Mover        *move.Mover
	Loader       *ingest.Loader

	// The background.
	Flusher   *background.Flusher
	Compactor *background.Compactor
	Scheduler *background.Scheduler
	Idle      *background.IdleMonitor

	config    Config
	life      *lifecycle.State
	folder    env.Folder // config.Env's file system; locked unless read-only
	fileCache *sstable.FileCache
	follower  *follower // nil unless read-only
	closing   sync.Once
}

// CompactRange flushes, and then merges all that a table has within some keys.
func (s *Store) CompactRange(ctx context.Context, id uint32, keys row.Range) error {
	if err := s.Flusher.Flush(ctx); err != nil {
		return err
	}
	return s.Compactor.CompactRange(ctx, id, keys)
}

// ResetClock sets the expiry clock, against which TTLs are measured, to the wall clock, even if
// that is earlier. It undoes a mistaken step forward: rows that only the step had expired, and that
// have not been purged, are seen again.
func (s *Store) ResetClock(ctx context.Context) error {
	// Replay would raise the clock again, so the WAL must be empty.
	for done := false; !done; {
		if err := s.Flusher.Flush(ctx); err != nil {
			return err
		}
		err := s.Pipeline.ExclusiveWrite(ctx, func(appender *commit.Appender) error {
			if !appender.Empty() || s.Current.ImmutableCount() > 0 {
				return appender.EndWAL() // so that writers too wait for the next flush
			}
			done = true
			s.Clock.Reset()
			s.Reads.DeadRanges.Clear()
			return s.Versions.Rewrite()
		})
		if err != nil {
			return err
		}
	}
	return nil
}
