package engine_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/db/store"
	"github.com/ringstone/ringstone/internal/testing/crashfs"
)

// follower opens r's database read-only, on the same disk and clock.
func (r *rig) follower() *rig {
	r.Helper()
	sameClock := func(c *store.Config) { c.Env = env.New(r.fs, r.clock) }
	f := r.twin(r.fs, readOnly, sameClock)
	f.keys = r.keys
	r.ok(f.open())
	r.Cleanup(f.abandon)
	return f
}

func (r *rig) catchUp() {
	r.Helper()
	r.ok(r.db.CatchUp(ctx))
}

// callsIn returns the calls of one kind that work makes on files with an extension.
func (r *rig) callsIn(kind crashfs.Kind, ext string, work func()) (calls []crashfs.Op) {
	r.fs.SetHook(func(op crashfs.Op) error {
		if op.Kind == kind && path.Ext(op.Name) == ext {
			calls = append(calls, op)
		}
		return nil
	})
	defer r.fs.SetHook(nil)
	work()
	return calls
}

func TestCatchUpFollowsTheWriter(t *testing.T) {
	r := newRig(t, tinyFiles)
	f := r.follower()
	reader := f.a.Reader()
	for i, change := range []func(){func() {}, func() {}, r.rotate, r.flush, r.compact, r.reopen, r.reopen} {
		snapshot := try(f.db.Snapshot()).in(r)
		cursor := f.a.Scan().Cursor(ctx)
		r.put(r.a, "p", i, i)
		change()
		r.is(errOf(reader.Get(ctx, "p", i)), engine.ErrNotFound)
		f.catchUp()
		f.holds(f.a, formatItems(try(r.a.Scan().All(ctx)).in(r)))
		same(r, try(reader.Get(ctx, "p", i)).in(r).V, i)
		same(r, count(r, f.a.In(snapshot).Scan()), i)
		seen := 0
		for cursor.Next() {
			seen++
		}
		same(r, try(seen, cursor.Err()).in(r), i)
		snapshot.Close()
	}
	r.catchUp() // a writer is never behind
	r.ok(f.db.Close())
	r.is(f.db.CatchUp(ctx), engine.ErrClosed)
}

func TestCatchUpShowsSchemaChanges(t *testing.T) {
	r := newRig(t)
	r.put(r.a, "p", 1, 1)
	r.put(r.b, "p", 1, 1)
	f := r.follower()
	r.ok(r.db.Truncate(ctx, "a"))
	r.put(r.a, "p", 2, 2)
	r.ok(r.db.DropTable(ctx, "b"))
	r.ok(r.db.RenameTables(ctx, renaming{"a": "b"}))
	r.ok(r.db.AddColumns(ctx, "b", engine.Column{Name: "extra", Type: "int"}))
	r.put(try(engine.OpenTable[item](r.db, "c", nil)).in(r), "p", 3, 3)
	f.catchUp()
	same(r, try(f.db.Schemas()).in(r), try(r.db.Schemas()).in(r))
	f.holds(f.a, "p2=2")
	f.holds(try(engine.OpenTable[item](f.db, "c", nil)).in(r), "p3=3")
	r.is(errOf(f.b.Get(ctx, "p", 1)), engine.ErrNoTable)
}

func TestCatchUpReadsOnlyWhatIsNew(t *testing.T) {
	r := newRig(t)
	r.fill(r.a, "p", 500)
	r.flush()
	r.fill(r.b, "q", 500)
	f := r.follower()
	same(r, count(r, f.a.Scan()), 500)
	replayed := f.db.Store().Metrics.WALBytes.Load()
	r.put(r.b, "r", 1, 1)
	same(r, len(r.callsIn(crashfs.Open, ".sst", f.catchUp)), 0)
	atMost(t, "bytes replayed", f.db.Store().Metrics.WALBytes.Load()-replayed, 100)
	same(r, count(r, f.b.Scan()), 501)

	r.flush()
	same(r, len(r.callsIn(crashfs.Open, ".sst", f.catchUp)), 1)
	same(r, len(r.callsIn(crashfs.Read, ".sst", func() { same(r, count(r, f.a.Scan()), 500) })), 0)
}

func TestCatchUpReleasesFilesAndMemory(t *testing.T) {
	r := newRig(t, tinyFiles)
	f := r.follower()
	empty, _ := f.db.Store().Budget.Usage()
	for round := range 5 {
		r.fill(r.a, fmt.Sprint("p", round), 300)
		f.catchUp()
		r.flush()
		f.catchUp()
	}
	snapshot := try(f.db.Snapshot()).in(r)
	r.ok(r.db.Truncate(ctx, "a"))
	r.ok(r.db.Close())
	f.catchUp()
	same(r, count(r, f.a.In(snapshot).Scan()), 1500)
	snapshot.Close()
	same(r, r.fs.OpenFiles(), 1) // the folder
	same(r, try(f.db.Store().Stats()).in(r).Memtables, 0)
	memory, cache := f.db.Store().Budget.Usage()
	same(r, memory-cache, empty)
}

