package engine_test

import (
	"fmt"
	"path"
	"testing"
	"time"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/testing/crashfs"
)

// traffic is the I/O of some work.
type traffic struct {
	reads         int
	read, written int64
	files         map[string]bool // that were read
}

func (r *rig) measure(work func()) traffic {
	io := traffic{files: map[string]bool{}}
	r.fs.SetHook(func(op crashfs.Op) error {
		if op.Kind == crashfs.Read && path.Ext(op.Name) == ".sst" {
			io.reads++
			io.read += op.Bytes
			io.files[op.Name] = true
		} else if op.Kind == crashfs.Write {
			io.written += op.Bytes
		}
		return nil
	})
	defer r.fs.SetHook(nil)
	work()
	return io
}

// cold measures work with nothing in the cache.
func (r *rig) cold(work func()) traffic {
	r.reopen()
	return r.measure(work)
}

// load puts n rows, in large batches, and flushes.
func load[T any](r *rig, t *engine.Table[T], n int, row func(i int) T, opts ...engine.WriteOption) {
	r.Helper()
	b := r.db.NewBatch()
	in := t.In(b)
	for i := range n {
		succeeds(r, in.Put(ctx, row(i), opts...))
		if b.Size() > 1<<20 || i == n-1 {
			r.ok(b.Commit(ctx))
		}
	}
	r.flush()
}

// scattered is a value that does not pack into fewer bits.
func scattered(i int) int { return int(int32(uint32(i) * 2654435761)) }

func TestGetInAnAbsentPartitionReadsNothing(t *testing.T) {
	const n, tries = 60_000, 200
	r := newRig(t)
	load(r, r.a, n, func(i int) item { return item{P: fmt.Sprint("in", i/3), C: i % 3, V: scattered(i)} })
	r.compact()
	// There are more blocks than tries, so the cache cannot stand in for the filter.
	misses := func(get func(p string)) (n int) {
		for round := range 10 {
			r.reopen()
			for i := range tries { // reads the filter's pages, which are not data
				get(fmt.Sprint("warm", i))
			}
			for i := range tries {
				if r.measure(func() { get(fmt.Sprint("out", round, i)) }).reads > 0 {
					n++
				}
			}
		}
		return n
	}
	atMost(t, "gets of 2,000 that read", misses(func(p string) { r.is(errOf(r.a.Get(ctx, p, 1)), engine.ErrNotFound) }), 39)
	atMost(t, "queries of 2,000 that read", misses(func(p string) { r.yields(r.a.Partition(p).Query, "") }), 39)
	if r.measure(func() { r.ok(errOf(r.a.Get(ctx, "in77", 1))) }).reads == 0 {
		t.Fatal("a get of a stored row was not counted")
	}
}

func TestHugePartitionIsSoughtAndDeletedCheaply(t *testing.T) {
	n := sized(1_000_000, 200_000)
	r := newRig(t)
	load(r, r.a, n, func(i int) item { return item{P: "huge", C: i, V: scattered(i)} })
	r.fill(r.a, "small", 3)
	r.compact()
	for _, at := range []int{0, n / 3, n - 1} {
		for name, read := range map[string]func() item{
			"get":     func() item { return try(r.a.Get(ctx, "huge", at)).in(r) },
			"forward": func() item { return try(r.a.Partition("huge").GE(at).Limit(20).All(ctx)).in(r)[0] },
			"reverse": func() item { return try(r.a.Partition("huge").LE(at).Reverse().Limit(20).All(ctx)).in(r)[0] },
		} {
			io := r.cold(func() { same(r, read(), item{P: "huge", C: at, V: scattered(at)}) })
			atMost(t, fmt.Sprint(name, " at ", at, ": reads"), io.reads, 7)
			atMost(t, fmt.Sprint(name, " at ", at, ": bytes"), io.read, 32<<10)
		}
	}

	r.put(r.b, "begins the log", 1, 1, engine.Written)
	atMost(t, "bytes to delete", r.measure(func() { r.ok(r.a.Partition("huge").DeleteAll(ctx, engine.Written)) }).written, 199)
	for _, then := range []func(){func() {}, r.flush} {
		then()
		atMost(t, "reads after the delete", r.measure(func() {
			r.yields(r.a.Partition("huge").Query, "")
			r.yields(r.a.Partition("huge").Reverse(), "")
			r.is(errOf(r.a.Get(ctx, "huge", n/2)), engine.ErrNotFound)
			r.holds(r.a, "small0=0 small1=1 small2=2")
		}).reads, 8)
	}
}

