package trial

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"time"

	"github.com/ringstone/ringstone/bench/internal/data"
	"github.com/ringstone/ringstone/bench/internal/driver"
	"github.com/ringstone/ringstone/engine"
)

// peerTimeLimit is how long a peer's consumer runs, if it has not finished by then.
const peerTimeLimit = 5 * time.Second

// Consumer fills a queue with 5 million rows, then reads its head and deletes it, a row
// at a time. It returns the rows consumed, the rows a second in the first and the last
// tenth of them, and the one rate over the other.
func (t *Trial) Consumer() ([]float64, error) {
	set, err := t.openNamed("queue", 10, driver.Memory)
	if err == nil {
		err = t.load(set)
	}
	if err != nil {
		return nil, err
	}
	const lap = 10 // rows
	head := make([]data.Row, 1)
	start := time.Now()
	laps := []time.Duration{0}
	consume := func(s driver.Session) error {
		var got, want data.Tally
		want.Add(set.Shape.Digest(&head[0]))
		return errors.Join(s.Scan(&head[0], 1, false, &got), compare(got, want), s.Delete(head))
	}
	for i := 0; i < set.Rows && (t.ours() || len(laps) <= 10 || laps[len(laps)-1] < peerTimeLimit); i++ {
		// Each read has a new session, because a consumer must see the latest commit.
		set.Fill(&head[0], 0, i)
		if err := t.session(driver.Hint{}, consume); err != nil {
			return nil, err
		}
		if i%lap == lap-1 {
			laps = append(laps, time.Since(start))
		}
	}
	n := len(laps) - 1
	tenth := max(1, n/10)
	first := float64(lap*tenth) / laps[tenth].Seconds()
	last := float64(lap*tenth) / (laps[n] - laps[n-tenth]).Seconds()
	return []float64{float64(lap * n), first, last, last / first}, nil
}

// RangeTombstones returns the milliseconds that 10,000 and 100,000 take, and their ratio.
// Each hides one row, and leaves the next. They are written one to a commit and in no
// order, with a get after every thousand; then come a scan, a reopen and another scan.
func (t *Trial) RangeTombstones() ([]float64, error) {
	measure := t.peerRanges
	var took []float64
	if t.ours() {
		measure = t.ourRanges
	}
	for _, n := range []int{t.scaled(10_000), t.scaled(100_000)} {
		d, err := measure(n)
		if err := errors.Join(err, os.RemoveAll(t.Dir)); err != nil {
			return nil, err
		}
		took = append(took, d.Seconds()*1000)
	}
	return append(took, took[1]/took[0]), nil
}

// timeRanges is given the ways to hide row i, get it, scan the even rows and reopen.
func timeRanges(n int, hide, get func(i int) error, scan, reopen func() error) (time.Duration, error) {
	order := rand.New(rand.NewPCG(1, 1)).Perm(n)
	start := time.Now()
	for done, i := range order {
		err := hide(2*i + 1)
		if err == nil && done%1_000 == 999 {
			err = get(2 * i)
		}
		if err != nil {
			return 0, err
		}
	}
	for _, step := range []func() error{scan, reopen, scan} {
		if err := step(); err != nil {
			return 0, err
		}
	}
	return time.Since(start), nil
}

func (t *Trial) ourRanges(n int) (time.Duration, error) {
	var db *engine.DB
	var table *engine.Table[line]
	open := func() (err error) {
		if db, err = t.openNative(driver.Memory, nil); err == nil {
			table, err = engine.OpenTable[line](db, "rows", nil)
		}
		return err
	}
	if err := open(); err != nil {
		return 0, err
	}
	batch := db.NewBatch()
	if err := inBatches(batch, 2*n, func(i int) error {
		return table.In(batch).Put(ctx, line{
			Name:     "p",
			Position: int64(i),
			Body:     "ok",
		})
	}); err != nil {
		return 0, err
	}
	hide := func(i int) error { return table.Partition("p").GE(i).LT(i + 1).DeleteRange(ctx) }
	get := func(i int) error {
		_, err := table.Get(ctx, "p", i)
		return err
	}
	scan := func() error {
		var got, want data.Tally
		for i := range n {
			want.Add(line{Name: "p", Position: int64(2 * i), Body: "ok"}.digest())
		}
		err := table.Scan().Each(ctx, func(l line) error {
			got.Add(l.digest())
			return nil
		})
		return errors.Join(err, compare(got, want))
	}
	d, err := timeRanges(n, hide, get, scan, func() error { return errors.Join(db.Close(), open()) })
	if err != nil {
		return 0, err
	}
	return d, db.Close()
}

// peerRanges deletes one-row partitions, each of which is a range tombstone to Pebble.
func (t *Trial) peerRanges(n int) (time.Duration, error) {
	set, err := data.New("sensor", float64(2*n+1)/10_000)
	if err == nil {
		err = t.open(set, driver.Memory)
	}
	if err != nil {
		return 0, err
	}
	var want data.Tally
	var kept data.Row
	newest := set.Size(0) - 1
	for i := range n {
		set.Fill(&kept, 2*i, newest)
		want.Add(set.Shape.Digest(&kept))
	}
	rows := func(yield func(int, int) bool) {
		for p := 0; p < 2*n && yield(p, newest); {
			p++
		}
	}
	if err := t.commit(set, rows, driver.Session.Put); err != nil {
		return 0, err
	}
	key := make([]data.Row, 1)
	at := func(use func(driver.Session) error) func(int) error {
		return func(p int) error {
			set.Fill(&key[0], p, newest)
			return t.session(driver.Hint{Fresh: true}, use)
		}
	}
	d, err := timeRanges(n,
		at(func(s driver.Session) error { return s.DeletePartitions(key) }),
		at(func(s driver.Session) error { return get(s, set.Shape, &key[0]) }),
		func() error { return t.verify(want) }, t.reopen)
	if err != nil {
		return 0, fmt.Errorf("%d range tombstones: %w", n, err)
	}
	return d, t.db.Close()
}
