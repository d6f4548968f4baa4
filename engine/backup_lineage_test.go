package engine_test

import (
	"errors"
	"testing"
	"testing/synctest"

	"github.com/ringstone/ringstone/engine"
)

// restore makes dir of a backup, as the documentation says, and goes on with that database.
func (r *rig) restore(backup, dir string) {
	r.Helper()
	r.visit(r.fs, func(from *rig) { r.ok(errOf(from.db.Backup(ctx, dir))) }, inFolder(backup), readOnly)
	r.useFolder(dir)
}

// useFolder closes the database, and opens the one in dir.
func (r *rig) useFolder(dir string) {
	r.Helper()
	r.settings = []setting{inFolder(dir)}
	r.reopen()
}

// keepsNewer checks that the backup in dir is refused, and left as it was.
func (r *rig) keepsNewer(backUp func(string) error, dir string) {
	r.Helper()
	before := r.folder(dir)
	err := backUp(dir)
	r.is(err, engine.ErrInvalid, dir, "commits that this database lacks")
	r.is(err, engine.ErrNewerBackup)
	same(r, r.folder(dir), before)
}

func TestOlderRestoreDoesNotReplaceANewerBackup(t *testing.T) {
	for name, later := range map[string]func(*rig){
		"commit":           func(r *rig) { r.put(r.a, "p", 2, 2) },
		"change of schema": func(r *rig) { r.ok(r.db.Truncate(ctx, "b")) },
	} {
		t.Run(name, func(t *testing.T) {
			eachKindOfBackup(t, func(r *rig, backUp func(string) error) {
				r.put(r.a, "p", 1, 1)
				r.ok(backUp("older"))
				later(r)
				r.ok(backUp(backupDir))

				r.restore("older", "restored")
				r.keepsNewer(backUp, backupDir)
				for v := range 5 { // until it has more commits and more changes than the backup
					r.put(r.a, "p", 3, v)
					r.keepsNewer(backUp, backupDir)
					r.ok(r.db.Truncate(ctx, "b"))
					r.keepsNewer(backUp, backupDir)
					r.ok(backUp("older"))
				}
				r.visit(r.fs.Crash(0), func(r *rig) {
					r.is(errOf(r.db.Backup(ctx, backupDir)), engine.ErrNewerBackup)
				}, inFolder("restored"), readOnly)

				r.ok(errOf(r.db.BackupWith(ctx, backupDir, engine.BackupOptions{DiscardNewer: true})))
				r.backupHolds("p1=1 p3=4")
				r.put(r.a, "p", 3, 5)
				r.ok(backUp(backupDir))
			})
		})
	}
}

func TestOriginalDoesNotReplaceABackupOfItsRestore(t *testing.T) {
	eachKindOfBackup(t, func(r *rig, backUp func(string) error) {
		r.ok(backUp(backupDir))
		r.restore(backupDir, "restored")
		r.put(r.a, "p", 1, 1)
		r.ok(backUp(backupDir))

		r.useFolder(rigDir)
		for v := range 3 {
			r.keepsNewer(backUp, backupDir)
			r.put(r.a, "p", 2, v)
		}
	})
}

// Each generation is restored twice, and the two then take as many commits.
func TestRestoresOfOneBackupAreToldApart(t *testing.T) {
	eachKindOfBackup(t, func(r *rig, backUp func(string) error) {
		r.ok(backUp("first"))
		r.ok(backUp(backupDir))
		for _, generation := range []string{"a", "b", "c"} {
			r.restore(backupDir, generation+"-left")
			r.put(r.a, "p", 1, 1)
			r.ok(backUp(generation + "-backup"))

			r.restore(backupDir, generation+"-right")
			r.put(r.a, "p", 1, 2)
			r.keepsNewer(backUp, generation+"-backup")
			r.ok(backUp(backupDir))
		}
		r.ok(backUp("first"))
	})
}

func TestDiscardNewerReplacesOnlyBackupsOfTheDatabase(t *testing.T) {
	r := newRig(t)
	r.visit(r.fs, func(other *rig) { r.ok(other.db.Checkpoint(ctx, "others")) }, inFolder("other"))
	options := engine.BackupOptions{DiscardNewer: true}
	r.is(errOf(r.db.BackupWith(ctx, "other", options)), engine.ErrInvalid, "not a backup")
	r.is(errOf(r.db.BackupWith(ctx, "others", options)), engine.ErrInvalid, "another database")
}

func TestBackupHasEveryCommitThatItCounts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.put(r.a, "p", 1, 1)
		syncs := r.holdSyncs()
		put := start(func() error { return r.a.Put(ctx, item{P: "p", C: 2, V: 2}) })
		backedUp := start(func() error { return errOf(r.db.Backup(ctx, "older")) })
		close(syncs)
		r.ok(errors.Join(<-put, <-backedUp))
		r.ok(errOf(r.db.Backup(ctx, backupDir)))

		r.restore("older", "restored")
		if _, err := r.db.Backup(ctx, backupDir); !errors.Is(err, engine.ErrNewerBackup) {
			r.ok(err)
		}
		r.backupHolds("p1=1 p2=2")
	})
}
