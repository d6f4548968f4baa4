package workload

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/ringstone/ringstone/bench/internal/data"
	"github.com/ringstone/ringstone/bench/internal/driver"
	"github.com/ringstone/ringstone/bench/internal/result"
)

// A reader is one kind of read. Keys and answers are prepared a chunk at a time, off the clock.
type reader struct {
	hint    driver.Hint
	chunk   int
	stream  uint64 // readers with different streams ask for different keys
	prepare func(rng *rand.Rand, key *data.Row) (want data.Tally)
	read    func(s driver.Session, key *data.Row, got *data.Tally) error
}

// A readStats is how much a reader did, and in what time.
type readStats struct {
	reads, rows uint64
	elapsed     time.Duration
}

// run reads whole chunks, at least one, until the deadline.
func (r reader) run(s driver.Session, rng *rand.Rand, deadline time.Time) (p readStats, err error) {
	keys := make([]data.Row, r.chunk)
	var got data.Tally
	for p.reads == 0 || time.Now().Before(deadline) {
		var want data.Tally
		for i := range keys {
			want.Append(r.prepare(rng, &keys[i]))
		}
		got = data.Tally{}
		start := time.Now()
		for i := range keys {
			if err := r.read(s, &keys[i], &got); err != nil {
				return p, err
			}
		}
		p.elapsed += time.Since(start)
		if err := compare(got, want); err != nil {
			return p, err
		}
		p.reads += uint64(len(keys))
		p.rows += got.Rows
	}
	return p, nil
}

// time warms the engine up for half a window, and then times the reader for a whole one.
func (t *trial) time(r reader) (p readStats, err error) {
	err = t.session(r.hint, func(s driver.Session) error {
		if _, err := r.run(s, rand.New(rand.NewPCG(r.stream, 0)), time.Now().Add(t.Window/2)); err != nil {
			return err
		}
		// Seeded afresh, so that every engine is timed on the same keys.
		p, err = r.run(s, rand.New(rand.NewPCG(r.stream, 1)), time.Now().Add(t.Window))
		return err
	})
	return p, err
}

func (t *trial) getter(fill func(r *data.Row, partition, i int), present bool) reader {
	return reader{
		hint:  driver.Hint{Misses: !present},
		chunk: 128,
		read:  driver.Session.Get,
		prepare: func(rng *rand.Rand, key *data.Row) (want data.Tally) {
			p, i := t.set.Locate(rng.IntN(t.set.Rows))
			fill(key, p, i)
			if present {
				want.Add(t.set.Shape.Digest(key))
			}
			return want
		},
	}
}

// gets reads by the keys that fill makes of uniformly chosen rows.
func (t *trial) gets(fill func(r *data.Row, partition, i int), present bool) (float64, error) {
	p, err := t.time(t.getter(fill, present))
	return perSecond(p.reads, p.elapsed), err
}

// uncachedGets shrinks the cache to a tenth of the rows' raw size. The OS still caches the files,
// for every engine, so this measures the cost of a miss and not the disk.
func (t *trial) uncachedGets() (float64, error) {
	const minMemory = 8 << 20 // reached only at small scales
	c := t.config()
	c.Memory = max(minMemory, t.set.RawBytes()/10*c.Memory/c.Cache())
	if err := t.restartWith(c); err != nil {
		return 0, err
	}
	rate, err := t.gets(t.set.Fill, true)
	if err != nil {
		return 0, err
	}
	return rate, t.restart()
}

// slicer reads the first limit rows of the partitions that choose picks. Only whole partitions can be reversed.
func (t *trial) slicer(limit int, reverse bool, choose func(*rand.Rand) int) reader {
	answers := make([]data.Tally, t.set.Partitions)
	for p := range answers {
		answers[p] = t.set.Head(p, limit)
		if reverse {
			answers[p] = answers[p].Reversed()
		}
	}
	return reader{
		chunk: 32,
		prepare: func(rng *rand.Rand, key *data.Row) data.Tally {
			p := choose(rng)
			t.set.Fill(key, p, 0)
			return answers[p]
		},
		read: func(s driver.Session, key *data.Row, got *data.Tally) error { return s.Scan(key, limit, reverse, got) },
	}
}

// newest picks partitions in proportion to their size: a busy channel is also the one most read.
func (t *trial) newest() (float64, error) {
	p, err := t.time(t.slicer(20, false, func(rng *rand.Rand) int {
		partition, _ := t.set.Locate(rng.IntN(t.set.Rows))
		return partition
	}))
	return perSecond(p.reads, p.elapsed), err
}

// partitions picks them uniformly, or the few largest would make this a second full scan.
func (t *trial) partitions(reverse bool) (float64, error) {
	p, err := t.time(t.slicer(math.MaxInt, reverse, func(rng *rand.Rand) int { return rng.IntN(t.set.Partitions) }))
	return perSecond(p.rows, p.elapsed), err
}

// verify scans the whole table once, which also warms the cache.
func (t *trial) verify(want data.Tally) error {
	return t.session(driver.Hint{}, func(s driver.Session) error {
		var got data.Tally
		if err := s.ScanAll(&got); err != nil {
			return err
		}
		return compare(got.Unordered(), want.Unordered())
	})
}

// scans times whole scans, at least one, of a table that has already been scanned.
func (t *trial) scans(want data.Tally) (float64, error) {
	var rows uint64
	start := time.Now()
	for rows == 0 || time.Since(start) < t.Window {
		if err := t.verify(want); err != nil {
			return 0, err
		}
		rows += want.Rows
	}
	return perSecond(rows, time.Since(start)), nil
}

// reopenTime includes one get, so that an engine gains nothing by putting work off.
func (t *trial) reopenTime() (float64, error) {
	get := t.getter(t.set.Fill, true)
	get.chunk = 1
	rng := rand.New(rand.NewPCG(0, 0))
	times := make(result.Samples, 5)
	for i := range times {
		if err := t.close(); err != nil {
			return 0, err
		}
		start := time.Now()
		if err := t.open(t.config()); err != nil {
			return 0, err
		}
		err := t.session(get.hint, func(s driver.Session) error {
			_, err := get.run(s, rng, start)
			return err
		})
		if err != nil {
			return 0, err
		}
		times[i] = time.Since(start).Seconds() * 1e3
	}
	return times.Median(), nil
}
