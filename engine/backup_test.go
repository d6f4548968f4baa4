package engine_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/db/store"
	"github.com/ringstone/ringstone/internal/testing/crashfs"
)

const backupDir = "backup"

func inFolder(dir string) setting { return func(c *store.Config) { c.Dir = dir } }

func (r *rig) backUp() engine.BackupStats {
	r.Helper()
	return try(r.db.Backup(ctx, backupDir)).in(r)
}

// backupHolds checks table a of the backup, after a power loss.
func (r *rig) backupHolds(want string) {
	r.Helper()
	r.visit(r.fs.Crash(0), func(r *rig) { r.holds(r.a, want) }, inFolder(backupDir))
}

// folder returns the bytes of each file in dir.
func (r *rig) folder(dir string) map[string]string {
	files := map[string]string{}
	for _, name := range try(r.fs.List(dir)).in(r) {
		files[name] = string(try(r.fs.ReadFile(path.Join(dir, name))).in(r))
	}
	return files
}

func (r *rig) flipByte(file string) {
	b := try(r.fs.ReadFile(file)).in(r)
	b[10] ^= 1
	r.ok(r.fs.WriteFile(file, b))
}

// eachKindOfBackup runs a test with Backup, and with Checkpoint.
func eachKindOfBackup(t *testing.T, test func(r *rig, backUp func(dir string) error)) {
	t.Run("backup", func(t *testing.T) {
		r := newRig(t)
		test(r, func(dir string) error { return errOf(r.db.Backup(ctx, dir)) })
	})
	t.Run("checkpoint", func(t *testing.T) {
		r := newRig(t)
		test(r, func(dir string) error { return r.db.Checkpoint(ctx, dir) })
	})
}

func TestBackupHoldsEveryCommitAndChangesNothing(t *testing.T) {
	eachKindOfBackup(t, func(r *rig, backUp func(string) error) {
		r.put(r.a, "p", 1, 1)
		r.put(r.a, "q", 1, 1)
		r.flush()
		r.ok(r.a.Partition("q").DeleteAll(ctx))
		r.put(r.a, "p", 2, 2, engine.TTL(time.Hour))
		r.rotate()
		r.put(r.a, "p", 3, 3, engine.Buffered)
		before := r.folder(rigDir)
		r.ok(backUp(backupDir))
		same(r, r.folder(rigDir), before)

		r.put(r.a, "p", 4, 4)
		r.compact()
		r.backupHolds("p1=1 p2=2 p3=3")
		r.visit(r.fs.Kill(), func(r *rig) {
			r.put(r.a, "p", 3, 0) // at the same reading of the clock
			r.pass(time.Hour)
			r.throughout(func() { r.holds(r.a, "p1=1 p3=0") })
		}, inFolder(backupDir))
	})
}

func TestBackupCopiesOnlyWhatIsNew(t *testing.T) {
	r := newRig(t)
	for round := range 4 {
		r.fill(r.b, fmt.Sprint(round), 2000)
		r.put(r.a, "p", 1, round)
		r.backUp() // takes a number that the flush then gives out too
		r.flush()
		written := r.fs.Bytes(crashfs.Write)
		s := r.backUp()
		same(r, s.Files, 2*round+2)
		atMost(r, "new files", s.NewFiles, 2)
		atMost(r, "bytes written beyond the new files", r.fs.Bytes(crashfs.Write)-written-s.NewBytes, 500)
		same(r, r.backUp(), engine.BackupStats{Files: s.Files, Bytes: r.stats("a").Bytes + r.stats("b").Bytes})
		r.backupHolds(fmt.Sprint("p1=", round))
	}
	r.compact()
	same(r, len(r.folder(backupDir)) > len(r.folder(rigDir)), true)
	same(r, r.backUp().Files+len([]string{"LOCK", "MANIFEST", "RESERVE"}), len(r.folder(backupDir)))
}

