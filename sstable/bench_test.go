package sstable_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/memory"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/sstable"
)

// The benchmarks use a time series in an in-memory file system, so they measure CPU and not I/O.
const (
	benchSensors  = 200
	benchReadings = 250 // for each sensor
	benchRows     = benchSensors * benchReadings
)

// sensorReadings returns a partition for each sensor, whose rows have a temperature and a line of text.
func sensorReadings() *content {
	random := rand.New(rand.NewPCG(1, 0))
	events := []string{"door opened", "battery low", "temperature above the limit", "routine reading taken"}
	c := new(content)
	for sensor := range benchSensors {
		partition := partitionKey(sensor, fmt.Sprint("sensor-", sensor))
		for i := range int64(benchReadings) {
			seconds := 1_700_000_000 + 60*i
			stamp := row.Stamp{Time: seconds*1e6 + random.Int64N(1000)}
			temperature := float64(150+random.IntN(100)) / 10
			text := fmt.Appendf(nil, "%s at gate %d", events[random.IntN(len(events))], random.IntN(500))
			r := marked(stamp)
			r.Cells = []row.Cell{
				{Column: temp, State: row.Live, Stamp: stamp, Word: math.Float64bits(temperature)},
				{Column: note, State: row.Live, Stamp: stamp, IsBytes: true, Bytes: text},
			}
			c.rows[row.Rows] = append(c.rows[row.Rows], newEntry(partition, fmt.Sprint(seconds), r))
		}
	}
	c.sort()
	return c
}

// benchDisk returns a disk whose block cache holds the whole of sensorReadings.
func benchDisk(b *testing.B) *disk {
	return newDiskWithBudget(b, env.Memory(), sstable.Options{BlockSize: 4096}, 4, memory.NewBudget(64<<20))
}

func reportPerRow(b *testing.B) {
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/benchRows, "ns/row")
}

// BenchmarkWrite writes a whole file, reusing the symbol tables of the previous one as a compaction does.
func BenchmarkWrite(b *testing.B) {
	rows := sensorReadings().rows[row.Rows]
	batches := make([]row.ColumnBatch, benchRows/125)
	for i := range batches {
		batch := &batches[i]
		batch.Reset(table.Layouts[row.Rows])
		for _, e := range rows[i*125:][:125] {
			batch.SetRow(batch.AddKey(e.key[:e.split], e.key[e.split:]), &e.row)
		}
	}
	d := benchDisk(b)
	write := func() {
		must(b, d.writer.Begin("d/f", table, false))
		for i := range batches {
			d.writer.AddRows(row.Rows, &batches[i], 0, batches[i].Len)
		}
		must(b, d.writer.Finish(0))
		must(b, d.fs.Remove("d/f"))
	}
	write() // trains the symbol tables
	b.ReportAllocs()
	for b.Loop() {
		write()
	}
	reportPerRow(b)
}

// BenchmarkGet reads random rows through a warm block cache, asking the filter first as the engine does.
func BenchmarkGet(b *testing.B) {
	c := sensorReadings()
	r := benchDisk(b).write("d/f", c)
	random := rand.New(rand.NewPCG(2, 0))
	var present, absent []*row.Point
	for i := range 4096 {
		e := c.rows[row.Rows][random.IntN(benchRows)]
		present = append(present, e.point(row.Rows))
		// The clustering key is within the file's bounds, so only the filter can rule this row out.
		other := newEntry(partitionKey(i, "no such sensor"), "1700000060", row.Row{})
		absent = append(absent, other.point(row.Rows))
	}
	b.Run("hit", func(b *testing.B) { benchmarkGet(b, r, present, true) })
	b.Run("filtered miss", func(b *testing.B) { benchmarkGet(b, r, absent, false) })
}

func benchmarkGet(b *testing.B, r *sstable.Reader, points []*row.Point, want bool) {
	var finder sstable.Finder
	defer finder.Release()
	var batch row.ColumnBatch
	get := func(p *row.Point) {
		found, err := r.MayContainRow(p)
		if found {
			found, err = finder.Find(r, p, &batch)
		}
		if found != want || err != nil {
			b.Fatalf("%x: found %v, %v", p.Key, found, err)
		}
	}
	for _, p := range points {
		get(p) // warms the block cache
	}
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		get(points[i%len(points)])
	}
}

// BenchmarkScan decodes every row and column of a file.
func BenchmarkScan(b *testing.B) {
	r := benchDisk(b).write("d/f", sensorReadings())
	for _, c := range []struct {
		name string
		scan row.Scan
	}{
		{"cached", row.Scan{}},
		{"cached reverse", row.Scan{Reverse: true}},
		{"uncached", row.Scan{Bulk: true, BypassCache: true}},
	} {
		b.Run(c.name, func(b *testing.B) {
			c.scan.Range = row.Everything
			c.scan.Layout = table.Layouts[row.Rows]
			var cursor sstable.Cursor
			var batch row.ColumnBatch
			scan := func() {
				cursor.Open(r, &c.scan, row.Everything)
				defer cursor.Close()
				rows := 0
				for _, more := cursor.Bound(); more; _, more = cursor.Bound() {
					if err := cursor.Fill(&batch, row.MaxRows); err != nil {
						b.Fatal(err)
					}
					rows += batch.Len
				}
				if rows != benchRows {
					b.Fatalf("got %d rows, want %d", rows, benchRows)
				}
			}
			scan() // warms the buffers and the block cache
			b.ReportAllocs()
			for b.Loop() {
				scan()
			}
			reportPerRow(b)
		})
	}
}
