package engine_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/db/store"
)

// deletes are the ways to delete row 1 of partition p.
var deletes = map[string]func(items, ...engine.WriteOption) error{
	"row":       func(t items, o ...engine.WriteOption) error { return t.Row("p", 1).Delete(ctx, o...) },
	"range":     func(t items, o ...engine.WriteOption) error { return t.Partition("p").LE(5).DeleteRange(ctx, o...) },
	"partition": func(t items, o ...engine.WriteOption) error { return t.Partition("p").DeleteAll(ctx, o...) },
}

func withEachDelete(t *testing.T, fn func(r *rig, del func(...engine.WriteOption))) {
	for name, del := range deletes {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			fn(r, func(o ...engine.WriteOption) { r.ok(del(r.a, o...)) })
		})
	}
}

func TestTombstoneOutlivesAnOlderWriteInMemory(t *testing.T) {
	const want = "q1=1"
	check := func(r *rig) func() { return func() { r.holds(r.a, want) } }
	late := func(r *rig) { r.put(r.a, "p", 1, 1, stamp(10)); r.holds(r.a, want) }
	for name, history := range map[string]func(*rig){
		"active":            func(r *rig) { late(r); r.steps(check(r)) },
		"immutable":         func(r *rig) { late(r); r.rotate(); r.steps(check(r)) },
		"being flushed":     func(r *rig) { late(r); r.during(r.flush, func() { r.steps(check(r)) }) },
		"during compaction": func(r *rig) { r.during(r.compact, func() { late(r) }) },
		"flushed meanwhile": func(r *rig) { r.during(r.compact, func() { late(r); r.flush() }) },
	} {
		t.Run(name, func(t *testing.T) {
			withEachDelete(t, func(r *rig, del func(...engine.WriteOption)) {
				del(stamp(20))
				r.put(r.a, "q", 1, 1)
				r.flush()
				r.pass(11 * day)
				history(r)
				r.throughout(check(r))
				same(r, r.stats("a").Entries, 1)
			})
		})
	}
}

func TestSharedLogDoesNotReplayAPurgedRow(t *testing.T) {
	withEachDelete(t, func(r *rig, del func(...engine.WriteOption)) {
		r.put(r.a, "p", 1, 1)
		r.put(r.b, "p", 1, 2)
		del()
		r.crashesIn(func() { r.rotate(); r.pass(time.Second); r.compact() }, func(r *rig) {
			r.holds(r.a, "")
			r.holds(r.b, "p1=2")
		})
		same(r, r.stats("a").Entries, 0)
	})
}

func TestCrashWhileCompactingARowWithItsTombstone(t *testing.T) {
	withEachDelete(t, func(r *rig, del func(...engine.WriteOption)) {
		r.put(r.a, "p", 1, 1)
		r.put(r.a, "q", 1, 1)
		r.flush()
		del()
		r.flush()
		same(r, len(r.files(".sst")), 2)
		r.crashesIn(r.compact, func(r *rig) { r.holds(r.a, "q1=1") })
		same(r, r.stats("a").Entries, 1)
	})
}

func TestExpiredValueStillHidesTheOlderOne(t *testing.T) {
	for name, companions := range map[string]int{"drop": 0, "rewrite": 1} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.fill(r.a, "p", 5000) // makes a merge of the two files not worth its cost
			r.flush()
			r.put(r.a, "p", 1, 2, engine.TTL(time.Minute))
			r.fill(r.a, "q", companions)
			r.flush()
			r.pass(day)
			r.throughout(func() {
				r.is(errOf(r.a.Get(ctx, "p", 1)), engine.ErrNotFound)
				r.yields(r.a.Partition("p").LE(2).Query, "p0=0 p2=2")
			})
		})
	}
}

func TestRouteTombstoneOutlivesEachOfItsPartitions(t *testing.T) {
	r := newRig(t)
	table := func() *engine.Table[routed] { return try(engine.OpenTable[routed](r.db, "routed", nil)).in(r) }
	b := r.db.NewBatch()
	in := table().In(b)
	for i := range 5000 {
		r.ok(in.Put(ctx, routed{A: fmt.Sprint(i), B: 1}))
	}
	r.ok(in.Put(ctx, routed{A: "gone", B: 7}))
	r.ok(b.Commit(ctx))
	r.flush()
	r.ok(table().Put(ctx, routed{A: "gone", B: 1}))
	r.ok(table().Route("gone").DeleteAll(ctx))
	r.pass(11 * day)
	r.throughout(func() {
		r.is(errOf(table().Get(ctx, "gone", 7, 0)), engine.ErrNotFound)
		same(r, count(r, table().Route("gone").Query), 0)
		same(r, count(r, table().Partition("gone", 7).Query), 0)
		same(r, count(r, table().Scan()), 5000)
	})
	same(r, r.stats("routed").Entries, 5000)
}

