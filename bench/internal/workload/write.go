package workload

import (
	"errors"
	"iter"
	"slices"
	"sync"
	"sync/atomic"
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

func (w *Worker) load() error {
	if err := emptyDir(w.Dir); err != nil {
		return err
	}
	if err := w.open(w.config()); err != nil {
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
	if loader, ok := w.db.(driver.BulkLoader); ok {
		return loader.BulkLoad(w.rows)
	}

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
	if w.loadPeak, err = peakMiB(); err != nil {
		return err
	}
	w.loadWritten, err = bytesWritten()
	return err
}

func (w *Worker) rows(yield func(*data.Row) bool) {
	var r data.Row
	for p, i := range w.set.InKeyOrder {
		w.set.Fill(&r, p, i)
		if !yield(&r) {
			return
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

func (w *Worker) overwrite() (float64, error) {
	versions := []*data.Set{data.Profiles(w.set.Rows, 1), data.Profiles(w.set.Rows, 2)}
	start := time.Now()
	for _, set := range versions {
		err := w.session(driver.Hint{}, func(s driver.Session) error { return commitAll(set, set.Arrival(), s.Put) })
		if err != nil {
			return 0, err
		}
	}
	rate := perSecond(len(versions)*w.set.Rows, time.Since(start))
	return rate, w.verify(versions[len(versions)-1].Total(1))
}

// puts commits one row at a time into a new database.
func (w *Worker) puts(synced bool, writers int) (float64, error) {
	c := w.config()
	c.Sync = synced
	c.Writers = writers
	if err := errors.Join(w.Close(), emptyDir(c.Dir)); err != nil {
		return 0, err
	}
	if err := w.open(c); err != nil {
		return 0, err
	}
	var stop atomic.Bool
	defer time.AfterFunc(w.Window, func() { stop.Store(true) }).Stop()
	tallies := make([]data.Tally, writers)
	start := time.Now()
	err := inParallel(writers, func(writer int) error {
		return w.session(driver.Hint{}, func(s driver.Session) error {
			row := make([]data.Row, 1)
			for n := writer; n == writer || !stop.Load(); n += writers {
				p, i := w.set.Locate(n)
				w.set.Fill(&row[0], p, i)
				if err := s.Put(row); err != nil {
					return err
				}
				tallies[writer].Add(w.set.Shape.Digest(&row[0]))
			}
			return nil
		})
	})
	if err != nil {
		return 0, err
	}
	elapsed := time.Since(start)
	var total data.Tally
	for _, tally := range tallies {
		total.Append(tally)
	}
	return perSecond(total.Rows, elapsed), w.verify(total)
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
