package commit

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/memory"
	"github.com/ringstone/ringstone/internal/db/clock"
	"github.com/ringstone/ringstone/internal/db/lifecycle"
	"github.com/ringstone/ringstone/internal/db/metrics"
	"github.com/ringstone/ringstone/internal/db/read"
	"github.com/ringstone/ringstone/internal/db/throttle"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/format/batch"
	"github.com/ringstone/ringstone/wal"
)

// Config is what a Pipeline works with.
type Config struct {
	Env        env.Env
	Logger     *slog.Logger
	Budget     *memory.Budget
	Life       *lifecycle.State
	Metrics    *metrics.Counters
	Clock      *clock.Clock
	Timestamps *clock.Timestamps
	Current    *version.Current
	Versions   *version.Set
	Throttle   *throttle.Controller
	DeadRanges *read.DeadRangeCache
	// MinParallelRows is the size from which a commit is applied outside the commit lock. For a smaller
	// one, taking turns with other commits would cost more than the rows do.
	MinParallelRows int
	Hooks
}

// Hooks are the pipeline's calls to the parts above it.
type Hooks struct {
	// These are called with the commit lock released, when a commit cannot go on without them:
	// the memtables are full, the disk is full, or a table gets its first user timestamp.
	FlushImmutables      func(context.Context) error
	FreeWAL              func(context.Context) error
	EnableUserTimestamps func(ctx context.Context, table uint32) error

	// OnCommit follows each commit, and OnRotate each new immutable memtable. They must not block,
	// and OnRotate is called with the commit lock held.
	OnCommit, OnRotate func()
}

// Pipeline puts commits in order. It is safe for concurrent use.
type Pipeline struct {
	Config
	// Priority lets a transaction that keeps losing hold other writers back.
	Priority *PriorityLock

	mu       contextMutex // the commit lock
	appender Appender     // guarded by mu
}

// NewPipeline returns a pipeline that writes to the current read state's active memtable. It
// creates a WAL at the first commit.
func NewPipeline(config Config) *Pipeline {
	p := &Pipeline{Config: config, Priority: NewPriorityLock()}
	p.appender = Appender{config: &p.Config, active: config.Current.Peek().Active()}
	return p
}

// Commit writes a batch atomically, and returns when it is visible and as durable as d asks.
// After any error but errs.ErrOutcomeUnknown, nothing was written.
func (p *Pipeline) Commit(ctx context.Context, b *batch.Batch, d wal.Durability) error {
	return p.CommitTransaction(ctx, b, d, Transaction{})
}

// CommitTransaction is Commit for a batch that must first be validated.
func (p *Pipeline) CommitTransaction(ctx context.Context, b *batch.Batch, d wal.Durability, txn Transaction) error {
	if err := p.Life.CheckWritable(ctx); err != nil {
		return err
	}
	if len(b.Bytes()) == 0 {
		return nil
	}
	b.ResolveOrder()
	// Only a transaction's first attempt is throttled. Others commit while it waits, so
	// throttling each retry could make it conflict for ever.
	if !txn.Retry {
		if err := p.Throttle.Wait(ctx, len(b.Bytes())); err != nil {
			return err
		}
	}
	packed := b.Packed()
	freedWAL := false
	for {
		now := p.Clock.ForCommit()
		if err := p.mu.LockContext(ctx); err != nil {
			return err
		}
		var appended appendedCommit
		err := p.tryCommit(&appended, b, packed, now, d, txn)
		if err == nil && b.Rows() < p.MinParallelRows {
			appended.apply()
		}
		p.mu.Unlock()
		if err == nil {
			if appended.rows != nil {
				appended.apply()
			}
			txn.Lease.Release()
			p.OnCommit()
			return p.awaitVisible(&appended, d)
		}
		if errors.Is(err, errs.ErrNoSpace) && !freedWAL {
			freedWAL = true
			err = p.FreeWAL(ctx)
		} else {
			err = p.unblock(ctx, err, txn)
		}
		if err != nil {
			return err
		}
	}
}

// tryCommit appends a batch to the WAL and begins it in the memtable. It waits only for the disk and
// for commits that are being applied: any other reason to wait is an error, which unblock deals with.
// p.mu must be held.
func (p *Pipeline) tryCommit(
	c *appendedCommit, b *batch.Batch, packed []byte, now clock.Reading, d wal.Durability, txn Transaction,
) error {
	if err := p.admit(b, txn); err != nil {
		return err
	}
	if err := p.appender.makeRoomForWrite(len(b.Bytes())); err != nil {
		return err
	}
	header := p.nextHeader(b, now)
	if err := p.appender.append(c, &header, b, packed, d); err != nil {
		return err
	}
	p.Timestamps.Record(now, b.Tables(), header.Time)
	return nil
}

