package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/db/commit"
	"github.com/ringstone/ringstone/internal/format/batch"
	"github.com/ringstone/ringstone/wal"
)

const (
	// After freeAttempts, each attempt holds other writers back, for twice as long as
	// the one before.
	freeAttempts, attempts = 2, 10
	firstTurn              = 10 * time.Millisecond
)

// Update runs fn, and commits its writes, until that succeeds without a conflict.
func (s *Store) Update(ctx context.Context, d wal.Durability, fn func(*Tx) error) error {
	for n := range attempts {
		if err := s.checkWritable(ctx); err != nil {
			return err
		}
		if err := s.attempt(ctx, d, n, fn); !errors.Is(err, ErrOutdated) {
			return err
		}
	}
	return fmt.Errorf("gave up after %d attempts (does it write to what it reads, with another context or without In(tx)?): %w", attempts, errs.ErrConflict)
}

// begin returns a transaction, which the caller must release.
//
// The first attempt reads what any read would. One that has lost reads the commits that
// wait for their sync too, and queues behind them. Otherwise writers of one row would
// each take a sync of their own.
func (s *Store) begin(retried bool) (*Tx, error) {
	m, err := s.pin(!retried)
	if err != nil {
		return nil, err
	}
	tx := &Tx{retried: retried}
	tx.snapshot.begin(s, m)
	return tx, nil
}

// attempt runs fn after n attempts have lost, and returns ErrOutdated if this one does.
func (s *Store) attempt(ctx context.Context, d wal.Durability, n int, fn func(*Tx) error) error {
	var turn *commit.Turn
	if n >= freeAttempts {
		turn = s.gate.Take(ctx, firstTurn<<(n-freeAttempts))
		defer turn.End()
		// Wait for a commit that had already passed the gate.
		if err := s.commitMu.LockContext(ctx); err != nil {
			return err
		}
		s.commitMu.Unlock()
	}
	tx, err := s.begin(n > 0)
	if err != nil {
		return err
	}
	defer tx.release()
	tx.turn = turn
	err = fn(tx)
	tx.finish()
	if err == nil && len(tx.writes.Bytes()) > 0 {
		return s.commit(ctx, &tx.writes, d, tx)
	}
	turn.End()

	// Sync even if fn failed: its error may depend on commits that are not yet durable.
	learnt := err == nil || len(tx.reads.ranges) > 0
	if !learnt || d != wal.Synced && !tx.snapshot.point.HasUnpublished() {
		return err
	}
	syncErr := s.Sync(ctx)
	switch {
	case err == nil:
		return syncErr
	case syncErr == nil || errors.Is(err, syncErr):
		return err
	}
	return fmt.Errorf("%w (and what it read may not be synced: %w)", err, syncErr)
}

// Rehearse runs fn as a transaction, and returns its writes in place of committing them.
func (s *Store) Rehearse(fn func(*Tx) error) (*batch.Batch, error) {
	tx, err := s.begin(false)
	if err != nil {
		return nil, err
	}
	defer tx.release()
	return &tx.writes, fn(tx)
}
