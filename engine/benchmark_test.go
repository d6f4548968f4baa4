package engine_test

// These benchmarks use only the public API, on a real temporary folder. They measure one
// call at a time on a small table that fits in the block cache. The comparison with other
// engines is in the bench module.

import (
	"errors"
	"testing"

	"github.com/ringstone/ringstone/engine"
)

const (
	benchPartitions   = 100
	benchPartitionLen = 500
	benchRows         = benchPartitions * benchPartitionLen
	benchBatchLen     = 100
)

// benchRow is a point of a time series.
type benchRow struct {
	Sensor int64 `ringstone:",partition"`
	At     int64 `ringstone:",clustering"`
	Value  float64
	Status string
}

// benchRowAt returns the ith row of a load, in which the sensors report in turn.
func benchRowAt(i int) benchRow {
	return benchRow{
		Sensor: int64(i % benchPartitions),
		At:     int64(i / benchPartitions),
		Value:  float64(i%977) / 10,
		Status: "within its limits",
	}
}

// benchDB is a database of one table, with buffered commits and otherwise default options.
type benchDB struct {
	*engine.DB
	table *engine.Table[benchRow]
}

func openBenchDB(b *testing.B) benchDB {
	b.ReportAllocs()
	db := try(engine.Open(b.TempDir(), &engine.Options{Durability: engine.Buffered})).in(b)
	b.Cleanup(func() { succeeds(b, db.Close()) })
	return benchDB{DB: db, table: try(engine.OpenTable[benchRow](db, "points", nil)).in(b)}
}

// openFlushedBenchDB returns a database that has benchRows rows in SSTables, and none in memory.
func openFlushedBenchDB(b *testing.B) benchDB {
	db := openBenchDB(b)
	db.load(b)
	succeeds(b, db.Flush(ctx))
	return db
}

// commitBatch puts benchBatchLen rows, from the given one on, in one commit.
func (db benchDB) commitBatch(b *testing.B, batch *engine.Batch, first int) {
	table := db.table.In(batch)
	for i := range benchBatchLen {
		succeeds(b, table.Put(ctx, benchRowAt(first+i)))
	}
	succeeds(b, batch.Commit(ctx))
}

// load puts the first benchRows rows, which fit in one memtable.
func (db benchDB) load(b *testing.B) {
	batch := db.NewBatch()
	for first := 0; first < benchRows; first += benchBatchLen {
		db.commitBatch(b, batch, first)
	}
}

// benchGets reads loaded rows in a scattered order.
func (db benchDB) benchGets(b *testing.B) {
	const stride = 7919 // a prime, so that every row has its turn
	for i := 0; b.Loop(); i = (i + stride) % benchRows {
		key := benchRowAt(i)
		_, err := db.table.Get(ctx, key.Sensor, key.At)
		succeeds(b, err)
	}
}

// reportTimePerRow adds a metric to a benchmark that handles many rows in each iteration.
func reportTimePerRow(b *testing.B, rows int) {
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/float64(rows), "ns/row")
}

func BenchmarkPut(b *testing.B) {
	db := openBenchDB(b)
	for i := 0; b.Loop(); i++ {
		succeeds(b, db.table.Put(ctx, benchRowAt(i)))
	}
}

func BenchmarkPutBatch(b *testing.B) {
	db := openBenchDB(b)
	batch := db.NewBatch()
	for first := 0; b.Loop(); first += benchBatchLen {
		db.commitBatch(b, batch, first)
	}
	reportTimePerRow(b, benchBatchLen)
}

func BenchmarkGetFromMemtable(b *testing.B) {
	db := openBenchDB(b)
	db.load(b)
	db.benchGets(b)
	if files := db.Stats().Tables[0].Files; files != 0 {
		b.Fatalf("the memtable was flushed to %d files", files)
	}
}

func BenchmarkGetFromFiles(b *testing.B) {
	openFlushedBenchDB(b).benchGets(b)
}

// BenchmarkGetAbsent asks for partitions that were never written, which the filters rule out.
func BenchmarkGetAbsent(b *testing.B) {
	db := openFlushedBenchDB(b)
	for sensor := int64(benchPartitions); b.Loop(); sensor++ {
		_, err := db.table.Get(ctx, sensor, int64(0))
		if !errors.Is(err, engine.ErrNotFound) {
			b.Fatalf("got error %v, want %v", err, engine.ErrNotFound)
		}
	}
}

func BenchmarkNewest20(b *testing.B) {
	db := openFlushedBenchDB(b)
	for sensor := int64(0); b.Loop(); sensor = (sensor + 1) % benchPartitions {
		rows, err := db.table.Partition(sensor).Reverse().Limit(20).All(ctx)
		if err != nil || len(rows) != 20 {
			b.Fatalf("got %d rows and error %v, want 20 rows", len(rows), err)
		}
	}
}

func BenchmarkScan(b *testing.B) {
	db := openFlushedBenchDB(b)
	for b.Loop() {
		rows := 0
		err := db.table.Scan().Each(ctx, func(benchRow) error {
			rows++
			return nil
		})
		if err != nil || rows != benchRows {
			b.Fatalf("got %d rows and error %v, want %d rows", rows, err, benchRows)
		}
	}
	reportTimePerRow(b, benchRows)
}

// BenchmarkFlush writes one memtable to an empty table, so that no compaction competes.
func BenchmarkFlush(b *testing.B) {
	db := openBenchDB(b)
	for b.Loop() {
		b.StopTimer()
		succeeds(b, db.Truncate(ctx, "points"))
		db.load(b)
		b.StartTimer()
		succeeds(b, db.Flush(ctx))
	}
	reportTimePerRow(b, benchRows)
}

// BenchmarkCompact merges two sorted runs, of which the newer overwrites every row of the older.
// The second flush is timed too: otherwise a background compaction could do the merge unmeasured.
func BenchmarkCompact(b *testing.B) {
	db := openFlushedBenchDB(b)
	for b.Loop() {
		b.StopTimer()
		db.load(b)
		b.StartTimer()
		succeeds(b, db.Compact(ctx))
	}
	reportTimePerRow(b, 2*benchRows)
}
