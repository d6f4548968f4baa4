package engine_test

import (
	"context"
	"fmt"
	"math"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/keycodec"
)

// column returns a table that has the given values in its column v, in the partition "p".
func (r *rig) column(t keycodec.Type, values ...any) func() *engine.Table[engine.Row] {
	name := fmt.Sprint("column", len(try(r.db.Schemas()).in(r)))
	r.ok(r.db.CreateTable(ctx, engine.Schema{Name: name, Columns: []engine.Column{
		{Name: "p", Type: keycodec.Text, Role: engine.PartitionKey},
		{Name: "c", Type: keycodec.Bigint, Role: engine.ClusteringKey},
		{Name: "v", Type: t},
	}}))
	table := func() *engine.Table[engine.Row] { return try(r.db.Table(name)).in(r) }
	for c, v := range values {
		partition := try(keycodec.Text.ValueOf("p")).in(r)
		row := engine.Row{partition, keycodec.FromWord(keycodec.KindBigint, uint64(c)), try(t.ValueOf(v)).in(r)}
		r.ok(table().Put(ctx, row))
	}
	return table
}

func TestSumsAreExactOrFail(t *testing.T) {
	r := newRig(t)
	cancelling := r.column(keycodec.Bigint, int64(math.MaxInt64), int64(math.MaxInt64), nil, int64(math.MinInt64), -5)
	overflowing := r.column(keycodec.Bigint, int64(math.MaxInt64), 1)
	unsigned := r.column(keycodec.Uint64, uint64(math.MaxInt64), uint64(math.MaxInt64), 1)
	small := r.column(keycodec.Tinyint, 100, 100, 100)
	floats := r.column(keycodec.Double, 1e100, 1.0, -1e100)
	infinite := r.column(keycodec.Double, 1.5, math.Inf(1), 2.5)
	r.throughout(func() {
		sum := func(table func() *engine.Table[engine.Row]) any { return try(table().Scan().Sum(ctx, "v")).in(r).Any() }
		same(r, sum(cancelling), any(int64(math.MaxInt64-6)))
		r.is(errOf(overflowing().Scan().Sum(ctx, "v")), engine.ErrLimit, "9223372036854775808")
		same(r, try(overflowing().Scan().Max(ctx, "v")).in(r).Int64(), math.MaxInt64)
		same(r, sum(unsigned), any(uint64(math.MaxUint64)))
		same(r, sum(small), any(int64(300)))
		same(r, sum(floats), any(1.0))
		same(r, sum(infinite), any(math.Inf(1)))
	})
	r.is(errOf(small().Scan().Sum(ctx, "p")), engine.ErrInvalid, "its type is text")
	r.is(errOf(small().Scan().Min(ctx, "w")), engine.ErrSchema, `"w"`)
	same(r, try(small().Partition("none").Sum(ctx, "v")).in(r).Any(), any(int64(0)))
	same(r, try(small().Partition("none").Min(ctx, "v")).in(r), keycodec.Value{})
}

func TestWhereTakesValuesThatTheColumnCannotHold(t *testing.T) {
	r := newRig(t)
	small := r.column(keycodec.Tinyint, -128, 0, nil, 5, 127)
	floats := r.column(keycodec.Float, float32(0.1), float32(0.2), float32(0.3))
	texts := r.column(keycodec.Text, "a", "é", nil)
	r.throughout(func() {
		for i, c := range []struct {
			table    func() *engine.Table[engine.Row]
			operator string
			value    any
			want     int
		}{
			{small, "<", 300, 4}, {small, ">=", 300, 0}, {small, "!=", 300, 4}, {small, "=", 300, 0},
			{small, ">", -300, 4}, {small, "<=", -300, 0}, {small, "!=", 5, 3},
			{floats, "=", 0.1, 0}, {floats, ">", 0.1, 3}, {floats, "=", float32(0.1), 1}, {floats, "<=", 0.25, 2},
			{texts, "<", "\xc3", 1}, {texts, ">", "\xc3", 1},
		} {
			q := c.table().Scan().Where("v", c.operator, c.value)
			if rows, counted := count(r, q), try(q.Count(ctx)).in(r); rows != c.want || counted != int64(c.want) {
				t.Errorf("case %d: %d rows and a count of %d, want %d", i, rows, counted, c.want)
			}
		}
	})
	r.is(errOf(small().Scan().Where("v", "==", 1).All(ctx)), engine.ErrInvalid, `"=="`)
	r.is(errOf(small().Scan().Where("v", "<", nil).All(ctx)), engine.ErrBadValue, "null")
	r.is(errOf(small().Scan().Where("v", "=", "one").All(ctx)), engine.ErrBadValue, `"v"`)
	r.is(errOf(r.column("list<int>")().Scan().Where("v", "=", 1).All(ctx)), engine.ErrBadValue, "list")
}

