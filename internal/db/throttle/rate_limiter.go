package commit

import (
	"context"
	"sync"
	"time"
)

// Pacer limits the rate of all writers together: each write has a cost in time, and
// waits until those before it are paid for. The zero value is ready.
type Pacer struct {
	mu   sync.Mutex
	paid time.Time // guarded by mu: when the writes let through so far are paid for
}

// Debts are slept off only once they are worth a timer, and one write never runs up
// more than a second.
const shortestSleep, longestDebt = 500 * time.Microsecond, time.Second

// Delay returns how long a write of the given cost must wait.
func (p *Pacer) Delay(now time.Time, cost time.Duration) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.paid.Before(now) {
		p.paid = now
	}
	// A write pays for those before it, so that a large one is not itself delayed.
	delay := p.paid.Sub(now)
	p.paid = p.paid.Add(min(cost, longestDebt))
	if delay < shortestSleep {
		return 0
	}
	return delay
}

// Refund takes back a call of Delay whose write was given up. Otherwise a writer that
// kept timing out would put its own turn ever further off.
func (p *Pacer) Refund(cost time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.paid = p.paid.Add(-min(cost, longestDebt))
}

// FlushCost returns the cost of a write to a memtable that is so full, from zero to one,
// while the one before it is still being flushed.
func FlushCost(bytes int, full float64) time.Duration {
	const whenHalfFull = 4 * time.Nanosecond // for a byte
	full = min(full, 0.99)
	return time.Duration(float64(bytes) * float64(whenHalfFull) * full / (1 - full))
}

// Sleep waits for d to pass or for wake to be closed, unless ctx ends first.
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
