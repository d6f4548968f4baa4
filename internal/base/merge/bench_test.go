package merge_test

import (
	"encoding/binary"
	"testing"

	"github.com/ringstone/ringstone/internal/base/merge"
	"github.com/ringstone/ringstone/internal/base/row"
)

// sequenceSource returns a marker at each of the keys next, next+step and so on, going forward.
type sequenceSource struct {
	next, step uint64
	remaining  int
	key        [8]byte
}

var markerBody = row.AppendHead(nil, true, false, row.Pending, row.Pending)

func (s *sequenceSource) Bound() ([]byte, bool) {
	binary.BigEndian.PutUint64(s.key[:], s.next)
	return s.key[:], s.remaining > 0
}

func (s *sequenceSource) Fill(batch *row.ColumnBatch, limit int) error {
	batch.Reset(layout)
	for range min(limit, s.remaining) {
		key, _ := s.Bound()
		batch.SetBody(batch.AddKey(key, nil), markerBody, row.Stamp{Time: 1})
		s.next += s.step
		s.remaining--
	}
	return nil
}

func (s *sequenceSource) Skip([]byte, int64) bool { return false }
func (s *sequenceSource) Close()                  {}

// BenchmarkCursor merges four sources. Its time includes that of filling their column batches.
func BenchmarkCursor(b *testing.B) {
	const sourceCount, rowsEach = 4, 4096
	for _, bench := range []struct {
		name         string
		offset, step uint64 // between the first keys of the sources, and between the keys of one
		wantRows     int
	}{
		{name: "disjoint", offset: rowsEach, step: 1, wantRows: sourceCount * rowsEach},
		{name: "interleaved", offset: 1, step: sourceCount, wantRows: sourceCount * rowsEach},
		{name: "same keys", offset: 0, step: 1, wantRows: rowsEach},
	} {
		b.Run(bench.name, func(b *testing.B) {
			scan := &row.Scan{Range: row.Everything, Layout: layout}
			sources := make([]sequenceSource, sourceCount)
			ctx := b.Context()
			var c merge.Cursor
			b.ReportAllocs()
			for b.Loop() {
				c.Reset(scan, row.MaxRows)
				for i := range sources {
					sources[i] = sequenceSource{next: uint64(i) * bench.offset, step: bench.step, remaining: rowsEach}
					c.Add(&sources[i])
				}
				rows := 0
				for {
					s, err := c.Next(ctx)
					if err != nil {
						b.Fatal(err)
					}
					if s.From == s.To {
						break
					}
					rows += s.To - s.From
				}
				if rows != bench.wantRows {
					b.Fatalf("got %d rows, want %d", rows, bench.wantRows)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/(sourceCount*rowsEach), "ns/row")
		})
	}
}
