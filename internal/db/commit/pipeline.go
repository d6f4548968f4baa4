package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/db/commit"
	"github.com/ringstone/ringstone/internal/format/batch"
	"github.com/ringstone/ringstone/wal"
)

// Commit returns when a batch is as durable as d asks, and visible, all at once. A synced
// one is not visible before it is durable. Unless the error is ErrOutcomeUnknown, nothing was written.
func (s *Store) Commit(ctx context.Context, b *batch.Batch, d wal.Durability) error {
	return s.commit(ctx, b, d, nil)
}

// verdict is what one try at a commit comes to. At most one of its parts is set.
type verdict struct {
	err error
	// It is in the log, at position.
	log      *wal.Writer
	position wal.Position
	waiting  unpublished
	// It must first wait for a turn to end, have a table marked as stamped, or else
	// have the frozen memtables flushed.
	turn  *commit.Turn
	stamp uint32
}

func (s *Store) commit(ctx context.Context, b *batch.Batch, d wal.Durability, tx *Tx) error {
	if err := s.checkWritable(ctx); err != nil || len(b.Bytes()) == 0 {
		return err
	}
	b.ResolveOrder()
	var err error
	// Others commit while a transaction is throttled, so one that waited in every attempt
	// might lose them all. It pays in the first.
	if tx == nil || !tx.retried {
		err = s.pace(ctx, len(b.Bytes()))
	}
	var freedLog bool
	for err == nil {
		now := s.clock.ForCommit()
		if err := s.commitMu.LockContext(ctx); err != nil {
			return err
		}
		v := s.tryCommit(b, now, d, tx)
		s.commitMu.Unlock()
		switch {
		case errors.Is(v.err, errNeedReread):
			err = tx.reread(ctx)
		case errors.Is(v.err, errs.ErrNoSpace) && !freedLog:
			freedLog = true
			err = s.freeLog(ctx)
		case v.err != nil:
			return v.err
		case v.log != nil:
			if tx != nil {
				tx.turn.End()
			}
			return s.await(v.log, v.position, d, v.waiting)
		case v.turn != nil:
			err = v.turn.Wait(ctx)
		case v.stamp != 0:
			err = s.markStamped(ctx, v.stamp)
		default:
			err = s.waitForMemory(ctx)
		}
	}
	return err
}

// tryCommit is called with commitMu held, and does no waiting but for the disk.
func (s *Store) tryCommit(b *batch.Batch, now commit.Reading, d wal.Durability, tx *Tx) verdict {
	if s.alive.Err() != nil {
		return verdict{err: s.closedError()}
	}
	var own *commit.Turn
	if tx != nil {
		own = tx.turn
	}
	if turn := s.gate.Blocking(own); turn != nil {
		return verdict{turn: turn}
	}
	// Definitions change only under commitMu, so the view needs no pin for them.
	state := s.state.Load()
	if err := checkAgainstPurges(state.Version, b); err != nil {
		return verdict{err: err}
	}
	for _, use := range b.Tables() {
		if t := state.Schema(use.Table); t == nil {
			return verdict{err: s.droppedError(use.Table)}
		} else if use.UserTimestamp && !t.UserTimestamps {
			return verdict{stamp: use.Table}
		}
	}
	if slices.ContainsFunc(b.WithoutTTLs, state.MayExpire) {
		return verdict{err: ErrOutdated}
	}
	if tx != nil {
		if err := tx.validate(); err != nil {
			return verdict{err: err}
		}
	}
	if ready, err := s.makeRoom(len(b.Bytes())); !ready {
		return verdict{err: err}
	}

	oldest, newest := b.Stamps()
	h := batch.Header{Seq: s.seq.Load() + 1, Time: s.timestamps.Issue(now, b.Tables(), newest), Wall: now.Expiry, Tied: b.Tied}
	h.Oldest = min(oldest, h.Time)
	s.header = h.Append(s.header[:0])
	position, err := s.log.Append(s.header, b.Bytes())
	if err != nil {
		return verdict{err: s.unlessLogFailed(err)}
	}
	s.seq.Store(h.Seq)
	s.deadRanges.cut(b.Bytes(), s.deadLimit())
	behindSync := !s.active.AllVisible()
	s.active.Apply(&h, b.Bytes(), state.Version)
	if d == wal.Synced {
		s.lastSynced = position
	} else if !behindSync {
		s.active.Publish(s.active.Snapshot())
	}
	s.counters.logged.Add(int64(len(s.header) + len(b.Bytes())))
	return verdict{log: s.log, position: position, waiting: s.unpublished()}
}

// makeRoom readies a log, and a memtable with room for a batch of the given size. If it reports neither
// that nor an error, a flush must come first. The caller holds commitMu.
func (s *Store) makeRoom(size int) (ready bool, err error) {
	if s.unsettled.Load() {
		if err := s.settle(); err != nil {
			return false, err
		}
	}
	if s.log != nil && (s.active.Empty() || s.active.Size()+int64(size) < s.memtableSize.Load()) {
		return true, nil
	}
	if s.waiting.Load() > 0 {
		return false, nil
	}
	if s.log == nil {
		err = s.beginLog()
	} else {
		err = s.freeze()
	}
	return err == nil && s.log != nil, err
}

// unlessLogFailed returns err if the log is still sound. If not it gives the log
// up, so that a new one can begin after a flush. The caller holds commitMu.
func (s *Store) unlessLogFailed(err error) error {
	if s.log.Err() == nil {
		return err
	}
	s.logger.Error("the log has failed; writes resume once its commits are flushed", "error", s.log.Err())
	return s.endLog()
}

// waitForMemory flushes the frozen memtables, or waits for whoever is doing so.
func (s *Store) waitForMemory(ctx context.Context) error {
	start := time.Now()
	err := s.flushFrozen(ctx)
	s.noteThrottled(&s.counters.throttledByFlush, time.Since(start))
	return err
}

// markStamped records that a table takes callers' timestamps, which gives its
// tombstones a grace period, before the first of them is written.
func (s *Store) markStamped(ctx context.Context, id uint32) error {
	err := s.AlterTable(ctx, id, func(d schema.Definition) (schema.Definition, error) {
		d.UserTimestamps = true
		return d, nil
	})
	if unknown, ok := errors.AsType[unknownOutcome](err); ok {
		return unknown.cause // of the commit itself there is no doubt
	}
	return err
}

// unknownOutcome is the error of a change that a crash may yet bring about.
type unknownOutcome struct{ cause error }

func (e unknownOutcome) Error() string {
	return fmt.Sprintf("%v: %v", errs.ErrOutcomeUnknown, e.cause)
}
func (e unknownOutcome) Unwrap() []error { return []error{errs.ErrOutcomeUnknown, e.cause} }
