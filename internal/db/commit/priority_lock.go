package commit

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/ringstone/ringstone/internal/db/lifecycle"
)

// PriorityLock keeps a transaction from losing for ever: while one holds a lease on it, other
// writers wait. Every wait is bounded, since the transaction may itself be waiting for one of
// those writers.
type PriorityLock struct {
	queue  chan struct{} // has an element while there is a lease
	holder atomic.Pointer[Lease]
}

// Lease is one transaction's hold on a PriorityLock.
type Lease struct {
	lock     *PriorityLock
	expires  time.Time
	released chan struct{}
}

// maxLeaseWait bounds the wait for a lease.
const maxLeaseWait = 2 * time.Second

// NewPriorityLock returns a lock that holds no one back.
func NewPriorityLock() *PriorityLock { return &PriorityLock{queue: make(chan struct{}, 1)} }

// Acquire holds other writers back for at most d. It returns nil if ctx ends, or if others keep
// the lock for too long.
func (p *PriorityLock) Acquire(ctx context.Context, d time.Duration) *Lease {
	timer := time.NewTimer(maxLeaseWait)
	defer timer.Stop()
	select {
	case p.queue <- struct{}{}:
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return nil
	}
	lease := &Lease{lock: p, expires: time.Now().Add(d), released: make(chan struct{})}
	p.holder.Store(lease)
	return lease
}

// Release lets other writers go on. It does nothing to a nil Lease, or the second time.
func (l *Lease) Release() {
	if l != nil && l.lock.holder.CompareAndSwap(l, nil) {
		close(l.released)
		<-l.lock.queue
	}
}

// blocking returns the lease that a writer must wait for, or nil. own is the writer's own
// lease, if it has one.
func (p *PriorityLock) blocking(own *Lease) *Lease {
	if lease := p.holder.Load(); lease != nil && lease != own && time.Now().Before(lease.expires) {
		return lease
	}
	return nil
}

// wait returns once the lease has expired or been released.
func (l *Lease) wait(ctx context.Context) error {
	return lifecycle.Sleep(ctx, time.Until(l.expires), l.released)
}
