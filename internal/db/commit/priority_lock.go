package commit

import (
	"context"
	"sync/atomic"
	"time"
)

// Gate lets one transaction at a time run while other writers wait, so that it
// cannot lose for ever. Every wait is bounded: the transaction may itself be
// waiting for one of those writers.
type Gate struct {
	queue chan struct{}
	turn  atomic.Pointer[Turn]
}

// Turn is one transaction's time at the gate.
type Turn struct {
	gate  *Gate
	until time.Time
	over  chan struct{}
}

// longestQueue bounds the wait for a turn.
const longestQueue = 2 * time.Second

// NewGate returns an open gate.
func NewGate() *Gate { return &Gate{queue: make(chan struct{}, 1)} }

// Take shuts the gate for at most d. It returns nil if ctx ends, or if others hold
// the gate for too long.
func (g *Gate) Take(ctx context.Context, d time.Duration) *Turn {
	timer := time.NewTimer(longestQueue)
	defer timer.Stop()
	select {
	case g.queue <- struct{}{}:
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return nil
	}
	t := &Turn{gate: g, until: time.Now().Add(d), over: make(chan struct{})}
	g.turn.Store(t)
	return t
}

// End opens the gate. It does nothing to a nil Turn, or the second time.
func (t *Turn) End() {
	if t != nil && t.gate.turn.CompareAndSwap(t, nil) {
		close(t.over)
		<-t.gate.queue
	}
}

// Blocking returns the turn that a writer must wait for, or nil. own is the
// writer's own turn, if it has one.
func (g *Gate) Blocking(own *Turn) *Turn {
	if t := g.turn.Load(); t != nil && t != own && time.Now().Before(t.until) {
		return t
	}
	return nil
}

// Wait returns once the turn is over.
func (t *Turn) Wait(ctx context.Context) error { return Sleep(ctx, time.Until(t.until), t.over) }
