package workload

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/ringstone/ringstone/bench/internal/data"
	"github.com/ringstone/ringstone/bench/internal/driver"
	"github.com/ringstone/ringstone/bench/internal/result"
)

// A read is how a paired metric is measured.
type read struct {
	prepare func(t turn, size int) slice
	// size is the same for every engine, so that all read the same keys. It makes a slice last 10 to 40 ms
	// in most. It is 0 for a read of the whole table.
	size int
	hint driver.Hint
}

// reads asks for Fresh wherever many of the rows read are in the memtable, even with no other writer. Pebble's Get
// is then up to twice as fast as a kept iterator, which seeks every level.
var reads = map[result.Metric]read{
	result.Get:             {turn.gets, 8_000, driver.Hint{}},
	result.GetLoaded:       {turn.gets, 8_000, driver.Hint{Fresh: true}},
	result.GetPrepared:     {turn.gets, 8_000, driver.Hint{Prepared: true}},
	result.GetBesideWriter: {turn.gets, 8_000, driver.Hint{Fresh: true}},
	result.GetUncached:     {turn.gets, 3_000, driver.Hint{}},
	result.GetFirst:        {turn.gets, 2_000, driver.Hint{}},
	result.GetMany:         {turn.multiGets, 8_000, driver.Hint{}},
	result.GetAbsent:       {turn.absentPartitions, 20_000, driver.Hint{Misses: true, Prepared: true}},
	result.GetAbsentRow:    {turn.absentRows, 20_000, driver.Hint{Misses: true}},
	result.Newest:          {turn.newest, 4_000, driver.Hint{Prepared: true}},
	result.Forward:         {turn.forward, 200_000, driver.Hint{}},
	result.Reverse:         {turn.reverse, 200_000, driver.Hint{}},

	result.Scan:            {prepare: turn.scan},
	result.ScanLoaded:      {prepare: turn.scan},
	result.ScanOverwritten: {prepare: turn.scan},
	result.ScanDeleted:     {prepare: turn.scan},
	result.Sum:             {prepare: turn.sumColumn},
	result.SumPortable:     {prepare: turn.sumColumn},
	result.SumParallel:     {prepare: turn.sumColumn, hint: driver.Hint{Parallel: true}},

	result.YCSBA: {mix{usual: get, other: update, percent: 50}.prepare, 6_000, driver.Hint{Fresh: true}},
	result.YCSBB: {mix{usual: get, other: update, percent: 5}.prepare, 8_000, driver.Hint{Fresh: true}},
	result.YCSBC: {mix{usual: get}.prepare, 8_000, driver.Hint{}},
	result.YCSBD: {mix{usual: getLatest, other: insert, percent: 5}.prepare, 8_000, driver.Hint{Fresh: true}},
	result.YCSBE: {mix{usual: shortScan, other: insert, percent: 5}.prepare, 2_000, driver.Hint{}},
	result.YCSBF: {mix{usual: get, other: readModifyWrite, percent: 50}.prepare, 4_000, driver.Hint{Fresh: true}},
}

// IsLong reports whether each slice of a paired metric is a whole scan, or needs a reopen.
// Such a slice has no lead-in.
func IsLong(m result.Metric) bool { return reads[m].size == 0 || m.State() == result.Cold }

// tallied returns a slice whose reads must add up to want.
func tallied(units int, want data.Tally, run func(got *data.Tally) error) slice {
	var got data.Tally
	return slice{
		units: units,
		run:   func() error { return run(&got) },
		check: func() error { return compare(got, want) },
	}
}

// randomKeys returns what fill makes of uniformly chosen rows, and their tally.
func (t turn) randomKeys(n int, fill func(r *data.Row, partition, i int)) (keys []data.Row, all data.Tally) {
	keys = t.keys.take(n)
	for k := range keys {
		p, i := t.set.Locate(t.rng.IntN(t.set.Rows))
		fill(&keys[k], p, i)
		all.Add(t.set.Shape.Digest(&keys[k]))
	}
	gatherNames(keys)
	return keys, all
}

func (t turn) getEach(keys []data.Row, want data.Tally) slice {
	return tallied(len(keys), want, func(got *data.Tally) error {
		for i := range keys {
			if err := t.session.Get(&keys[i], got); err != nil {
				return err
			}
		}
		return nil
	})
}

func (t turn) gets(n int) slice { return t.getEach(t.randomKeys(n, t.set.Fill)) }

