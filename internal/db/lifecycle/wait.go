package lifecycle

import (
	"context"
	"time"
)

// Semaphore admits one holder at a time. Unlike a mutex, a wait for it can be given up.
type Semaphore struct {
	life *State
	held chan struct{}
}

// NewSemaphore returns a free semaphore.
func (s *State) NewSemaphore() *Semaphore { return &Semaphore{life: s, held: make(chan struct{}, 1)} }

// Acquire takes the semaphore, unless ctx ends or Close begins first.
func (s *Semaphore) Acquire(ctx context.Context) error {
	select {
	case s.held <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-s.life.open.Done():
		return s.life.ClosedError()
	}
}

// AcquireForClose takes the semaphore even after Close has begun, however long that takes.
func (s *Semaphore) AcquireForClose() { s.held <- struct{}{} }

// Release frees the semaphore.
func (s *Semaphore) Release() { <-s.held }

// Signal wakes one goroutine. A signal that comes while the goroutine is busy is kept for
// its next Wait, and several such count as one.
type Signal struct {
	life    *State
	pending chan struct{}
}

// NewSignal returns a signal that is not pending.
func (s *State) NewSignal() *Signal { return &Signal{life: s, pending: make(chan struct{}, 1)} }

// Notify sends the signal. It never blocks.
func (s *Signal) Notify() {
	select {
	case s.pending <- struct{}{}:
	default:
	}
}

// Pending reports whether the signal has been sent and not yet received.
func (s *Signal) Pending() bool { return len(s.pending) > 0 }

// NoTimeout makes Signal.Wait wait until the signal comes or Close begins.
const NoTimeout time.Duration = 0

// Wait reports whether the signal came before the timeout passed or Close began.
func (s *Signal) Wait(timeout time.Duration) bool {
	var due <-chan time.Time
	if timeout > 0 {
		timer := time.NewTimer(timeout)
		defer timer.Stop()
		due = timer.C
	}
	select {
	case <-s.pending:
		return true
	case <-due:
	case <-s.life.open.Done():
	}
	return false
}

// Sleep waits for d to pass or for wake to be closed. It fails if ctx ends first.
func Sleep(ctx context.Context, d time.Duration, wake <-chan struct{}) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-wake:
	case <-ctx.Done():
		return ctx.Err()
	}
	return nil
}
