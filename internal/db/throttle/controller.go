package store

import (
	"context"
	"time"

	"github.com/ringstone/ringstone/internal/db/commit"
	"github.com/ringstone/ringstone/internal/db/version"
)

// pace slows a writer while flushing or compaction lags.
func (s *Store) pace(ctx context.Context, bytes int) error {
	lag := s.lag.Load()
	waiting := s.waiting.Load()
	if lag == 0 && waiting == 0 || s.config.Manual {
		return nil
	}
	cost := time.Duration(0)
	spent := &s.counters.throttledByCompaction
	if lag > 0 {
		cost = s.gauge.Cost(bytes, int(lag), s.shrinkage())
	}
	if v := s.state.Load(); v != nil && waiting > 0 {
		full := float64(v.Memtables[0].Size()) / float64(s.memtableSize.Load())
		if ofFlush := commit.FlushCost(bytes, full); ofFlush > cost {
			cost = ofFlush
			spent = &s.counters.throttledByFlush
		}
	}
	start := time.Now()
	delay := s.pacer.Delay(start, cost)
	if delay == 0 {
		return nil
	}
	err := commit.Sleep(ctx, delay, s.alive.Done())
	s.noteThrottled(spent, time.Since(start))
	if err != nil {
		s.pacer.Refund(cost)
	}
	return err
}

// shrinkage returns how many times less room writes have taken in files than in the log.
func (s *Store) shrinkage() float64 {
	const most = 16 // beyond this they were mostly overwritten before a flush
	logged := s.counters.logged.Load()
	flushed := s.counters.flushed.Load()
	return min(max(float64(logged)/float64(flushed+1), 1), most)
}

const (
	// fileMemory is about what a small file takes on the heap.
	fileMemory = 2 << 10
	// crowdedLag is the lag at which the files that await a merge fill their share.
	crowdedLag = 24
)

// noteLag sets what slows writers, and the size of a memtable, from the files.
func (s *Store) noteLag(v *version.Version) {
	var most, excess, files int64
	for _, t := range v.Tables {
		most = max(most, int64(s.config.Policy.Debt(t)))
		excess += int64(s.config.Policy.Excess(t))
		for _, r := range t.Runs {
			files += int64(r.Files)
		}
	}
	// Among many tables it is the memory of their files that runs out first. What they
	// take beyond their share comes out of the memtables.
	share := s.config.Memory / 16
	size := s.config.MemtableSize
	s.lag.Store(int32(max(most, crowdedLag*excess*fileMemory/share)))
	s.memtableSize.Store(max(size/2, min(size, size+share-files*fileMemory)))
}
