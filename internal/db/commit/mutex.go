package commit

import (
	"context"
	"runtime"
	"sync"
)

// contextMutex is a mutex for which a wait can end with its context. The zero value is unlocked.
type contextMutex struct {
	sync.Mutex
}

// LockContext takes the lock, unless ctx ends first.
func (l *contextMutex) LockContext(ctx context.Context) error {
	// Most holders are done within a microsecond, and most contexts never end.
	const spins = 16
	done := ctx.Done()
	if done == nil {
		l.Lock()
		return nil
	}
	for range spins {
		if l.TryLock() {
			return nil
		}
		runtime.Gosched()
	}
	// Another goroutine waits in the mutex's own queue, which is fair, and hands the lock over.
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
