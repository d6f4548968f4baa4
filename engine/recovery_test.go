package engine_test

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/testing/crashfs"
)

// pair writes row c to both tables, in one batch.
func (r *rig) pair(c int, opts ...engine.WriteOption) error {
	b := r.db.NewBatch()
	r.put(r.a.In(b), "p", c, c)
	r.put(r.b.In(b), "p", c, c)
	return b.Commit(ctx, opts...)
}

// pairs checks that the tables hold pairs 0 to n-1, for an n from minPairs to maxPairs.
func (r *rig) pairs(minPairs, maxPairs int) (n int) {
	r.Helper()
	n = count(r, r.a.Scan())
	if n < minPairs || n > maxPairs {
		r.Fatalf("%d commits remain, want from %d to %d", n, minPairs, maxPairs)
	}
	want := make([]item, n)
	for c := range want {
		want[c] = item{P: "p", C: c, V: c}
	}
	r.holds(r.a, formatItems(want))
	r.holds(r.b, formatItems(want))
	return n
}

// segment returns the newest WAL segment, and how many of its bytes are in use.
func (r *rig) segment() (name string, data []byte, used int) {
	logs := r.files(".log")
	name = logs[len(logs)-1]
	data = try(r.fs.ReadFile(name)).in(r)
	return name, data, len(bytes.TrimRight(data, "\x00"))
}

// with returns a copy of the disk on which one file has other contents.
func (r *rig) with(name string, data []byte) *crashfs.FS {
	fs := r.fs.Kill()
	r.ok(fs.WriteFile(name, data))
	return fs
}

func TestTornTailLeavesWholeBatches(t *testing.T) {
	r := newRig(t)
	r.ok(r.pair(0))
	r.ok(r.pair(1))
	_, _, synced := r.segment()
	for c := 2; c < 5; c++ {
		r.ok(r.pair(c, engine.Written))
	}
	name, data, used := r.segment()
	var seen []int
	for at := synced; at <= used; at += sized(1, 3) {
		var n int
		r.visit(r.with(name, data[:at]), func(r *rig) { n = r.pairs(2, 5) })
		r.visit(r.with(name, append(data[:at:at], make([]byte, 1000)...)), func(r *rig) { r.pairs(n, min(n+1, 5)) })
		seen = append(seen, n)
	}
	r.visit(r.with(name, data[:used]), func(r *rig) { seen = append(seen, r.pairs(5, 5)) })
	same(r, slices.Compact(seen), []int{2, 3, 4, 5})
}

func TestDamageBeforeTheSyncedMarkIsAnError(t *testing.T) {
	r := newRig(t)
	r.ok(r.pair(0))
	r.ok(r.pair(1))
	earlier, _, earlierUsed := r.segment()
	r.rotate()
	r.ok(r.pair(2))
	last, _, lastUsed := r.segment()
	r.ok(r.pair(3)) // its record says that all before it is synced
	refused := func(fs *crashfs.FS, name string) {
		t.Helper()
		for _, other := range []*rig{r.twin(fs, readOnly), r.twin(fs)} {
			r.is(other.open(), engine.ErrCorrupt, path.Base(name))
		}
		same(r, fs.OpenFiles(), 0)
	}
	for name, used := range map[string]int{earlier: earlierUsed, last: lastUsed} {
		data := try(r.fs.ReadFile(name)).in(r)[:used+500]
		for at := 0; at < used; at += sized(1, 7) {
			flipped := slices.Clone(data)
			flipped[at] ^= 1 << (at % 8)
			refused(r.with(name, flipped), name)
			if name == earlier {
				refused(r.with(name, data[:at]), name)
			}
		}
		fs := r.fs.Kill()
		r.ok(fs.Remove(name))
		refused(fs, name)
	}
}

func TestNoStaleRecordReplays(t *testing.T) {
	r := newRig(t)
	r.put(r.a, "p", 0, 1)
	_, _, synced := r.segment()
	r.put(r.a, "p", 1, 1, engine.Written)
	r.put(r.a, "p", 2, 1, engine.Written)
	name, stale, used := r.segment()
	torn := slices.Clone(stale)
	clear(torn[synced+30 : synced+40])
	r.moveTo(r.with(name, torn))
	r.holds(r.a, "p0=1")
	r.put(r.a, "p", 3, 1)
	r.put(r.a, "p", 4, 1)
	check := func(r *rig) { r.holds(r.a, "p0=1 p3=1 p4=1") }
	for seed := range uint64(8) {
		r.visit(r.fs.Crash(seed), check)
	}
	// A file system may give a new segment the blocks of an old one, bytes and all.
	name, reused, end := r.segment()
	if end >= used {
		t.Fatal("the new records cover all the stale ones")
	}
	copy(reused[end:], stale[end:used])
	r.visit(r.with(name, reused), check)
}

