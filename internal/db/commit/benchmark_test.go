package commit_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/format/batch"
	"github.com/ringstone/ringstone/internal/testing/storetest"
	"github.com/ringstone/ringstone/wal"
)

// BenchmarkCommit measures buffered commits of new rows to a WAL in memory. Building the batches
// and flushing the memtable are not timed.
func BenchmarkCommit(b *testing.B) {
	for _, rows := range []int{1, 100} {
		b.Run(fmt.Sprintf("rows=%d", rows), func(b *testing.B) { benchmarkCommit(b, rows) })
	}
}

func benchmarkCommit(b *testing.B, rowsPerBatch int) {
	const rowsPerMemtable = 20_000 // few enough that no commit finds it full
	ctx := context.Background()
	db := storetest.Open(b)
	table := db.CreateTable("t")
	batches := make([]batch.Batch, rowsPerMemtable/rowsPerBatch)
	for i := range rowsPerMemtable {
		r := storetest.Row{Partition: int32(i % 1000), Clustering: int32(i), Value: int64(i)}
		storetest.AddPut(b, &batches[i/rowsPerBatch], table, r, row.Pending)
	}
	db.Put(table, first) // begins the WAL

	b.ReportAllocs()
	next := 0
	for b.Loop() {
		if next == len(batches) {
			b.StopTimer()
			db.Flush()
			next = 0
			b.StartTimer()
		}
		if err := db.Pipeline.Commit(ctx, &batches[next], wal.Buffered); err != nil {
			b.Fatal(err)
		}
		next++
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rowsPerBatch), "ns/row")
}