func TestWhereWithStaticRowsAndColumnsThatAreNotBound(t *testing.T) {
	r := newRig(t)
	r.fill(r.a, "p", 3)
	r.ok(r.a.Partition("p").SetStatics(ctx, engine.Columns{"s": 7}))
	r.ok(r.a.Partition("q").SetStatics(ctx, engine.Columns{"s": 8}))
	r.throughout(func() {
		r.yields(r.a.Scan().StaticRows().Where("s", "=", 8), "q0=0/8")
		r.yields(r.a.Scan().StaticRows().Where("v", ">", 1), "p2=2/7")
		r.yields(r.a.Scan().Partitions().Where("c", "=", 1), "p0=0/7")
		keys := try(r.db.Table("a", "c")).in(r).Scan().Where("s", "=", 7).Where("v", "!=", 1)
		same(r, fmt.Sprint(try(keys.All(ctx)).in(r)), "[[0] [2]]")
	})
	q := try(r.db.Table("a", "c")).in(r).Scan().Where("v", "=", 1)
	r.ok(r.db.DropColumns(ctx, "a", "v"))
	r.is(errOf(q.Count(ctx)), engine.ErrSchema, `"v" has been dropped`)
}

func TestTransactionConflictsOnRowsThatItsConditionLeftOut(t *testing.T) {
	r := newRig(t)
	r.fill(r.a, "p", 40)
	r.flush()
	for name, change := range map[string]func() error{
		"v": func() error { return r.a.Put(ctx, item{P: "p", C: 20, V: 1000}) },
		"s": func() error { return r.a.Partition("p").SetStatics(ctx, engine.Columns{"s": 1000}) },
	} {
		var counts []int64
		r.ok(r.db.Update(ctx, func(tx *engine.Tx) error {
			counts = append(counts, try(r.a.In(tx).Partition("p").GT(5).Where(name, "=", 1000).Count(ctx)).in(r))
			if len(counts) == 1 {
				r.ok(change())
			}
			return r.b.In(tx).Put(ctx, item{P: name})
		}))
		if len(counts) != 2 || counts[0] != 0 || counts[1] == 0 {
			t.Errorf("a change of %s: the attempts counted %v", name, counts)
		}
	}
}

func TestTotalsLeaveLargeValuesUnread(t *testing.T) {
	r := newRig(t)
	notes := try(engine.OpenTable[note](r.db, "notes", nil)).in(r)
	for c := range 20 {
		r.ok(notes.Put(ctx, note{P: "p", C: c, Text: fmt.Sprintf("%x", noise(byte(c), 10_000))}))
	}
	r.reopen()
	notes = try(engine.OpenTable[note](r.db, "notes", nil)).in(r)
	before := r.db.Stats().Read
	same(r, try(notes.Scan().Count(ctx)).in(r), 20)
	atMost(t, "bytes read", r.db.Stats().Read-before, 10_000)
}

