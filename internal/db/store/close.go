package store

import (
	"context"
	"errors"

	"github.com/ringstone/ringstone/internal/db/commit"
)

// Close flushes, so that the next Open has no WAL to replay, and releases everything. It returns
// an error only if some commit may not be durable. Later calls return ErrClosed.
func (s *Store) Close() error {
	err := s.life.ClosedError()
	s.closing.Do(func() { err = s.close() })
	return err
}

func (s *Store) close() (err error) {
	s.Pipeline.BeginClose()
	s.life.Tasks.Wait()
	if s.config.ReadOnly {
		s.follower.turn.AcquireForClose()
	} else {
		s.Compactor.Stop()
		s.Flusher.Stop()
		err = errors.Join(s.drain(), s.Versions.CheckFolder())
	}
	s.release()
	return errors.Join(err, s.folder.Close())
}

// drain leaves every commit durable: in SSTables or, if they cannot be written, in the WAL.
func (s *Store) drain() error {
	endErr := s.Pipeline.Exclusive(context.Background(), (*commit.Appender).EndWAL)
	if endErr == nil {
		if err := s.Flusher.Drain(); err != nil {
			return s.fallBackOnWAL(err)
		}
	}
	s.Compactor.Drain()
	if err := s.Versions.RewriteIfStale(); err != nil {
		s.config.Logger.Warn("cannot write the manifest at close", "error", err)
	}
	return endErr
}

// fallBackOnWAL makes the commits durable in the WAL, since they could not be flushed.
func (s *Store) fallBackOnWAL(flushErr error) error {
	s.config.Logger.Error("cannot flush at close; the next open replays the log", "error", flushErr)
	last := s.Current.NewestImmutable()
	if last.WAL == nil {
		// It is the one that recovery found, and nothing has been written since.
		if last.Synced {
			return nil
		}
		return flushErr
	}
	if err := last.WAL.Close(); err != nil {
		return errors.Join(err, flushErr)
	}
	return nil
}

// release frees the memory and closes the files, of a store that may be only partly assembled.
func (s *Store) release() {
	s.life.BeginClose()
	if s.Current != nil {
		s.Current.Close()
		s.Reads.Close(s.life.ClosedError())
		s.Versions.Folder.Close()
	}
	if s.fileCache != nil {
		s.fileCache.Close()
	}
	s.Budget.Close()
}
