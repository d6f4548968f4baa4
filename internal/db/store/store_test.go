package store_test

import (
	"testing"

	"github.com/ringstone/ringstone/internal/testing/storetest"
)

func TestRecoveryReplaysTheWALOverTheSSTables(t *testing.T) {
	db := storetest.Open(t)
	table := db.CreateTable("t")
	kept := storetest.Row{Partition: 1, Clustering: -1, Value: 10}
	db.Put(table, kept, storetest.Row{Partition: 2, Value: 20}, storetest.Row{Partition: 3, Value: 30})
	db.Flush()
	db.Commit(storetest.DeletePartition(t, table, 2))
	overwritten := storetest.Row{Partition: 3, Value: 31}
	db.Put(table, overwritten)
	for seed := range uint64(8) {
		db.Recover(seed).Expect(table, kept, overwritten)
	}
}
