package read_test

import (
	"math/rand/v2"
	"testing"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/read"
	"github.com/ringstone/ringstone/internal/testing/storetest"
)

const (
	benchmarkPartitions = 200
	rowsPerPartition    = 100
)

// benchmarkSources runs a benchmark on the same rows in a memtable, and then in four sorted runs
// whose blocks fit in the cache. Each run has a quarter of every partition, so a scan must merge them.
func benchmarkSources(b *testing.B, run func(b *testing.B, db *storetest.DB, table uint32)) {
	const runs = 4
	for _, source := range []string{"memtable", "sstables"} {
		b.Run(source, func(b *testing.B) {
			db := storetest.Open(b)
			table := db.CreateTable("t")
			for from := int32(0); from < rowsPerPartition; from += rowsPerPartition / runs {
				for partition := range int32(benchmarkPartitions) {
					db.Put(table, rowsOf(partition, from, from+rowsPerPartition/runs)...)
				}
				if source == "sstables" {
					db.Flush()
				}
			}
			b.ReportAllocs()
			run(b, db, table)
		})
	}
}

// BenchmarkGet measures all that a get of a random row costs here: Open, Get and Close.
func BenchmarkGet(b *testing.B) {
	const seed = 1
	random := rand.New(rand.NewPCG(seed, 0))
	keys := make([][]byte, 4096)
	for i := range keys {
		keys[i] = storetest.Key(random.Int32N(benchmarkPartitions), random.Int32N(rowsPerPartition))
	}
	benchmarkSources(b, func(b *testing.B, db *storetest.DB, table uint32) {
		var r read.Reader
		for i := 0; b.Loop(); i++ {
			if _, err := r.Open(db.Reads, table, nil, nil); err != nil {
				b.Fatal(err)
			}
			found, err := r.Get(row.Rows, keys[i%len(keys)], storetest.PartitionLen)
			if found == nil {
				b.Fatalf("seed %d: no row: %v", seed, err)
			}
			r.Close()
		}
	})
}

// BenchmarkScan measures a scan of the whole table, whose caller only counts the rows.
func BenchmarkScan(b *testing.B) {
	const tableRows = benchmarkPartitions * rowsPerPartition
	benchmarkSources(b, func(b *testing.B, db *storetest.DB, table uint32) {
		var r read.Reader
		query := storetest.Everything()
		for b.Loop() {
			if _, err := r.Open(db.Reads, table, nil, nil); err != nil {
				b.Fatal(err)
			}
			r.Scan(b.Context(), &query)
			rows, err := countRows(&r)
			if err != nil || rows != tableRows {
				b.Fatalf("%d rows, want %d: %v", rows, tableRows, err)
			}
			r.Close()
		}
		b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/tableRows, "ns/row")
	})
}

func countRows(r *read.Reader) (rows int, err error) {
	for {
		more, err := r.Next()
		if !more {
			return rows, err
		}
		rows += r.To - r.From
	}
}
