package engine_test

import (
	"fmt"
	"path"
	"sync"
	"testing"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/testing/crashfs"
	"github.com/ringstone/ringstone/wal"
)

// openAmid opens a reader, and lets the writer work before each of its calls.
func (r *rig) openAmid(work func(crashfs.Op), more ...setting) *rig {
	r.Helper()
	working := false
	r.fs.SetHook(func(op crashfs.Op) error {
		if !working {
			working = true
			work(op)
			working = false
		}
		return nil
	})
	reader := r.twin(r.fs, append(more, readOnly)...)
	r.Cleanup(reader.abandon)
	err := reader.open()
	r.fs.SetHook(nil)
	r.ok(err)
	return reader
}

// Each time that the reader reads anything but the manifest, the writer does all that
// could make it start again.
func TestReaderIsNotStarved(t *testing.T) {
	for name, upset := range map[string]func(*rig){
		"flush":    (*rig).flush,
		"compact":  (*rig).compact,
		"rotate":   (*rig).rotate,
		"truncate": func(r *rig) { r.ok(r.db.Truncate(ctx, "b")) },
		"restart":  (*rig).reopen,
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			n := 0
			commit := func() {
				r.put(r.b, "p", n, n, engine.Written)
				r.put(r.a, "p", n, n, engine.Written)
				n++
			}
			commit()
			r.flush()
			commit()
			reader := r.openAmid(func(op crashfs.Op) {
				if op.Kind == crashfs.Read && path.Base(op.Name) != "MANIFEST" {
					commit()
					upset(r)
				}
			})
			rows := try(reader.a.Scan().All(ctx)).in(r)
			atMost(t, "commits before the open", 2, len(rows))
			same(t, rows[len(rows)-1].C, len(rows)-1)
			atMost(t, "times that the writer got in", n, 20)
			// A row from before a truncate is never seen with one from after it.
			if name == "truncate" {
				atMost(t, "rows of the truncated table", count(t, reader.b.Scan()), 1)
			}
		})
	}
}

func TestReaderOpensEachFileOnceWhileOthersAreReplaced(t *testing.T) {
	r := newRig(t, tinyFiles)
	r.fill(r.a, "p", 5000)
	r.put(r.b, "p", 1, 1)
	r.flush()
	files := len(r.files(".sst"))
	opens := 0
	atMost(t, "files wanted", 20, files)
	reader := r.openAmid(func(op crashfs.Op) {
		if op.Kind == crashfs.Open && path.Ext(op.Name) == ".sst" {
			opens++
			if opens%10 == 0 {
				r.ok(r.db.Compact(ctx, "b"))
			}
		}
	})
	atMost(t, "files opened", opens, files+3)
	same(t, count(t, reader.a.Scan()), 5000)
	same(t, count(t, reader.b.Scan()), 1)
}

func TestReaderSeesEveryCommitWhereverAFlushFalls(t *testing.T) {
	for at, calls := 1, 1; at <= calls; at++ {
		r := newRig(t)
		for c := 1; c <= 3; c++ {
			r.rotate()
			r.put(r.a, "p", c, c)
		}
		calls = 0
		reader := r.openAmid(func(crashfs.Op) {
			calls++
			if calls == at {
				r.compact()
			}
		})
		reader.holds(reader.a, "p1=1 p2=2 p3=3")
	}
}

// A writer that fails to begin a segment removes it, and later makes another of that name.
func TestReaderHoldsASegmentThatIsMadeAgain(t *testing.T) {
	r := newRig(t)
	r.put(r.a, "p", 1, 1)
	first := r.files(".log")[0]
	number, _ := wal.ParseName(path.Base(first))
	r.ok(r.fs.WriteFile(path.Join(rigDir, wal.Name(number+1)), nil))
	rotate := sync.OnceFunc(func() { r.rotate(); r.put(r.a, "p", 2, 2) })
	reader := r.openAmid(func(op crashfs.Op) {
		if op.Kind == crashfs.Read && op.Name == first {
			rotate()
		}
	})
	reader.yields(reader.a.Scan(), "p1=1 p2=2")
}

func TestReaderOfABackupThatIsReplaced(t *testing.T) {
	for at, calls := 1, 1; at <= calls; at++ {
		r := newRig(t)
		r.put(r.a, "p", 1, 1)
		r.put(r.b, "p", 1, 1)
		r.backUp()
		r.put(r.a, "p", 1, 2)
		r.put(r.b, "p", 1, 2)
		calls = 0
		reader := r.openAmid(func(crashfs.Op) {
			calls++
			if calls == at {
				r.backUp()
			}
		}, inFolder(backupDir))
		same(t, try(reader.a.Get(ctx, "p", 1)).in(t), try(reader.b.Get(ctx, "p", 1)).in(t))
	}
}

func TestReaderDoesNotTakeALostFileForTheWritersWork(t *testing.T) {
	r := newRig(t)
	r.put(r.a, "p", 1, 1)
	r.flush()
	for c := 2; c <= 4; c++ {
		r.rotate()
		r.put(r.a, "p", c, c)
	}
	files := append(r.files(".sst"), r.files(".log")...)
	same(t, len(files), 4)
	for _, file := range files {
		t.Run(fmt.Sprint("without ", path.Base(file)), func(t *testing.T) {
			disk := r.fs.Kill()
			succeeds(t, disk.Remove(file))
			fails(t, r.twin(disk, readOnly).open(), engine.ErrCorrupt, file)
			same(t, disk.OpenFiles(), 0)
		})
	}
}

// The reader finds a manifest that the writer then takes back, and follows with as many
// changes of schema as that one had.
func TestReaderDoesNotMixAChangeThatWasTakenBackWithLaterCommits(t *testing.T) {
	r := newRig(t)
	r.put(r.a, "p", 1, 1)
	r.fs.SetHook(func(op crashfs.Op) error {
		if op.Kind == crashfs.SyncDir {
			return crashfs.ErrInjected
		}
		return nil
	})
	r.is(r.db.Truncate(ctx, "a"), engine.ErrOutcomeUnknown)
	goOn := sync.OnceFunc(func() { r.put(r.a, "p", 2, 2); r.ok(r.db.Truncate(ctx, "b")) })
	reader := r.openAmid(func(op crashfs.Op) {
		if op.Kind == crashfs.Read && path.Ext(op.Name) == ".log" {
			goOn()
		}
	})
	reader.yields(reader.a.Scan(), "p1=1 p2=2")
}