func TestTruncateVoidsWorkUnderWay(t *testing.T) {
	for name, history := range map[string]func(r *rig, truncate func()){
		"flush":      func(r *rig, truncate func()) { r.during(r.flush, truncate) },
		"compaction": func(r *rig, truncate func()) { r.flush(); r.during(r.compact, truncate) },
		"crash":      func(r *rig, truncate func()) { truncate(); r.crash() },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.put(r.a, "p", 1, 1)
			r.flush()
			r.put(r.a, "p", 2, 2)
			r.put(r.b, "p", 3, 3, engine.Buffered)
			history(r, func() { r.ok(r.db.Truncate(ctx, "a")) })
			r.holds(r.a, "")
			r.put(r.a, "p", 4, 4)
			r.throughout(func() { r.holds(r.a, "p4=4"); r.holds(r.b, "p3=3") })
			same(r, len(r.files(".sst")), 2)
		})
	}
}

func TestANameAddedAgainStartsEmpty(t *testing.T) {
	for name, c := range map[string]struct {
		drop func(*engine.DB) error
		want string
	}{
		"column": {func(db *engine.DB) error { return db.DropColumns(ctx, "a", "v") }, "p1=0/7 p2=0/7"},
		"static": {func(db *engine.DB) error { return db.DropColumns(ctx, "a", "s") }, "p1=1 p2=2"},
		"table":  {func(db *engine.DB) error { return db.DropTable(ctx, "a") }, ""},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.put(r.a, "p", 1, 1)
			r.ok(r.a.Partition("p").SetStatics(ctx, engine.Columns{"s": 7}))
			r.flush()
			r.put(r.a, "p", 2, 2)
			r.ok(c.drop(r.db))
			r.a = try(engine.OpenTable[item](r.db, "a", nil)).in(r)
			r.visit(r.fs.Crash(0), func(r *rig) { r.holds(r.a, c.want) })
			r.throughout(func() { r.holds(r.a, c.want) })
		})
	}
}

// descending is an item whose rows lie from high to low.
type descending struct {
	P string `ringstone:",partition"`
	C int    `ringstone:",clustering,desc"`
	V int
	S int `ringstone:",static"`
}

func TestRangeTombstoneOverManyBlocksAndFiles(t *testing.T) {
	t.Run("ascending", func(t *testing.T) { everySliceAfterRangeDeletes[item](t, false) })
	t.Run("descending", func(t *testing.T) { everySliceAfterRangeDeletes[descending](t, true) })
}

func everySliceAfterRangeDeletes[T item | descending](t *testing.T, desc bool) {
	const n = 30
	r := newRig(t, tinyFiles, func(c *store.Config) { c.Files.BlockSize, c.Files.FileSize = 16, 64 })
	table := try(engine.OpenTable[T](r.db, "t", nil)).in(r)
	model := map[int]int{}
	p := table.Partition("p")
	put := func(c, v int) { model[c] = v; r.ok(table.Put(ctx, T(item{P: "p", C: c, V: v}))) }
	del := func(lo, hi int) {
		r.ok(p.GE(lo).LT(hi).DeleteRange(ctx))
		for c := lo; c < hi; c++ {
			delete(model, c)
		}
	}
	agrees := func(q engine.Query[T], reverse bool, keep func(c int) bool) {
		t.Helper()
		var want []T
		for c := range n {
			if v, ok := model[c]; ok && keep(c) {
				want = append(want, T(item{P: "p", C: c, V: v}))
			}
		}
		if desc != reverse {
			slices.Reverse(want)
		}
		if got := try(q.All(ctx)).in(r); !slices.Equal(got, want) {
			t.Fatalf("reverse %v:\n got %v\nwant %v", reverse, got, want)
		}
	}
	check := func() {
		for lo := -1; lo <= n; lo++ {
			agrees(p.StartAfter(lo), false, func(c int) bool { return c != lo && c > lo != desc })
			agrees(p.Reverse().StartAfter(lo), true, func(c int) bool { return c != lo && c < lo != desc })
			for hi := lo; hi <= n; hi += sized(1, 5) {
				closed := func(c int) bool { return lo <= c && c <= hi }
				open := func(c int) bool { return lo < c && c < hi }
				agrees(p.GE(lo).LE(hi).Query, false, closed)
				agrees(p.GE(lo).LE(hi).Reverse(), true, closed)
				agrees(p.GT(lo).LT(hi).Query, false, open)
				agrees(p.GT(lo).LT(hi).Reverse(), true, open)
			}
		}
	}
	// A file ends only between column batches, and a merge of these has batches of one row.
	for first := range 2 {
		for c := first; c < n; c += 2 {
			put(c, c*c*c*1e4)
		}
		r.flush()
	}
	r.compact()
	if files := r.stats("t").Files; files < 3 {
		t.Fatalf("the rows lie in only %d files", files)
	}
	del(3, 26)
	for c := 3; c < n; c += 2 {
		put(c, -c*c*c*1e4)
	}
	check()
	r.flush()
	del(10, 18)
	put(13, 1)
	for _, change := range []func(){check, r.flush, check, r.compact, check} {
		change()
	}
}

