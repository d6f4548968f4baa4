package engine_test

// This file is the fixture of most tests: a rig, which is a database on a simulated disk with
// a clock that the test sets, and the assertions that all tests share. A typical test writes
// a few rows, and then checks that no flush, compaction, crash or restart changes the answer:
//
//	r := newRig(t)
//	r.put(r.a, "p", 1, 10)
//	r.throughout(func() { r.holds(r.a, "p1=10") })
//
// Tests of the background goroutines use maintenance_rig_test.go. Random histories are in
// sim_core_test.go.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/db/store"
	"github.com/ringstone/ringstone/internal/testing/crashfs"
)

var (
	ctx = context.Background()
	// epoch is where a rig's clock starts.
	epoch   = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	errStop = errors.New("stop")
)

const (
	rigDir = "db"
	day    = 24 * time.Hour
)

// item is the row of most tests. As text it is "p1=10", or "p1=10/7" with a static value.
type item struct {
	P string `ringstone:",partition"`
	C int    `ringstone:",clustering"`
	V int
	S int `ringstone:",static"`
}

func (i item) String() string {
	if i.S != 0 {
		return fmt.Sprintf("%s%d=%d/%d", i.P, i.C, i.V, i.S)
	}
	return fmt.Sprintf("%s%d=%d", i.P, i.C, i.V)
}

// routed is a row of PRIMARY KEY (([a], b), c).
type routed struct {
	A string `ringstone:",routing"`
	B int    `ringstone:",partition"`
	C int    `ringstone:",clustering"`
	V int
}

// note is a row with a long value.
type note struct {
	P    string `ringstone:",partition"`
	C    int    `ringstone:",clustering"`
	Text string
}

type items = *engine.Table[item]

// rig is a database with two tables of items, on a disk that can crash and a clock that
// stands still. It does no background work unless a setting asks for that.
type rig struct {
	*testing.T
	fs       *crashfs.FS
	now      atomic.Int64 // the wall clock, in microseconds
	elapsed  atomic.Int64 // the monotonic clock, in nanoseconds
	settings []setting
	db       *engine.DB
	a, b     items
	keys     map[item]bool // every key given to put
}

// A setting adjusts the configuration each time that a rig opens its database.
type setting func(*store.Config)

// tinyFiles makes a few rows fill several blocks, files and levels.
func tinyFiles(c *store.Config) {
	c.Files.BlockSize = 96
	c.Files.FileSize = 1 << 10
	c.Policy.FileSize = 1 << 10
	c.Policy.LevelBase = 2 << 10
}

func tinyMemtables(c *store.Config) { c.MemtableSize = 8 << 10 }
func inBackground(c *store.Config)  { c.Manual = false }
func readOnly(c *store.Config)      { c.ReadOnly = true }

// newRig opens an empty database, which is closed when the test ends.
func newRig(t *testing.T, settings ...setting) *rig {
	t.Helper()
	r := &rig{T: t, fs: crashfs.New(), settings: settings, keys: map[item]bool{}}
	r.now.Store(epoch.UnixMicro())
	r.ok(r.open())
	t.Cleanup(r.abandon)
	return r
}

func (r *rig) clock() time.Time { return time.UnixMicro(r.now.Load()).UTC() }

// pass lets time pass or, if d is negative, sets the clock back.
func (r *rig) pass(d time.Duration) {
	r.elapsed.Add(int64(max(d, 0)))
	r.step(d)
}

// step moves the wall clock alone, as an operator or NTP would.
func (r *rig) step(d time.Duration) { r.now.Add(d.Microseconds()) }

// open opens the database on r.fs, and creates the tables if they are missing.
func (r *rig) open() (err error) {
	r.db, err = engine.OpenWith(rigDir, &engine.Options{Memory: 32 << 20}, func(c *store.Config) {
		c.Env = env.New(r.fs, r.clock).WithMonotonic(func() time.Duration { return time.Duration(r.elapsed.Load()) })
		c.Manual = true
		for _, s := range r.settings {
			s(c)
		}
	})
	if err != nil {
		return err
	}
	r.a, err = engine.OpenTable[item](r.db, "a", nil)
	if err != nil {
		return err
	}
	r.b, err = engine.OpenTable[item](r.db, "b", nil)
	return err
}

// abandon closes the database, whatever state the test has left it in.
func (r *rig) abandon() {
	r.fs.SetHook(nil)
	if r.db != nil {
		_ = r.db.Close()
	}
}

