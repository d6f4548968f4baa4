package store

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/format/manifest"
	"github.com/ringstone/ringstone/memtable"
	"github.com/ringstone/ringstone/wal"
)

// frozen is a memtable that takes no more writes, and the log that it came from.
type frozen struct {
	memtable *memtable.Memtable
	// resume is the segment at which replay starts once the memtable is flushed. It is
	// zero if the log ends with it.
	resume uint64
	// log is nil for a log found by Open, whose files are in segments instead.
	log          *wal.Writer
	segments     []string
	segmentsSize int64
	// synced is set if the log has ended, and all of it is known to be durable.
	synced bool
}

// beginLog starts a log. Nothing may be frozen: replay never passes from one log
// to another. The caller holds commitMu.
func (s *Store) beginLog() error {
	number := s.lastLog.Add(1)
	log, err := wal.CreateCharged(s.config.Env, &s.manifest, s.config.Dir, number)
	if err != nil {
		return err
	}
	s.manifestMu.Lock()
	defer s.manifestMu.Unlock()
	err = s.install(change{count: func(c *manifest.Counters) { c.Log = number }})
	switch {
	case err == nil:
		s.log = log
	case errors.Is(err, manifest.ErrUncertain):
		_ = log.Close() // it holds no record
		s.manifest.Refund(log.Size())
		s.orphans = append(s.orphans, filepath.Join(s.config.Dir, wal.Name(number)))
	default:
		log.Discard()
	}
	return err
}

// freeze hands the active memtable to the flusher, and goes on in a new segment. If the
// disk has no room for one, the log ends. The caller holds commitMu.
func (s *Store) freeze() error {
	if _, err := s.unpublished().publish(); err != nil {
		return s.unlessLogFailed(err)
	}
	err := s.log.Rotate()
	if errors.Is(err, errs.ErrNoSpace) {
		return s.syncAndEndLog()
	}
	if err != nil {
		return s.unlessLogFailed(err)
	}
	s.lastLog.Store(s.log.Segment())
	return s.retire(&frozen{log: s.log, resume: s.log.Segment()})
}

// endLog hands the active memtable to the flusher, and leaves no log to write to. The
// caller holds commitMu.
func (s *Store) endLog() error {
	// Commits that a failed log has left unsynced appear with the flush.
	_, _ = s.unpublished().publish()
	log := s.log
	s.log, s.lastSynced = nil, 0
	return s.retire(&frozen{log: log})
}

// syncAndEndLog is endLog for a log that has not failed. It syncs the log first, so that
// a drop need not wait for a flush that the disk may have no room for.
func (s *Store) syncAndEndLog() error {
	synced, err := s.syncLog()
	if err != nil || s.log == nil {
		return err
	}
	ended := &frozen{log: s.log, synced: synced}
	s.log, s.lastSynced = nil, 0
	return s.retire(ended)
}

// retire makes the active memtable f's, and starts a new one. The caller holds commitMu,
// or is Open.
func (s *Store) retire(f *frozen) error {
	next, err := memtable.New(s.config.Env, s.budget, s.active.Generation+1)
	if err != nil {
		return err
	}
	s.active.Seal()
	s.viewMu.Lock()
	f.memtable, s.active = s.active, next
	s.frozen = append(s.frozen, f)
	old := s.publish(s.state.Load().Version, next)
	s.viewMu.Unlock()
	old.Unpin()
	next.Unref() // the views hold it from now on
	wake(s.background.flush)
	return nil
}

// lockSynced takes commitMu at a time when every commit is durable. After an error
// it is not held.
func (s *Store) lockSynced(ctx context.Context) error {
	for {
		if err := s.commitMu.LockContext(ctx); err != nil {
			return err
		}
		if err := s.checkWritable(ctx); err != nil {
			s.commitMu.Unlock()
			return err
		}
		synced, err := s.syncLog()
		if synced {
			return nil
		}
		s.commitMu.Unlock()
		if err == nil {
			err = s.flushFrozen(ctx)
		}
		if err != nil {
			return err
		}
	}
}

// syncLog makes every commit durable and visible. If it reports neither that nor an error, only
// a flush can. The caller holds commitMu.
func (s *Store) syncLog() (synced bool, err error) {
	if s.log != nil {
		if err = s.log.Wait(s.log.End(), wal.Synced); err != nil {
			return false, s.unlessLogFailed(err)
		}
		return s.unpublished().publish()
	}
	s.viewMu.Lock()
	defer s.viewMu.Unlock()
	return len(s.frozen) == 0 || s.frozen[len(s.frozen)-1].synced, nil
}

// currentLog returns the log that commits go to, or nil. It takes commitMu.
func (s *Store) currentLog() *wal.Writer {
	s.commitMu.Lock()
	defer s.commitMu.Unlock()
	return s.log
}

// Sync returns once every commit made so far is durable and visible.
func (s *Store) Sync(ctx context.Context) error {
	if err := s.syncCommits(ctx); err != nil {
		return err
	}
	err := s.checkFolder()
	if err != nil && s.alive.Err() != nil {
		return s.closedError() // Close may have let go of the folder
	}
	return err
}

func (s *Store) syncCommits(ctx context.Context) error {
	if err := s.checkWritable(ctx); err != nil {
		return err
	}
	if err := s.commitMu.LockContext(ctx); err != nil {
		return err
	}
	log := s.log
	waiting := s.unpublished()
	s.commitMu.Unlock()
	if log != nil && log.Wait(log.End(), wal.Synced) == nil {
		if visible, _ := waiting.publish(); visible {
			return nil
		}
	}
	err := s.lockSynced(ctx)
	if err == nil {
		s.commitMu.Unlock()
	}
	return err
}
