package engine_test

import (
	"io/fs"
	"path"
	"testing"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/testing/crashfs"
)

func TestMovedFolderTakesTheWritesAndItsSuccessorNone(t *testing.T) {
	r := newRig(t, tinyFiles)
	r.put(r.a, "p", 1, 10)
	r.ok(r.fs.MoveFolder(rigDir, "moved"))
	r.visit(r.fs, func(successor *rig) { successor.fill(successor.b, "q", 1) })

	r.fs.SetHook(func(op crashfs.Op) error {
		// A file that was open before the move is closed by its old name.
		inSuccessor := op.Name == rigDir || path.Dir(op.Name) == rigDir
		if inSuccessor && op.Kind != crashfs.Close {
			t.Errorf("the other database was touched: %v", op)
		}
		return nil
	})
	r.flush()
	r.put(r.a, "p", 2, 20)
	r.compact()
	r.ok(r.db.Close())
	r.fs.SetHook(nil)

	r.fs.RemoveFolder(rigDir)
	r.ok(r.fs.MoveFolder("moved", rigDir))
	r.crash()
	r.holds(r.a, "p1=10 p2=20")
}

func TestRemovedFolderFailsByName(t *testing.T) {
	for name, prepare := range map[string]func(*rig){
		"with a log":    func(r *rig) { r.put(r.a, "p", 1, 10) },
		"without a log": func(*rig) {},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			prepare(r)
			r.fs.RemoveFolder(rigDir)
			r.visit(r.fs, func(*rig) {}) // another database takes the name
			checkFailsAsRemoved(t, r.db, r.a, rigDir)
			same(t, r.fs.OpenFiles(), 0)
		})
	}
}

func checkFailsAsRemoved(t *testing.T, db *engine.DB, table items, dir string) {
	t.Helper()
	fails(t, db.Sync(ctx), fs.ErrNotExist, dir, "removed")
	for c := range 2 {
		fails(t, table.Put(ctx, item{P: "late", C: c}), fs.ErrNotExist, dir, "removed")
	}
	fails(t, db.Sync(ctx), fs.ErrNotExist, dir, "removed")
	fails(t, db.Close(), fs.ErrNotExist, dir, "removed")
}

func TestEmptiedFolderFailsByName(t *testing.T) {
	r := newRig(t)
	r.put(r.a, "p", 1, 10)
	r.flush()
	r.put(r.a, "p", 2, 20)
	for _, name := range try(r.fs.List(rigDir)).in(r) {
		r.ok(r.fs.Remove(path.Join(rigDir, name)))
	}
	checkFailsAsRemoved(t, r.db, r.a, rigDir)
}

func TestRemovedManifestIsWrittenAgain(t *testing.T) {
	r := newRig(t)
	r.put(r.a, "p", 1, 10)
	r.flush()
	r.put(r.a, "p", 2, 20)
	r.ok(r.fs.Remove(path.Join(rigDir, "MANIFEST")))
	r.is(r.db.Sync(ctx), fs.ErrNotExist, "MANIFEST")
	r.reopen()
	r.holds(r.a, "p1=10 p2=20")
}

func TestRemovedLogLosesNoCommit(t *testing.T) {
	r := newRig(t)
	r.put(r.a, "p", 1, 10)
	r.ok(r.fs.Remove(r.files(".log")[0]))
	r.is(r.a.Put(ctx, item{P: "p", C: 2, V: 20}), engine.ErrOutcomeUnknown, "removed")
	r.ok(r.db.Sync(ctx))
	r.crash()
	r.holds(r.a, "p1=10 p2=20")
}

func TestRemovedLockAdmitsNoSecondWriter(t *testing.T) {
	r := newRig(t)
	r.ok(r.fs.Remove(path.Join(rigDir, "LOCK")))
	r.is(r.twin(r.fs).open(), engine.ErrLocked)
	r.reopen()
}

func TestRestoreIntoTheFolderOfARunningWriterIsLeftAlone(t *testing.T) {
	r := newRig(t)
	r.put(r.a, "p", 1, 10)
	r.ok(errOf(r.db.Backup(ctx, backupDir)))
	r.put(r.a, "p", 2, 20)
	r.compact()
	for _, name := range try(r.fs.List(rigDir)).in(r) {
		r.ok(r.fs.Remove(path.Join(rigDir, name)))
	}
	for _, name := range try(r.fs.List(backupDir)).in(r) {
		r.ok(r.fs.WriteFile(path.Join(rigDir, name), try(r.fs.ReadFile(path.Join(backupDir, name))).in(r)))
	}
	checkFailsAsRemoved(t, r.db, r.a, rigDir)
	r.ok(r.open())
	r.holds(r.a, "p1=10")
}
