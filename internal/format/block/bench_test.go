package block

import (
	"testing"

	"github.com/ringstone/ringstone/internal/base/row"
)

// benchRows rows of benchShape make a block of about 4 KiB. Each has an integer, two decimals, a
// status, a serial number and a sentence, so the block uses every encoding but Plain.
const benchRows = 128

var benchShape = shape{perPartition: 50}

// BenchmarkBuild buffers and encodes one block.
func BenchmarkBuild(b *testing.B) {
	f, all := trainedFile(benchShape)
	builder := &f.builder
	builder.Drop(builder.Len())
	var batch row.ColumnBatch
	batch.Reset(testLayout)
	for _, e := range all[:benchRows] {
		batch.SetRow(batch.AddKey(e.partition, e.clustering), &e.row)
	}
	var page []byte
	b.ReportAllocs()
	for b.Loop() {
		for from := 0; from < batch.Len; {
			to := batch.PartitionEnd(from, batch.Len)
			builder.StartPartition(batch.Partition(from))
			builder.Add(&batch, from, to)
			from = to
		}
		page = builder.Encode(page[:0], 0, benchRows)
		builder.Drop(benchRows)
	}
	b.ReportMetric(float64(len(page))/benchRows, "bytes/row")
}

// BenchmarkOpenAndFind opens a block and decodes one row, as a point read does.
func BenchmarkOpenAndFind(b *testing.B) {
	f, all := trainedFile(benchShape)
	page := f.builder.Encode(nil, 0, benchRows)
	var rows Rows
	var batch row.ColumnBatch
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		e := &all[i*37%benchRows]
		rows.Open(page, f.tables)
		at, found := rows.Find(e.partition, e.clustering)
		batch.Reset(testLayout)
		batch.AddKey(e.partition, e.clustering)
		rows.FillCells(&batch, at, 1)
		if !found || rows.Bad {
			b.Fatalf("found %v, bad %v", found, rows.Bad)
		}
	}
}

// BenchmarkOpenAndDecode opens a block and decodes all its rows, as a scan does.
func BenchmarkOpenAndDecode(b *testing.B) {
	f, _ := trainedFile(benchShape)
	page := f.builder.Encode(nil, 0, benchRows)
	var rows Rows
	var batch row.ColumnBatch
	b.ReportAllocs()
	for b.Loop() {
		rows.Open(page, f.tables)
		batch.Reset(testLayout)
		rows.FillKeys(&batch, 0, benchRows, 1)
		rows.FillCells(&batch, 0, 1)
		if batch.Len != benchRows || rows.Bad {
			b.Fatalf("%d rows, bad %v", batch.Len, rows.Bad)
		}
	}
}

// BenchmarkFSSTEncode compresses sentences that the table was not trained on.
func BenchmarkFSSTEncode(b *testing.B) {
	encoder := trainedEncoder()
	text := listOf(sentences(2, benchRows))
	var codes []byte
	b.SetBytes(int64(text.size()))
	b.ReportAllocs()
	for b.Loop() {
		encoder.split(text, codedList{})
		codes = codes[:0]
		for i := range text.len() {
			codes = encoder.append(codes, i)
		}
	}
	b.ReportMetric(float64(len(codes))/float64(text.size()), "ratio")
}
