package version_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/testing/crashfs"
	"github.com/ringstone/ringstone/internal/testing/storetest"
)

func TestImmutablesAreQueuedOldestFirstAndReadNewestFirst(t *testing.T) {
	db := storetest.Open(t)
	id := db.CreateTable("t")
	for range 2 {
		db.Put(id, someRow)
		must(t, db.Pipeline.Rotate(t.Context()))
	}

	var generations []uint64
	for _, m := range db.Current.Peek().Memtables {
		generations = append(generations, m.Generation)
	}
	if !slices.Equal(generations, []uint64{3, 2, 1}) {
		t.Errorf("reads see the memtables %v", generations)
	}
	oldest := db.Current.OldestImmutable().Memtable.Generation
	newest := db.Current.NewestImmutable().Memtable.Generation
	if oldest != 1 || newest != 2 || db.Current.ImmutableCount() != 2 {
		t.Errorf("%d immutables are queued, from %d to %d", db.Current.ImmutableCount(), oldest, newest)
	}
}

func TestFlushedMemtableLeavesTheReadStateAsItsFileEnters(t *testing.T) {
	db := storetest.Open(t)
	id := db.CreateTable("t")
	db.Put(id, someRow)
	expectOneSource := func() {
		var sources version.Sources
		db.Current.Peek().ReadPoint().Sources(id, &sources)
		if len(sources.Memtables)+len(sources.Runs) != 1 {
			t.Fatalf("the row is in %d memtables and %d sorted runs", len(sources.Memtables), len(sources.Runs))
		}
	}
	db.Versions.BeforePublish = func(*version.Version) { expectOneSource() }
	db.Versions.AfterPublish = expectOneSource

	db.Flush()
}

func TestPinVisibleLeavesOutACommitThatWaitsForItsSync(t *testing.T) {
	db := storetest.Open(t)
	id := db.CreateTable("t")
	db.Put(id, someRow)
	lastCommit := func(pin func() (version.ReadPoint, error)) uint32 {
		point, err := pin()
		must(t, err)
		defer point.Unpin()
		return point.CommitID().Commit
	}
	var all, visible uint32
	db.Disk.SetHook(func(op crashfs.Op) error {
		if op.Kind == crashfs.Sync {
			all = lastCommit(db.Current.Pin)
			visible = lastCommit(db.Current.PinVisible)
		}
		return nil
	})

	db.Put(id, someRow)
	db.Disk.SetHook(nil)

	if all != visible+1 {
		t.Errorf("during the sync, Pin saw commit %d and PinVisible %d", all, visible)
	}
}

func TestClosedCurrentRefusesPins(t *testing.T) {
	db := storetest.Open(t)
	must(t, db.Close())

	if _, err := db.Current.Pin(); !errors.Is(err, errs.ErrClosed) {
		t.Errorf("Pin returned %v", err)
	}
	if _, err := db.Current.Version(); !errors.Is(err, errs.ErrClosed) {
		t.Errorf("Tables returned %v", err)
	}
}