func TestAFileWithNoRowsStillTakesEffect(t *testing.T) {
	for name, c := range map[string]struct {
		write func(engine.Partition[item]) error
		want  string
	}{
		"static":    {func(p engine.Partition[item]) error { return p.SetStatics(ctx, engine.Columns{"s": 7}) }, "p50=50/7"},
		"partition": {func(p engine.Partition[item]) error { return p.DeleteAll(ctx) }, ""},
		"range":     {func(p engine.Partition[item]) error { return p.GT(10).LT(90).DeleteRange(ctx) }, ""},
		"open end":  {func(p engine.Partition[item]) error { return p.GT(10).DeleteRange(ctx) }, ""},
	} {
		for farRows := range 2 {
			t.Run(fmt.Sprint(name, " and rows ", farRows), func(t *testing.T) {
				r := newRig(t, tinyFiles)
				r.fill(r.a, "p", 100)
				r.flush()
				r.ok(c.write(r.a.Partition("p")))
				r.fill(r.a, "p", farRows)
				r.throughout(func() {
					slice := r.a.Partition("p").GE(50).LE(50)
					r.yields(slice.Query, c.want)
					r.yields(slice.Reverse(), c.want)
					got, err := r.a.Get(ctx, "p", 50)
					if c.want == "" {
						r.is(err, engine.ErrNotFound)
					} else {
						same(r, try(got, err).in(r).String(), c.want)
					}
				})
			})
		}
	}
}

func TestPagesResumeInsideATombstone(t *testing.T) {
	for name, query := range map[string]func(items) engine.Query[item]{
		"partition":         func(t items) engine.Query[item] { return t.Partition("p").Query },
		"partition reverse": func(t items) engine.Query[item] { return t.Partition("p").Reverse() },
		"scan":              func(t items) engine.Query[item] { return t.Scan().StaticRows() },
		"scan reverse":      func(t items) engine.Query[item] { return t.Scan().StaticRows().Reverse() },
		"limits":            func(t items) engine.Query[item] { return t.Scan().LimitPerPartition(4).Limit(7) },
		"partitions":        func(t items) engine.Query[item] { return t.Scan().Partitions() },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, tinyFiles)
			r.fill(r.a, "p", 60)
			r.fill(r.a, "q", 6)
			r.flush()
			r.ok(r.a.Partition("p").GE(2).LT(58).DeleteRange(ctx))
			for c := 5; c < 58; c += 9 {
				r.put(r.a, "p", c, -c)
			}
			for _, p := range []string{"p", "static only"} {
				r.ok(r.a.Partition(p).SetStatics(ctx, engine.Columns{"s": 7}))
			}
			want := try(query(r.a).All(ctx)).in(r)
			between := []func(){func() {}, func() {}, r.flush, r.reopen, r.compact, r.crash}
			var got []item
			for i, token := 0, ""; i == 0 || (token != "" && i <= len(want)); i++ {
				rows, next, err := query(r.a).Page(ctx, 1, token)
				r.ok(err)
				got = append(got, rows...)
				token = next
				between[i%len(between)]()
			}
			same(r, got, want)
		})
	}
}
