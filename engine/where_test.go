package engine_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/keycodec"
)

func TestWhereOnNullsAndNestedValues(t *testing.T) {
	r := newRig(t)
	numbers := r.column("int", 0, nil, 5)
	texts := r.column("text", "", nil)
	lists := r.column("list<int>", []int{1, 2}, nil, []int{2}, []int{3, 1})
	maps := r.column("map<text, text>", map[string]string{"a": "b"}, map[string]string{"b": "c"}, nil)
	tuples := r.column("frozen<tuple<int, text>>", []any{1, "a"}, []any{1}, nil, []any{2, "a"})
	sets := r.column("set<frozen<list<int>>>", [][]int{{1}, {2, 3}}, [][]int{{2}})
	durations := r.column("duration", time.Hour, time.Minute)
	type table = func() *engine.Table[engine.Row]
	r.throughout(func() {
		for _, c := range []struct {
			table    table
			operator string
			value    any
			want     string
		}{
			{numbers, "=", nil, "1"},
			{numbers, "!=", (*int)(nil), "0 2"},
			{numbers, "!=", 5, "0"},
			{texts, "=", nil, "1"},
			{texts, "!=", nil, "0"},
			{lists, "=", []int{2}, "2"},
			{lists, "=", []int{}, "1"},
			{lists, "!=", []int{2}, "0 3"},
			{lists, ">=", []int{2}, "2 3"},
			{lists, "contains", 1, "0 3"},
			{maps, "contains", "b", "0"},
			{maps, "contains key", "b", "1"},
			{tuples, "=", []any{1, nil}, "1"},
			{tuples, ">", []any{1}, "0 3"},
			{sets, "contains", []int{2}, "1"},
			{durations, "=", time.Minute, "1"},
		} {
			q := c.table().Scan().Select("c").Where("v", c.operator, c.value)
			rows := try(q.All(ctx)).in(r)
			if got := strings.NewReplacer("[", "", "]", "").Replace(fmt.Sprint(rows)); got != c.want {
				t.Errorf("%v %s %v: got rows %q, want %q", c.table().Columns()[2].Type, c.operator, c.value, got, c.want)
			}
			same(r, try(q.Count(ctx)).in(r), int64(len(rows)))
		}
	})
	where := func(of table, operator string, value any) error {
		return errOf(of().Scan().Where("v", operator, value).All(ctx))
	}
	r.is(where(texts, "contains", "a"), engine.ErrInvalid, "contains", "text")
	r.is(where(lists, "contains key", 1), engine.ErrInvalid, "contains key", "list")
	r.is(where(lists, "contains", nil), engine.ErrBadValue, "null")
	r.is(where(lists, "contains", "one"), engine.ErrBadValue, `"v"`)
	r.is(where(durations, "<", time.Hour), engine.ErrInvalid, "order")
}

// TestWhereOnClusteringColumns compares scans that seek with the filtered rows of one that does not.
func TestWhereOnClusteringColumns(t *testing.T) {
	for seed := range uint64(sized(12, 4)) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r := newRig(t, tinyFiles)
			random := rand.New(rand.NewPCG(seed, 0))
			r.ok(r.db.CreateTable(ctx, engine.Schema{Name: "t", Columns: []engine.Column{
				{Name: "p", Type: keycodec.Int, Role: engine.PartitionKey},
				{Name: "x", Type: keycodec.Tinyint, Role: engine.ClusteringKey, Descending: seed&1 != 0},
				{Name: "y", Type: keycodec.Text, Role: engine.ClusteringKey, Descending: seed&2 != 0},
				{Name: "v", Type: keycodec.Int},
				{Name: "s", Type: keycodec.Int, Role: engine.Static},
			}}))
			table := try(r.db.Table("t")).in(r)
			for round := range 4 {
				writeClusteredRows(r, table, random)
				if round%2 == 0 {
					r.flush()
				}
				for range 30 {
					checkClusteringConditions(r, table, random)
				}
			}
		})
	}
}

