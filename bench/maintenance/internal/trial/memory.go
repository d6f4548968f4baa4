package trial

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"syscall"

	"github.com/ringstone/ringstone/bench/internal/data"
	"github.com/ringstone/ringstone/bench/internal/driver"
	"github.com/ringstone/ringstone/engine"
)

// Each trial in this file loads, scans and gets at random with tightMemory and at most
// tightFiles descriptors, and returns the process's peak resident MiB.
const (
	tightMemory = 32 * mib
	tightFiles  = 256
	randomGets  = 200_000
)

func (t *Trial) limitFiles() error {
	t.config.OpenFiles = tightFiles
	return syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: tightFiles, Max: tightFiles})
}

// Archive is 2 GiB in rows of 1 KiB.
func (t *Trial) Archive() ([]float64, error) { return t.loadAndRead("archive", 1) }

// Partition is one partition of 50 million rows.
func (t *Trial) Partition() ([]float64, error) { return t.loadAndRead("queue", 100) }

func (t *Trial) loadAndRead(name string, size float64) ([]float64, error) {
	if err := t.limitFiles(); err != nil {
		return nil, err
	}
	set, err := t.openNamed(name, size, tightMemory)
	if err != nil {
		return nil, err
	}
	if err := t.load(set); err != nil {
		return nil, err
	}
	if err := t.verify(set.Total(1)); err != nil {
		return nil, err
	}
	// A fresh session, because Pebble's reused iterator would pin every file that it had seen.
	err = t.session(driver.Hint{Fresh: true}, func(s driver.Session) (err error) {
		var r data.Row
		rng := rand.New(rand.NewPCG(1, 1))
		for n := t.scaled(randomGets); n > 0 && err == nil; n-- {
			p, i := set.Locate(rng.IntN(set.Rows))
			set.Fill(&r, p, i)
			err = get(s, set.Shape, &r)
		}
		return err
	})
	if err := errors.Join(err, t.db.Close()); err != nil {
		return nil, err
	}
	return peakMemory()
}

// order is a partition of one row, among the many of its tenant's route.
type order struct {
	Name     string `ringstone:"name,partition,routing"`
	Position int64  `ringstone:"position,partition"`
	Body     string
}

// Route is one route of 5 million partitions, which arrive in no order.
func (t *Trial) Route() ([]float64, error) {
	return spread(t, 1, func(table *engine.Table[order], name string) engine.Query[order] { return table.Route(name).Query })
}

// Tables is 5 million rows, dealt a hundred at a time to 1,000 tables.
func (t *Trial) Tables() ([]float64, error) {
	return spread(t, 1_000, func(table *engine.Table[line], name string) engine.Query[line] { return table.Partition(name).Query })
}

// spread deals rows of one name to some tables, each of which all reads whole.
func spread[T line | order](t *Trial, count int, all func(*engine.Table[T], string) engine.Query[T]) ([]float64, error) {
	if err := t.limitFiles(); err != nil {
		return nil, err
	}
	db, err := t.openNative(tightMemory, nil)
	if err != nil {
		return nil, err
	}
	tables := make([]*engine.Table[T], count)
	for i := range tables {
		if tables[i], err = engine.OpenTable[T](db, fmt.Sprint("rows_", i), nil); err != nil {
			return nil, err
		}
	}
	const name, text = "tenant", "Rows of twenty to sixty bytes are cut from this text, which unlike the data sets' takes no memory to speak of."
	rowAt := func(n int) (*engine.Table[T], line) {
		scattered := uint64(n) * 0x9e3779b97f4a7c15
		return tables[n/100%count], line{Name: name, Position: int64(scattered), Body: text[n%47:][:20+n%41]}
	}
	var got, want data.Tally
	rows := t.scaled(5_000_000)
	batch := db.NewBatch()
	err = inBatches(batch, rows, func(n int) error {
		table, l := rowAt(n)
		want.Add(l.digest())
		return table.In(batch).Put(ctx, T(l))
	})
	for i := 0; i < count && err == nil; i++ {
		err = all(tables[i], name).Each(ctx, func(v T) error {
			got.Add(line(v).digest())
			return nil
		})
	}
	rng := rand.New(rand.NewPCG(1, 1))
	for n := t.scaled(randomGets); n > 0 && err == nil; n-- {
		var v T
		table, l := rowAt(rng.IntN(rows))
		if v, err = table.Get(ctx, l.Name, l.Position); err == nil && line(v) != l {
			err = fmt.Errorf("read %v, and expected %v", v, l)
		}
	}
	if err := errors.Join(err, compare(got.Unordered(), want.Unordered()), db.Close()); err != nil {
		return nil, err
	}
	return peakMemory()
}