// A scan remembers where it found only deleted rows. Rows that the writer puts there must show.
func TestCatchUpRevivesDeadRanges(t *testing.T) {
	for name, change := range map[string]func(*rig){"in the log": func(*rig) {}, "flushed": (*rig).flush, "closed": (*rig).reopen} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.fill(r.a, "p", 200)
			r.flush()
			for c := range 200 {
				r.ok(r.a.Row("p", c).Delete(ctx, engine.Written))
			}
			if name == "closed" {
				r.reopen()
			}
			f := r.follower()
			f.yields(f.a.Partition("p").Query, "")
			same(r, f.db.Store().Reads.DeadRanges.Load().Empty(), false)
			r.put(r.a, "p", 100, 1)
			change(r)
			f.catchUp()
			f.yields(f.a.Partition("p").Query, "p100=1")
		})
	}
}

func TestCatchUpTakesTheWritersClock(t *testing.T) {
	r := newRig(t)
	r.put(r.a, "p", 1, 1, engine.TTL(time.Hour))
	f := r.follower()
	r.step(2 * time.Hour)
	r.holds(r.a, "")
	f.holds(f.a, "")
	r.step(-2 * time.Hour)
	r.ok(r.db.ResetClock(ctx))
	f.catchUp()
	f.holds(f.a, "p1=1")
}

func TestABackupOfAFollowerIsAsNewAsItsCatchUp(t *testing.T) {
	r := newRig(t)
	r.put(r.a, "p", 1, 1)
	f := r.follower()
	r.put(r.a, "p", 1, 2, engine.Timestamp(epoch.Add(30*time.Minute)))
	f.catchUp()
	r.put(r.a, "p", 2, 2)
	f.catchUp()
	r.ok(errOf(r.db.Backup(ctx, "backup")))
	r.ok(errOf(f.db.Backup(ctx, "backup")))

	restored := r.twin(r.fs, func(c *store.Config) { c.Dir = "backup" })
	r.ok(restored.open())
	defer restored.abandon()
	restored.put(restored.a, "p", 1, 3)
	restored.holds(restored.a, "p1=3 p2=2")
}

func TestCatchUpFollowsABackupFolder(t *testing.T) {
	r := newRig(t)
	r.put(r.a, "p", 1, 1)
	r.ok(errOf(r.db.Backup(ctx, "backup")))
	f := r.twin(r.fs, readOnly, func(c *store.Config) { c.Dir = "backup" })
	r.ok(f.open())
	defer f.abandon()
	r.put(r.a, "p", 2, 2)
	r.ok(errOf(r.db.Backup(ctx, "backup")))
	f.catchUp()
	f.holds(f.a, "p1=1 p2=2")
}

func TestACatchUpThatFailsChangesNothing(t *testing.T) {
	for name, change := range map[string]func(*rig){"commits": func(*rig) {}, "a flush": (*rig).flush} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.put(r.a, "p", 1, 1)
			f := r.follower()
			r.put(r.a, "p", 2, 2)
			change(r)
			r.put(r.a, "p", 3, 3)
			open := r.fs.OpenFiles()
			canceled, cancel := context.WithCancel(ctx)
			cancel()
			r.is(f.db.CatchUp(canceled), context.Canceled)
			for passes := 0; ; passes++ {
				left := passes
				r.fs.SetHook(func(crashfs.Op) error {
					if left--; left < 0 {
						return crashfs.ErrInjected
					}
					return nil
				})
				err := f.db.CatchUp(ctx)
				r.fs.SetHook(nil)
				if err == nil {
					break
				}
				r.is(err, crashfs.ErrInjected)
				f.holds(f.a, "p1=1")
				same(r, r.fs.OpenFiles(), open)
			}
			f.holds(f.a, "p1=1 p2=2 p3=3")
		})
	}
}

// copyIn replaces the files of r's folder with those of a folder on some disk.
func (r *rig) copyIn(from *crashfs.FS, dir string) {
	r.Helper()
	for _, name := range try(r.fs.List(rigDir)).in(r) {
		r.ok(r.fs.Remove(path.Join(rigDir, name)))
	}
	for _, name := range try(from.List(dir)).in(r) {
		r.ok(r.fs.WriteFile(path.Join(rigDir, name), try(from.ReadFile(path.Join(dir, name))).in(r)))
	}
}