func clusteredText(random *rand.Rand) string { return strings.Repeat("a", random.IntN(12)) }

// writeClusteredRows writes and deletes rows in six partitions of very different sizes.
func writeClusteredRows(r *rig, table *engine.Table[engine.Row], random *rand.Rand) {
	batch := r.db.NewBatch()
	table = table.In(batch)
	for range 1500 {
		p := random.IntN(1 + random.IntN(1+random.IntN(6)))
		x := random.IntN(40)
		switch row := table.Row(p, x, clusteredText(random)); {
		case random.IntN(300) == 0:
			r.ok(table.Partition(p).GE(x).LT(x + 8).DeleteRange(ctx))
		case x/10 == p:
			r.ok(row.Delete(ctx))
		default:
			r.ok(row.Set(ctx, engine.Columns{"v": x}))
		}
	}
	r.ok(table.Partition(random.IntN(8)).SetStatics(ctx, engine.Columns{"s": 1}))
	r.ok(batch.Commit(ctx))
}

func checkClusteringConditions(r *rig, table *engine.Table[engine.Row], random *rand.Rand) {
	q := table.Scan()
	if random.IntN(4) == 0 {
		q = table.Partition(random.IntN(3)).Query
	}
	if random.IntN(2) == 0 {
		q = q.Reverse()
	}
	if random.IntN(3) == 0 {
		q = q.StaticRows()
	}
	want := try(q.All(ctx)).in(r)
	orders := map[string][]int{"=": {0}, "!=": {-1, 1}, "<": {-1}, "<=": {-1, 0}, ">": {1}, ">=": {0, 1}}
	var conditions []any
	for range 1 + random.IntN(3) {
		operator := []string{"=", "=", "!=", "<", "<=", ">", ">="}[random.IntN(7)]
		index, column, kind := 1, "x", keycodec.Bigint
		var value any = []int{random.IntN(40), random.IntN(40), random.IntN(1000) - 500}[random.IntN(3)]
		if random.IntN(3) == 0 {
			index, column, kind, value = 2, "y", keycodec.Text, clusteredText(random)
		}
		bound := try(kind.ValueOf(value)).in(r)
		q = q.Where(column, operator, value)
		conditions = append(conditions, column, operator, value)
		want = slices.DeleteFunc(want, func(row engine.Row) bool {
			stored := try(kind.ValueOf(row[index].Any())).in(r)
			return stored.IsNull() || !slices.Contains(orders[operator], keycodec.Compare(stored, bound))
		})
	}
	if random.IntN(3) == 0 {
		q = q.LimitPerPartition(5)
		taken := map[int64]int{}
		want = slices.DeleteFunc(want, func(row engine.Row) bool { taken[row[0].Int64()]++; return taken[row[0].Int64()] > 5 })
	}
	var paged []engine.Row
	for token, first := "", true; first || token != ""; first = false {
		rows, next, err := q.Page(ctx, 37, token)
		r.ok(err)
		paged = append(paged, rows...)
		token = next
	}
	for name, got := range map[string][]engine.Row{"Rows": try(collect(q.Rows(ctx))).in(r), "Page": paged} {
		if fmt.Sprint(got) != fmt.Sprint(want) {
			r.Fatalf("%s where %v: got %d rows, want %d", name, conditions, len(got), len(want))
		}
	}
	same(r, try(q.Count(ctx)).in(r), int64(len(want)))
	same(r, try(q.Parallel(2).Count(ctx)).in(r), int64(len(want)))
}

func TestClusteringRangeReadsLittleOfEachPartition(t *testing.T) {
	r := newRig(t, tinyFiles)
	for _, p := range []string{"p", "q", "r"} {
		r.fill(r.a, p, 10_000)
	}
	r.compact()
	bytesRead := func(column string, base func() engine.Query[item], want int) int64 {
		r.reopen() // empties the cache
		before := r.db.Stats().Read
		same(r, count(r, base().Where(column, ">=", 5000).Where(column, "<", 5010)), want)
		return r.db.Stats().Read - before
	}
	whole := bytesRead("v", func() engine.Query[item] { return r.a.Scan() }, 30)
	atMost(r, "forward", bytesRead("c", func() engine.Query[item] { return r.a.Scan() }, 30), whole/3)
	atMost(r, "reverse", bytesRead("c", func() engine.Query[item] { return r.a.Scan().Reverse() }, 30), whole/3)
	atMost(r, "one partition", bytesRead("c", func() engine.Query[item] { return r.a.Partition("q").Query }, 10), whole/10)
}