func TestCrashDuringRecovery(t *testing.T) {
	r := newRig(t)
	for c, then := range []func(){r.flush, r.rotate, func() {}} {
		r.ok(r.pair(c))
		then()
	}
	r.ok(r.pair(3, engine.Written))
	for _, fs := range []*crashfs.FS{r.fs.Kill(), r.fs.Crash(1)} {
		other := r.twin(fs)
		other.crashesIn(func() { r.ok(other.open()) }, func(r *rig) { r.pairs(3, 4) })
		other.abandon()
	}
}

func TestUnsyncedBatchStaysWholeAcrossTables(t *testing.T) {
	for _, d := range []engine.Durability{engine.Written, engine.Buffered} {
		begin := func() *rig {
			r := newRig(t)
			r.ok(r.pair(0))
			r.ok(r.pair(1, d))
			r.ok(r.pair(2, d))
			return r
		}
		r := begin()
		r.crashesIn(func() { r.ok(r.db.Compact(ctx, "a")) }, func(r *rig) { r.pairs(1, 3) })
		r = begin()
		r.crashesIn(func() { r.ok(r.db.Truncate(ctx, "a")) }, func(r *rig) {
			if count(r, r.a.Scan()) == 0 {
				r.holds(r.b, "p0=0 p1=1 p2=2")
			} else {
				r.pairs(1, 3)
			}
		})
	}
}

func TestOversizedBatchesAndRows(t *testing.T) {
	t.Run("batch", func(t *testing.T) {
		r := newRig(t, tinyMemtables)
		r.fill(r.a, "p", 20_000)
		r.fill(r.a, "q", 20_000)
		want := try(r.a.Scan().All(ctx)).in(r)
		same(r, len(want), 40_000)
		check := func(r *rig) { same(r, slices.Equal(try(r.a.Scan().All(ctx)).in(r), want), true) }
		r.visit(r.fs.Crash(0), check, readOnly)
		r.visit(r.fs.Crash(0), check)
		r.throughout(func() { check(r) })
	})
	t.Run("row", func(t *testing.T) {
		type wide struct {
			Key         int `ringstone:",partition"`
			Left, Right []byte
		}
		size := sized(40<<20, 3<<20)
		dir := t.TempDir()
		value := noise(23, size+1)
		open := func(opts engine.Options) (*engine.DB, *engine.Table[wide]) {
			opts.Memory = 4 << 20
			db := openOnDisk(t, dir, &opts)
			return db, try(engine.OpenTable[wide](db, "wide", nil)).in(t)
		}
		check := func(table *engine.Table[wide]) {
			t.Helper()
			succeeds(t, table.Lend(ctx, func(row engine.Row) error {
				same(t, bytes.Equal(row[1].Bytes(), value[:size]) && bytes.Equal(row[2].Bytes(), value[1:]), true)
				return nil
			}, 1))
		}
		db, table := open(engine.Options{Durability: engine.Written})
		succeeds(t, table.Row(1).Set(ctx, engine.Columns{"left": value[:size]}))
		succeeds(t, db.Flush(ctx))
		succeeds(t, table.Row(1).Set(ctx, engine.Columns{"right": value[1:]}))
		check(table)
		succeeds(t, db.Compact(ctx))
		for _, readOnly := range []bool{false, true} {
			succeeds(t, db.Close())
			db, table = open(engine.Options{ReadOnly: readOnly})
			check(table)
		}
	})
}

func TestCrashWhileTheManifestIsReplaced(t *testing.T) {
	r := newRig(t)
	r.ok(r.pair(0))
	r.crashesIn(func() {
		r.flush()
		r.ok(errOf(engine.OpenTable[note](r.db, "notes", nil)))
		r.ok(r.db.DropTable(ctx, "notes"))
		r.ok(r.db.Close())
	}, func(r *rig) { r.pairs(1, 1) })

	first := r.twin(crashfs.New())
	defer first.abandon()
	first.crashesIn(func() { r.ok(first.open()); r.ok(first.pair(0)) }, func(r *rig) { r.pairs(0, 1) })
}

// eachFailure runs a history once for each call of the given kinds that it makes after
// arm, failing that call.
func eachFailure(t *testing.T, history func(r *rig, arm func()), kinds ...crashfs.Kind) {
	t.Helper()
	n := 1
	for failed := true; failed; n++ {
		failed = false
		r := newRig(t, tinyFiles)
		hook := crashfs.FailOnce(n, kinds...)
		history(r, func() {
			r.fs.SetHook(func(op crashfs.Op) error {
				err := hook(op)
				if err != nil {
					failed = true
					t.Log("failing", op)
				}
				return err
			})
		})
		r.abandon()
		same(t, r.fs.OpenFiles(), 0)
	}
	if n <= 2 {
		t.Fatal("no call was failed")
	}
}

