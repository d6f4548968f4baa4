package commit

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestPriorityLockHoldsWritersBackForABoundedTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx := context.Background()
		lock := NewPriorityLock()
		start := time.Now()
		lease := lock.Acquire(ctx, time.Second)
		expect(t, "another writer waits for", lock.blocking(nil), lease)
		expect(t, "the holder waits for", lock.blocking(lease), nil)
		expect(t, "waiting out a lease", lease.wait(ctx), nil)
		expect(t, "which takes", time.Since(start), time.Second)
		expect(t, "an overdue lease blocks", lock.blocking(nil), nil)
		expect(t, "a lease while one is held for ever", lock.Acquire(ctx, time.Second), nil)

		lease.Release()
		next := lock.Acquire(ctx, time.Hour)
		lease.Release()
		expect(t, "after an old lease is released twice", lock.blocking(nil), next)
		cancelled, cancel := context.WithCancel(ctx)
		cancel()
		expect(t, "a cancelled wait", errors.Is(next.wait(cancelled), context.Canceled), true)
		expect(t, "a cancelled Acquire", lock.Acquire(cancelled, time.Second), nil)
		start = time.Now()
		time.AfterFunc(time.Minute, next.Release)
		expect(t, "waiting for Release", next.wait(ctx), nil)
		expect(t, "which takes", time.Since(start), time.Minute)
	})
}
