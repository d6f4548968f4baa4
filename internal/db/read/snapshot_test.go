package read_test

import (
	"errors"
	"testing"
	"time"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/read"
	"github.com/ringstone/ringstone/internal/testing/storetest"
)

// newSnapshot returns a snapshot that is closed when the test ends.
func newSnapshot(t *testing.T, db *storetest.DB) *read.Snapshot {
	t.Helper()
	snapshot, err := db.Reads.NewSnapshot()
	storetest.Must(t, err)
	t.Cleanup(snapshot.Close)
	return snapshot
}

func pinned(db *storetest.DB) read.Pinned { return db.Reads.Pinned(db.Current.Peek()) }

func TestSnapshotKeepsItsCommitAndItsClock(t *testing.T) {
	db := storetest.Open(t)
	table := db.CreateTable("t")
	expiring := storetest.Row{Partition: 1}
	later := storetest.Row{Partition: 2}
	db.PutExpiring(table, expiring, time.Minute)
	snapshot := newSnapshot(t, db)

	db.Put(table, later)
	db.Advance(2 * time.Minute)
	db.Expect(table, later)
	expectScan(t, openReader(t, db, table, snapshot), storetest.Everything(), expiring)
}

func TestClosedSnapshotRefusesNewReadsAndLetsOpenOnesFinish(t *testing.T) {
	db := storetest.Open(t)
	table := db.CreateTable("t")
	db.Put(table, rowsOf(1, 0, 2)...)
	snapshot := newSnapshot(t, db)
	underWay := openReader(t, db, table, snapshot)
	db.Flush()
	snapshot.Close()

	if _, err := new(read.Reader).Open(db.Reads, table, snapshot, nil); !errors.Is(err, errs.ErrClosed) {
		t.Errorf("a new read: %v, want ErrClosed", err)
	}
	expectScan(t, underWay, storetest.Everything(), rowsOf(1, 0, 2)...)
}

func TestPinnedCountsOnlyWhatIsNoLongerLiveAndCountsItOnce(t *testing.T) {
	db := storetest.Open(t)
	table := db.CreateTable("t")
	db.Put(table, rowsOf(1, 0, 2)...)
	db.Flush()
	db.Put(table, rowsOf(1, 0, 2)...)
	first := newSnapshot(t, db)
	second := newSnapshot(t, db)
	if got := pinned(db); got.Snapshots != 2 || got.Memory != 0 || got.Disk != 0 {
		t.Errorf("while all is live: %+v", got)
	}

	storetest.Must(t, db.CompactRange(t.Context(), table, row.Everything))
	both := pinned(db)
	first.Close()
	one := pinned(db)
	if one.Memory == 0 || one.Disk == 0 || one.Memory != both.Memory || one.Disk != both.Disk {
		t.Errorf("two snapshots of one commit pin %+v, and one pins %+v", both, one)
	}
	second.Close()
	if got := pinned(db); got != (read.Pinned{}) {
		t.Errorf("with no snapshot: %+v", got)
	}
}
