package workload

import (
	"errors"
	"iter"
	"runtime/pprof"
	"slices"
	"sync"
	"time"

	"github.com/ringstone/ringstone/bench/internal/data"
	"github.com/ringstone/ringstone/bench/internal/driver"
	"github.com/ringstone/ringstone/bench/internal/result"
)

// commitAll gives the chosen rows of a set to commit, a batch at a time. Rows are generated on the clock:
// stopping it would give background work free time, and a row takes only tens of nanoseconds.
func commitAll(set *data.Set, rows iter.Seq2[int, int], commit func([]data.Row) error) error {
	batch := make([]data.Row, set.Batch)
	n := 0
	for p, i := range rows {
		set.Fill(&batch[n], p, i)
		n++
		if n == len(batch) {
			if err := commit(batch); err != nil {
				return err
			}
			n = 0
		}
	}
	if n == 0 {
		return nil
	}
	return commit(batch[:n])
}

// firstRows yields the first row of every partition.
func firstRows(set *data.Set) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for p := 0; p < set.Partitions && yield(p, 0); {
			p++
		}
	}
}

// create opens a new database, and makes peak memory start again.
func (w *Worker) create(c driver.Config) error {
	if err := errors.Join(w.Close(), emptyDir(c.Dir), resetPeak()); err != nil {
		return err
	}
	return w.open(c)
}

// put commits the chosen rows of a set in a session of their own.
func (w *Worker) put(set *data.Set, rows iter.Seq2[int, int]) error {
	return w.session(driver.Hint{}, func(s driver.Session) error { return commitAll(set, rows, s.Put) })
}

// readBack checks every row after timed writes. It first ends any CPU profile, which is of the writes alone.
func (w *Worker) readBack(want func() data.Tally) error {
	pprof.StopCPUProfile()
	return w.verify(want())
}

// load writes the database that the reads use.
func (w *Worker) load() error {
	writtenBefore, err := bytesWritten()
	if err != nil {
		return err
	}
	if err := w.create(w.config()); err != nil {
		return err
	}
	if w.set.Shape == data.Feed {
		err := w.session(driver.Hint{}, func(s driver.Session) error {
			return commitAll(w.set, firstRows(w.set), s.PutStatics)
		})
		if err != nil {
			return err
		}
	}
	if loader, ok := w.db.(driver.SortedLoader); ok {
		return loader.LoadSorted(w.filled(w.set.InKeyOrder))
	}
	if err := w.timeLoad(); err != nil {
		return err
	}
	if w.loadPeak, err = peakMiB(); err != nil {
		return err
	}
	writtenAfter, err := bytesWritten()
	if err != nil {
		return err
	}
	w.loadWritten = writtenAfter - writtenBefore
	return w.readBack(w.total)
}

func (w *Worker) timeLoad() error {
	latencies := make([]time.Duration, 0, w.set.Rows/w.set.Batch+1)
	start := time.Now()
	err := w.session(driver.Hint{}, func(s driver.Session) error {
		return commitAll(w.set, w.set.Arrival(), func(rows []data.Row) error {
			began := time.Now()
			err := s.Put(rows)
			latencies = append(latencies, time.Since(began))
			return err
		})
	})
	if err != nil {
		return err
	}
	w.values[result.Load] = perSecond(w.set.Rows, time.Since(start))
	idle, err := waitUntilIdle(w.db)
	if err != nil {
		return err
	}
	w.values[result.LoadIdle] = perSecond(w.set.Rows, idle.Sub(start))
	slices.Sort(latencies)
	w.values[result.CommitTail] = latencies[len(latencies)*999/1000].Seconds() * 1e3
	return nil
}

// filled yields the chosen rows of the set. Each is valid until the next.
func (w *Worker) filled(rows iter.Seq2[int, int]) iter.Seq[*data.Row] {
	return func(yield func(*data.Row) bool) {
		var r data.Row
		for p, i := range rows {
			w.set.Fill(&r, p, i)
			if !yield(&r) {
				return
			}
		}
	}
}

// footprint counts bytes after a restart. Some engines flush on closing and others on opening; by then each has
// moved every row out of its log. What reads made an engine write since the load is left out.
func (w *Worker) footprint() error {
	before, err := bytesWritten()
	if err != nil {
		return err
	}
	if err := w.restart(w.config()); err != nil {
		return err
	}
	after, err := bytesWritten()
	if err != nil {
		return err
	}
	w.values[result.Written] = float64(w.loadWritten+after-before) / 1e6
	size, err := bytesOnDisk(w.Dir, w.engine.IsLog)
	w.values[result.Disk] = float64(size) / 1e6
	return err
}

func inParallel(n int, work func(i int) error) error {
	errs := make([]error, n)
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() { errs[i] = work(i) })
	}
	wg.Wait()
	return errors.Join(errs...)
}
