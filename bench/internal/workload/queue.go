package workload

import (
	"time"

	"github.com/ringstone/ringstone/bench/internal/data"
	"github.com/ringstone/ringstone/bench/internal/driver"
)

// consumed is the number of rows deleted from the queue: 499,000 of 500,000.
func (w *Worker) consumed() int { return w.set.Rows * 499 / 500 }

// consume gives each consumed row a tombstone of its own.
func (w *Worker) consume() error {
	rows := func(yield func(int, int) bool) {
		for i := 0; i < w.consumed() && yield(0, i); {
			i++
		}
	}
	return w.session(driver.Hint{}, func(s driver.Session) error { return commitAll(w.set, rows, s.Delete) })
}

// head reads the queue's first row 1,000 times with no warm-up, or as often as two windows allow.
// Each read has a new session, because a consumer must see the latest commit.
func (w *Worker) head() (float64, error) {
	var first data.Row
	var want data.Tally
	w.set.Fill(&first, 0, w.consumed())
	want.Add(w.set.Shape.Digest(&first))
	reads := 0
	start := time.Now()
	withinLimits := func() bool { return reads < 1_000 && time.Since(start) < 2*w.Window }
	for ; reads == 0 || withinLimits(); reads++ {
		err := w.session(driver.Hint{}, func(s driver.Session) error {
			var got data.Tally
			if err := s.Scan(&first, 1, false, &got); err != nil {
				return err
			}
			return compare(got, want)
		})
		if err != nil {
			return 0, err
		}
	}
	return perSecond(reads, time.Since(start)), nil
}
