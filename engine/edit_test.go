package engine_test

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/db/store"
	"github.com/ringstone/ringstone/keycodec"
)

const intList keycodec.Type = "list<int>"

// editRig has a table with a counter n, a list l, an int v and a static counter s.
type editRig struct{ *rig }

func newEditRig(t *testing.T, ttl time.Duration, settings ...setting) editRig {
	r := editRig{newRig(t, settings...)}
	r.ok(r.db.CreateTable(ctx, engine.Schema{Name: "edits", Options: engine.TableOptions{TTL: ttl}, Columns: []engine.Column{
		{Name: "p", Type: keycodec.Text, Role: engine.PartitionKey},
		{Name: "c", Type: keycodec.Int, Role: engine.ClusteringKey},
		{Name: "n", Type: keycodec.Counter},
		{Name: "l", Type: intList},
		{Name: "v", Type: keycodec.Int},
		{Name: "s", Type: keycodec.Counter, Role: engine.Static},
	}}))
	return r
}

func (r editRig) table() *engine.Table[engine.Row] { return try(r.db.Table("edits")).in(r) }
func (r editRig) row() engine.RowRef[engine.Row]   { return r.table().Row("p", 1) }

func (r editRig) shows(want string) {
	r.Helper()
	same(r, fmt.Sprint(try(r.table().Scan().StaticRows().All(ctx)).in(r)), want)
}

// prepend puts n at the head of a list of ints.
func prepend(n int) engine.Edit {
	return func(old keycodec.Value) (keycodec.Value, error) {
		elements := []any{n}
		for e := range old.Elements() {
			elements = append(elements, e)
		}
		return intList.ValueOf(elements)
	}
}

func editTo(v keycodec.Value, err error) engine.Edit {
	return func(keycodec.Value) (keycodec.Value, error) { return v, err }
}

func TestEditAndAddCreateTheRowAndLast(t *testing.T) {
	r := newEditRig(t, 0)
	r.ok(r.row().Set(ctx, engine.Columns{"l": editTo(keycodec.Value{}, nil)}))
	r.shows("[]")
	same(r, r.db.Stats().Logged, 0)

	same(r, try(r.row().Add(ctx, "s", -2)).in(r), -2)
	r.shows("[[p null null null null -2]]")
	same(r, try(r.row().Add(ctx, "n", 5)).in(r), 5)
	r.flush()
	same(r, try(r.row().Add(ctx, "n", -7)).in(r), -2)
	same(r, try(r.table().Row("p", 9).Add(ctx, "s", 3)).in(r), 1)
	r.ok(r.row().Set(ctx, engine.Columns{"l": prepend(2), "v": 4}))
	r.ok(r.row().Set(ctx, engine.Columns{"l": (func(keycodec.Value) (keycodec.Value, error))(prepend(1))}))
	r.ok(r.table().Partition("p").SetStatics(ctx, engine.Columns{"s": engine.Edit(func(old keycodec.Value) (keycodec.Value, error) {
		return keycodec.Counter.ValueOf(old.Int64() * 10)
	})}))
	r.crash()
	r.throughout(func() { r.shows("[[p 1 -2 [1, 2] 4 10]]") })

	r.ok(r.table().Partition("p").DeleteAll(ctx))
	same(r, try(r.row().Add(ctx, "n", 1)).in(r), 1)
	same(r, try(r.row().Add(ctx, "s", 1)).in(r), 1)
	r.throughout(func() { r.shows("[[p 1 1 null null 1]]") })
}

func TestEditKeepsTheExpiryOrTakesTheTables(t *testing.T) {
	r := newEditRig(t, 10*time.Hour)
	r.ok(r.row().Set(ctx, engine.Columns{"l": []int{3}}, engine.TTL(2*time.Hour)))
	r.ok(r.table().Partition("p").SetStatics(ctx, engine.Columns{"s": 1}, engine.TTL(0)))
	r.pass(time.Hour)
	r.ok(r.row().Set(ctx, engine.Columns{"l": prepend(2), "v": 4, "n": editTo(keycodec.Counter.ValueOf(1))}))
	try(r.row().Add(ctx, "s", 1)).in(r)
	r.pass(time.Hour - time.Microsecond)
	try(r.row().Add(ctx, "n", 1)).in(r)
	r.throughout(func() { r.shows("[[p 1 2 [2, 3] 4 2]]") })
	r.pass(time.Microsecond)
	r.shows("[[p 1 2 null 4 2]]")
	r.pass(9*time.Hour - time.Microsecond)
	r.shows("[[p 1 2 null 4 2]]")
	r.pass(time.Microsecond)
	r.shows("[[p null null null null 2]]")
	same(r, try(r.row().Add(ctx, "n", 1)).in(r), 1)
}