func TestBackupTellsApartFilesOfOneNameAndSize(t *testing.T) {
	eachKindOfBackup(t, func(r *rig, backUp func(string) error) {
		r.ok(backUp("old"))
		var files []string
		for v := 1; v <= 2; v++ {
			r.visit(r.fs, func(old *rig) { r.ok(errOf(old.db.Backup(ctx, fmt.Sprint("restored", v)))) }, inFolder("old"), readOnly)
			r.settings = []setting{inFolder(fmt.Sprint("restored", v))}
			r.reopen()
			r.put(r.a, "p", 1, v)
			r.flush()
			for name, bytes := range r.folder(fmt.Sprint("restored", v)) {
				if path.Ext(name) == ".sst" {
					files = append(files, fmt.Sprint(name, len(bytes)))
				}
			}
			if v == 1 {
				r.ok(backUp(backupDir))
			}
		}
		same(r, files, []string{files[0], files[0]})
		r.keepsNewer(backUp, backupDir)
		options := engine.BackupOptions{Link: path.Base(r.Name()) == "checkpoint", DiscardNewer: true}
		r.crashesIn(func() { r.ok(errOf(r.db.BackupWith(ctx, backupDir, options))) }, func(r *rig) {
			r.visit(r.fs.Kill(), func(r *rig) { same(r, count(r, r.a.Scan()), 1) }, inFolder(backupDir))
		})
		r.backupHolds("p1=2")
	})
}

func TestCheckpointSharesFilesAndBackupDoesNot(t *testing.T) {
	r := newRig(t)
	r.put(r.a, "p", 1, 1)
	r.flush()
	shared := func() bool {
		return slices.ContainsFunc(try(r.fs.List(backupDir)).in(r), func(name string) bool {
			return r.fs.SameFile(r.files(".sst")[0], path.Join(backupDir, name))
		})
	}
	r.ok(r.db.Checkpoint(ctx, backupDir))
	same(r, shared(), true)
	same(r, r.backUp().NewFiles, 1)
	same(r, shared(), false)

	r.put(r.a, "p", 2, 2)
	r.compact()
	r.fs.SetHook(crashfs.FailFrom(1, crashfs.Link))
	r.ok(r.db.Checkpoint(ctx, backupDir))
	same(r, shared(), false)
	r.backupHolds("p1=1 p2=2")
}

func TestBackupLeavesOtherFoldersAlone(t *testing.T) {
	eachKindOfBackup(t, func(r *rig, backUp func(string) error) {
		r.put(r.a, "p", 1, 1)
		r.flush()
		refused := func(dir string, want error, words string) {
			r.Helper()
			before := r.folder(dir)
			r.is(backUp(dir), want, dir, words)
			same(r, r.folder(dir), before)
		}
		r.is(backUp(""), engine.ErrInvalid)
		refused(rigDir, engine.ErrInvalid, "own folder")
		for _, name := range []string{"notes.txt", "000001.sst"} {
			r.ok(errors.Join(r.fs.MkdirAll("has-"+name), r.fs.WriteFile(path.Join("has-"+name, name), nil)))
			refused("has-"+name, engine.ErrInvalid, name)
		}
		r.visit(r.fs, func(other *rig) { r.ok(other.db.Checkpoint(ctx, "others")) }, inFolder("other"))
		refused("other", engine.ErrInvalid, "not a backup")
		refused("others", engine.ErrInvalid, "another database")

		for dir, write := range map[string]func(*rig){
			"put":       func(r *rig) { r.put(r.a, "p", 2, 2) },
			"truncated": func(r *rig) { r.ok(r.db.Truncate(ctx, "a")) },
		} {
			r.ok(backUp(dir))
			r.visit(r.fs, func(used *rig) {
				write(used)
				refused(dir, engine.ErrInvalid, "written to")
			}, inFolder(dir))
			refused(dir, engine.ErrInvalid, "written to")
		}

		// Reading a backup, even as its writer, leaves it one.
		r.ok(backUp(backupDir))
		r.visit(r.fs, func(used *rig) {
			used.compact()
			refused(backupDir, engine.ErrLocked, "")
		}, inFolder(backupDir))
		r.ok(backUp(backupDir))
		r.flipByte(path.Join(backupDir, "MANIFEST"))
		refused(backupDir, engine.ErrCorrupt, "cannot tell")
		r.ok(r.fs.Remove(path.Join(backupDir, "MANIFEST")))
		refused(backupDir, engine.ErrInvalid, "not a backup")
	})
}

