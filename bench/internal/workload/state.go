package workload

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/ringstone/ringstone/bench/internal/data"
	"github.com/ringstone/ringstone/bench/internal/driver"
	"github.com/ringstone/ringstone/bench/internal/result"
)

// enter brings the database into a state, by way of any earlier ones that it builds on.
func (w *Worker) enter(state result.State) error {
	if state <= w.state {
		return nil
	}
	if err := w.enter(w.buildsOn(state)); err != nil {
		return err
	}
	w.state = state
	w.warm = false
	w.live = data.NewLive(w.set)
	w.changed = data.Tally{}
	switch state {
	case result.Loaded:
		if err := os.RemoveAll(w.marker()); err != nil {
			return err
		}
		return w.load()
	case result.Reopened:
		return w.reopen()
	case result.SmallCache:
		return w.shrinkCache()
	case result.Growing:
		return w.grow()
	case result.Overwritten, result.Deleted:
		return w.changeATenth(state == result.Deleted)
	case result.Changing:
		return w.openCopy()
	case result.Consumed:
		return w.consume()
	case result.ConsumedReopened:
		return w.restart(w.config())
	}
	return nil
}

func (w *Worker) buildsOn(state result.State) result.State {
	switch state {
	case result.Loaded:
		return result.Empty
	case result.Reopened:
		if _, err := os.Stat(w.marker()); err == nil && w.Reuse {
			return result.Empty
		}
		return result.Loaded
	case result.Consumed:
		return result.Loaded
	case result.ConsumedReopened:
		return result.Consumed
	}
	return result.Reopened
}

// marker is a file that exists only while Dir holds the whole set and nothing else.
func (w *Worker) marker() string { return w.Dir + ".loaded" }

func (w *Worker) reopen() error {
	if err := w.footprint(); err != nil {
		return err
	}
	// Peak memory covers the load and the reads that follow this, but not the reads before it.
	return errors.Join(resetPeak(), os.WriteFile(w.marker(), nil, 0o644))
}

// shrinkCache makes the cache a tenth of the rows' raw size. The OS still caches the files,
// for every engine, so gets measure the cost of a miss and not the disk.
func (w *Worker) shrinkCache() error {
	const minMemory = 8 << 20 // reached only at small scales
	c := w.config()
	c.Memory = max(minMemory, w.set.RawBytes()/10*c.Memory/c.Cache())
	return w.restart(c)
}

func (w *Worker) copyConfig() driver.Config {
	c := w.config()
	c.Dir = filepath.Join(w.Scratch, "copy")
	return c
}

// openCopy opens a new copy of the loaded database, so that no state sees another's writes.
func (w *Worker) openCopy() error {
	c := w.copyConfig()
	if err := errors.Join(w.Close(), emptyDir(c.Dir)); err != nil {
		return err
	}
	if err := os.CopyFS(c.Dir, os.DirFS(w.Dir)); err != nil {
		return err
	}
	return w.open(c)
}

// grow gives the writer a head start of a fortieth of the set, so that even the first gets meet a memtable.
func (w *Worker) grow() error {
	if err := w.openCopy(); err != nil {
		return err
	}
	return w.insertWhile(func(rows int) bool { return rows < w.set.Rows/40 })
}

// insertWhile commits batches of new rows. It asks more before each, with the number of rows so far.
func (w *Worker) insertWhile(more func(rows int) bool) error {
	batch := make([]data.Row, w.set.Batch)
	return w.session(driver.Hint{}, func(s driver.Session) error {
		for rows := 0; more(rows); rows += len(batch) {
			for i := range batch {
				w.live.Insert(&batch[i])
				w.changed.Add(w.set.Shape.Digest(&batch[i]))
			}
			if err := s.Put(batch); err != nil {
				return err
			}
		}
		return nil
	})
}

// changeATenth overwrites or deletes rows at random. Like other reads, those of the result follow a restart
// and whatever compaction the engine chooses to do.
func (w *Worker) changeATenth(deleting bool) error {
	if err := w.openCopy(); err != nil {
		return err
	}
	rng := rand.New(rand.NewPCG(0, 0))
	spared := w.rewrittenRow()
	tenth := func(yield func(int, int) bool) {
		for p, i := range w.set.Arrival() {
			chosen := rng.IntN(10) == 0 && data.Place{Partition: p, Index: i} != spared
			if chosen && !yield(p, i) {
				return
			}
		}
	}
	err := w.session(driver.Hint{}, func(s driver.Session) error {
		return commitAll(w.set, tenth, func(rows []data.Row) error {
			for i := range rows {
				w.changed.Rows--
				w.changed.Sum -= w.set.Shape.Digest(&rows[i])
			}
			if deleting {
				return s.Delete(rows)
			}
			for i := range rows {
				rows[i].Number++
				w.changed.Add(w.set.Shape.Digest(&rows[i]))
			}
			return s.Put(rows)
		})
	})
	if err != nil {
		return err
	}
	return w.restart(w.copyConfig())
}

// stayActive writes one row again, unchanged, in the states that follow writes. The clock runs on while a process
// is stopped, and Ringstone takes five seconds without a commit as its cue to flush the memtable and to compact
// deleted rows away, which would end the state under test.
func (w *Worker) stayActive() error {
	switch w.state {
	case result.Loaded, result.Growing, result.Overwritten, result.Deleted, result.Changing:
		row := make([]data.Row, 1)
		w.live.Read(&row[0], w.rewrittenRow())
		return w.session(driver.Hint{}, func(s driver.Session) error { return s.Put(row) })
	}
	return nil
}

func (w *Worker) rewrittenRow() data.Place { return w.live.At(w.set.Rows - 1) }

// wholeTable is the answer to a full scan, in any state but Changing once it has begun to change.
func (w *Worker) wholeTable() data.Tally {
	want := w.total()
	want.Append(w.changed)
	return want.Unordered()
}

// warmUp fills the cache, once in each state: by a scan, which checks every row, and by a window of gets,
// since a cache may refuse what a scan brings. It then waits for any compaction that those have started.
func (w *Worker) warmUp() error {
	if w.warm || w.state == result.Cold {
		return nil
	}
	w.warm = true
	if err := w.stayActive(); err != nil {
		return err
	}
	if w.engine.Name == driver.DuckDB { // which only sums
		_, err := w.turn(result.Sum, 0)
		return err
	}
	if w.state != result.SmallCache && w.state != result.Loaded { // a load ends with its own scan
		if err := w.verify(w.wholeTable()); err != nil {
			return err
		}
	}
	if w.state != result.Overwritten && w.state != result.Deleted {
		start := time.Now()
		for round := -1; time.Since(start) < w.Window; round-- {
			if _, err := w.turn(result.Get, round); err != nil {
				return err
			}
		}
	}
	_, err := waitUntilIdle(w.db)
	return err
}
