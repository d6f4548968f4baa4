package background

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/ringstone/ringstone/compaction"
	"github.com/ringstone/ringstone/internal/db/lifecycle"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/memtable"
)

// IdleMonitor follows the rhythm of commits, on a goroutine of its own. While they come, it
// writes out the WAL's buffer. When they pause, it syncs the WAL. If the pause lasts, the
// database is idle, and gives back disk that would not be worth the work while it is busy.
// It is safe for concurrent use.
type IdleMonitor struct {
	*Config
	scheduler *Scheduler
	wake      *lifecycle.Signal

	// written is set by a commit, and cleared by the goroutine.
	written atomic.Bool
	// dropped is set when a truncate or a drop may have left its rows in the WAL.
	dropped atomic.Bool
}

const (
	// writeInterval is how often buffered commits are handed to the operating system.
	writeInterval = 50 * time.Millisecond
	// syncAfter is the pause after which the WAL is synced.
	syncAfter = time.Second
	// idleFlushSize is the size from which an idle memtable is worth flushing for the sake of
	// its WAL alone.
	idleFlushSize = 1 << 20
	// maxDeleteAge is how long a memtable keeps deletes from the files that they would shrink,
	// under writes too few to fill it and too frequent to leave it idle.
	maxDeleteAge = time.Minute
)

// NewIdleMonitor returns a monitor that does nothing by itself until Start.
func NewIdleMonitor(config *Config, scheduler *Scheduler) *IdleMonitor {
	return &IdleMonitor{Config: config, scheduler: scheduler, wake: config.Life.NewSignal()}
}

// Start starts the goroutine, which ends when Close begins.
func (m *IdleMonitor) Start() { m.Life.Tasks.Go(m.run) }

// NoteWrite must follow each commit. As a rule it costs one atomic load.
func (m *IdleMonitor) NoteWrite() {
	if !m.written.Load() && !m.written.Swap(true) {
		m.wake.Notify()
	}
}

// NoteDrop must follow each truncate or drop of a table.
func (m *IdleMonitor) NoteDrop() {
	m.dropped.Store(true)
	m.NoteWrite()
}

func (m *IdleMonitor) run() {
	var age deleteAge
	for !m.Life.Closing() {
		m.followWrites(&age)
		if m.wake.Wait(min(syncAfter, m.IdleAfter)) {
			continue
		}
		m.Pipeline.MarkSynced()
		if m.wake.Wait(max(m.IdleAfter-syncAfter, time.Nanosecond)) {
			continue
		}
		err := m.enterIdle(m.Life.Context(), m.failIfFlushing)
		switch {
		case err == nil:
			m.wake.Wait(lifecycle.NoTimeout)
		case !m.Life.Closing() && !errors.Is(err, errFlushing):
			m.Logger.Error("cannot flush the idle memtable", "error", err)
		}
	}
}

// followWrites returns once an interval has passed without a commit.
func (m *IdleMonitor) followWrites(age *deleteAge) {
	ctx := m.Life.Context()
	for m.written.Load() {
		if lifecycle.Sleep(ctx, writeInterval, nil) != nil {
			return
		}
		m.scheduler.compactor.idle.Store(false)
		m.written.Store(false)
		m.Pipeline.WriteBuffered()
		if age.overdue(m.Current.Peek().Active()) && m.Current.ImmutableCount() == 0 {
			_ = m.Pipeline.Rotate(ctx) // the next commit meets whatever is wrong
		}
	}
}

// deleteAge follows how long the active memtable has held deletes or TTLs.
type deleteAge struct {
	generation uint64
	since      time.Time
}

func (a *deleteAge) overdue(active *memtable.Memtable) bool {
	if !active.HasDeletesOrTTL() {
		return false
	}
	if a.generation != active.Generation {
		a.generation = active.Generation
		a.since = time.Now()
	}
	return time.Since(a.since) >= maxDeleteAge
}

// errFlushing means that an idle memtable must wait for the flush of the one before it.
var errFlushing = errors.New("a flush is under way")

// failIfFlushing stands in for a flush on the monitor's goroutine. That cannot wait for one,
// since a buffered commit may come at any time.
func (m *IdleMonitor) failIfFlushing(context.Context) error {
	if m.Current.ImmutableCount() > 0 {
		return errFlushing
	}
	return nil
}

// EnterIdle does at once what the monitor does after a long pause.
func (m *IdleMonitor) EnterIdle(ctx context.Context) error {
	return m.enterIdle(ctx, m.scheduler.flusher.FlushImmutables)
}

// enterIdle lowers the thresholds of compaction, and rotates the active memtable if that is
// worth it. So as not to queue a second immutable memtable, ensureFlushed must succeed first.
func (m *IdleMonitor) enterIdle(ctx context.Context, ensureFlushed func(context.Context) error) error {
	m.scheduler.compactor.idle.Store(true)
	m.scheduler.WakeCompactor()
	dropped := m.dropped.Swap(false)
	if !dropped && !m.worthFlushing() {
		return nil
	}
	err := ensureFlushed(ctx)
	if err == nil {
		err = m.Pipeline.Rotate(ctx)
	}
	if err != nil && dropped {
		m.dropped.Store(true)
	}
	return err
}

// worthFlushing reports whether disk may come back if the active memtable is flushed.
func (m *IdleMonitor) worthFlushing() bool {
	point, err := m.Current.Pin()
	if err != nil {
		return false
	}
	defer point.Unpin()
	active := point.Active()
	if active.HasDeletesOrTTL() || active.Size() >= idleFlushSize {
		return true
	}
	// An old write in the memtable can keep a file's tombstones from being purged.
	return slices.ContainsFunc(point.Tables, func(t *version.Table) bool {
		sources := version.Sources{Schema: t.Schema}
		sources.Add(active.Snapshot())
		return compaction.MemtablesBlockPurge(t, compaction.OldestInMemory(&sources))
	})
}