// nextHeader returns the header of b as the next commit. Its timestamp is only proposed, and the
// caller must Record it if the commit is made. p.mu must be held.
func (p *Pipeline) nextHeader(b *batch.Batch, now clock.Reading) batch.Header {
	oldest, newest := b.UserTimestampBounds()
	timestamp := p.Timestamps.Propose(now, b.Tables(), newest)
	return batch.Header{
		Seq:    p.Versions.LastSequence.Load() + 1,
		Time:   timestamp,
		Oldest: min(oldest, timestamp),
		Wall:   now.Expiry,
		Tied:   b.Tied,
	}
}

// admit checks that a batch may be committed now. p.mu must be held.
func (p *Pipeline) admit(b *batch.Batch, txn Transaction) error {
	if p.Life.Closing() {
		return p.Life.ClosedError()
	}
	if lease := p.Priority.blocking(txn.Lease); lease != nil {
		return needLeaseEnd{lease}
	}
	// Schemas change only under the commit lock, so the read state needs no pin for them.
	state := p.Current.Peek()
	if err := checkAgainstPurges(state.Version, b); err != nil {
		return err
	}
	for _, use := range b.Tables() {
		table := state.Schema(use.Table)
		if table == nil {
			return p.Versions.DroppedError(use.Table)
		}
		if use.UserTimestamp && !table.UserTimestamps {
			return needUserTimestamps{use.Table}
		}
	}
	if len(b.WithoutTTLs) == 0 && txn.Validator == nil {
		return nil
	}
	p.appender.active.Drain() // the rest depends on the rows of every earlier commit
	// The batch was built on the assumption that nothing in these tables has a TTL.
	if slices.ContainsFunc(b.WithoutTTLs, state.MayExpire) {
		return ErrOutdated
	}
	if txn.Validator != nil {
		return txn.Validator.Validate()
	}
	return nil
}

// errNeedFlush means that the immutable memtables must be flushed first.
var errNeedFlush = errors.New("a flush must come first")

// needLeaseEnd means that a transaction holds the priority lock.
type needLeaseEnd struct{ lease *Lease }

func (needLeaseEnd) Error() string { return "a transaction has priority" }

// needUserTimestamps means that a table's schema must first say that it takes user timestamps.
type needUserTimestamps struct{ table uint32 }

func (needUserTimestamps) Error() string { return "the table does not take user timestamps yet" }

// unblock deals with an error of tryCommit. It returns nil if the commit can be tried again.
func (p *Pipeline) unblock(ctx context.Context, err error, txn Transaction) error {
	if need, ok := errors.AsType[needLeaseEnd](err); ok {
		return need.lease.wait(ctx)
	}
	if need, ok := errors.AsType[needUserTimestamps](err); ok {
		return p.EnableUserTimestamps(ctx, need.table)
	}
	switch {
	case errors.Is(err, ErrNeedReread):
		return txn.Validator.Reread(ctx)
	case errors.Is(err, errNeedFlush):
		start := time.Now()
		err = p.FlushImmutables(ctx)
		p.Throttle.OnFlushStall(time.Since(start))
	}
	return err
}

// Exclusive calls fn with commits stopped and applied, whether or not the database is writable.
// fn may use the Appender until it returns.
func (p *Pipeline) Exclusive(ctx context.Context, fn func(*Appender) error) error {
	if err := p.mu.LockContext(ctx); err != nil {
		return err
	}
	defer p.mu.Unlock()
	p.appender.active.Drain()
	return fn(&p.appender)
}

// ExclusiveWrite is Exclusive for an fn that changes the database. It fails if that is read-only
// or closing, and Close does not begin until fn has returned.
func (p *Pipeline) ExclusiveWrite(ctx context.Context, fn func(*Appender) error) error {
	return p.Exclusive(ctx, func(a *Appender) error {
		if err := p.Life.CheckWritable(ctx); err != nil {
			return err
		}
		return fn(a)
	})
}

// TryExclusive calls fn with commits stopped, unless it would have to wait for that.
func (p *Pipeline) TryExclusive(fn func()) {
	if !p.mu.TryLock() {
		return
	}
	defer p.mu.Unlock()
	if p.appender.active.Drained() {
		fn()
	}
}

// Rotate makes the active memtable immutable, unless it is empty. It does not wait for earlier
// ones to be flushed: the caller sees to that first.
func (p *Pipeline) Rotate(ctx context.Context) error {
	return p.ExclusiveWrite(ctx, func(a *Appender) error {
		if a.Empty() {
			return nil
		}
		return a.Rotate()
	})
}

// BeginClose waits for the commits under way to be applied, and refuses all later ones.
func (p *Pipeline) BeginClose() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.appender.active.Drain()
	p.Life.BeginClose()
}