func TestBackupReportsDamageAndKeepsTheLast(t *testing.T) {
	eachKindOfBackup(t, func(r *rig, backUp func(string) error) {
		r.put(r.a, "p", 1, 1)
		r.flush()
		r.backUp()
		r.put(r.a, "p", 2, 2)
		r.flush()
		before := r.folder(backupDir)
		for _, file := range r.files(".sst") {
			r.flipByte(file)
			r.is(backUp(backupDir), engine.ErrCorrupt, file, "offset 0")
			same(r, r.folder(backupDir), before)
			r.is(backUp("first"), engine.ErrCorrupt, file)
			r.is(r.twin(r.fs.Kill(), inFolder("first")).open(), engine.ErrCorrupt, "not finished")
			r.flipByte(file)
		}
		r.ok(backUp("first"))
	})
}

func TestBackupRepairsItsOwnFiles(t *testing.T) {
	for _, harm := range []func(*rig, string){
		(*rig).flipByte,
		func(r *rig, file string) { r.ok(r.fs.Remove(file)) },
		func(r *rig, file string) { r.ok(r.fs.WriteFile(file, append(try(r.fs.ReadFile(file)).in(r), 0))) },
	} {
		r := newRig(t)
		r.put(r.a, "p", 1, 1)
		r.flush()
		r.backUp()
		harm(r, path.Join(backupDir, path.Base(r.files(".sst")[0])))
		same(r, r.backUp().NewFiles, 1)
		r.backupHolds("p1=1")
	}
}

func TestBackupIsConsistentDespiteATruncate(t *testing.T) {
	eachKindOfBackup(t, func(r *rig, backUp func(string) error) {
		r.put(r.a, "p", 1, 1)
		r.flush()
		r.put(r.a, "p", 2, 2)
		r.during(func() { r.ok(backUp(backupDir)) }, func() {
			r.ok(r.db.Truncate(ctx, "a"))
			r.put(r.a, "p", 3, 3)
		})
		r.backupHolds("p1=1 p2=2")
		r.holds(r.a, "p3=3")

		// The memtable still has the forgotten row, and the last backup has its file.
		r.ok(backUp(backupDir))
		r.visit(r.fs.Crash(0), func(r *rig) { r.throughout(func() { r.holds(r.a, "p3=3") }) }, inFolder(backupDir))
	})
}

func TestCrashDuringABackupLeavesTheOldOrTheNew(t *testing.T) {
	eachKindOfBackup(t, func(r *rig, backUp func(string) error) {
		last := ""
		for round := range 3 {
			r.put(r.a, "p", 1, round)
			r.put(r.b, "p", round, round)
			r.ok(r.db.Compact(ctx, "a"))
			r.put(r.a, "p", 2, round)
			next := fmt.Sprintf("p1=%d p2=%[1]d", round)
			r.crashesIn(func() { r.ok(backUp(backupDir)) }, func(r *rig) {
				found := r.twin(r.fs.Kill(), inFolder(backupDir))
				defer found.abandon()
				names, _ := found.fs.List(backupDir)
				begun := slices.ContainsFunc(names, func(name string) bool { return name != "LOCK" })
				if err := found.open(); err != nil && last == "" {
					r.is(err, engine.ErrCorrupt, "not finished")
				} else if err != nil {
					r.Fatal(err)
				} else if begun || last != "" {
					if got := formatItems(try(found.a.Scan().All(ctx)).in(r)); got != last || last == "" {
						same(r, got, next)
					}
				}
				r.backUp() // the next attempt needs no help
				r.backupHolds(next)
			})
			last = next
		}
	})
}

