package background

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ringstone/ringstone/compaction"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/lifecycle"
)

// Scheduler runs the Flusher and the Compactor, each on a goroutine that sleeps until it is
// woken or something falls due. A job that fails is tried again with exponential backoff. It is
// safe for concurrent use.
type Scheduler struct {
	*Config
	flusher   *Flusher
	compactor *Compactor

	flushes, compactions *loop
	// stepping is held during each step of background compaction. Whoever takes it pauses that.
	stepping *lifecycle.Semaphore
	started  bool
}

// loop is one of the scheduler's goroutines.
type loop struct {
	name string
	wake *lifecycle.Signal
	busy atomic.Bool

	mu      sync.Mutex
	failure error // guarded by mu: how its work last ended
}

const (
	firstBackoff = 100 * time.Millisecond
	maxBackoff   = 10 * time.Second
	// maxSleep bounds the wait for an expiry, since a timer does not notice the wall clock being set.
	maxSleep = time.Hour
)

// NewScheduler returns a scheduler that does nothing until Start.
func NewScheduler(config *Config, flusher *Flusher, compactor *Compactor) *Scheduler {
	return &Scheduler{
		Config:      config,
		flusher:     flusher,
		compactor:   compactor,
		flushes:     &loop{name: "flush", wake: config.Life.NewSignal()},
		compactions: &loop{name: "compaction", wake: config.Life.NewSignal()},
		stepping:    config.Life.NewSemaphore(),
	}
}

// Start starts the goroutines, which end when Close begins. It must come before any concurrent use.
func (s *Scheduler) Start() {
	s.started = true
	s.Life.Tasks.Go(func() { s.run(s.flushes, s.flush) })
	s.Life.Tasks.Go(func() { s.run(s.compactions, s.compact) })
}

// WakeFlusher says that there is an immutable memtable.
func (s *Scheduler) WakeFlusher() { s.flushes.wake.Notify() }

// WakeCompactor says that a compaction may be due.
func (s *Scheduler) WakeCompactor() { s.compactions.wake.Notify() }

// Status reports whether work is under way or waiting, and why it last failed if it still does.
func (s *Scheduler) Status() (busy bool, failure error) {
	for _, l := range []*loop{s.flushes, s.compactions} {
		if s.started && (l.busy.Load() || l.wake.Pending()) {
			busy = true
		}
		l.mu.Lock()
		failure = cmp.Or(failure, l.failure)
		l.mu.Unlock()
	}
	return busy || failure != nil, failure
}

// pauseCompaction waits for the step of background compaction under way, and keeps the next
// from beginning until resume is called.
func (s *Scheduler) pauseCompaction(ctx context.Context) (resume func(), err error) {
	if err := s.stepping.Acquire(ctx); err != nil {
		return nil, err
	}
	return s.stepping.Release, nil
}

// run calls work whenever the loop is woken, and after the time that work returns.
func (s *Scheduler) run(l *loop, work func() (next time.Duration, err error)) {
	backoff := firstBackoff
	for !s.Life.Closing() {
		l.busy.Store(true)
		next, err := work()
		l.busy.Store(false)
		if s.Life.Closing() {
			return
		}
		l.noteResult(err)
		if err == nil {
			backoff = firstBackoff
		} else {
			s.Logger.Error("background "+l.name+" failed", "error", err, "retry", backoff)
			next = backoff
			backoff = min(2*backoff, maxBackoff)
		}
		l.wake.Wait(next)
	}
}

// noteResult records how the loop's work ended, and reports whether it has begun to fail.
func (l *loop) noteResult(err error) (newFailure bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	newFailure = err != nil && l.failure == nil
	l.failure = err
	return newFailure
}

func (s *Scheduler) flush() (next time.Duration, err error) {
	// Close would only begin it again, so a flush is left to finish.
	return lifecycle.NoTimeout, s.flusher.FlushImmutables(context.Background())
}

// compact takes steps until there are none, and returns how long it is until one may fall due.
func (s *Scheduler) compact() (next time.Duration, err error) {
	for {
		if err := s.stepping.Acquire(context.Background()); err != nil {
			return lifecycle.NoTimeout, err
		}
		// Whatever falls due from here on is either seen by the step or waited for.
		now := s.Clock.PurgeTime()
		worked, err := s.compactor.Step(s.Life.Context())
		s.stepping.Release()
		if !worked {
			return s.untilNextDue(now), err
		}
		// Under load some table always has a step, so run would never hear of another's failure.
		if !s.Life.Closing() && s.compactions.noteResult(err) {
			s.Logger.Error("background compaction failed", "error", err, "retry", time.Duration(0))
		}
	}
}

// untilNextDue returns the time until expiry or the end of a grace period calls for a compaction.
func (s *Scheduler) untilNextDue(now int64) time.Duration {
	next := row.Forever
	for _, t := range s.Current.Peek().Tables {
		next = min(next, compaction.NextDue(t, now))
	}
	if next == row.Forever {
		return lifecycle.NoTimeout
	}
	return time.Duration(min(next-now, maxSleep.Microseconds())) * time.Microsecond
}