func TestRouteIsOneSeekAndOneWrite(t *testing.T) {
	r := newRig(t)
	table := func() *engine.Table[routed] { return try(engine.OpenTable[routed](r.db, "routed", nil)).in(r) }
	load(r, table(), 100_000, func(i int) routed { return routed{fmt.Sprint(i % 500), i / 500 % 100, i / 50_000, scattered(i)} })
	r.compact()
	point := r.cold(func() { r.ok(errOf(table().Get(ctx, "77", 0, 0))) })
	route := r.cold(func() { same(r, count(r, table().Route("77").Query), 200) })
	atMost(t, "reads for 100 partitions", route.reads, point.reads+2)

	r.put(r.b, "begins the log", 1, 1, engine.Written)
	writes := r.fs.Count(crashfs.Write)
	io := r.measure(func() { r.ok(table().Route("77").DeleteAll(ctx, engine.Written)) })
	atMost(t, "bytes to delete", io.written, 199)
	same(r, [2]int{r.fs.Count(crashfs.Write) - writes, io.reads}, [2]int{1, 0})
	same(r, count(r, table().Route("77").Query), 0)
	same(r, count(r, table().Scan()), 100_000-200)
}

func TestNewestRowsLeaveOldFilesAlone(t *testing.T) {
	for _, ttl := range []time.Duration{0, 30 * day} {
		for _, static := range []string{"none", "newest", "oldest"} {
			t.Run(fmt.Sprint("ttl ", ttl, " static ", static), func(t *testing.T) {
				r := newRig(t)
				s := 0
				for file, name := range []string{"oldest", "middle", "newest"} {
					if name == static {
						s = 7
						r.ok(r.a.Partition("3").SetStatics(ctx, engine.Columns{"s": s}, engine.TTL(ttl)))
					}
					load(r, r.a, 10_000, func(i int) item { return item{P: fmt.Sprint(i % 10), C: file*1000 + i/10} }, engine.TTL(ttl))
					r.pass(time.Hour)
				}
				files := r.files(".sst")
				same(r, len(files), 3)
				io := r.cold(func() {
					rows := try(r.a.Partition("3").Reverse().Limit(20).All(ctx)).in(r)
					same(r, rows[19], item{P: "3", C: 2980, S: s})
				})
				want := map[string]bool{files[2]: true}
				if static == "oldest" {
					want[files[0]] = true
				}
				same(r, io.files, want)
			})
		}
	}
}

func TestListingPartitionsSkipsTheirRows(t *testing.T) {
	const partitions = 5
	r := newRig(t)
	load(r, r.a, 250_000, func(i int) item { return item{P: fmt.Sprint(i % partitions), C: i, V: scattered(i)} })
	r.compact()
	for name, query := range map[string]func() engine.Query[item]{
		"list":       func() engine.Query[item] { return r.a.Scan().Partitions() },
		"in reverse": func() engine.Query[item] { return r.a.Scan().Reverse().Partitions() },
		"first rows": func() engine.Query[item] { return r.a.Scan().LimitPerPartition(1) },
	} {
		io := r.cold(func() { same(r, count(r, query()), partitions) })
		atMost(t, name+": reads", io.reads, 4*partitions)
		atMost(t, name+": bytes", io.read, r.stats("a").Bytes/10)
	}
}