// twin returns a rig like r on another disk. It is not yet open.
func (r *rig) twin(fs *crashfs.FS, more ...setting) *rig {
	other := &rig{T: r.T, fs: fs, settings: slices.Concat(r.settings, more), keys: maps.Clone(r.keys)}
	other.now.Store(r.now.Load())
	return other
}

// visit opens a twin for as long as fn runs.
func (r *rig) visit(fs *crashfs.FS, fn func(*rig), more ...setting) {
	r.Helper()
	other := r.twin(fs, more...)
	defer other.abandon()
	r.ok(other.open())
	fn(other)
}

// moveTo abandons the database, and opens the one on another disk.
func (r *rig) moveTo(fs *crashfs.FS) {
	r.Helper()
	r.abandon()
	r.fs = fs
	r.ok(r.open())
}

// crash simulates a power loss that keeps only what was synced, and recovers.
func (r *rig) crash() {
	r.Helper()
	r.moveTo(r.fs.Crash(0))
}

func (r *rig) reopen() {
	r.Helper()
	r.ok(r.db.Close())
	r.ok(r.open())
}

func (r *rig) flush() {
	r.Helper()
	r.ok(r.db.Flush(ctx))
}

func (r *rig) compact() {
	r.Helper()
	r.ok(r.db.Compact(ctx))
}

// rotate makes the active memtable immutable and starts a new WAL segment, but does not flush.
func (r *rig) rotate() {
	r.Helper()
	r.ok(r.db.Store().Pipeline.Rotate(ctx))
}

// steps does all the compaction that an idle database would, and checks after each step.
func (r *rig) steps(check func()) {
	r.Helper()
	r.ok(r.db.Store().Idle.EnterIdle(ctx))
	for n := 0; try(r.db.Store().Compactor.Step(ctx)).in(r); n++ {
		check()
		if n > 10_000 {
			r.Fatal("compaction does not end")
		}
	}
}

// throughout calls check now, and again after a flush, each step of compaction, a full
// compaction, a crash and a restart. None of these may change an answer.
func (r *rig) throughout(check func()) {
	r.Helper()
	check()
	for _, change := range []func(){r.flush, func() { r.steps(check) }, r.compact, r.crash, r.reopen} {
		change()
		check()
	}
}

// during calls fn in the middle of work, just before its first write to an SSTable.
func (r *rig) during(work, fn func()) {
	r.Helper()
	var called bool
	r.fs.SetHook(func(op crashfs.Op) error {
		if !called && op.Kind == crashfs.Write && path.Ext(op.Name) == ".sst" {
			called = true
			fn()
		}
		return nil
	})
	work()
	r.fs.SetHook(nil)
	if !called {
		r.Fatal("the work wrote no SSTable")
	}
}

// crashesIn copies the disk before each change that work makes to it, and once more at the
// end. It recovers each copy as after a kill and as after several power losses, and calls check.
func (r *rig) crashesIn(work func(), check func(*rig)) {
	r.Helper()
	var images []*crashfs.FS
	fs := r.fs
	fs.SetHook(func(op crashfs.Op) error {
		if op.Kind.Mutates() {
			images = append(images, fs.Kill())
		}
		return nil
	})
	work()
	fs.SetHook(nil)
	if len(images) == 0 {
		r.Fatal("the work did no I/O")
	}
	for i, image := range append(images, fs.Kill()) {
		r.visit(image.Kill(), check)
		for seed := range sized(6, 2) {
			r.visit(image.Crash(uint64(seed*(i+1))), check)
		}
	}
}

// files returns the paths that end in ext, in order.
func (r *rig) files(ext string) (paths []string) {
	for _, name := range try(r.fs.List(rigDir)).in(r) {
		if path.Ext(name) == ext {
			paths = append(paths, path.Join(rigDir, name))
		}
	}
	return paths
}

func (r *rig) stats(table string) engine.TableStats {
	all := r.db.Stats().Tables
	return all[slices.IndexFunc(all, func(s engine.TableStats) bool { return s.Name == table })]
}

// put writes one row, and remembers its key for holds.
func (r *rig) put(t items, p string, c, v int, opts ...engine.WriteOption) {
	r.Helper()
	r.keys[item{P: p, C: c}] = true
	r.ok(t.Put(ctx, item{P: p, C: c, V: v}, opts...))
}

// fill puts rows 0 to n-1 in one partition, in one commit, each with its own number.
func (r *rig) fill(t items, p string, n int, opts ...engine.WriteOption) {
	r.Helper()
	b := r.db.NewBatch()
	in := t.In(b)
	for c := range n {
		if err := in.Put(ctx, item{P: p, C: c, V: c}, opts...); err != nil {
			r.Fatal(err)
		}
	}
	r.ok(b.Commit(ctx))
}

