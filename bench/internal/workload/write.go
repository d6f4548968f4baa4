package workload

import (
	"errors"
	"iter"
	"os"
	"path/filepath"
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

// firstRows yields the first row of every stride-th partition, counting from partition first.
func firstRows(set *data.Set, first, stride int) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for p := first; p < set.Partitions && yield(p, 0); {
			p += stride
		}
	}
}

func (t *trial) load() error {
	if err := t.open(t.config()); err != nil {
		return err
	}
	if t.set.Shape == data.Feed {
		err := t.session(driver.Hint{}, func(s driver.Session) error {
			return commitAll(t.set, firstRows(t.set, 0, 1), s.PutStatics)
		})
		if err != nil {
			return err
		}
	}
	if loader, ok := t.db.(driver.BulkLoader); ok {
		return loader.BulkLoad(t.rows)
	}

	latencies := make([]time.Duration, 0, t.set.Rows/t.set.Batch+1)
	start := time.Now()
	err := t.session(driver.Hint{}, func(s driver.Session) error {
		return commitAll(t.set, t.set.Arrival(), func(rows []data.Row) error {
			began := time.Now()
			err := s.Put(rows)
			latencies = append(latencies, time.Since(began))
			return err
		})
	})
	if err != nil {
		return err
	}
	t.record(result.Load, perSecond(t.set.Rows, time.Since(start)))
	idle, err := waitUntilIdle(t.db)
	t.record(result.LoadIdle, perSecond(t.set.Rows, idle.Sub(start)))
	slices.Sort(latencies)
	t.record(result.CommitTail, latencies[len(latencies)*999/1000].Seconds()*1e3)
	return err
}

func (t *trial) rows(yield func(*data.Row) bool) {
	var r data.Row
	for p, i := range t.set.Arrival() {
		t.set.Fill(&r, p, i)
		if !yield(&r) {
			return
		}
	}
}

// footprint counts bytes after a restart. Some engines flush on closing and others on opening;
// by then each has moved every row out of its log.
func (t *trial) footprint() error {
	if err := t.restart(); err != nil {
		return err
	}
	written, err := bytesWritten()
	if err != nil {
		return err
	}
	t.record(result.Written, float64(written)/1e6)
	size, err := bytesOnDisk(t.Dir, t.engine.IsLog)
	t.record(result.Disk, float64(size)/1e6)
	return err
}

func (t *trial) overwrite() (float64, error) {
	versions := []*data.Set{data.Profiles(t.set.Rows, 1), data.Profiles(t.set.Rows, 2)}
	start := time.Now()
	for _, set := range versions {
		err := t.session(driver.Hint{}, func(s driver.Session) error { return commitAll(set, set.Arrival(), s.Put) })
		if err != nil {
			return 0, err
		}
	}
	rate := perSecond(len(versions)*t.set.Rows, time.Since(start))
	return rate, t.verify(versions[len(versions)-1].Total(1))
}

// puts commits one row at a time into a new database.
func (t *trial) puts(synced bool, writers int) (float64, error) {
	c := t.config()
	c.Sync = synced
	c.Writers = writers
	c.Dir = filepath.Join(t.Dir, "puts")
	if err := errors.Join(t.close(), os.RemoveAll(c.Dir), os.Mkdir(c.Dir, 0o755)); err != nil {
		return 0, err
	}
	if err := t.open(c); err != nil {
		return 0, err
	}
	var stop atomic.Bool
	defer time.AfterFunc(t.Window, func() { stop.Store(true) }).Stop()
	tallies := make([]data.Tally, writers)
	start := time.Now()
	err := inParallel(writers, func(w int) error {
		return t.session(driver.Hint{}, func(s driver.Session) error {
			row := make([]data.Row, 1)
			for n := w; n == w || !stop.Load(); n += writers {
				p, i := t.set.Locate(n)
				t.set.Fill(&row[0], p, i)
				if err := s.Put(row); err != nil {
					return err
				}
				tallies[w].Add(t.set.Shape.Digest(&row[0]))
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
	return perSecond(total.Rows, elapsed), t.verify(total)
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
