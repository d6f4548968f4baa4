package bind

import (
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

// BenchmarkSet measures filling a struct from column values, as a scan does.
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
