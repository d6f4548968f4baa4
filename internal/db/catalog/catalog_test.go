package catalog_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/format/batch"
	"github.com/ringstone/ringstone/internal/testing/crashfs"
	"github.com/ringstone/ringstone/internal/testing/storetest"
	"github.com/ringstone/ringstone/wal"
)

// crashes is how many outcomes of a power loss a test tries.
const crashes = 8

func TestCreateRefusesANameThatIsTaken(t *testing.T) {
	db := storetest.Open(t)
	db.CreateTable("t")
	storetest.ExpectError(t, db.Catalog.Create(t.Context(), storetest.Definition("t")), errs.ErrTableExists)
}

func TestTableMadeAgainHasANewIDAndNoRows(t *testing.T) {
	db := storetest.Open(t)
	old := db.CreateTable("t")
	db.Put(old, storetest.Row{Value: 1})
	storetest.Must(t, db.Catalog.Drop(t.Context(), []uint32{old}))

	db = db.Recover(0)
	table := db.CreateTable("t")
	if table == old {
		t.Errorf("id %d was given out twice", old)
	}
	db.Expect(table)
}

func TestChangeMakesEarlierCommitsDurable(t *testing.T) {
	db := storetest.Open(t)
	table := db.CreateTable("t")
	unsynced := storetest.Row{Value: 1}
	storetest.Must(t, db.Pipeline.Commit(t.Context(), storetest.Puts(t, table, unsynced), wal.Written))
	storetest.Must(t, db.Catalog.EnableUserTimestamps(t.Context(), table))
	for seed := range uint64(crashes) {
		t.Log("seed", seed)
		db.Recover(seed).Expect(table, unsynced)
	}
}

func TestTruncateKeepsItsPlaceAmongTheCommitsInTheWAL(t *testing.T) {
	db := storetest.Open(t)
	table := db.CreateTable("t")
	db.Put(table, storetest.Row{Partition: 1})
	db.Flush()
	db.Put(table, storetest.Row{Partition: 2})
	storetest.Must(t, db.Catalog.Truncate(t.Context(), table))
	after := storetest.Row{Partition: 3}
	db.Put(table, after)

	db.Expect(table, after)
	db.Recover(0).Expect(table, after)
}

func TestDropForgetsAllOfItsTablesOrNone(t *testing.T) {
	db := storetest.Open(t)
	kept := db.CreateTable("kept")
	gone := db.CreateTable("gone")
	storetest.Must(t, db.Catalog.Drop(t.Context(), []uint32{gone}))

	err := db.Catalog.Drop(t.Context(), []uint32{kept, gone})
	storetest.ExpectError(t, err, errs.ErrNoTable)
	if !strings.Contains(err.Error(), `"gone"`) {
		t.Errorf("the error does not name the dropped table: %v", err)
	}
	if db.Current.Peek().Table(kept) == nil {
		t.Error("a drop that failed took a table")
	}
}

func TestOnlyAChangeThatTheCallerAskedForHasAnUnknownOutcome(t *testing.T) {
	// The folder's sync fails after the manifest's rename, so a crash may leave either manifest.
	openFailing := func() (*storetest.DB, uint32) {
		db := storetest.Open(t)
		table := db.CreateTable("t")
		db.Disk.SetHook(func(op crashfs.Op) error {
			if op.Kind == crashfs.Rename {
				db.Disk.SetHook(crashfs.FailFrom(1, crashfs.SyncDir))
			}
			return nil
		})
		return db, table
	}
	db, table := openFailing()
	storetest.ExpectError(t, db.Catalog.Truncate(t.Context(), table), errs.ErrOutcomeUnknown)

	db, table = openFailing()
	err := db.Catalog.EnableUserTimestamps(t.Context(), table)
	storetest.ExpectError(t, err, crashfs.ErrInjected)
	if errors.Is(err, errs.ErrOutcomeUnknown) {
		t.Errorf("the write that needed user timestamps has not happened, yet: %v", err)
	}
}

func TestForgetPurgesAdmitsABackdatedWrite(t *testing.T) {
	db := storetest.Open(t)
	table := db.CreateTable("t")
	db.Put(table, storetest.Row{Partition: 1})
	db.Flush()
	db.Commit(storetest.DeletePartition(t, table, 1))
	storetest.Must(t, db.CompactRange(t.Context(), table, row.Everything))

	backdated := storetest.Row{Partition: 1, Value: 7}
	write := func() error {
		stamp := row.Pending
		stamp.Time = 1
		b := new(batch.Batch)
		storetest.AddPut(t, b, table, backdated, stamp)
		return db.Pipeline.Commit(t.Context(), b, wal.Synced)
	}
	storetest.ExpectError(t, write(), errs.ErrTimestamp)
	storetest.Must(t, db.Catalog.ForgetPurges(t.Context(), []uint32{table}))
	storetest.Must(t, write())
	db.Expect(table, backdated)
}
