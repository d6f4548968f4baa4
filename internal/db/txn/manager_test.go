package txn_test

import (
	"errors"
	"testing"
	"testing/synctest"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/db/read"
	"github.com/ringstone/ringstone/internal/db/txn"
	"github.com/ringstone/ringstone/internal/testing/storetest"
	"github.com/ringstone/ringstone/wal"
)

// fixture is a store with one table, whose rows all have a clustering key of zero.
type fixture struct {
	*storetest.DB
	t     *testing.T
	table uint32
}

func open(t *testing.T) fixture {
	db := storetest.Open(t)
	return fixture{DB: db, t: t, table: db.CreateTable("t")}
}

func rowOf(partition int32, value int64) storetest.Row {
	return storetest.Row{Partition: partition, Value: value}
}

// update runs a transaction that must commit, and checks how many attempts that takes. It gives
// fn the number of the attempt, from 1.
func (f fixture) update(wantAttempts int, fn func(tx *txn.Txn, attempt int) error) {
	f.t.Helper()
	attempts := 0
	storetest.Must(f.t, f.Transactions.Update(f.t.Context(), wal.Synced, func(tx *txn.Txn) error {
		attempts++
		return fn(tx, attempts)
	}))
	if attempts != wantAttempts {
		f.t.Fatalf("took %d attempts, want %d", attempts, wantAttempts)
	}
}

func (f fixture) reader(tx *txn.Txn) *read.Reader {
	r := new(read.Reader)
	_, err := r.Open(f.Reads, f.table, nil, tx)
	storetest.Must(f.t, err)
	return r
}

// get returns zero for a row that does not exist.
func (f fixture) get(tx *txn.Txn, partition int32) int64 {
	r := f.reader(tx)
	defer r.Close()
	value, _ := storetest.Get(f.t, r, partition, 0)
	return value
}

func (f fixture) count(tx *txn.Txn) int64 {
	r := f.reader(tx)
	defer r.Close()
	return int64(len(storetest.Scan(f.t, r, storetest.Everything())))
}

func (f fixture) put(tx *txn.Txn, partition int32, value int64) error {
	return tx.AddAll(storetest.Puts(f.t, f.table, rowOf(partition, value)))
}

func (f fixture) putAndFlush(r storetest.Row) {
	f.Put(f.table, r)
	f.Flush()
}

func TestTransactionSeesItsOwnWritesAndOthersDoNot(t *testing.T) {
	f := open(t)
	f.Put(f.table, rowOf(1, 10))
	f.update(1, func(tx *txn.Txn, _ int) error {
		storetest.Must(t, f.put(tx, 2, 20))
		own := f.get(tx, 2)
		f.Expect(f.table, rowOf(1, 10))
		return f.put(tx, 1, own)
	})
	f.Expect(f.table, rowOf(1, 20), rowOf(2, 20))
}

func TestOnlyAWriteToWhatWasReadIsAConflict(t *testing.T) {
	f := open(t)
	f.update(2, func(tx *txn.Txn, attempt int) error {
		value := f.get(tx, 1)
		if attempt == 1 {
			f.Put(f.table, rowOf(1, 10))
		}
		f.Put(f.table, rowOf(2, 20))
		return f.put(tx, 1, value+1)
	})
	f.Expect(f.table, rowOf(1, 11), rowOf(2, 20))
}

func TestPhantomInAScannedRangeIsAConflict(t *testing.T) {
	f := open(t)
	f.update(2, func(tx *txn.Txn, attempt int) error {
		rows := f.count(tx)
		if attempt == 1 {
			f.Put(f.table, rowOf(2, 20))
		}
		return f.put(tx, 1, rows)
	})
	f.Expect(f.table, rowOf(1, 1), rowOf(2, 20))
}

func TestTruncatingATableThatWasReadIsAConflict(t *testing.T) {
	f := open(t)
	f.Put(f.table, rowOf(1, 10))
	f.Flush()
	f.update(2, func(tx *txn.Txn, attempt int) error {
		value := f.get(tx, 1)
		if attempt == 1 {
			storetest.Must(t, f.Catalog.Truncate(t.Context(), f.table))
		}
		return f.put(tx, 1, value+1)
	})
	f.Expect(f.table, rowOf(1, 1))
}

func TestTransactionOlderThanTheMemtablesIsValidatedByReadingAgain(t *testing.T) {
	f := open(t)
	f.update(2, func(tx *txn.Txn, attempt int) error {
		value := f.get(tx, 1)
		f.putAndFlush(rowOf(2, 20)) // from the memtable that the transaction has pinned
		f.putAndFlush(rowOf(2, 21)) // from one that it never sees
		if attempt == 1 {
			f.putAndFlush(rowOf(1, 10))
		}
		return f.put(tx, 1, value+1)
	})
	f.Expect(f.table, rowOf(1, 11), rowOf(2, 21))
}

func TestTransactionThatKeepsLosingHoldsOtherWritersBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := open(t)
		rivals := make(chan error, 10)
		f.update(3, func(tx *txn.Txn, attempt int) error {
			value := f.get(tx, 1)
			rival := storetest.Puts(t, f.table, rowOf(1, int64(attempt)))
			go func() { rivals <- f.Pipeline.Commit(t.Context(), rival, wal.Synced) }()
			synctest.Wait()
			return f.put(tx, 2, value)
		})
		for range 3 {
			storetest.Must(t, <-rivals)
		}
		f.Expect(f.table, rowOf(1, 3), rowOf(2, 2))
	})
}

func TestTransactionThatConflictsWithItselfGivesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := open(t)
		err := f.Transactions.Update(t.Context(), wal.Synced, func(tx *txn.Txn) error {
			f.get(tx, 1)
			f.Put(f.table, rowOf(1, 10)) // outside the transaction, so it waits out each lease
			return f.put(tx, 2, 20)
		})
		if !errors.Is(err, errs.ErrConflict) {
			t.Fatalf("got %v, want ErrConflict", err)
		}
		f.Expect(f.table, rowOf(1, 10))
	})
}

func TestFailedTransactionWritesNothingButSyncsWhatItRead(t *testing.T) {
	f := open(t)
	storetest.Must(t, f.Pipeline.Commit(t.Context(), storetest.Puts(t, f.table, rowOf(1, 10)), wal.Buffered))
	errTaken := errors.New("the key is taken")
	err := f.Transactions.Update(t.Context(), wal.Synced, func(tx *txn.Txn) error {
		storetest.Must(t, f.put(tx, 2, 20))
		f.get(tx, 1)
		return errTaken
	})
	if !errors.Is(err, errTaken) {
		t.Fatalf("got %v, want the function's error", err)
	}
	f.Recover(0).Expect(f.table, rowOf(1, 10)) // seed 0 keeps only what was synced
}
