// Package txn runs serializable transactions, with optimistic concurrency control.
//
// A transaction reads a snapshot, buffers its writes, and records the ranges of keys that it
// reads. At commit, under the commit lock, those are looked up among the writes made since the
// snapshot. That catches phantoms and range deletes too. On a conflict the transaction's
// function runs again, in the end with other writers held back, so that it cannot starve.
//
// Start with Manager.Update, then Txn.Validate.
package txn

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/memory"
	"github.com/ringstone/ringstone/internal/db/clock"
	"github.com/ringstone/ringstone/internal/db/commit"
	"github.com/ringstone/ringstone/internal/db/lifecycle"
	"github.com/ringstone/ringstone/internal/db/read"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/db/watch"
	"github.com/ringstone/ringstone/internal/format/batch"
	"github.com/ringstone/ringstone/wal"
)

// Config is what a Manager works with.
type Config struct {
	Env      env.Env
	Budget   *memory.Budget
	Life     *lifecycle.State
	Clock    *clock.Clock
	Current  *version.Current
	Reads    *read.Manager
	Watches  *watch.Registry
	Pipeline *commit.Pipeline
}

// Manager runs transactions. It has no state of its own, and is safe for concurrent use.
type Manager struct{ Config }

const (
	maxAttempts = 10
	// After optimisticAttempts, each attempt holds other writers back: for firstLease, and
	// then for twice as long as the one before.
	optimisticAttempts = 2
	firstLease         = 10 * time.Millisecond
)

// Update runs fn, and commits its writes, until that succeeds without a conflict. After
// maxAttempts it returns errs.ErrConflict.
func (m *Manager) Update(ctx context.Context, d wal.Durability, fn func(*Txn) error) error {
	for lost := range maxAttempts {
		if err := m.Life.CheckWritable(ctx); err != nil {
			return err
		}
		if err := m.attempt(ctx, d, lost, fn); !errors.Is(err, commit.ErrOutdated) {
			return err
		}
	}
	return fmt.Errorf("gave up after %d attempts (does it write to what it reads, with another context or without In(tx)?): %w",
		maxAttempts, errs.ErrConflict)
}

// attempt runs fn once, and returns commit.ErrOutdated if it loses to a conflicting write. lost
// counts the earlier attempts, which all did.
func (m *Manager) attempt(ctx context.Context, d wal.Durability, lost int, fn func(*Txn) error) error {
	var lease *commit.Lease
	if lost >= optimisticAttempts {
		lease = m.Pipeline.Priority.Acquire(ctx, firstLease<<(lost-optimisticAttempts))
		defer lease.Release()
		// Wait for a commit that was admitted before the lease began.
		if err := m.Pipeline.Exclusive(ctx, func(*commit.Appender) error { return nil }); err != nil {
			return err
		}
	}
	retry := lost > 0
	t, err := m.begin(retry)
	if err != nil {
		return err
	}
	defer t.release()
	err = fn(t)
	t.finish()
	if err == nil && len(t.writes.Bytes()) > 0 {
		return m.Pipeline.CommitTransaction(ctx, &t.writes, d, commit.Transaction{Validator: t, Lease: lease, Retry: retry})
	}
	lease.Release()
	return m.syncReads(ctx, d, t, err)
}

// syncReads ends a transaction that commits nothing, and whose function returned fnErr. It makes
// what was read durable, even if the function failed: its error may depend on those commits too.
func (m *Manager) syncReads(ctx context.Context, d wal.Durability, t *Txn, fnErr error) error {
	dependsOnReads := fnErr == nil || !t.reads.Empty()
	needsSync := d == wal.Synced || t.snapshot.Point.HasUnpublished()
	if !dependsOnReads || !needsSync {
		return fnErr
	}
	syncErr := m.Pipeline.Sync(ctx)
	switch {
	case fnErr == nil:
		return syncErr
	case syncErr == nil || errors.Is(fnErr, syncErr):
		return fnErr
	}
	return fmt.Errorf("%w (and what it read may not be synced: %w)", fnErr, syncErr)
}

// begin returns a transaction, which the caller must release.
//
// The first attempt reads what any read would. A retry also reads the commits that wait for
// their sync, and queues behind them. Otherwise writers of one row would each need a sync of
// their own.
func (m *Manager) begin(retry bool) (*Txn, error) {
	pin := m.Current.PinVisible
	if retry {
		pin = m.Current.Pin
	}
	point, err := pin()
	if err != nil {
		return nil, err
	}
	t := &Txn{manager: m}
	t.snapshot.Init(m.Reads, point)
	return t, nil
}

// DryRun runs fn as a transaction, and returns its writes in place of committing them.
func (m *Manager) DryRun(fn func(*Txn) error) (*batch.Batch, error) {
	t, err := m.begin(false)
	if err != nil {
		return nil, err
	}
	defer t.release()
	return &t.writes, fn(t)
}