func TestClusteringRangeConflictsWithARowInAPartitionThatItSkipped(t *testing.T) {
	r := newRig(t)
	r.fill(r.a, "p", 3)
	r.fill(r.a, "q", 3)
	var counts []int64
	r.ok(r.db.Transact(ctx, func(inner context.Context) error {
		counts = append(counts, try(r.a.Scan().Where("c", ">", 5).Count(inner)).in(r))
		if len(counts) == 1 {
			r.put(r.a, "q", 6, 0)
		}
		return r.b.Put(inner, item{P: "p"})
	}))
	same(r, counts, []int64{0, 1})
}

// A scan remembers a run of deleted rows for later scans. That must not take in rows that it sought past.
func TestClusteringRangeHidesNothingFromLaterScans(t *testing.T) {
	r := newRig(t)
	r.fill(r.a, "p", 1000)
	for c := 100; c < 900; c++ {
		r.ok(r.a.Row("p", c).Delete(ctx))
	}
	r.throughout(func() {
		same(r, count(r, r.a.Scan().Where("c", ">=", 100)), 100)
		same(r, count(r, r.a.Scan().Reverse().Where("c", "<", 900)), 100)
		same(r, count(r, r.a.Scan()), 200)
	})
}

func TestConditionsTakeGoStructs(t *testing.T) {
	type point struct{ X, Y int }
	type trip struct {
		Driver string `ringstone:",partition"`
		From   point  `ringstone:",clustering"`
		To     *point
		Stops  []point
	}
	r := newRig(t)
	trips := try(engine.OpenTable[trip](r.db, "trips", nil)).in(r)
	first := trip{Driver: "ann", From: point{X: -1, Y: 5}, Stops: []point{{X: 7}, {Y: 8}}}
	second := trip{Driver: "ann", From: point{X: 2}, To: &point{X: 3, Y: 4}}
	r.ok(trips.Put(ctx, first))
	r.ok(trips.Put(ctx, second))
	expect := func(q engine.Query[trip], want trip) {
		r.Helper()
		same(r, try(q.All(ctx)).in(r), []trip{want})
	}
	expect(trips.Scan().Where("from", ">", point{}), second)
	expect(trips.Scan().Where("from", "<=", first.From), first)
	expect(trips.Scan().Where("to", "=", second.To), second)
	expect(trips.Scan().Where("to", "=", first.To), first)
	expect(trips.Scan().Where("stops", "contains", point{Y: 8}), first)
	expect(trips.Scan().Limit(1).Select("stops"), trip{Stops: first.Stops})
	r.is(trips.Row("ann", second.From).Delete(ctx, engine.If("to", "=", point{X: 3})), engine.ErrConditionFailed)
	r.ok(trips.Row("ann", second.From).Delete(ctx, engine.If("to", "=", *second.To)))
	expect(trips.Scan(), first)
}

func TestBoundOfANamedTimeNeedNotFitItsColumn(t *testing.T) {
	type stamp time.Time
	type event struct {
		ID int   `ringstone:",partition"`
		At stamp `ringstone:",clustering,type=timestamp"`
	}
	r := newRig(t)
	events := try(engine.OpenTable[event](r.db, "t", nil)).in(r)
	r.ok(events.Put(ctx, event{1, stamp(time.Unix(5, 0))}))
	justAfter := stamp(time.Unix(5, 1))
	same(r, count(r, events.Partition(1).LT(justAfter).Query), 1)
	same(r, count(r, events.Scan().Where("at", ">=", justAfter)), 0)
}
