package lifecycle_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/db/lifecycle"
)

func expectError(t *testing.T, what string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func endedContext() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}

func TestCheckWritableSaysWhyAChangeMayNotBegin(t *testing.T) {
	writable := lifecycle.New("db", false)
	expectError(t, "open", writable.CheckWritable(t.Context()), nil)
	expectError(t, "with an ended context", writable.CheckWritable(endedContext()), context.Canceled)
	readOnly := lifecycle.New("db", true)
	expectError(t, "read-only", readOnly.CheckWritable(t.Context()), errs.ErrReadOnly)
	readOnly.BeginClose()
	expectError(t, "closing", readOnly.CheckWritable(t.Context()), errs.ErrClosed)
}

func TestCloseEndsEveryWait(t *testing.T) {
	// A wait that does not end is a deadlock, which fails the test.
	synctest.Test(t, func(t *testing.T) {
		life := lifecycle.New("db", false)
		held := life.NewSemaphore()
		expectError(t, "a free semaphore", held.Acquire(t.Context()), nil)
		ctx, cancel := life.UntilClose(t.Context())
		defer cancel()

		life.Tasks.Go(func() { expectError(t, "a held semaphore", held.Acquire(t.Context()), errs.ErrClosed) })
		life.Tasks.Go(func() { life.NewSignal().Wait(lifecycle.NoTimeout) })
		life.Tasks.Go(func() { <-ctx.Done() })
		synctest.Wait()
		life.BeginClose()
		life.Tasks.Wait()
	})
}

func TestSemaphoreAdmitsOneHolderAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		semaphore := lifecycle.New("db", false).NewSemaphore()
		expectError(t, "while it is free", semaphore.Acquire(t.Context()), nil)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		expectError(t, "while it is held", semaphore.Acquire(ctx), context.DeadlineExceeded)
		semaphore.Release()
		expectError(t, "after its release", semaphore.Acquire(t.Context()), nil)
	})
}

func TestAcquireForCloseWaitsForTheHolder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		life := lifecycle.New("db", false)
		semaphore := life.NewSemaphore()
		expectError(t, "a free semaphore", semaphore.Acquire(t.Context()), nil)
		life.BeginClose()
		start := time.Now()
		time.AfterFunc(time.Hour, semaphore.Release)
		semaphore.AcquireForClose()
		if waited := time.Since(start); waited != time.Hour {
			t.Errorf("waited %v, want the hour for which it was held", waited)
		}
	})
}

func TestSignalsAreKeptAndCountAsOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		signal := lifecycle.New("db", false).NewSignal()
		signal.Notify()
		signal.Notify()
		if !signal.Pending() || !signal.Wait(time.Second) {
			t.Error("a signal sent before the wait was lost")
		}
		if signal.Pending() || signal.Wait(time.Second) {
			t.Error("two signals ended two waits")
		}
	})
}

func TestSleepFailsOnlyIfItsContextEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		woken := make(chan struct{})
		close(woken)
		expectError(t, "with an ended context", lifecycle.Sleep(endedContext(), time.Hour, nil), context.Canceled)
		expectError(t, "woken", lifecycle.Sleep(t.Context(), time.Hour, woken), nil)
		expectError(t, "undisturbed", lifecycle.Sleep(t.Context(), time.Second, nil), nil)
		if slept := time.Since(start); slept != time.Second {
			t.Errorf("slept %v in all, want 1s", slept)
		}
	})
}
