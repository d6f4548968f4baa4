package store

import (
	"time"

	"github.com/ringstone/ringstone/compaction"
	"github.com/ringstone/ringstone/internal/db/metrics"
	"github.com/ringstone/ringstone/internal/db/read"
	"github.com/ringstone/ringstone/internal/db/version"
)

// Stats is the state of a store.
type Stats struct {
	Memory, Cache, Memtables int64
	WALBytes, SSTableBytes   int64
	// Of the block cache, and of the reads that it did not save.
	Lookups, Misses  int64
	Reads, BytesRead int64

	ThrottledByFlush, ThrottledByCompaction time.Duration
	// Of the background work.
	Busy    bool
	Failure error

	Pinned read.Pinned
	Tables []TableStats
}

// TableStats is the state of one table. Its files must not be read.
type TableStats struct {
	*version.Table
	compaction.Estimate
	Metrics *metrics.Table
	// Levels gives each sorted run's level.
	Levels []int
}

// Stats returns the store's state.
func (s *Store) Stats() (Stats, error) {
	point, err := s.Current.Pin()
	if err != nil {
		return Stats{}, err
	}
	defer point.Unpin()
	stats := Stats{
		WALBytes:              s.Metrics.WALBytes.Load(),
		SSTableBytes:          s.Metrics.SSTableBytes.Load(),
		Lookups:               s.fileCache.Lookups.Load(),
		Misses:                s.fileCache.Misses.Load(),
		Reads:                 s.fileCache.Reads.Load(),
		BytesRead:             s.fileCache.BytesRead.Load(),
		ThrottledByFlush:      time.Duration(s.Metrics.StalledByFlush.Load()),
		ThrottledByCompaction: time.Duration(s.Metrics.StalledByCompaction.Load()),
		Pinned:                s.Reads.Pinned(point.ReadState),
	}
	stats.Busy, stats.Failure = s.Scheduler.Status()
	stats.Memory, stats.Cache = s.Budget.Usage()
	for _, m := range point.Memtables {
		stats.Memtables += m.Size()
	}
	var sources version.Sources
	for _, t := range point.Tables {
		point.Sources(t.Schema.ID, &sources)
		table := TableStats{
			Table:    t,
			Estimate: compaction.EstimateTable(t, s.Compactor.Conditions(&sources)),
			Metrics:  s.Metrics.Table(t.Schema.ID),
		}
		for _, run := range t.Runs {
			table.Levels = append(table.Levels, s.config.Policy.Level(run))
		}
		stats.Tables = append(stats.Tables, table)
	}
	return stats, nil
}