func TestBackupWithAnErrorAtEveryIO(t *testing.T) {
	r := newRig(t)
	r.put(r.a, "p", 1, 1)
	r.backUp()
	r.put(r.a, "p", 2, 2)
	r.flush()
	r.put(r.a, "p", 3, 3)
	for at, reached := 1, true; reached; at++ {
		r.visit(r.fs.Kill(), func(r *rig) {
			before := r.fs.Count()
			open := r.fs.OpenFiles()
			r.fs.SetHook(crashfs.FailOnce(at))
			_, err := r.db.Backup(ctx, backupDir)
			reached = r.fs.Count()-before >= at
			r.fs.SetHook(nil)
			if err != nil {
				r.is(err, crashfs.ErrInjected)
			}
			same(r, r.fs.OpenFiles(), open)
			r.visit(r.fs.Crash(uint64(at)), func(r *rig) {
				if got := formatItems(try(r.a.Scan().All(ctx)).in(r)); err == nil || got != "p1=1" {
					same(r, got, "p1=1 p2=2 p3=3")
				}
			}, inFolder(backupDir), readOnly)
		}, readOnly)
	}
}

func TestBackupThatIsCancelledLeavesTheLast(t *testing.T) {
	r := newRig(t)
	r.put(r.a, "p", 1, 1)
	r.backUp()
	r.put(r.a, "p", 2, 2)
	r.put(r.b, "p", 2, 2)
	r.flush()
	before := r.folder(backupDir)
	brief, cancel := context.WithCancel(ctx)
	defer cancel()
	r.during(func() { r.is(errOf(r.db.Backup(brief, backupDir)), context.Canceled) }, cancel)
	same(r, r.folder(backupDir), before)
	r.during(func() { r.is(errOf(r.db.Backup(ctx, backupDir)), engine.ErrClosed) }, func() { r.ok(r.db.Close()) })
	same(r, r.folder(backupDir), before)
	same(r, r.fs.OpenFiles(), 0)
}

func TestCheckpointOfAReaderWhoseFilesHaveGone(t *testing.T) {
	r := newRig(t)
	r.put(r.a, "p", 1, 1)
	r.flush()
	r.put(r.a, "p", 2, 2)
	r.flush()
	r.put(r.a, "p", 3, 3)
	r.visit(r.fs, func(reader *rig) {
		reused := r.files(".sst")[0]
		r.ok(r.db.Truncate(ctx, "a"))
		r.ok(r.fs.WriteFile(reused, []byte("another file")))
		r.ok(reader.db.Checkpoint(ctx, backupDir))
		same(r, string(try(r.fs.ReadFile(reused)).in(r)), "another file")
	}, readOnly)
	r.backupHolds("p1=1 p2=2 p3=3")
}

func TestCheckpointWhileWritesGoOn(t *testing.T) {
	for name, opts := range map[string]*engine.Options{"disk": {Durability: engine.Buffered}, "memory": {InMemory: true}} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			l := openLedger(t, "db", opts)
			acknowledged := make(chan int)
			go func() {
				defer close(acknowledged)
				for n := 0; l.commit(n) == nil; n++ { // until the test closes the database
					select {
					case acknowledged <- n + 1:
					default:
					}
				}
			}()
			for range sized(4, 2) {
				minLength := <-acknowledged
				succeeds(t, l.db.Checkpoint(ctx, backupDir))
				copied := openLedger(t, backupDir, &engine.Options{ReadOnly: true})
				atMost(t, "commits before the checkpoint", minLength, copied.length(t))
				succeeds(t, copied.db.Close())
			}
			if _, running := <-acknowledged; !running {
				t.Error("a commit failed")
			}
		})
	}
}

func TestBackupKnowsItsOwnFolderByAnotherName(t *testing.T) {
	root := t.TempDir()
	dir := filepath.Join(root, backupDir)
	alias := filepath.Join(root, "alias")
	succeeds(t, openOnDisk(t, "", &engine.Options{InMemory: true}).Checkpoint(ctx, dir))
	if err := os.Symlink(dir, alias); err != nil {
		t.Skip("no symbolic links here:", err)
	}
	err := errOf(openOnDisk(t, dir, &engine.Options{ReadOnly: true}).Backup(ctx, alias))
	fails(t, err, engine.ErrInvalid, "own folder")
}
