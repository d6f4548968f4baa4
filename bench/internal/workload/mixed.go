package workload

import (
	"sync/atomic"
	"time"

	"github.com/ringstone/ringstone/bench/internal/data"
	"github.com/ringstone/ringstone/bench/internal/driver"
)

// mixedWriteRate is in rows a second. It is fixed, and within every engine's reach, because an
// unthrottled writer would burden the readers of a faster engine with more rows.
const mixedWriteRate = 100_000

// mixed returns the combined rate of two goroutines' gets while a third appends readings.
func (t *trial) mixed() (float64, error) {
	const readers = 2
	if err := t.verify(t.set.Total(1)); err != nil {
		return 0, err
	}
	var finished atomic.Int32
	var stats [readers]readStats
	err := inParallel(readers+1, func(i int) (err error) {
		if i == readers {
			return t.appendUntil(func() bool { return finished.Load() == readers })
		}
		defer finished.Add(1)
		get := t.getter(t.set.Fill, true)
		get.stream = uint64(i)
		get.hint.Fresh = true
		stats[i], err = t.time(get)
		return err
	})
	rate := 0.0
	for _, p := range stats {
		rate += perSecond(p.reads, p.elapsed)
	}
	return rate, err
}

func (t *trial) appendUntil(done func() bool) error {
	start := time.Now()
	later := func(yield func(int, int) bool) {
		var r data.Row
		for n := 0; ; n++ {
			if n%t.set.Batch == 0 {
				time.Sleep(time.Duration(n)*time.Second/mixedWriteRate - time.Since(start))
				if done() {
					return
				}
			}
			p, i := t.set.Locate(t.set.Rows + n)
			if p%2 == 0 {
				t.set.Fill(&r, p, i)
				t.appended.Add(t.set.Shape.Digest(&r))
			}
			if !yield(p, i) {
				return
			}
		}
	}
	return t.session(driver.Hint{}, func(s driver.Session) error { return commitAll(t.set, later, s.Put) })
}
