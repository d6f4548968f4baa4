package background_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/ringstone/ringstone/internal/testing/crashfs"
	"github.com/ringstone/ringstone/internal/testing/storetest"
)

func TestFlushReplacesTheWALSegmentWithARunForEachTableWritten(t *testing.T) {
	db := storetest.Open(t)
	written := db.CreateTable("written")
	quiet := db.CreateTable("quiet")
	db.Put(written, first)
	segment := db.Segments()[0]

	db.Flush()

	expectRuns(t, db, written, 1)
	expectRuns(t, db, quiet, 0)
	if slices.Contains(db.Segments(), segment) {
		t.Errorf("%s is still there", segment)
	}
	db.Expect(written, first)
}

func TestPowerLossAtAnyPointOfAFlushLosesNothing(t *testing.T) {
	db := storetest.Open(t)
	table := db.CreateTable("t")
	db.Put(table, first)
	db.Disk.SetHook(func(op crashfs.Op) error {
		if !op.Kind.Mutates() {
			return nil
		}
		for seed := range uint64(3) {
			t.Logf("power loss before %v, seed %d", op, seed)
			recovered := db.Recover(seed)
			recovered.Expect(table, first)
			storetest.Must(t, recovered.Close())
		}
		return nil
	})
	db.Flush()
	db.Disk.SetHook(nil)
}

func TestFailedFlushKeepsItsMemtableAndLeavesNoFile(t *testing.T) {
	db := storetest.Open(t)
	tables := []uint32{db.CreateTable("a"), db.CreateTable("b")}
	for _, table := range tables {
		db.Put(table, first)
	}
	duringNextJob(db, func() error {
		duringNextJob(db, func() error { return crashfs.ErrInjected }) // the second table's file
		return nil
	})

	if err := db.Flusher.Flush(t.Context()); !errors.Is(err, crashfs.ErrInjected) {
		t.Fatalf("Flush returned %v", err)
	}
	db.ExpectSSTables(0)

	db.Flush()
	for _, table := range tables {
		expectRuns(t, db, table, 1)
		db.Expect(table, first)
	}
}

func TestFlushDiscardsTheFileOfATableTruncatedMeanwhile(t *testing.T) {
	db := storetest.Open(t)
	table := db.CreateTable("t")
	db.Put(table, first)
	duringNextJob(db, func() error { return db.Catalog.Truncate(t.Context(), table) })

	db.Flush()

	db.Expect(table)
	db.ExpectSSTables(0)
}

func TestFlushKeepsATombstoneThatAWriteMadeMeanwhileNeeds(t *testing.T) {
	db := storetest.Open(t)
	table := createTableWithoutGrace(t, db)
	db.Put(table, second)
	db.Commit(storetest.DeleteRow(t, table, first.Partition, first.Clustering))
	db.Advance(time.Millisecond)
	duringNextJob(db, func() error { return putBackdated(t, db, table, first) })

	db.Flush()

	db.Expect(table, second)
	db.ExpectSSTables(1)
}

func TestExclusiveFlushesOnlyIfItMust(t *testing.T) {
	db := storetest.Open(t)
	table := db.CreateTable("t")
	db.Put(table, first)
	for _, c := range []struct {
		mustFlush bool
		runs      int
	}{{mustFlush: false, runs: 0}, {mustFlush: true, runs: 1}} {
		err := db.Flusher.Exclusive(t.Context(), func() bool { return c.mustFlush }, func() error {
			expectRuns(t, db, table, c.runs)
			db.Pipeline.TryExclusive(func() { t.Error("commits are not stopped") })
			return nil
		})
		storetest.Must(t, err)
	}
}
