package store_test

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/store"
	"github.com/ringstone/ringstone/internal/format/manifest"
	"github.com/ringstone/ringstone/internal/testing/crashfs"
	"github.com/ringstone/ringstone/internal/testing/storetest"
	"github.com/ringstone/ringstone/sstable"
)

func TestOpenDeletesAnUnlistedSSTableAndDoesNotReuseItsNumber(t *testing.T) {
	const leftover = 99
	db := storetest.Open(t)
	storetest.Must(t, db.Disk.WriteFile(filepath.Join(storetest.Dir, sstable.Name(leftover)), []byte("half written")))

	recovered := db.Recover(0)

	if names := recovered.SSTables(); len(names) > 0 {
		t.Errorf("the folder still has %v", names)
	}
	if next := recovered.Versions.NewFileNumber(); next <= leftover {
		t.Errorf("the next file is number %d", next)
	}
}

func TestOpenThatCannotFlushServesReadsAndWritesOnceItCan(t *testing.T) {
	db := storetest.Open(t)
	table := db.CreateTable("t")
	db.Put(table, first)
	disk := db.Disk.Crash(0)
	disk.SetHook(failSSTables)

	recovered := storetest.Open(t, on(disk))
	recovered.Expect(table, first)

	disk.SetHook(nil)
	recovered.Put(table, second)
	storetest.Open(t, on(disk.Crash(0))).Expect(table, first, second)
}

func TestOpenThatFailsAtAnyCallReleasesItsFilesAndLosesNothing(t *testing.T) {
	db := storetest.Open(t)
	table := db.CreateTable("t")
	db.Put(table, first)
	db.Flush()
	db.Put(table, second)
	calls := db.Recover(0).Disk.Count()
	config := configFor(t, db.Disk)

	for call := 1; call <= calls; call++ {
		t.Logf("call %d fails", call)
		disk := db.Disk.Crash(0)
		disk.SetHook(crashfs.FailOnce(call))
		on(disk)(&config)
		if s, err := store.Open(config); err == nil {
			disk.SetHook(nil)
			storetest.Must(t, s.Close())
		}
		if open := disk.OpenFiles(); open > 0 {
			t.Fatalf("%d files are left open", open)
		}
		reopened := storetest.Open(t, on(disk.Crash(0)))
		reopened.Expect(table, first, second)
		storetest.Must(t, reopened.Close())
	}
}

func TestOpenDoesNotTakeAFolderThatLostItsManifestForANewOne(t *testing.T) {
	db := storetest.Open(t)
	db.Put(db.CreateTable("t"), first)
	storetest.Must(t, db.Close())
	storetest.Must(t, db.Disk.Remove(filepath.Join(storetest.Dir, manifest.Name)))

	if _, err := store.Open(configFor(t, db.Disk)); !errors.Is(err, errs.ErrCorrupt) {
		t.Errorf("Open returned %v", err)
	}
	if len(db.SSTables()) != 1 {
		t.Error("the SSTable is gone")
	}
}

func TestReadOnlyOpenIsASnapshotBesideTheOneWriter(t *testing.T) {
	db := storetest.Open(t)
	table := db.CreateTable("t")
	db.Put(table, first)
	db.Flush()
	db.Put(table, second)
	if _, err := store.Open(configFor(t, db.Disk)); !errors.Is(err, errs.ErrLocked) {
		t.Errorf("a second writer's Open returned %v", err)
	}

	reader := storetest.Open(t, on(db.Disk), readOnly)
	storetest.Must(t, db.Catalog.Truncate(t.Context(), table))
	storetest.Must(t, db.Close())

	reader.Expect(table, first, second)
	if err := reader.CompactRange(t.Context(), table, row.Everything); !errors.Is(err, errs.ErrReadOnly) {
		t.Errorf("CompactRange returned %v", err)
	}
}
