package workload

import (
	"time"

	"github.com/ringstone/ringstone/bench/internal/data"
	"github.com/ringstone/ringstone/bench/internal/driver"
)

// scanDeleted deletes the odd partitions and returns the rate at which a scan finds the live rows.
// Like other reads it follows a restart, and whatever compaction the engine chooses to do.
func (t *trial) scanDeleted() (float64, error) {
	err := t.session(driver.Hint{}, func(s driver.Session) error {
		return commitAll(t.set, firstRows(t.set, 1, 2), s.DeletePartitions)
	})
	if err != nil {
		return 0, err
	}
	if err := t.restart(); err != nil {
		return 0, err
	}
	want := t.set.Total(2)
	want.Append(t.appended)
	if err := t.verify(want); err != nil {
		return 0, err
	}
	return t.scans(want)
}

// consumed is the number of rows deleted from the queue: 499,000 of 500,000.
func (t *trial) consumed() int { return t.set.Rows * 499 / 500 }

// consume gives each consumed row a tombstone of its own.
func (t *trial) consume() error {
	rows := func(yield func(int, int) bool) {
		for i := 0; i < t.consumed() && yield(0, i); {
			i++
		}
	}
	return t.session(driver.Hint{}, func(s driver.Session) error { return commitAll(t.set, rows, s.Delete) })
}

// head reads the queue's first row 1,000 times with no warm-up, or as often as two windows allow.
// Each read has a new session, because a consumer must see the latest commit.
func (t *trial) head() (float64, error) {
	var first data.Row
	var want data.Tally
	t.set.Fill(&first, 0, t.consumed())
	want.Add(t.set.Shape.Digest(&first))
	reads := 0
	start := time.Now()
	withinLimits := func() bool { return reads < 1_000 && time.Since(start) < 2*t.Window }
	for ; reads == 0 || withinLimits(); reads++ {
		err := t.session(driver.Hint{}, func(s driver.Session) error {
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
