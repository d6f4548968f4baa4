package throttle

import (
	"sync"
	"time"
)

// rateLimiter limits the rate of all writers together: each write has a cost in time, and
// waits until those before it are paid for. The zero value is ready.
type rateLimiter struct {
	mu     sync.Mutex
	paidAt time.Time // guarded by mu: when the writes admitted so far will be paid for
}

const (
	// minDelay is the shortest wait that is worth a timer. Shorter ones add up.
	minDelay = 500 * time.Microsecond
	// maxCost bounds what one write costs those behind it.
	maxCost = time.Second
)

// delay admits a write of the given cost, and returns how long it must wait.
func (l *rateLimiter) delay(now time.Time, cost time.Duration) time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.paidAt.Before(now) {
		l.paidAt = now
	}
	// A write pays for those before it, so that a large one is not itself delayed.
	delay := l.paidAt.Sub(now)
	l.paidAt = l.paidAt.Add(min(cost, maxCost))
	if delay < minDelay {
		return 0
	}
	return delay
}

// refund undoes a call of delay whose write was given up. Otherwise a writer that kept timing
// out would face a longer wait each time.
func (l *rateLimiter) refund(cost time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.paidAt = l.paidAt.Add(-min(cost, maxCost))
}
