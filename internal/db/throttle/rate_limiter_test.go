package commit_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ringstone/ringstone/internal/db/commit"
)

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestPacerSlowsWritersSmoothly(t *testing.T) {
	// elapsed is how long a writer that sleeps as it is told takes over 64 MiB.
	elapsed := func(full float64) time.Duration {
		var p commit.Pacer
		start := time.Unix(0, 0)
		now := start
		for range 1 << 14 {
			now = now.Add(p.Delay(now, commit.FlushCost(4<<10, full)))
		}
		return now.Sub(start)
	}
	last := elapsed(0)
	expect(t, "with an empty memtable", last, 0)
	for _, full := range []float64{0.1, 0.5, 0.9, 1} {
		d := elapsed(full)
		if d <= last || d > time.Minute {
			t.Errorf("with one %v full: %v, after %v", full, d, last)
		}
		last = d
	}
	expect(t, "with one overfull", elapsed(7), last)

	var p commit.Pacer
	now := time.Unix(0, 0)
	expect(t, "a huge write", p.Delay(now, time.Hour), 0)
	expect(t, "the write behind it", p.Delay(now, 1), time.Second)
	expect(t, "after a rest", p.Delay(now.Add(time.Minute), 1), 0)
}

func TestGaugeFollowsCompaction(t *testing.T) {
	var g commit.Gauge
	rate := func(steps int, shrinkage float64) int { // in MB a second
		return int(1000/g.Cost(1e9, steps, shrinkage).Seconds() + 0.5)
	}
	work := func(speed int64) {
		for range 100 {
			g.Note(speed*1e6, time.Second)
		}
	}
	work(100)
	expect(t, "at 100 MB a second", rate(0, 1), 99)
	work(0)
	expect(t, "after steps that only purged", rate(0, 1), 99)
	work(10)
	expect(t, "and then at 10", rate(0, 1), 10)
	expect(t, "with rows that shrink", rate(0, 4), 41)
	expect(t, "five steps behind", rate(5, 4), 18)
	expect(t, "ten", rate(10, 4), 10)
	expect(t, "and twenty, which is no cliff", rate(20, 4), 5)
	expect(t, "hopelessly behind", rate(1000, 4), 1)
}

func TestGate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx := context.Background()
		g := commit.NewGate()
		start := time.Now()
		turn := g.Take(ctx, time.Second)
		expect(t, "another writer waits for", g.Blocking(nil), turn)
		expect(t, "the holder waits for", g.Blocking(turn), nil)
		expect(t, "waiting out a turn", turn.Wait(ctx), nil)
		expect(t, "which takes", time.Since(start), time.Second)
		expect(t, "an overdue turn blocks", g.Blocking(nil), nil)
		expect(t, "a turn while one is held for ever", g.Take(ctx, time.Second), nil)

		turn.End()
		next := g.Take(ctx, time.Hour)
		turn.End()
		expect(t, "after an old turn is ended twice", g.Blocking(nil), next)
		cancelled, cancel := context.WithCancel(ctx)
		cancel()
		expect(t, "a cancelled wait", errors.Is(next.Wait(cancelled), context.Canceled), true)
		expect(t, "a cancelled Take", g.Take(cancelled, time.Second), nil)
		start = time.Now()
		time.AfterFunc(time.Minute, next.End)
		expect(t, "waiting for End", next.Wait(ctx), nil)
		expect(t, "which takes", time.Since(start), time.Minute)
	})
}
