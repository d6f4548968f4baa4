package throttle

import (
	"testing"
	"time"
)

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestRateLimiterSlowsWritersSmoothly(t *testing.T) {
	// elapsed is how long a writer that sleeps as it is told takes over 64 MiB.
	elapsed := func(full float64) time.Duration {
		var p rateLimiter
		start := time.Unix(0, 0)
		now := start
		for range 1 << 14 {
			now = now.Add(p.delay(now, flushCost(1.0/(1<<14), full, 250*time.Millisecond)))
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

	var p rateLimiter
	now := time.Unix(0, 0)
	expect(t, "a huge write", p.delay(now, time.Hour), 0)
	expect(t, "the write behind it", p.delay(now, 1), time.Second)
	expect(t, "after a rest", p.delay(now.Add(time.Minute), 1), 0)
}

func TestWriteRateFollowsCompaction(t *testing.T) {
	var g throughput
	rate := func(steps int, compression float64) int { // in MB a second
		return int(1000/g.cost(1e9, steps, compression).Seconds() + 0.5)
	}
	work := func(speed int64) {
		for range 100 {
			g.add(speed*1e6, time.Second)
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
