package main

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/ringstone/ringstone/engine"
)

func expect(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

func TestEachJobIsRecordedOnce(t *testing.T) {
	const want = `during the lease: 499 of 500 done, 0 twice, 0 claimed again
after the lease: 500 of 500 done, 0 twice, 1 claimed again
the stalled worker: the job has been claimed again, or is finished
at the end: 500 of 500 done, 0 twice, 1 claimed again
`
	var out strings.Builder
	expect(t, run(t.Context(), &out), nil)
	if out.String() != want {
		t.Errorf("got\n%swant\n%s", &out, want)
	}
}

func TestJobOutlivesAFailureAndARestart(t *testing.T) {
	ctx := t.Context()
	dir := t.TempDir()
	now := time.Now()
	open := func() *queue {
		db, err := engine.Open(dir, nil)
		expect(t, err, nil)
		q, err := newQueue(db, "q", func() time.Time { return now })
		expect(t, err, nil)
		return q
	}
	q := open()
	failure := errors.New("failure")
	nothing := func(context.Context) error { return nil }
	expect(t, q.push(ctx, 7), nil)
	first, err := q.claim(ctx)
	expect(t, err, nil)
	expect(t, q.finish(ctx, first, func(context.Context) error { return failure }), failure)
	expect(t, q.db.Close(), nil)

	q = open()
	defer q.db.Close()
	_, err = q.claim(ctx)
	expect(t, err, errNoneDue)
	now = now.Add(lease)
	second, err := q.claim(ctx)
	expect(t, err, nil)
	if second.ID != 7 || second.Claims != 2 {
		t.Fatalf("claimed %+v", second)
	}
	expect(t, q.finish(ctx, first, nothing), errLeaseLost)
	expect(t, q.finish(ctx, second, nothing), nil)
	now = now.Add(lease)
	_, err = q.claim(ctx)
	expect(t, err, errNoneDue)
}
