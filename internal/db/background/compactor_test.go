package background_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/ringstone/ringstone/compaction"
	"github.com/ringstone/ringstone/internal/base/memory"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/format/manifest"
	"github.com/ringstone/ringstone/internal/testing/crashfs"
	"github.com/ringstone/ringstone/internal/testing/storetest"
)

func TestStepMergesAFullLevelAndThenFindsNoWork(t *testing.T) {
	db := storetest.Open(t)
	table := db.CreateTable("t")
	fillLevel(db, table)

	for _, want := range []bool{true, false} {
		worked, err := db.Compactor.Step(t.Context())
		if worked != want || err != nil {
			t.Fatalf("Step returned %v, %v; want %v", worked, err, want)
		}
	}

	db.ExpectSSTables(1)
	db.Expect(table, first, second)
}

func TestStepKeepsNoFlushedMemtable(t *testing.T) {
	db := storetest.Open(t)
	table := db.CreateTable("t")
	fillLevel(db, table)
	db.Put(table, first)
	used := func() int64 {
		total, cache := db.Budget.Usage()
		return total - cache
	}
	var freed int64
	merging := false
	db.Disk.SetHook(func(op crashfs.Op) error {
		if !merging && op.Kind == crashfs.Create {
			merging = true
			before := used()
			db.Flush()
			freed = before - used()
		}
		return nil
	})
	_, err := db.Compactor.Step(t.Context())
	storetest.Must(t, err)
	if freed < memory.ChunkSize/2 {
		t.Errorf("a flush during the step freed %d bytes", freed)
	}
}

func TestSmallStepsShareOneManifest(t *testing.T) {
	db := storetest.Open(t)
	fillLevel(db, db.CreateTable("a"))
	fillLevel(db, db.CreateTable("b"))
	before := db.Disk.Count(crashfs.Rename)

	_, err := db.Compactor.Step(t.Context())
	storetest.Must(t, err)

	db.ExpectSSTables(2)
	if manifests := db.Disk.Count(crashfs.Rename) - before; manifests != 1 {
		t.Errorf("%d manifests were written", manifests)
	}
}

func TestTableThatFailsDoesNotKeepAnotherFromItsStep(t *testing.T) {
	db := storetest.Open(t)
	failing := db.CreateTable("failing")
	sound := db.CreateTable("sound")
	fillLevel(db, failing)
	fillLevel(db, sound)
	duringNextJob(db, func() error { return crashfs.ErrInjected })

	worked, err := db.Compactor.Step(t.Context())

	if !worked || !errors.Is(err, crashfs.ErrInjected) {
		t.Errorf("Step returned %v, %v", worked, err)
	}
	expectRuns(t, db, failing, compaction.Fanout)
	expectRuns(t, db, sound, 1)
}

func TestCompactRangeLeavesNoFileThatHeldItsKeys(t *testing.T) {
	db := storetest.Open(t)
	table := db.CreateTable("t")
	db.Put(table, first, second)
	db.Flush()
	db.Commit(storetest.DeletePartition(t, table, first.Partition))
	db.Flush()
	inputs := db.SSTables()

	storetest.Must(t, db.Compactor.CompactRange(t.Context(), table, storetest.Partition(first.Partition)))

	for _, name := range db.SSTables() {
		if slices.Contains(inputs, name) {
			t.Errorf("%s is still there", name)
		}
	}
	db.Expect(table, second)
}

func TestCompactionKeepsATombstoneThatAWriteMadeMeanwhileNeeds(t *testing.T) {
	for name, flushed := range map[string]bool{"in a memtable": false, "in a new SSTable": true} {
		t.Run(name, func(t *testing.T) {
			db := storetest.Open(t)
			table := createTableWithoutGrace(t, db)
			db.Put(table, first, second)
			db.Flush()
			db.Commit(storetest.DeleteRow(t, table, first.Partition, first.Clustering))
			db.Flush()
			db.Advance(time.Millisecond)
			duringNextJob(db, func() error {
				err := putBackdated(t, db, table, first)
				if flushed {
					db.Flush()
				}
				return err
			})

			storetest.Must(t, db.Compactor.CompactRange(t.Context(), table, row.Everything))

			db.Expect(table, second)
		})
	}
}

func TestCompactionDoesNotBringBackKeysExcisedMeanwhile(t *testing.T) {
	db := storetest.Open(t)
	table := db.CreateTable("t")
	fillLevel(db, table)
	duringNextJob(db, func() error { return excise(t, db, table, row.Everything) })

	worked, err := db.Compactor.Step(t.Context())

	if !worked || err != nil {
		t.Errorf("Step returned %v, %v; a stale step is not a failure, and calls for another", worked, err)
	}
	db.Expect(table)
	db.ExpectSSTables(0)
}

// excise takes keys out of a table's SSTables, as the drop of a range does.
func excise(t *testing.T, db *storetest.DB, table uint32, keys row.Range) error {
	return db.Catalog.Change(t.Context(), func(v *version.Version) (version.Change, error) {
		rest := v.Table(table).Excise(keys)
		change := version.Change{Tables: v.With(rest), Flags: manifest.FreesSpace}
		for sst := range rest.SSTs {
			change.Excised = append(change.Excised, sst.Number)
		}
		return change, nil
	})
}