func TestBadEditWritesNothingAndFailsItsTransaction(t *testing.T) {
	type ref = engine.RowRef[engine.Row]
	add := func(column string, delta int64, opts ...engine.WriteOption) func(ref) error {
		return func(row ref) error { return errOf(row.Add(ctx, column, delta, opts...)) }
	}
	set := func(edit engine.Edit, opts ...engine.WriteOption) func(ref) error {
		return func(row ref) error {
			return row.Set(ctx, engine.Columns{"v": 1, "n": editTo(keycodec.Counter.ValueOf(0)), "l": edit}, opts...)
		}
	}
	for name, c := range map[string]struct {
		write func(ref) error
		want  error
		says  string
	}{
		"overflow":             {add("n", 1), engine.ErrBadValue, `"n": bad value: 9223372036854775807+1 overflows`},
		"underflow":            {add("s", math.MinInt64), engine.ErrBadValue, "overflows"},
		"not a counter":        {add("v", 1), engine.ErrSchema, `"v" is int`},
		"key":                  {add("c", 1), engine.ErrSchema, `"c"`},
		"unknown column":       {add("w", 1), engine.ErrSchema, `"w"`},
		"Add with a TTL":       {add("s", 1, engine.TTL(0)), engine.ErrInvalid, "TTL"},
		"Add with a timestamp": {add("s", 1, stamp(1)), engine.ErrInvalid, "timestamp"},
		"TTL":                  {set(prepend(1), engine.TTL(day)), engine.ErrInvalid, "TTL"},
		"timestamp":            {set(prepend(1), stamp(1)), engine.ErrInvalid, "timestamp"},
		"nil":                  {set(nil), engine.ErrInvalid, "nil"},
		"failure":              {set(editTo(keycodec.Value{}, errStop)), errStop, `"l"`},
		"wrong kind":           {set(editTo(keycodec.Int.ValueOf(1))), engine.ErrBadValue, `"l"`},
		"wrong elements":       {set(editTo(keycodec.Type("list<text>").Parse("['a']"))), engine.ErrBadValue, "list<int>"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newEditRig(t, 0)
			try(r.row().Add(ctx, "n", math.MaxInt64)).in(r)
			try(r.row().Add(ctx, "s", -1)).in(r)
			r.is(c.write(r.row()), c.want, c.says)
			r.is(r.db.Update(ctx, func(tx *engine.Tx) error {
				r.put(r.a.In(tx), "p", 1, 1)
				r.is(c.write(r.table().In(tx).Row("p", 1)), c.want, c.says)
				return nil
			}), c.want)
			r.shows("[[p 1 9223372036854775807 null null -1]]")
			r.holds(r.a, "")
		})
	}
}

func TestEditIsRefusedInABatchAndASnapshot(t *testing.T) {
	r := newEditRig(t, 0)
	snapshot := try(r.db.Snapshot()).in(r)
	defer snapshot.Close()
	for _, write := range []func(engine.Scope) error{
		func(s engine.Scope) error { return errOf(r.table().In(s).Row("p", 1).Add(ctx, "n", 1)) },
		func(s engine.Scope) error {
			return r.table().In(s).Row("p", 1).Set(ctx, engine.Columns{"l": prepend(1)})
		},
	} {
		b := r.db.NewBatch()
		r.put(r.a.In(b), "p", 1, 1)
		r.is(write(b), engine.ErrInvalid, "batch")
		r.is(b.Commit(ctx), engine.ErrInvalid)
		r.is(write(snapshot), engine.ErrReadOnly)
		r.is(write((*engine.Tx)(nil)), engine.ErrInvalid)
	}
	r.shows("[]")
}