func TestColumnBatchReportsMisuse(t *testing.T) {
	r := newRig(t)
	r.fill(r.a, "p", 3)
	var kept *engine.ColumnBatch
	each := func(use func(*engine.ColumnBatch)) error {
		return r.a.Scan().Select("v", "p").EachBatch(ctx, func(b *engine.ColumnBatch) error { kept = b; use(b); return nil })
	}
	r.is(each(func(b *engine.ColumnBatch) { same(r, b.Float64s(0), []float64{0, 0, 0}) }), engine.ErrInvalid, "Float64s", `"v"`)
	r.is(each(func(b *engine.ColumnBatch) { b.Int64s(1) }), engine.ErrInvalid, "text")
	r.is(each(func(b *engine.ColumnBatch) { b.Values(2) }), engine.ErrInvalid, "Values(2)")
	same(r, kept.Len()+len(kept.Int64s(0)), 0)
	r.is(r.a.Scan().Select("v", "v").EachBatch(ctx, func(*engine.ColumnBatch) error { return nil }), engine.ErrSchema, "twice")
}

func TestParallelScanSeesOneInstant(t *testing.T) {
	r := newRig(t)
	for p := range 100 {
		r.put(r.a, fmt.Sprint(p), 0, 1)
	}
	snapshot := try(r.db.Snapshot()).in(r)
	for _, table := range []items{r.a, r.a.In(snapshot)} {
		var rows atomic.Int64
		r.ok(table.Scan().Parallel(2).Each(ctx, func(item) error {
			if rows.Add(1) > 1 {
				return nil
			}
			if table != r.a {
				snapshot.Close()
			}
			return r.db.Truncate(ctx, "a")
		}))
		same(r, rows.Load(), 100)
	}
	same(r, r.db.Stats().Snapshots, 0)
}

func TestParallelScanPassesOnItsFunctionsErrorOrPanic(t *testing.T) {
	r := newRig(t)
	for p := range 100 {
		r.put(r.a, fmt.Sprint(p), 0, 1)
	}
	q := r.a.Scan().Parallel(4)
	r.is(q.Each(ctx, func(item) error { return errStop }), errStop)
	r.is(errOf(q.Parallel(-1).Count(ctx)), engine.ErrInvalid)
	canceled, cancel := context.WithCancel(ctx)
	r.is(q.Each(canceled, func(item) error { cancel(); return nil }), context.Canceled)
	defer func() {
		same(r, recover(), any("thrown"))
		same(r, r.db.Stats().Snapshots, 0)
	}()
	r.ok(q.Each(ctx, func(item) error { panic("thrown") }))
}

func TestParallelScanDoesNotLoseAPanicThatFollowsAnError(t *testing.T) {
	r := newRig(t)
	for p := range 100 {
		r.put(r.a, fmt.Sprint(p), 0, 1)
	}
	synctest.Test(t, func(t *testing.T) {
		var calls atomic.Int64
		second := make(chan struct{})
		defer func() { same(t, recover(), any("thrown")) }()
		_ = r.a.Scan().Parallel(2).Each(ctx, func(item) error {
			if calls.Add(1) == 1 {
				<-second
				return errStop
			}
			close(second)
			synctest.Wait() // until the other worker has ended
			panic("thrown")
		})
	})
}

func TestSnapshotNamesColumnsAsTheyWereThen(t *testing.T) {
	r := newRig(t)
	r.fill(r.a, "p", 4)
	snapshot := try(r.db.Snapshot()).in(r)
	defer snapshot.Close()
	keys := try(r.db.Table("a", "c")).in(r)
	check := func() {
		r.Helper()
		then := keys.In(snapshot).Scan()
		same(r, try(then.Sum(ctx, "v")).in(r).Int64(), 6)
		same(r, try(then.Where("v", ">", 1).Count(ctx)).in(r), 2)
	}
	r.ok(r.db.DropColumns(ctx, "a", "v"))
	check()
	r.ok(r.db.AddColumns(ctx, "a", engine.Column{Name: "v", Type: keycodec.Bigint}))
	r.ok(r.db.AddColumns(ctx, "a", engine.Column{Name: "w", Type: keycodec.Bigint}))
	check()
	same(r, try(keys.Scan().Sum(ctx, "v")).in(r).Int64(), 0)
	same(r, try(r.a.In(snapshot).Scan().Max(ctx, "w")).in(r), keycodec.Value{})
	r.ok(r.db.DropTable(ctx, "a"))
	check()
	r.is(errOf(keys.Scan().Sum(ctx, "v")), engine.ErrNoTable)
}
