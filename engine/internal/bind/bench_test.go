package bind

import (
	"fmt"
	"reflect"
	"testing"
	"time"
)

// benchmarkRow has the kinds of field that most tables have.
type benchmarkRow struct {
	Device  string    `ringstone:",partition"`
	At      time.Time `ringstone:",clustering"`
	Count   int64
	Temp    float64
	Note    string
	Payload []byte
}

var benchmarkRows = [2]benchmarkRow{
	{Device: "sensor-1", At: leapDay, Count: 1, Temp: 20.5, Note: "calibrated", Payload: make([]byte, 32)},
	{Device: "sensor-2", At: leapDay, Count: 2, Temp: 21.5, Note: "battery low", Payload: make([]byte, 32)},
}

// BenchmarkGet measures turning a struct into column values, as a write does.
func BenchmarkGet(b *testing.B) {
	row := benchmarkRows[0]
	access, values := accessTo(b, &row)
	b.ReportAllocs()
	for b.Loop() {
		if err := access.Get(values); err != nil {
			b.Fatal(err)
		}
	}
}

// BenchmarkSet measures filling a struct from column values, as a point read does.
// It alternates between two rows, because Set skips text that has not changed.
func BenchmarkSet(b *testing.B) {
	access, _ := accessTo(b, new(benchmarkRow))
	row := rowOf(b, benchmarkRows[0])
	next := rowOf(b, benchmarkRows[1])
	b.ReportAllocs()
	for b.Loop() {
		if err := access.Set(row); err != nil {
			b.Fatal(err)
		}
		row, next = next, row
	}
}

// benchmarkFill measures filling structs from the vectors of the rows that rowAt makes, with
// gap bytes between values. It goes round several batches, so that text which should not recur does not.
func benchmarkFill[T any](b *testing.B, gap int, rowAt func(i int) T) {
	for _, n := range []int{20, 64} {
		b.Run(fmt.Sprint("n=", n), func(b *testing.B) {
			var batches [32][]Vector
			for i := range batches {
				rows := make([]T, n)
				for j := range rows {
					rows[j] = rowAt(i*n + j)
				}
				batches[i] = vectorsOf(b, rows)
				for f := range batches[i] {
					pack(&batches[i][f], gap)
				}
			}
			filler := fillerOf(b, make([]T, n))
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				if _, err := filler.Fill(batches[i%len(batches)], n); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*n), "ns/row")
		})
	}
}

type sensorRow struct {
	Device         string    `ringstone:",partition"`
	At             time.Time `ringstone:",clustering,type=timestamp"`
	Temp, Humidity float64
	Battery        int32
	Status         string
}

func sensorRowAt(i int) sensorRow {
	statuses := []string{"ok", "ok", "ok", "warning", "offline", "low"}
	status := statuses[i*i/7%len(statuses)]
	return sensorRow{"sensor-000017", leapDay.Add(time.Duration(i) * time.Second), 20.5, 0.4, int32(i), status}
}

func BenchmarkFillSensor(b *testing.B) { benchmarkFill(b, 0, sensorRowAt) }

func BenchmarkFillInstant(b *testing.B) {
	type event struct{ At time.Time }
	benchmarkFill(b, 0, func(i int) event { return event{leapDay.Add(time.Duration(i) * 1234567)} })
}

func BenchmarkFillText(b *testing.B) {
	type profile struct {
		Email, Name, About string
		Age                int32
	}
	rowAt := func(i int) profile {
		return profile{fmt.Sprintf("%025d", i), fmt.Sprintf("%013d", i), fmt.Sprintf("%0100d", i), int32(i)}
	}
	b.Run("adjacent", func(b *testing.B) { benchmarkFill(b, 0, rowAt) })
	b.Run("apart", func(b *testing.B) { benchmarkFill(b, 1, rowAt) })
}

var copiedText string

// BenchmarkCopyText is the floor for BenchmarkFillText: as many bytes, allocated and copied a column at once.
func BenchmarkCopyText(b *testing.B) {
	const n = 20
	text := make([]byte, 100*n)
	for b.Loop() {
		for _, width := range []int{25, 13, 100} {
			copiedText = string(text[:width*n])
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*n), "ns/row")
}

// BenchmarkNewFiller measures a scan of a few rows that finds no Filler in its pool.
func BenchmarkNewFiller(b *testing.B) {
	structs := make([]sensorRow, 128)
	vectors := vectorsOf(b, []sensorRow{sensorRowAt(0), sensorRowAt(1), sensorRowAt(2)})
	s, err := Describe(reflect.TypeFor[sensorRow]())
	if err != nil {
		b.Fatal(err)
	}
	columns := columnsOf(s)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := NewFiller(s, structs, columns).Fill(vectors, 3); err != nil {
			b.Fatal(err)
		}
	}
}
