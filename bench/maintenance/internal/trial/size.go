package trial

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/ringstone/ringstone/bench/internal/data"
	"github.com/ringstone/ringstone/bench/internal/driver"
	"github.com/ringstone/ringstone/engine"
)

// Feed writes 50,000 rows a second with a TTL of 40 seconds, for three TTLs. It returns
// the mean and the greatest size during the last two, over that of the live rows compacted.
func (t *Trial) Feed() ([]float64, error) {
	const interval = time.Second / 50_000
	ttl := time.Duration(max(1, int(40*t.Scale))) * time.Second
	set, err := data.New("archive", 1)
	if err != nil {
		return nil, err
	}
	// The clock follows the rows, so that as many are live if the machine falls behind.
	var written atomic.Int64
	start := time.Now()
	clock := func() time.Time { return start.Add(time.Duration(written.Load()) * interval) }
	db, err := t.openNative(tightMemory, clock)
	if err != nil {
		return nil, err
	}
	table, err := engine.OpenTable[line](db, "rows", &engine.TableOptions{TTL: ttl})
	if err != nil {
		return nil, err
	}
	var r data.Row
	batch := db.NewBatch()
	feed := func(d time.Duration) error {
		return inBatches(batch, int(d/interval), func(int) error {
			p, i := set.Locate(int(written.Add(1)))
			set.Fill(&r, p, i)
			if p == 0 {
				time.Sleep(time.Until(clock()))
			}
			return table.In(batch).Put(ctx, line{Name: r.Name, Position: r.Clustering, Body: r.Text[:100]})
		})
	}
	if err := feed(ttl); err != nil {
		return nil, err
	}
	mean, peak, err := t.diskDuring(func() error { return feed(2 * ttl) })
	if err == nil {
		err = db.Compact(ctx)
	}
	if err != nil {
		return nil, err
	}
	live, err := t.disk(false)
	return []float64{mean / live, peak / live}, err
}

// Overwrites writes 1.5 million rows five times over. It returns the mean and the greatest
// size during the last three passes, over the size after the first.
func (t *Trial) Overwrites() ([]float64, error) {
	set, err := t.loadProfiles(1_500_000, 64*mib)
	if err != nil {
		return nil, err
	}
	live, err := t.disk(false)
	if err != nil {
		return nil, err
	}
	passes := func(from, to int) (err error) {
		for version := from; version < to && err == nil; version++ {
			set = data.Profiles(set.Rows, version)
			err = t.load(set)
		}
		return err
	}
	if err := passes(1, 2); err != nil {
		return nil, err
	}
	mean, peak, err := t.diskDuring(func() error { return passes(2, 5) })
	if err != nil {
		return nil, err
	}
	return []float64{mean / live, peak / live}, t.verify(set.Total(1))
}

// FullCompaction returns the MiB of a table, and the most that compacting it all adds.
func (t *Trial) FullCompaction() ([]float64, error) {
	set, err := t.loadProfiles(6_000_000, driver.Memory)
	if err != nil {
		return nil, err
	}
	before, err := t.disk(false)
	if err != nil {
		return nil, err
	}
	_, peak, err := t.diskDuring(t.compact)
	if err != nil {
		return nil, err
	}
	return []float64{before / mib, max(0, peak-before) / mib}, t.verify(set.Total(1))
}

func (t *Trial) compact() error {
	switch db := t.db.(type) {
	case interface {
		Compact(context.Context, ...string) error
	}:
		return db.Compact(ctx)
	case interface {
		Compact(ctx context.Context, start, end []byte, parallelize bool) error
	}:
		return db.Compact(ctx, []byte{0}, []byte{0xff}, false)
	}
	return fmt.Errorf("%s has no full compaction", t.Engine.Name)
}
