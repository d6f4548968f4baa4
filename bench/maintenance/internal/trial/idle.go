package trial

import (
	"time"

	"github.com/ringstone/ringstone/bench/internal/data"
	"github.com/ringstone/ringstone/bench/internal/driver"
	"github.com/ringstone/ringstone/engine"
)

// Timeout is how long an engine has to give its disk back.
const Timeout = time.Minute

// Deleted deletes nine rows in ten, one by one, and returns the seconds until the
// idle database has shrunk to a quarter.
func (t *Trial) Deleted() ([]float64, error) { return t.deleted(false) }

// DeletedThenReopened is Deleted with a reopen straight after the last delete.
func (t *Trial) DeletedThenReopened() ([]float64, error) { return t.deleted(true) }

func (t *Trial) deleted(reopen bool) ([]float64, error) {
	set, err := t.loadProfiles(500_000, driver.Memory)
	if err != nil {
		return nil, err
	}
	full, err := t.disk(false)
	if err != nil {
		return nil, err
	}
	deletedRows := func(yield func(int, int) bool) {
		for p := range set.Partitions {
			if p%10 != 0 && !yield(p, 0) {
				return
			}
		}
	}
	err = t.commit(set, deletedRows, driver.Session.Delete)
	if err == nil && reopen {
		err = t.reopen()
	}
	if err != nil {
		return nil, err
	}
	seconds, err := t.shrinks(full, time.Now())
	if err != nil {
		return nil, err
	}
	return seconds, t.verify(set.Total(10))
}

func (t *Trial) loadProfiles(rows int, memory int64) (*data.Set, error) {
	set := data.Profiles(t.scaled(rows), 0)
	if err := t.open(set, memory); err != nil {
		return nil, err
	}
	if err := t.load(set); err != nil {
		return nil, err
	}
	return set, t.waitUntilIdle()
}

// shrinks waits for the database to fall to a quarter of full. Ringstone's WAL counts,
// beyond the room that an empty one reserves; the peers keep theirs for reuse, and are excused.
func (t *Trial) shrinks(full float64, since time.Time) ([]float64, error) {
	const emptyLog = 128 << 10
	for ; time.Since(since) < Timeout; time.Sleep(50 * time.Millisecond) {
		if size, err := t.disk(t.ours()); err != nil || size <= full/4+emptyLog {
			return []float64{time.Since(since).Seconds()}, err
		}
	}
	return []float64{Never}, nil
}

// Expired lets nine rows in ten expire, and returns the seconds from then until the idle
// database has shrunk to a quarter.
func (t *Trial) Expired() ([]float64, error) { return t.expired(false) }

// ExpiredThenReopened is Expired for rows that expire while the database is closed.
func (t *Trial) ExpiredThenReopened() ([]float64, error) { return t.expired(true) }

func (t *Trial) expired(reopen bool) ([]float64, error) {
	set, err := data.New("wide", t.Scale)
	if err != nil {
		return nil, err
	}
	db, err := t.openNative(driver.Memory, nil)
	if err != nil {
		return nil, err
	}
	table, err := engine.OpenTable[line](db, "rows", nil)
	if err != nil {
		return nil, err
	}
	var r data.Row
	batch := db.NewBatch()
	due := time.Now().Add(3*time.Second + time.Duration(t.Scale*float64(time.Minute)))
	err = inBatches(batch, set.Rows, func(n int) error {
		p, i := set.Locate(n)
		set.Fill(&r, p, i)
		if i%10 == 0 {
			return table.In(batch).Put(ctx, lineOf(&r))
		}
		return table.In(batch).Put(ctx, lineOf(&r), engine.TTL(time.Until(due).Truncate(time.Second)))
	})
	if err == nil {
		err = db.Flush(ctx)
	}
	if err != nil {
		return nil, err
	}
	full := float64(db.Stats().Tables[0].Bytes)
	if reopen {
		err = db.Close()
	}
	time.Sleep(time.Until(due))
	if reopen && err == nil {
		_, err = t.openNative(driver.Memory, nil)
	}
	if err != nil {
		return nil, err
	}
	// TTLs are whole seconds, so the first rows expired up to one before they were due.
	return t.shrinks(full, due.Add(-time.Second))
}

// Idle returns the milliseconds of CPU that the process uses in a minute, measured from
// fifteen seconds after the last write.
func (t *Trial) Idle() ([]float64, error) {
	set := data.Profiles(t.scaled(100_000), 0)
	if err := t.open(set, driver.Memory); err != nil {
		return nil, err
	}
	if err := t.load(set); err != nil {
		return nil, err
	}
	time.Sleep(15 * time.Second)
	before, err := cpuTime()
	if err != nil {
		return nil, err
	}
	window := max(10*time.Second, time.Duration(t.Scale*float64(time.Minute)))
	time.Sleep(window)
	after, err := cpuTime()
	return []float64{(after - before).Seconds() * 1000 / window.Minutes()}, err
}
