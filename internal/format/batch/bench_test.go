package batch_test

import (
	"testing"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/format/batch"
)

// BenchmarkEncode builds a commit of 100 rows, ten to a partition, in a reused Batch.
func BenchmarkEncode(b *testing.B) {
	const rows, split = 100, 12
	key := make([]byte, split+5)
	value := make([]byte, 32)
	var writes batch.Batch
	var body, header []byte
	b.ReportAllocs()
	for b.Loop() {
		writes.Reset()
		for i := range byte(rows) {
			key[0] = i / 10
			key[len(key)-1] = i
			body = row.AppendHead(body[:0], true, false, row.Pending, row.Pending)
			body = row.AppendWord(body, 1, uint64(i))
			body = row.AppendBytes(body, 1, value)
			if err := writes.AddRow(1, row.Rows, key, split, body, row.Pending.Time); err != nil {
				b.Fatal(err)
			}
		}
		writes.ResolveOrder()
		h := batch.Header{Seq: 1, Time: 1000, Wall: 1000, Oldest: 1000}
		header = h.Append(header[:0])
	}
	b.SetBytes(int64(len(header) + len(writes.Bytes())))
}
