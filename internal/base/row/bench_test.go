package row

import "testing"

// benchRow returns a row of eight columns, all written at one time.
func benchRow(time int64, word uint64) *Row {
	stamp := Stamp{Time: time}
	r := &Row{Marker: Cell{Stamp: stamp, State: Live}}
	for column := range uint32(8) {
		r.Cells = append(r.Cells, Cell{Stamp: stamp, Column: column + 1, State: Live, Word: word})
	}
	return r
}

// BenchmarkReconcile merges two versions of a row, cell by cell.
func BenchmarkReconcile(b *testing.B) {
	for _, bench := range []struct {
		name  string
		other *Row
	}{
		{"by timestamp", benchRow(2, 1)},
		{"by value", benchRow(1, 2)},
	} {
		b.Run(bench.name, func(b *testing.B) {
			first := benchRow(1, 1)
			var merged Row
			b.ReportAllocs()
			for b.Loop() {
				merged.Merge(first, bench.other)
			}
		})
	}
}
