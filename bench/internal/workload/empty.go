package workload

import (
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"time"

	"github.com/ringstone/ringstone/bench/internal/data"
	"github.com/ringstone/ringstone/bench/internal/driver"
	"github.com/ringstone/ringstone/bench/internal/result"
)

// fromEmpty has the workload of each metric that writes a database of its own. A workload is given the
// configuration to start from, and leaves its samples in [Worker.values].
var fromEmpty = map[result.Metric]func(*Worker, driver.Config) error{
	result.BulkIdle:         (*Worker).bulkLoad,
	result.BulkMemory:       (*Worker).bulkLoad,
	result.LoadTables:       (*Worker).loadManyTables,
	result.LoadTwoWriters:   (*Worker).loadByTwoWriters,
	result.Overwrite:        (*Worker).overwrite,
	result.OverwriteWritten: (*Worker).overwrite,
	result.PutBuffered:      (*Worker).putBuffered,
	result.PutSynced:        (*Worker).putSynced,
	result.PutSynced64:      (*Worker).putSynced64,
}

// measureFromEmpty runs a metric's workload, unless it has run for another metric, and removes its database.
func (w *Worker) measureFromEmpty(m result.Metric) (float64, error) {
	if value, ok := w.values[m]; ok {
		return value, nil
	}
	c := w.config()
	c.Dir = filepath.Join(w.Scratch, string(m))
	if err := fromEmpty[m](w, c); err != nil {
		return 0, err
	}
	return w.values[m], errors.Join(w.Close(), os.RemoveAll(c.Dir))
}

func (w *Worker) bulkLoad(c driver.Config) error {
	if err := w.create(c); err != nil {
		return err
	}
	start := time.Now()
	err := w.session(driver.Hint{}, func(s driver.Session) error {
		loader, ok := s.(driver.BulkLoader)
		if !ok {
			return fmt.Errorf("bulk load: %w", errors.ErrUnsupported)
		}
		return loader.BulkLoad(w.filled(w.set.Arrival()))
	})
	if err != nil {
		return err
	}
	idle, err := waitUntilIdle(w.db)
	if err != nil {
		return err
	}
	w.values[result.BulkIdle] = perSecond(w.set.Rows, idle.Sub(start))
	if w.values[result.BulkMemory], err = peakMiB(); err != nil {
		return err
	}
	return w.readBack(w.total)
}

func (w *Worker) loadManyTables(c driver.Config) error {
	c.Tables = min(1_000, w.set.Partitions)
	return w.loadToLastCommit(result.LoadTables, c)
}

func (w *Worker) loadByTwoWriters(c driver.Config) error {
	c.Writers = 2
	return w.loadToLastCommit(result.LoadTwoWriters, c)
}

func (w *Worker) loadToLastCommit(m result.Metric, c driver.Config) error {
	if err := w.create(c); err != nil {
		return err
	}
	start := time.Now()
	err := inParallel(c.Writers, func(writer int) error { return w.put(w.set, shareOf(w.set, writer, c.Writers)) })
	if err != nil {
		return err
	}
	w.values[m] = perSecond(w.set.Rows, time.Since(start))
	return w.readBack(w.total)
}

// shareOf yields one writer's rows as they arrive. Each partition belongs to one writer.
func shareOf(set *data.Set, writer, writers int) iter.Seq2[int, int] {
	if writers == 1 {
		return set.Arrival()
	}
	return func(yield func(int, int) bool) {
		for p, i := range set.Arrival() {
			if p%writers == writer && !yield(p, i) {
				return
			}
		}
	}
}

// overwrite loads the set off the clock, and then times its later versions to the last commit.
// Bytes written cover the load too, and end after a restart as in [Worker.footprint].
func (w *Worker) overwrite(c driver.Config) error {
	writtenBefore, err := bytesWritten()
	if err != nil {
		return err
	}
	if err := w.create(c); err != nil {
		return err
	}
	if err := w.put(w.set, w.set.Arrival()); err != nil {
		return err
	}
	if _, err := waitUntilIdle(w.db); err != nil {
		return err
	}

	latest := w.set
	start := time.Now()
	for version := 1; version <= w.set.Overwrites; version++ {
		latest = w.set.Version(version)
		if err := w.put(latest, latest.Arrival()); err != nil {
			return err
		}
	}
	w.values[result.Overwrite] = perSecond(w.set.Overwrites*w.set.Rows, time.Since(start))

	if _, err := waitUntilIdle(w.db); err != nil {
		return err
	}
	if err := w.restart(c); err != nil {
		return err
	}
	writtenAfter, err := bytesWritten()
	if err != nil {
		return err
	}
	w.values[result.OverwriteWritten] = float64(writtenAfter-writtenBefore) / 1e6
	return w.readBack(func() data.Tally { return latest.Total(1) })
}
