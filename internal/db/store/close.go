package store

import (
	"context"
	"errors"
	"slices"

	"github.com/ringstone/ringstone/internal/db/version"
)

// Close flushes, so that the next Open has no log to replay, and lets go of
// everything. It returns an error only if some commit may not be durable. Later
// calls return ErrClosed.
func (s *Store) Close() error {
	err := s.closedError()
	s.closing.Do(func() {
		s.commitMu.Lock()
		s.stop()
		s.commitMu.Unlock()
		s.background.running.Wait()
		err = nil
		if !s.config.ReadOnly {
			s.compacting <- struct{}{}
			s.flushing <- struct{}{}
			err = errors.Join(s.shutDown(), s.checkFolder())
		}
		err = errors.Join(err, s.release())
	})
	return err
}

// shutDown is called with both tokens, which are never given back.
func (s *Store) shutDown() (err error) {
	ctx := context.Background()
	s.commitMu.Lock()
	if s.log != nil {
		err = s.endLog()
	}
	s.commitMu.Unlock()
	if last := s.frozenAt(-1); last != nil && err == nil {
		if err = s.flushThrough(ctx, last); err != nil {
			return s.fallBackOnLog(last, err)
		}
	}
	// A program that opens, writes and closes at once gives the background no time.
	for worked := true; worked; {
		worked, _ = s.compactEach(ctx, s.mergesUpTo(s.config.Policy.FileSize/4)) // the next Open tries again
	}
	// Rows that were seen to expire must stay so if the clock is set back.
	expiring := slices.ContainsFunc(s.state.Load().Tables, (*version.Table).Expiring)
	if s.unsettled.Load() || s.manifest.HasJournal() || expiring && s.clock.Last().Clock != s.saved.Clock {
		if err := s.settle(); err != nil {
			s.logger.Warn("cannot write the manifest at close", "error", err)
		}
	}
	return err
}

// fallBackOnLog leaves the commits in the log, which could not be flushed.
func (s *Store) fallBackOnLog(last *frozen, flushErr error) error {
	s.logger.Error("cannot flush at close; the next open replays the log", "error", flushErr)
	if last.log == nil && last.synced {
		return nil // nothing has been written since Open
	} else if last.log == nil {
		return flushErr
	}
	if err := last.log.Close(); err != nil {
		return errors.Join(err, flushErr)
	}
	return nil
}

// release lets go of the memory, the files and the folder.
func (s *Store) release() error {
	s.stop()
	s.viewMu.Lock()
	state := s.state.Swap(nil)
	s.viewMu.Unlock()
	s.cursors.revokeAll(s.closedError())
	s.snapshots.closeAll()
	if state != nil {
		state.Unpin()
	}
	if s.fileCache != nil {
		s.fileCache.Close()
	}
	s.budget.Close()
	if s.folder == nil {
		return nil
	}
	s.folderMu.Lock()
	defer s.folderMu.Unlock()
	s.left = true
	return s.folder.Close()
}