// Each later value here is the lesser, so it would lose a tie.
func TestEditsInOneTransactionBuildOnEachOther(t *testing.T) {
	for _, opts := range [][]engine.WriteOption{nil, {engine.Tied()}} {
		r := newEditRig(t, day)
		r.ok(r.db.Update(ctx, func(tx *engine.Tx) error {
			table := r.table().In(tx)
			row := table.Row("p", 1)
			r.ok(table.Row("p", 2).Set(ctx, engine.Columns{"n": 8, "l": nil}))
			r.ok(table.Row("p", 2).Set(ctx, engine.Columns{"l": prepend(4)}))
			r.ok(table.Partition("p").GT(2).DeleteRange(ctx))
			r.ok(row.Set(ctx, engine.Columns{"n": 9, "l": nil, "v": 7}))
			for _, n := range []int{3, 2, 1} {
				r.ok(row.Set(ctx, engine.Columns{"l": prepend(n)}))
				same(r, try(row.Add(ctx, "n", -1)).in(r), int64(5+n))
				try(row.Add(ctx, "s", int64(n-2))).in(r)
			}
			return nil
		}, opts...))
		r.crash()
		r.throughout(func() { r.shows("[[p 1 6 [1, 2, 3] 7 0] [p 2 8 [4] null 0]]") })
	}
}

func TestEditRunsAgainAfterAConflict(t *testing.T) {
	r := newEditRig(t, 0)
	var seen []keycodec.Value
	r.ok(r.row().Set(ctx, engine.Columns{"l": []int{1}}))
	r.ok(r.row().Set(ctx, engine.Columns{"l": engine.Edit(func(old keycodec.Value) (keycodec.Value, error) {
		seen = append(seen, old)
		if len(seen) == 1 {
			r.ok(r.row().Set(ctx, engine.Columns{"l": prepend(2)}))
		}
		return prepend(3)(old)
	})}))
	r.throughout(func() { r.shows("[[p 1 null [3, 2, 1] null null]]") })
	same(r, fmt.Sprint(seen), "[[1] [2, 1]]")
}

func TestEveryAddToAHotCounterSucceeds(t *testing.T) {
	r := newEditRig(t, 0, inBackground, tinyMemtables)
	const writers = 64
	each := sized(50, 10)
	sums := make([][]int64, writers)
	errs := make([]error, writers)
	var wg sync.WaitGroup
	for i := range writers {
		row := r.row()
		wg.Go(func() {
			for range each {
				sum, err := row.Add(ctx, "n", 1)
				sums[i] = append(sums[i], sum)
				errs[i] = cmp.Or(errs[i], err)
			}
		})
	}
	wg.Wait()
	r.ok(errors.Join(errs...))
	for i, sum := range slices.Sorted(slices.Values(slices.Concat(sums...))) {
		same(r, sum, int64(i+1))
	}
	r.crash()
	r.shows(fmt.Sprintf("[[p 1 %d null null null]]", writers*each))
}

func TestAddOutlastsTheConflictsThatEndAnUpdate(t *testing.T) {
	r := newEditRig(t, 0)
	// Each attempt reads the clock after it has begun, and a schema change then makes it conflict.
	changes, changing := 0, false
	r.settings = append(r.settings, func(c *store.Config) {
		c.Env = env.New(r.fs, func() time.Time {
			if changes > 0 && !changing {
				changes, changing = changes-1, true
				r.ok(r.db.SetTableOptions(ctx, "edits", engine.TableOptions{TTL: day}))
				changing = false
			}
			return r.clock()
		})
	})
	r.reopen()
	changes = 100
	r.is(r.row().Set(ctx, engine.Columns{"l": prepend(1)}), engine.ErrConflict)
	changes = 100
	same(r, try(r.row().Add(ctx, "n", 1)).in(r), 1)
	same(r, changes, 0)
	r.shows("[[p 1 1 null null null]]")
}

func TestUntypedRowsCarryCountersAndCollections(t *testing.T) {
	r := newEditRig(t, 0)
	try(r.row().Add(ctx, "n", 5)).in(r)
	r.ok(r.row().Set(ctx, engine.Columns{"l": []int{1}}))
	exported := try(r.table().Get(ctx, "p", 1)).in(r)
	r.ok(r.db.Truncate(ctx, "edits"))
	r.ok(r.table().Put(ctx, exported))
	r.shows("[[p 1 5 [1] null null]]")

	exported[3] = try(keycodec.Type("list<bigint>").Parse("[1]")).in(r)
	r.is(r.table().Put(ctx, exported), engine.ErrBadValue, `"l"`, "list<int>")
	exported[3] = try(keycodec.Type("frozen<list<int>>").Parse("[]")).in(r)
	r.ok(r.table().Put(ctx, exported))
	r.shows("[[p 1 5 null null null]]")
	same(r, exported[3].String(), "[]")
}
