package version_test

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/format/manifest"
	"github.com/ringstone/ringstone/internal/testing/crashfs"
	"github.com/ringstone/ringstone/internal/testing/storetest"
	"github.com/ringstone/ringstone/sstable"
)

var someRow = storetest.Row{Partition: 1, Value: 10}

// openWithSSTable returns a store whose one table has one SSTable, and that file's path.
func openWithSSTable(t *testing.T) (db *storetest.DB, id uint32, path string) {
	t.Helper()
	db = storetest.Open(t)
	id = db.CreateTable("t")
	db.Put(id, someRow)
	db.Flush()
	return db, id, db.Current.Peek().Table(id).Runs[0].SSTs[0].Path
}

func exists(db *storetest.DB, path string) bool { return db.Disk.SameFile(path, path) }

// dropAll decides on a version with no tables.
func dropAll(*version.Version) (version.Change, error) {
	return version.Change{Tables: []*version.Table{}}, nil
}

// failAfterRename fails the sync that follows the next rename, so that a crash may leave either manifest.
func failAfterRename(db *storetest.DB) {
	db.Disk.SetHook(func(op crashfs.Op) error {
		if op.Kind == crashfs.Rename {
			db.Disk.SetHook(crashfs.FailOnce(1, crashfs.SyncDir))
		}
		return nil
	})
}

func TestChangeIsDurableBeforeItIsVisible(t *testing.T) {
	db, id, _ := openWithSSTable(t)
	db.Disk.SetHook(func(op crashfs.Op) error {
		if op.Kind == crashfs.SyncDir && db.Current.Peek().Table(id) == nil {
			t.Error("reads see the change before its manifest is synced")
		}
		return nil
	})

	must(t, db.Versions.Apply(dropAll))
	db.Disk.SetHook(nil)

	if db.Current.Peek().Table(id) != nil || db.Recover(0).Current.Peek().Table(id) != nil {
		t.Error("the table is still there, now or after a power loss")
	}
}

func TestFailedChangeIsInvisibleAndItsFilesAreDiscarded(t *testing.T) {
	db := storetest.Open(t)
	id := db.CreateTable("t")
	db.Put(id, someRow)
	var added string
	db.Disk.SetHook(func(op crashfs.Op) error {
		if _, ok := sstable.ParseName(filepath.Base(op.Name)); ok {
			added = op.Name
		}
		if op.Kind == crashfs.Create && filepath.Base(op.Name) == manifest.DraftName {
			return crashfs.ErrInjected
		}
		return nil
	})

	if err := db.Flusher.Flush(t.Context()); !errors.Is(err, crashfs.ErrInjected) {
		t.Fatalf("Flush returned %v", err)
	}

	if len(db.Current.Peek().Table(id).Runs) > 0 || exists(db, added) {
		t.Errorf("%s is in the version, or still on disk", added)
	}
}

func TestFileThatAnUncertainManifestListsStaysUntilTheNextManifest(t *testing.T) {
	db := storetest.Open(t)
	id := db.CreateTable("t")
	db.Put(id, someRow)
	failAfterRename(db)

	if err := db.Flusher.Flush(t.Context()); !errors.Is(err, manifest.ErrUncertain) {
		t.Fatalf("Flush returned %v", err)
	}
	orphan := filepath.Join(storetest.Dir, sstable.Name(db.Versions.LastFile.Load()))
	if !exists(db, orphan) {
		t.Fatalf("%s is gone, though a manifest lists it", orphan)
	}

	must(t, db.Versions.Rewrite())
	if exists(db, orphan) {
		t.Errorf("%s is still there", orphan)
	}
	db.Recover(0).Expect(id, someRow)
}

func TestUnloggedChangeThatMayBeOnDiskIsUndoneByRewrite(t *testing.T) {
	db, id, _ := openWithSSTable(t)
	failAfterRename(db)

	err := db.Catalog.Change(t.Context(), dropAll) // calls ApplyUnlogged under the commit lock
	if !errors.Is(err, errs.ErrOutcomeUnknown) || !db.Versions.Uncertain() {
		t.Fatalf("the change returned %v, and Uncertain %v", err, db.Versions.Uncertain())
	}
	db.Expect(id, someRow)

	must(t, db.Versions.Rewrite())
	if db.Versions.Uncertain() {
		t.Error("still uncertain after Rewrite")
	}
	db.Recover(0).Expect(id, someRow)
}

func TestNumbersAreNotGivenOutAgainAfterRecovery(t *testing.T) {
	db := storetest.Open(t)
	file := db.Versions.NewFileNumber()
	id := db.Versions.NextTableID()
	db.Versions.ReserveTableID(id)
	must(t, db.Versions.Rewrite())

	recovered := db.Recover(0).Versions

	if next := recovered.NewFileNumber(); next <= file {
		t.Errorf("file %d follows %d", next, file)
	}
	if next := recovered.NextTableID(); next <= id {
		t.Errorf("table %d follows %d", next, id)
	}
}

func TestNewManifestDoesNotHideThatTheFolderWasEmptied(t *testing.T) {
	db, _, path := openWithSSTable(t)
	must(t, db.Disk.Remove(path))
	must(t, db.Disk.Remove(filepath.Join(storetest.Dir, manifest.Name)))

	if err := db.Versions.Rewrite(); !errors.Is(err, env.ErrRemoved) {
		t.Errorf("Rewrite returned %v", err)
	}
	if err := db.Versions.CheckFolder(); !errors.Is(err, env.ErrRemoved) {
		t.Errorf("CheckFolder returned %v", err)
	}
}
