package move_test

import (
	"errors"
	"path/filepath"
	"testing"
	"time"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/testing/crashfs"
	"github.com/ringstone/ringstone/internal/testing/storetest"
)

// An import moves its tables' timestamps past those of the parcel. These tests check that it does
// so if, and only if, it takes effect.

// parcelFromAhead returns a parcel of the moving row, written a minute ahead of a new database's clock.
func parcelFromAhead(t *testing.T) []byte {
	t.Helper()
	source, table := openWith(t)
	source.Advance(time.Minute)
	source.Put(table, moving)
	exported, _ := export(t, source)
	return exported
}

// parcelOfPurgeFromAhead returns a parcel with no rows. It tells of a delete, since purged, that was
// made a minute ahead of a new database's clock.
func parcelOfPurgeFromAhead(t *testing.T) []byte {
	t.Helper()
	source, table := openWith(t, moving)
	source.Flush()
	source.Advance(time.Minute)
	source.Commit(storetest.DeletePartition(t, table, 1))
	storetest.Must(t, source.CompactRange(t.Context(), table, row.Everything))
	source.ExpectSSTables(0)
	exported, _ := export(t, source)
	return exported
}

// failImport runs an import whose manifest cannot be created.
func failImport(t *testing.T, db *storetest.DB, exported []byte) {
	t.Helper()
	db.Disk.SetHook(func(op crashfs.Op) error {
		if op.Kind == crashfs.Create && filepath.Base(op.Name) == "MANIFEST.new" {
			return crashfs.ErrInjected
		}
		return nil
	})
	defer db.Disk.SetHook(nil)
	err := importParcel(t, db, exported)
	storetest.ExpectError(t, err, crashfs.ErrInjected)
	if errors.Is(err, errs.ErrOutcomeUnknown) {
		t.Fatalf("got %v, want a certain failure", err)
	}
}

// leaveImportInDoubt runs an import whose manifest is renamed into place, but not synced.
func leaveImportInDoubt(t *testing.T, db *storetest.DB, exported []byte) {
	t.Helper()
	renamed := false
	db.Disk.SetHook(func(op crashfs.Op) error {
		if op.Kind == crashfs.Rename {
			renamed = true
		}
		if renamed && op.Kind == crashfs.SyncDir {
			return crashfs.ErrInjected
		}
		return nil
	})
	defer db.Disk.SetHook(nil)
	storetest.ExpectError(t, importParcel(t, db, exported), errs.ErrOutcomeUnknown)
}

func TestFailedImportDoesNotLetAnOlderDeleteWin(t *testing.T) {
	tests := []struct {
		name   string
		parcel func(*testing.T) []byte
		fail   func(*testing.T, *storetest.DB, []byte)
	}{
		{"rows", parcelFromAhead, failImport},
		{"rows, in doubt", parcelFromAhead, leaveImportInDoubt},
		{"a purge", parcelOfPurgeFromAhead, failImport},
		{"a purge, in doubt", parcelOfPurgeFromAhead, leaveImportInDoubt},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			target, table := openWith(t)
			test.fail(t, target, test.parcel(t))

			// By the two clocks, this delete is a minute older than the parcel's row.
			target.Commit(storetest.DeletePartition(t, table, 1))
			storetest.Must(t, importParcel(t, target, parcelFromAhead(t)))
			target.Expect(table, moving)
		})
	}
}

func TestWriteAfterAnImportWinsEvenAfterACrash(t *testing.T) {
	target, table := openWith(t)
	storetest.Must(t, importParcel(t, target, parcelFromAhead(t)))
	for _, db := range []*storetest.DB{target.Recover(0), target} {
		db.Expect(table, moving)
		db.Commit(storetest.DeletePartition(t, table, 1))
		db.Expect(table)
	}
}

func TestWriteAfterAnImportIsNewerThanThePurgesOfItsSource(t *testing.T) {
	target, table := openWith(t)
	storetest.Must(t, importParcel(t, target, parcelOfPurgeFromAhead(t)))
	for _, db := range []*storetest.DB{target.Recover(0), target} {
		db.Put(table, moving)
		purgedUpTo := db.Current.Peek().Table(table).Purged.Map.Newest()
		if written := db.Timestamps.Newest(); written <= purgedUpTo {
			t.Errorf("a write has the timestamp %d, want one above %d", written, purgedUpTo)
		}
	}
}

func TestWriteWinsOverAnImportThatACrashBroughtAbout(t *testing.T) {
	target, table := openWith(t)
	leaveImportInDoubt(t, target, parcelFromAhead(t))
	// This stands for the rename reaching the disk after all.
	storetest.Must(t, target.Disk.SyncDir(storetest.Dir))

	recovered := target.Recover(0)
	recovered.Expect(table, moving)
	recovered.Commit(storetest.DeletePartition(t, table, 1))
	recovered.Expect(table)
}