func TestCatchUpRefusesAnotherHistory(t *testing.T) {
	// Each is given the disk as it was one commit earlier, with a backup.
	for name, replace := range map[string]func(r *rig, earlier *crashfs.FS){
		"another database": func(r *rig, _ *crashfs.FS) { r.copyIn(newRig(r.T).fs.Kill(), rigDir) },
		"a shorter log":    func(r *rig, earlier *crashfs.FS) { r.copyIn(earlier, rigDir) },
		"an older backup":  func(r *rig, earlier *crashfs.FS) { r.copyIn(earlier, "backup") },
		"a branch that has overtaken": func(r *rig, earlier *crashfs.FS) {
			r.copyIn(earlier, "backup")
			r.ok(r.open())
			for c := range 5 {
				r.put(r.a, "q", c, c)
			}
		},
		"another folder": func(r *rig, _ *crashfs.FS) {
			r.ok(r.fs.MoveFolder(rigDir, "aside"))
			r.ok(r.fs.MoveFolder("backup", rigDir))
		},
		"nothing": func(r *rig, _ *crashfs.FS) { r.fs.RemoveFolder(rigDir) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.put(r.a, "p", 1, 1)
			r.ok(errOf(r.db.Backup(ctx, "backup")))
			earlier := r.fs.Kill()
			r.put(r.a, "p", 2, 2)
			f := r.follower()
			r.ok(r.db.Close())
			replace(r, earlier)
			r.is(f.db.CatchUp(ctx), engine.ErrNoDatabase, rigDir)
			f.holds(f.a, "p1=1 p2=2")
		})
	}
}

// The id of a column whose manifest could not be synced is given to the next, which may have another type.
func TestCatchUpRefusesASchemaChangeThatWasTakenBack(t *testing.T) {
	r := newRig(t)
	r.fs.SetHook(func(op crashfs.Op) error {
		if op.Kind == crashfs.SyncDir {
			return crashfs.ErrInjected
		}
		return nil
	})
	r.is(r.db.AddColumns(ctx, "a", engine.Column{Name: "x", Type: "int"}), engine.ErrOutcomeUnknown)
	r.fs.SetHook(nil)
	f := r.follower()
	same(r, f.columnNames("a"), "p c v s x")
	r.ok(r.db.AddColumns(ctx, "a", engine.Column{Name: "y", Type: "text"}))
	r.is(f.db.CatchUp(ctx), engine.ErrNoDatabase, "taken back")
}

func TestCatchUpOnARealFolderThatMoves(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "db")
	table := try(engine.OpenTable[item](openOnDisk(t, dir, nil), "a", nil)).in(t)
	follower := openOnDisk(t, dir, &engine.Options{ReadOnly: true})
	if err := os.Rename(dir, dir+".old"); err != nil {
		t.Skip("an open folder cannot be renamed here:", err)
	}
	succeeds(t, table.Put(ctx, item{P: "p"}))
	succeeds(t, follower.CatchUp(ctx))
	same(t, count(t, try(follower.Table("a")).in(t).Scan()), 1)
	openOnDisk(t, dir, nil)
	fails(t, follower.CatchUp(ctx), engine.ErrNoDatabase, "another folder")
}

// Each commit gives all the rows one value, so a read must see one value, and never an earlier one.
func TestCatchUpBesideReadsAndClose(t *testing.T) {
	const rows = 20
	r := newRig(t, tinyFiles, tinyMemtables, inBackground)
	write := func(v int) {
		b := r.db.NewBatch()
		for c := range rows {
			r.ok(r.a.In(b).Put(ctx, item{P: "p", C: c, V: v}))
		}
		r.ok(b.Commit(ctx, engine.Written))
	}
	write(0)
	f := r.follower()
	var committed atomic.Int64
	follow := func() error {
		for last := 0; ; {
			floor := max(last, int(committed.Load()))
			if err := f.db.CatchUp(ctx); err != nil {
				return err
			}
			got, err := f.a.Scan().All(ctx)
			if err != nil {
				return err
			}
			if len(got) != rows || slices.ContainsFunc(got, func(i item) bool { return i.V != got[0].V || i.V < floor }) {
				return fmt.Errorf("after commit %d a read gives %v", floor, got)
			}
			last = got[0].V
		}
	}
	var readers sync.WaitGroup
	for range 3 {
		readers.Go(func() {
			if err := follow(); !errors.Is(err, engine.ErrClosed) {
				t.Error(err)
			}
		})
	}
	for v := 1; v < sized(600, 150); v++ {
		write(v)
		committed.Store(int64(v))
		if v%25 == 0 {
			r.ok(r.db.RenameColumns(ctx, "b", renaming{"v": "s", "s": "v"}))
		}
		if v%3 == 0 {
			f.catchUp()
		}
	}
	r.ok(f.db.Close())
	readers.Wait()
	r.ok(r.db.Close())
	same(r, r.fs.OpenFiles(), 0)
}