func TestFailedSyncLosesNothingAcknowledged(t *testing.T) {
	eachFailure(t, func(r *rig, arm func()) {
		arm()
		for c := range 6 {
			if err := r.pair(c); err != nil {
				r.is(err, crashfs.ErrInjected)
				r.ok(r.pair(c))
			}
			r.visit(r.fs.Crash(0), func(r *rig) { r.pairs(c+1, c+1) })
			if c == 2 {
				_ = r.db.Flush(ctx) // it may be what fails
			}
		}
	}, crashfs.Sync, crashfs.SyncDir, crashfs.SyncFile)
}

func TestFullDiskFailsWritesUntilItIsFreed(t *testing.T) {
	long := strings.Repeat("x", 200<<10)
	for name, work := range map[string]func(*rig) error{
		"log": func(r *rig) error {
			return try(engine.OpenTable[note](r.db, "notes", nil)).in(r).Put(ctx, note{P: "p", Text: long})
		},
		"flush":      func(r *rig) error { return r.db.Flush(ctx) },
		"compaction": func(r *rig) error { return errOf(r.db.Store().Compactor.Step(ctx)) },
		"manifest":   func(r *rig) error { return errOf(engine.OpenTable[routed](r.db, "new", nil)) },
	} {
		for _, restart := range []bool{false, true} {
			t.Run(fmt.Sprint(name, " restart ", restart), func(t *testing.T) {
				for room := int64(0); ; room = 2*room + 50 {
					r := newRig(t)
					r.ok(errOf(engine.OpenTable[note](r.db, "notes", nil)))
					for c := range 4 {
						r.ok(r.pair(c))
						r.flush()
					}
					r.ok(r.pair(4))
					// The reserve would let a flush succeed, so it keeps only a manifest's room.
					reserve := rigDir + "/RESERVE"
					r.ok(r.fs.WriteFile(reserve, try(r.fs.ReadFile(reserve)).in(r)[:16<<10]))
					r.fs.SetCapacity(r.fs.Used() + room)
					err := work(r)
					if err == nil && room > 0 {
						return
					}
					r.is(err, engine.ErrNoSpace)
					r.pairs(5, 5)
					if restart {
						r.crash()
						r.pairs(5, 5)
					}
					r.ok(r.db.Truncate(ctx, "notes"))
					r.fs.SetCapacity(crashfs.Unlimited)
					r.ok(work(r))
					r.ok(r.pair(5))
					r.crash()
					r.pairs(6, 6)
					r.abandon()
				}
			})
		}
	}
}

func TestFailedIOIsNeverAnOlderOrShorterAnswer(t *testing.T) {
	prepare := func(r *rig) []item {
		r.fill(r.a, "p", 200)
		r.flush()
		r.ok(r.a.Partition("p").GE(20).LT(150).DeleteRange(ctx))
		r.ok(r.a.Partition("p").SetStatics(ctx, engine.Columns{"s": 7}))
		r.put(r.a, "p", 160, -1)
		r.flush()
		want := try(r.a.Scan().All(ctx)).in(r)
		same(r, len(want), 70)
		r.reopen()
		return want
	}
	for name, read := range map[string]func(items) ([]item, error){
		"scan":    func(t items) ([]item, error) { return t.Scan().All(ctx) },
		"reverse": func(t items) ([]item, error) { return t.Partition("p").Reverse().All(ctx) },
		"page": func(t items) ([]item, error) {
			rows, _, err := t.Scan().Page(ctx, 50, "")
			return rows, err
		},
		"get": func(t items) ([]item, error) {
			row, err := t.Get(ctx, "p", 160)
			return []item{row}, err
		},
	} {
		t.Run(name, func(t *testing.T) {
			eachFailure(t, func(r *rig, arm func()) {
				prepare(r)
				want := try(read(r.a)).in(r)
				r.reopen()
				arm()
				got, err := read(r.a)
				if err != nil {
					r.is(err, crashfs.ErrInjected, ".sst")
					got = try(read(r.a)).in(r)
				}
				same(r, got, want)
			}, crashfs.Read, crashfs.Open)
		})
	}
	t.Run("compaction", func(t *testing.T) {
		eachFailure(t, func(r *rig, arm func()) {
			want := formatItems(prepare(r))
			arm()
			if err := r.db.Compact(ctx); err != nil {
				r.is(err, crashfs.ErrInjected)
			}
			r.fs.SetHook(nil)
			r.visit(r.fs.Crash(0), func(r *rig) { r.holds(r.a, want) })
			r.compact()
			r.holds(r.a, want)
			same(r, len(r.files(".sst")), r.stats("a").Files)
		}, crashfs.Write, crashfs.Read, crashfs.Create)
	})
}
