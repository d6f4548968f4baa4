package workload

import (
	"iter"
	"math"
	"sync/atomic"
	"time"

	"github.com/ringstone/ringstone/bench/internal/data"
	"github.com/ringstone/ringstone/bench/internal/driver"
	"github.com/ringstone/ringstone/bench/internal/result"
)

// Here rows are numbered as [data.Set.Locate] does, which is the order in which sensor rows arrive.

// A span is the rows from first up to end, stride apart.
type span struct{ first, end, stride int }

func (s span) rows(set *data.Set) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for n := s.first; n < s.end; n += s.stride {
			if !yield(set.Locate(n)) {
				return
			}
		}
	}
}

// hasMemtable is false for the engine that has no flush to wait for, and is too slow to write the whole set.
func (w *Worker) hasMemtable() bool { return w.engine.Name != driver.Bbolt }

// putBuffered writes the whole set, which fills at least two memtables.
func (w *Worker) putBuffered(c driver.Config) error {
	if err := w.create(c); err != nil {
		return err
	}
	limit := putLimit{end: w.set.Rows, time: math.MaxInt64}
	if !w.hasMemtable() {
		limit.time = w.Window
	}
	return w.timePuts(result.PutBuffered, 1, 0, limit)
}

func (w *Worker) putSynced(c driver.Config) error { return w.timeSyncedPuts(result.PutSynced, c) }

func (w *Worker) putSynced64(c driver.Config) error {
	c.Writers = 64
	return w.timeSyncedPuts(result.PutSynced64, c)
}

// syncedDivisor shrinks the memory for synced puts, and with it the memtables. A full-sized flush would
// outlast the window, though synced puts spend little of their time beside one.
const syncedDivisor = 10

// timeSyncedPuts times one window, which opens as a flush starts.
func (w *Worker) timeSyncedPuts(m result.Metric, c driver.Config) error {
	c.Sync = true
	c.Memory /= syncedDivisor
	if err := w.create(c); err != nil {
		return err
	}
	loaded := 0
	if w.hasMemtable() {
		var err error
		if loaded, err = w.loadUntilFlush(w.set.Rows / syncedDivisor); err != nil {
			return err
		}
	}
	return w.timePuts(m, c.Writers, loaded, putLimit{end: math.MaxInt, time: w.Window})
}

// loadUntilFlush fills two memtables, so that an engine has old logs to recycle, which makes its fsyncs cheaper.
// It then adds batches until the next flush starts, and returns the number of rows.
func (w *Worker) loadUntilFlush(twoMemtables int) (loaded int, err error) {
	if err := w.put(w.set, span{first: 0, end: twoMemtables, stride: 1}.rows(w.set)); err != nil {
		return 0, err
	}
	if _, err := waitUntilIdle(w.db); err != nil {
		return 0, err
	}
	loaded = twoMemtables
	for loaded < 2*twoMemtables && !w.db.Busy() { // a small scale never fills a memtable
		batch := span{first: loaded, end: loaded + w.set.Batch, stride: 1}
		if err := w.put(w.set, batch.rows(w.set)); err != nil {
			return 0, err
		}
		loaded = batch.end
	}
	return loaded, nil
}

// A putLimit ends the puts at a row or after a time, whichever comes first.
type putLimit struct {
	end  int
	time time.Duration
}

// timePuts commits one row at a time, after the rows that are already loaded.
func (w *Worker) timePuts(m result.Metric, writers, loaded int, limit putLimit) error {
	var expired atomic.Bool
	timer := time.AfterFunc(limit.time, func() { expired.Store(true) })
	defer timer.Stop()
	written := make([]span, writers)
	start := time.Now()
	err := inParallel(writers, func(writer int) (err error) {
		share := span{first: loaded + writer, end: limit.end, stride: writers}
		written[writer], err = w.putEach(share, &expired)
		return err
	})
	if err != nil {
		return err
	}
	elapsed := time.Since(start)

	puts := 0
	for _, s := range written {
		puts += (s.end - s.first) / s.stride
	}
	w.values[m] = perSecond(puts, elapsed)
	written = append(written, span{first: 0, end: loaded, stride: 1})
	return w.readBack(func() data.Tally { return w.tally(written) })
}

// putEach commits rows one by one, at least once, and returns those that it reached in time.
func (w *Worker) putEach(rows span, expired *atomic.Bool) (span, error) {
	next := rows.first
	err := w.session(driver.Hint{}, func(s driver.Session) error {
		row := make([]data.Row, 1)
		for next < rows.end {
			p, i := w.set.Locate(next)
			w.set.Fill(&row[0], p, i)
			if err := s.Put(row); err != nil {
				return err
			}
			next += rows.stride
			if expired.Load() {
				break
			}
		}
		return nil
	})
	rows.end = next
	return rows, err
}

func (w *Worker) tally(spans []span) (total data.Tally) {
	for _, s := range spans {
		for r := range w.filled(s.rows(w.set)) {
			total.Add(w.set.Shape.Digest(r))
		}
	}
	return total
}