func (t turn) absentPartitions(n int) slice {
	keys, _ := t.randomKeys(n, t.set.FillAbsentPartition)
	return t.getEach(keys, data.Tally{})
}

func (t turn) absentRows(n int) slice {
	keys, _ := t.randomKeys(n, t.set.FillAbsentRow)
	return t.getEach(keys, data.Tally{})
}

// multiGets falls back on single gets, which is what the peers are measured by.
func (t turn) multiGets(n int) slice {
	getter, ok := t.session.(driver.MultiGetter)
	if !ok {
		return t.gets(n)
	}
	keys, want := t.randomKeys(n, t.set.Fill)
	var calls []func(*data.Tally) error
	for group := range slices.Chunk(keys, 16) {
		calls = append(calls, getter.PrepareGets(group))
	}
	return tallied(n, want.Unordered(), func(got *data.Tally) error {
		for _, call := range calls {
			if err := call(got); err != nil {
				return err
			}
		}
		*got = got.Unordered()
		return nil
	})
}

// heads reads the first limit rows of n partitions that choose picks, and counts the rows.
// Only whole partitions can be reversed.
func (t turn) heads(n, limit int, reverse bool, choose func() int) slice {
	keys := t.keys.take(n)
	var want data.Tally
	for i := range keys {
		answer := t.live.Head(&keys[i], choose(), limit)
		if reverse {
			answer = answer.Reversed()
		}
		want.Append(answer)
	}
	gatherNames(keys)
	return tallied(int(want.Rows), want, func(got *data.Tally) error {
		for i := range keys {
			if err := t.session.Scan(&keys[i], limit, reverse, got); err != nil {
				return err
			}
		}
		return nil
	})
}

// newest picks partitions in proportion to their size: a busy channel is also the one most read.
func (t turn) newest(n int) slice {
	s := t.heads(n, driver.Newest, false, func() int { return t.live.At(t.rng.IntN(t.set.Rows)).Partition })
	s.units = n
	return s
}

// partitions picks them uniformly, or the few largest would make this a second full scan.
func (t turn) partitions(rows int, reverse bool) slice {
	n := max(1, rows/(t.set.Rows/t.set.Partitions))
	return t.heads(n, math.MaxInt, reverse, func() int { return t.rng.IntN(t.set.Partitions) })
}

func (t turn) forward(rows int) slice { return t.partitions(rows, false) }
func (t turn) reverse(rows int) slice { return t.partitions(rows, true) }

func (t turn) scan(int) slice { return scanAll(t.session, t.wholeTable()) }

func scanAll(s driver.Session, want data.Tally) slice {
	return tallied(int(want.Rows), want.Unordered(), func(got *data.Tally) error {
		err := s.ScanAll(got)
		*got = got.Unordered()
		return err
	})
}

// verify scans the whole table once.
func (w *Worker) verify(want data.Tally) error {
	return w.session(driver.Hint{}, func(s driver.Session) error {
		_, err := turn{session: s}.time(scanAll(s, want))
		return err
	})
}

func (t turn) sumColumn(int) slice {
	// The order of addition changes the last bits. One row in 4 million is over 100 times this.
	const tolerance = 1e-9
	want := t.sum()
	var got float64
	return slice{
		units: t.set.Rows,
		run: func() (err error) {
			got, err = t.session.SumTemp()
			return err
		},
		check: func() error {
			if math.Abs(got-want) <= tolerance*want {
				return nil
			}
			return fmt.Errorf("%w: got the sum %v, want %v", ErrWrongAnswer, got, want)
		},
	}
}

func sumTemp(set *data.Set) (sum float64) {
	var r data.Row
	for p, i := range set.Arrival() {
		set.Fill(&r, p, i)
		sum += r.Temp
	}
	return sum
}

// reopenTime includes one get, so that an engine gains nothing by putting work off.
func (w *Worker) reopenTime() (float64, error) {
	times := make(result.Samples, 5)
	for i := range times {
		if err := w.Close(); err != nil {
			return 0, err
		}
		start := time.Now()
		if err := w.open(w.config()); err != nil {
			return 0, err
		}
		err := w.inTurn(result.Get, i, func(t turn) error {
			_, err := t.time(t.gets(1))
			return err
		})
		if err != nil {
			return 0, err
		}
		times[i] = time.Since(start).Seconds() * 1e3
	}
	return times.Median(), nil
}
