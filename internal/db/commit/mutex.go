package commit

import (
	"context"
	"runtime"
	"sync"
)

// contextMutex is a mutex whose waiters can give up when their context ends. The zero value is
// unlocked.
type contextMutex struct {
	sync.Mutex
}

// LockContext takes the lock, unless ctx ends first.
func (l *contextMutex) LockContext(ctx context.Context) error {
	done := ctx.Done()
	if done == nil {
		l.Lock()
		return nil
	}
	// Most holders are done within a microsecond, so spin before paying for a goroutine.
	const spins = 16
	for range spins {
		if l.TryLock() {
			return nil
		}
		runtime.Gosched()
	}
	// Lock cannot be canceled, so a goroutine waits in the mutex's queue, which is fair. It then
	// hands the lock over, or releases it if the caller has given up.
	taken := make(chan struct{})
	go func() {
		l.Lock()
		select {
		case taken <- struct{}{}:
		case <-done:
			l.Unlock()
		}
	}()
	select {
	case <-taken:
		return nil
	case <-done:
		return ctx.Err()
	}
}
