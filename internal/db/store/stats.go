package store

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/ringstone/ringstone/compaction"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/memtable"
)

// counters count from Open.
type counters struct {
	logged, filed, flushed                  atomic.Int64 // bytes of commits, of tables' files, and of those from flushes
	throttledByFlush, throttledByCompaction atomic.Int64 // nanoseconds
	lastThrottled                           atomic.Int64 // when that was last logged
	tables                                  sync.Map     // of table id to *Usage

	mu       sync.Mutex
	failures map[string]error // guarded by mu: of each kind of background work
}

// Usage counts the work done on one table since Open.
type Usage struct {
	// Gets counts the reads of one row, Asked the files whose range held the key, Read
	// those that their filter did not rule out, and Misled those read in vain.
	Gets, Asked, Read, Misled atomic.Int64
	// Flushed and Compacted are bytes written.
	Flushed, Compacted atomic.Int64
}

// Usage returns a table's counters.
func (s *Store) Usage(id uint32) *Usage {
	u, _ := s.counters.tables.LoadOrStore(id, new(Usage))
	return u.(*Usage)
}

// noteFailure records how some work last ended, and reports whether it has begun to fail.
func (c *counters) noteFailure(work string, err error) (began bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.failures == nil {
		c.failures = map[string]error{}
	}
	began = err != nil && c.failures[work] == nil
	c.failures[work] = err
	return began
}

// throttledLogInterval is the least time between two reports of throttling.
const throttledLogInterval = 10 * time.Second

func (s *Store) noteThrottled(total *atomic.Int64, d time.Duration) {
	total.Add(int64(d))
	c := &s.counters
	now := time.Now().UnixNano()
	if last := c.lastThrottled.Load(); now-last > int64(throttledLogInterval) && c.lastThrottled.CompareAndSwap(last, now) {
		s.logger.Info("writers are being slowed",
			"by_flush", time.Duration(c.throttledByFlush.Load()), "by_compaction", time.Duration(c.throttledByCompaction.Load()))
	}
}

// Stats is the state of a store.
type Stats struct {
	Memory, Cache, Memtables int64
	Logged, Filed            int64
	Lookups, Misses          int64
	Reads, BytesRead         int64

	ThrottledByFlush, ThrottledByCompaction time.Duration
	Busy                                    bool
	Failure                                 error

	// Snapshots and Cursors pin PinnedMemory and PinnedDisk beyond what is live.
	Snapshots, Cursors       int
	OldestSnapshot           int64
	PinnedMemory, PinnedDisk int64

	Tables []TableStats
}

// TableStats is the state of one table. Its files must not be read.
type TableStats struct {
	*version.Table
	compaction.Estimate
	Usage *Usage
	// Levels gives each run's level.
	Levels []int
}

// Stats returns the store's state.
func (s *Store) Stats() (Stats, error) {
	m, err := s.Pin()
	if err != nil {
		return Stats{}, err
	}
	defer m.Unpin()
	c, b := &s.counters, &s.background
	st := Stats{
		Logged: c.logged.Load(), Filed: c.filed.Load(), Lookups: s.fileCache.Lookups.Load(), Misses: s.fileCache.Misses.Load(),
		Reads: s.fileCache.Reads.Load(), BytesRead: s.fileCache.BytesRead.Load(),
		ThrottledByFlush: time.Duration(c.throttledByFlush.Load()), ThrottledByCompaction: time.Duration(c.throttledByCompaction.Load()),
		Busy: !s.config.Manual && (b.busy.Load() > 0 || len(b.flush)+len(b.compact) > 0),
	}
	st.Memory, st.Cache = s.budget.Usage()
	c.mu.Lock()
	if st.Failure = c.failures["flush"]; st.Failure == nil {
		st.Failure = c.failures["compaction"]
	}
	c.mu.Unlock()
	st.Busy = st.Busy || st.Failure != nil
	var sources version.Sources
	for _, t := range m.Tables {
		m.Sources(t.Schema.ID, &sources)
		ts := TableStats{Table: t, Estimate: compaction.Estimated(t, s.conditions(&sources)), Usage: s.Usage(t.Schema.ID)}
		for _, r := range t.Runs {
			ts.Levels = append(ts.Levels, s.config.Policy.Level(r))
		}
		st.Tables = append(st.Tables, ts)
	}
	s.measurePinned(m.ReadState, &st)
	return st, nil
}

func (s *Store) measurePinned(live *version.ReadState, st *Stats) {
	files := map[*version.File]bool{}
	memtables := map[*memtable.Memtable]bool{}
	fresh := func(v *version.ReadState) (memory, disk int64) {
		for _, m := range v.Memtables {
			if !memtables[m] {
				memtables[m] = true
				memory += m.Size()
			}
		}
		for f := range v.Files {
			if !files[f] {
				files[f], disk = true, disk+f.Size
			}
		}
		return memory, disk
	}
	st.Memtables, _ = fresh(live)
	for _, sn := range s.snapshots.list() {
		memory, disk := fresh(sn.point.ReadState)
		st.Snapshots++
		if st.Snapshots == 1 || sn.now.Clock < st.OldestSnapshot {
			st.OldestSnapshot = sn.now.Clock
		}
		st.PinnedMemory += memory
		st.PinnedDisk += disk
	}
	for _, state := range s.cursors.states() {
		memory, disk := fresh(state)
		st.Cursors++
		st.PinnedMemory += memory
		st.PinnedDisk += disk
	}
}
