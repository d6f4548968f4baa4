//go:build !race

// Under the race detector sync.Pool drops items at random, so counts mean nothing.

package engine_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/ringstone/ringstone/engine"
)

func TestAllocations(t *testing.T) {
	type reading struct {
		Device   string    `ringstone:",partition"`
		At       time.Time `ringstone:",clustering,desc"`
		Firmware int       `ringstone:",static"`
		Temp     float64
		Note     string
	}
	const n = 20_000
	row := func(i int) reading {
		return reading{Device: fmt.Sprint("dev-", i%10), At: epoch.Add(time.Duration(i) * time.Second), Temp: float64(i) / 4, Note: fmt.Sprint("note ", i)}
	}
	r := newRig(t)
	table := try(engine.OpenTable[reading](r.db, "readings", nil)).in(r)
	write := func(step int) {
		for i := 0; i < n; i += step {
			succeeds(t, table.Put(ctx, row(i), engine.Buffered))
		}
		r.ok(table.Partition("dev-0").SetStatics(ctx, engine.Columns{"firmware": step}))
	}
	allocs := func(what string, limit float64, fn func()) {
		t.Helper()
		atMost(t, what, testing.AllocsPerRun(20, fn), limit)
	}
	key := row(700)
	bytes := 0
	lent := func(row engine.Row) error {
		if row[4].IsNull() {
			return errStop
		}
		return nil
	}
	for _, place := range []struct {
		name  string
		reach func()
	}{{"memtable", func() { write(1) }}, {"file", r.flush}, {"merged", func() { write(7) }}} {
		place.reach()
		allocs(place.name+": Lend", 0, func() {
			succeeds(t, table.Lend(ctx, func(row engine.Row) error { bytes += len(row[4].Bytes()); return nil }, key.Device, key.At))
		})
		allocs(place.name+": Get of two strings", 2, func() { succeeds(t, errOf(table.Get(ctx, key.Device, key.At))) })
		allocs(place.name+": Get of nothing", 0, func() { _, _ = table.Get(ctx, "absent", key.At) })
		newest := table.Reader().Limit(20)
		allocs(place.name+": Reader.Lend", 0, func() { succeeds(t, newest.Lend(ctx, lent, key.Device, key.At)) })
		allocs(place.name+": Reader.LendEach", 0, func() { succeeds(t, newest.LendEach(ctx, lent, key.Device)) })
		allocs(place.name+": Reader.Each of 20 notes", 1, func() {
			succeeds(t, newest.Each(ctx, func(reading) error { return nil }, key.Device))
		})
		keys := [][]any{{key.Device, key.At}, {"absent", key.At}}
		allocs(place.name+": LendMany", 0, func() {
			succeeds(t, table.LendMany(ctx, keys, func(_ int, row engine.Row) error { return lent(row) }))
		})
		for _, q := range []engine.Query[reading]{table.Scan(), table.Scan().Reverse()} {
			allocs(place.name+": Cursor over all rows", 10, func() {
				c := q.Cursor(ctx)
				rows := 0
				for ; c.Next(); rows++ {
					bytes += len(c.Row()[4].Bytes())
				}
				if rows != n {
					t.Fatal(rows, c.Err())
				}
			})
		}
	}

	b := r.db.NewBatch()
	in := table.In(b)
	allocs("100 batched puts", 0, func() {
		b.Reset()
		for range 100 {
			succeeds(t, in.Put(ctx, key))
			succeeds(t, table.In(b).Put(ctx, key, engine.TTL(time.Hour)))
		}
	})
	ttl := time.Hour
	allocs("a batched put with options that are not constants", 0, func() {
		b.Reset()
		ttl++
		succeeds(t, in.Put(ctx, key, engine.TTL(ttl)))
	})
	allocs("Put", 0, func() { succeeds(t, table.Put(ctx, key, engine.Buffered)) })
}
