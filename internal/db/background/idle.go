package store

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/ringstone/ringstone/compaction"
	"github.com/ringstone/ringstone/internal/db/commit"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/memtable"
	"github.com/ringstone/ringstone/wal"
)

const (
	// bufferedDelay is how often buffered commits are handed to the operating system.
	bufferedDelay = 50 * time.Millisecond
	// markAfter is how long the log rests before it is synced and marked.
	markAfter = time.Second
	// idleFlushSize is the size from which an idle memtable is worth flushing for the
	// sake of its log alone.
	idleFlushSize = 1 << 20
	// longestMortal is how long a memtable keeps deletes from the files that they would
	// shrink, under writes too few to fill it and too frequent to leave it idle.
	longestMortal = time.Minute
)

func (b *background) noteWrite() {
	if !b.written.Load() && !b.written.Swap(true) {
		wake(b.keep)
	}
}

func (b *background) noteForgotten() {
	b.forgotten.Store(true)
	b.noteWrite()
}

// keepLog writes out buffered commits, marks the log when it rests, and notices
// when the database has become idle.
func (s *Store) keepLog() {
	b := &s.background
	var hasDeletesOrTTL ageing
	for s.alive.Err() == nil {
		for b.written.Load() && commit.Sleep(s.alive, bufferedDelay, nil) == nil {
			b.idle.Store(false)
			b.written.Store(false)
			s.tend(func(log *wal.Writer) error { return log.Wait(log.End(), wal.Written) })
			if hasDeletesOrTTL.overdue(s.state.Load().Memtables[0]) && s.waiting.Load() == 0 {
				_ = s.Freeze(s.alive) // the next write meets whatever is wrong
			}
		}
		if s.rest(min(markAfter, s.config.IdleAfter), b.keep) {
			continue
		}
		s.tend((*wal.Writer).Mark)
		if s.rest(max(s.config.IdleAfter-markAfter, 1), b.keep) {
			continue
		}
		if err := s.idle(s.alive, s.unlessFlushing); err == nil {
			s.rest(0, b.keep)
		} else if s.alive.Err() == nil && !errors.Is(err, errFlushing) {
			s.logger.Error("cannot flush the idle memtable", "error", err)
		}
	}
}

// ageing follows how long the active memtable has held deletes or TTLs.
type ageing struct {
	generation uint64
	since      time.Time
}

func (a *ageing) overdue(active *memtable.Memtable) bool {
	if !active.HasDeletesOrTTL() {
		return false
	}
	if a.generation != active.Generation {
		a.generation = active.Generation
		a.since = time.Now()
	}
	return time.Since(a.since) >= longestMortal
}

// tend does something to the log, and gives the log up if that fails it.
func (s *Store) tend(do func(*wal.Writer) error) {
	log := s.currentLog()
	if log == nil || s.alive.Err() != nil || do(log) == nil {
		return
	}
	s.commitMu.Lock()
	defer s.commitMu.Unlock()
	if s.log == log && s.alive.Err() == nil {
		_ = s.unlessLogFailed(nil) // the next write meets whatever is still wrong
	}
}

// errFlushing means that an idle memtable must wait for the one before it.
var errFlushing = errors.New("a flush is under way")

// unlessFlushing is the keeper's way with a frozen memtable. It cannot wait for the flush,
// since a buffered commit may come at any time.
func (s *Store) unlessFlushing(context.Context) error {
	if s.waiting.Load() > 0 {
		return errFlushing
	}
	return nil
}

// Idle tells the store that writes have paused, so that it can give back disk that
// would not be worth the work while it is busy.
func (s *Store) Idle(ctx context.Context) error { return s.idle(ctx, s.flushFrozen) }

// idle freezes the active memtable, if that is worth it, once noneFrozen has succeeded: at
// most one memtable waits while another fills.
func (s *Store) idle(ctx context.Context, noneFrozen func(context.Context) error) error {
	b := &s.background
	b.idle.Store(true)
	wake(b.compact)
	forgotten := b.forgotten.Swap(false)
	if !forgotten && !s.worthFlushing() {
		return nil
	}
	err := noneFrozen(ctx)
	if err == nil {
		err = s.Freeze(ctx)
	}
	if err != nil && forgotten {
		b.forgotten.Store(true)
	}
	return err
}

// worthFlushing reports whether disk may come back if the active memtable is flushed.
func (s *Store) worthFlushing() bool {
	m, err := s.Pin()
	if err != nil {
		return false
	}
	defer m.Unpin()
	active := m.Memtables[0]
	if active.HasDeletesOrTTL() || active.Size() >= idleFlushSize {
		return true
	}
	return slices.ContainsFunc(m.Tables, func(t *version.Table) bool {
		sources := version.Sources{Schema: t.Schema}
		sources.Add(active.Snapshot())
		return compaction.HeldBack(t, compaction.OldestInMemory(&sources))
	})
}
