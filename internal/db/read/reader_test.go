package read_test

import (
	"slices"
	"testing"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/metrics"
	"github.com/ringstone/ringstone/internal/db/read"
	"github.com/ringstone/ringstone/internal/testing/storetest"
)

// openReader opens a reader that is closed when the test ends. snapshot may be nil.
func openReader(t testing.TB, db *storetest.DB, table uint32, snapshot *read.Snapshot) *read.Reader {
	t.Helper()
	r := new(read.Reader)
	_, err := r.Open(db.Reads, table, snapshot, nil)
	storetest.Must(t, err)
	t.Cleanup(r.Close)
	return r
}

// rowsOf returns a partition's rows with the clustering keys [from, to), each with its key as its value.
func rowsOf(partition, from, to int32) (rows []storetest.Row) {
	for clustering := from; clustering < to; clustering++ {
		rows = append(rows, storetest.Row{Partition: partition, Clustering: clustering, Value: int64(clustering)})
	}
	return rows
}

func expectScan(t *testing.T, r *read.Reader, query read.Query, want ...storetest.Row) {
	t.Helper()
	if got := storetest.Scan(t, r, query); !slices.Equal(got, want) {
		t.Fatalf("the scan gave %v, want %v", got, want)
	}
}

func TestReaderSeesTheTableAsItWasAtOpen(t *testing.T) {
	db := storetest.Open(t)
	table := db.CreateTable("t")
	db.Put(table, rowsOf(1, 0, 2)...)
	db.Flush()
	r := openReader(t, db, table, nil)

	db.Commit(storetest.DeletePartition(t, table, 1))
	storetest.Must(t, db.CompactRange(t.Context(), table, row.Everything))
	db.Expect(table)
	expectScan(t, r, storetest.Everything(), rowsOf(1, 0, 2)...)
}

func TestGetStopsOnceNoOlderRunCanWin(t *testing.T) {
	db := storetest.Open(t)
	table := db.CreateTable("t")
	for value := range int64(3) {
		db.Put(table, storetest.Row{Value: value})
		db.Flush()
	}
	r := openReader(t, db, table, nil)
	if value, _ := storetest.Get(t, r, 0, 0); value != 2 {
		t.Errorf("got %d, want the newest value, 2", value)
	}
	var counters metrics.Table
	r.CountGet(&counters)
	if _, _, files := counters.Gets.Totals(); files != 1 {
		t.Errorf("read %d of the 3 files, want 1", files)
	}
}

func TestRangeTombstoneHidesOnlyOlderRowsFromAGet(t *testing.T) {
	db := storetest.Open(t)
	table := db.CreateTable("t")
	db.Put(table, rowsOf(1, 0, 2)...)
	db.Flush()
	db.Commit(storetest.DeletePartition(t, table, 1))
	db.Put(table, rowsOf(1, 1, 2)...)

	r := openReader(t, db, table, nil)
	if _, found := storetest.Get(t, r, 1, 0); found {
		t.Error("found the row that was written before the delete")
	}
	if _, found := storetest.Get(t, r, 1, 1); !found {
		t.Error("missed the row that was written after the delete")
	}
}

func TestScanLimitCountsOnlyVisibleRows(t *testing.T) {
	db := storetest.Open(t)
	table := db.CreateTable("t")
	rows := rowsOf(1, 0, 6)
	db.Put(table, rows...)
	db.Flush()
	db.Commit(storetest.DeleteRow(t, table, 1, 1))
	db.Commit(storetest.DeleteRow(t, table, 1, 4))

	query := storetest.Everything()
	query.Limit = 2
	expectScan(t, openReader(t, db, table, nil), query, rows[0], rows[2])
	query.Reverse = true
	expectScan(t, openReader(t, db, table, nil), query, rows[5], rows[3])
}

// recordingTransaction writes nothing, and keeps the keys that its one scan depends on.
type recordingTransaction struct {
	read.Transaction
	snapshot *read.Snapshot
	keys     row.Range
	ended    bool
}

func (x *recordingTransaction) Snapshot() *read.Snapshot           { return x.snapshot }
func (x *recordingTransaction) OwnWrites() (read.OwnWrites, error) { return read.OwnWrites{}, nil }

func (x *recordingTransaction) BeginScan(_ *read.Reader, _ uint32, keys row.Range) { x.keys = keys }

func (x *recordingTransaction) EndScan(_ *read.Reader, reached row.Range) {
	if !x.ended {
		x.keys = x.keys.Intersect(reached)
	}
	x.ended = true
}

func TestLimitedScanDependsOnlyOnTheKeysUpToItsLastRow(t *testing.T) {
	db := storetest.Open(t)
	table := db.CreateTable("t")
	db.Put(table, rowsOf(1, 0, 5)...)
	transaction := &recordingTransaction{snapshot: newSnapshot(t, db)}
	var r read.Reader
	_, err := r.Open(db.Reads, table, nil, transaction)
	storetest.Must(t, err)
	query := storetest.Everything()
	query.Limit = 2
	storetest.Scan(t, &r, query)
	r.Close()

	if !transaction.keys.Contains(storetest.Key(1, 1)) || transaction.keys.Contains(storetest.Key(1, 2)) {
		t.Errorf("the read set is %x, want it to end after the second row", transaction.keys)
	}
}
