package store

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ringstone/ringstone/compaction"
	"github.com/ringstone/ringstone/internal/base/row"
)

// background is three goroutines: a flusher, a compactor and a keeper of the log.
// Each sleeps until it is woken or something is due, so at rest none runs at all.
type background struct {
	flush, compact, keep chan struct{}
	running              sync.WaitGroup
	// step is a token that the compactor has during each step. Whoever takes it pauses that.
	step chan struct{}

	// written is set by a commit and cleared by the keeper.
	written atomic.Bool
	// forgotten is set when a truncate or drop may have left rows in the log.
	forgotten atomic.Bool
	// idle is set from a pause in the commits until the keeper sees the next.
	idle atomic.Bool
	// busy counts the flushes and compactions under way.
	busy atomic.Int32
}

const (
	firstRetry, slowestRetry = 100 * time.Millisecond, 10 * time.Second
	// longestSleep bounds a timer, which does not follow steps of the wall clock.
	longestSleep = time.Hour
)

func wake(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (s *Store) startBackground() {
	b := &s.background
	b.running.Go(func() { s.serve("flush", b.flush, s.flushInBackground) })
	b.running.Go(func() { s.serve("compaction", b.compact, s.compactInBackground) })
	b.running.Go(s.keepLog)
}

// serve calls work whenever it is woken, after the time that work returns unless
// that is zero, and again ever more slowly while it fails.
func (s *Store) serve(name string, woken chan struct{}, work func() (time.Duration, error)) {
	retry := firstRetry
	for {
		s.background.busy.Add(1)
		next, err := work()
		s.background.busy.Add(-1)
		if s.alive.Err() != nil {
			return
		}
		s.counters.noteFailure(name, err)
		if err == nil {
			retry = firstRetry
		} else {
			s.logger.Error("background "+name+" failed", "error", err, "retry", retry)
			next, retry = retry, min(2*retry, slowestRetry)
		}
		if !s.rest(next, woken) && s.alive.Err() != nil {
			return
		}
	}
}

// rest waits for d, or for ever if it is zero, and reports whether it was woken.
func (s *Store) rest(d time.Duration, woken chan struct{}) bool {
	var due <-chan time.Time
	if d > 0 {
		timer := time.NewTimer(d)
		defer timer.Stop()
		due = timer.C
	}
	select {
	case <-woken:
		return true
	case <-due:
	case <-s.alive.Done():
	}
	return false
}

func (s *Store) flushInBackground() (time.Duration, error) {
	// Close would only begin it again, so a flush is left to finish.
	return 0, s.flushFrozen(context.Background())
}

// compactInBackground takes steps until there are none, and returns how long it is until
// one may fall due.
func (s *Store) compactInBackground() (time.Duration, error) {
	for {
		// Whatever falls due from here on is either seen by the step or waited for.
		s.background.step <- struct{}{}
		now := s.clock.Trusted()
		worked, err := s.Step(s.alive)
		<-s.background.step
		if worked {
			// Under load some table always has a step, and serve would hear nothing of the others.
			if s.alive.Err() == nil && s.counters.noteFailure("compaction", err) {
				s.logger.Error("background compaction failed", "error", err, "retry", time.Duration(0))
			}
			continue
		}
		next := row.Forever
		for _, t := range s.state.Load().Tables {
			next = min(next, compaction.NextDue(t, now))
		}
		if next == row.Forever {
			return 0, err
		}
		return time.Duration(min(next-now, longestSleep.Microseconds())) * time.Microsecond, err
	}
}