// holds checks all of a table, in order of key: by a scan each way, and by getting every
// key that was ever put.
func (r *rig) holds(t items, want string) {
	r.Helper()
	rows := try(t.Scan().All(ctx)).in(r)
	reversed := try(t.Scan().Reverse().All(ctx)).in(r)
	slices.Reverse(reversed)
	same(r, reversed, rows)
	slices.SortStableFunc(rows, func(a, b item) int { return cmp.Compare(a.P, b.P) })
	same(r, formatItems(rows), want)
	for key := range r.keys {
		got, err := t.Get(ctx, key.P, key.C)
		if i := slices.IndexFunc(rows, func(i item) bool { return i.P == key.P && i.C == key.C }); i < 0 {
			r.is(err, engine.ErrNotFound)
		} else {
			same(r, try(got, err).in(r), rows[i])
		}
	}
}

// yields checks the rows of a query, in the form that item.String gives.
func (r *rig) yields(q engine.Query[item], want string) {
	r.Helper()
	same(r, formatItems(try(q.All(ctx)).in(r)), want)
}

// ok and is are succeeds and fails on the rig's test.
func (r *rig) ok(err error) {
	r.Helper()
	succeeds(r, err)
}

func (r *rig) is(err, want error, words ...string) {
	r.Helper()
	fails(r, err, want, words...)
}

// formatItems formats rows as in "p1=10 p2=20".
func formatItems(rows []item) string { return strings.Trim(fmt.Sprint(rows), "[]") }

// stamp is a user timestamp, some seconds into the hour before the epoch.
func stamp(seconds int) engine.WriteOption {
	return engine.Timestamp(epoch.Add(time.Duration(seconds)*time.Second - time.Hour))
}

// sized returns full, or short under -short.
func sized(full, short int) int {
	if testing.Short() {
		return short
	}
	return full
}

// succeeds ends the test if err is not nil.
func succeeds(t testing.TB, err error) {
	if err != nil {
		t.Helper()
		t.Fatal(err)
	}
}

// fails checks the kind of an error, and that its text has the given words.
func fails(t testing.TB, err, want error, words ...string) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Fatalf("error %q does not say %q", err, word)
		}
	}
}

// same ends the test unless got and want are deeply equal.
func same[T any](t testing.TB, got, want T) {
	if !reflect.DeepEqual(got, want) {
		t.Helper()
		t.Fatalf("\n got %.1000s\nwant %.1000s", fmt.Sprint(got), fmt.Sprint(want))
	}
}

// atMost logs a measurement, and fails the test if it is over its limit.
func atMost[N cmp.Ordered](t testing.TB, what string, got, limit N) {
	t.Helper()
	t.Logf("%s: %v", what, got)
	if got > limit {
		t.Errorf("%s: got %v, want at most %v", what, got, limit)
	}
}

// outcome holds the two results of a call, for try.
type outcome[T any] struct {
	value T
	err   error
}

// try(f()).in(t) is f's value, and ends the test if f fails.
func try[T any](value T, err error) outcome[T] { return outcome[T]{value, err} }

func (o outcome[T]) in(t testing.TB) T {
	if o.err != nil {
		t.Helper()
		t.Fatal(o.err)
	}
	return o.value
}

// errOf drops the value of a call, and keeps its error.
func errOf[T any](_ T, err error) error { return err }

// count returns how many rows a query gives.
func count[T any](t testing.TB, q engine.Query[T]) int {
	t.Helper()
	return len(try(q.All(ctx)).in(t))
}

// openOnDisk opens a database on the real file system, until the test ends.
func openOnDisk(t *testing.T, dir string, opts *engine.Options) *engine.DB {
	t.Helper()
	db := try(engine.Open(dir, opts)).in(t)
	t.Cleanup(func() { _ = db.Close() }) // the test may have closed it
	return db
}

// noise returns bytes that do not compress.
func noise(seed byte, n int) []byte {
	b := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(b) // it never fails
	return b
}

// eventually waits for something that background work brings about.
func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("still waiting until", what)
		}
	}
}

// holding is a row with one value, in the column "v".
type holding[V any] struct {
	ID int `ringstone:",partition"`
	V  V
}

func opens[T any](r *rig, name string, opts *engine.TableOptions) error {
	return errOf(engine.OpenTable[T](r.db, name, opts))
}
