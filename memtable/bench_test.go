package memtable_test

import (
	"math/rand/v2"
	"testing"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/format/batch"
	"github.com/ringstone/ringstone/memtable"
)

const (
	benchPartitions = 16
	benchRows       = 1 << 16
	rowsPerCommit   = 64
)

// benchKeys returns the keys of benchRows rows, either ascending within each partition or shuffled.
func benchKeys(shuffled bool) [][]byte {
	keys := make([][]byte, benchRows)
	for i := range keys {
		keys[i] = []byte(rowKey(i%benchPartitions, i))
	}
	if shuffled {
		random := rand.New(rand.NewPCG(1, 0))
		random.Shuffle(len(keys), func(i, j int) { keys[i], keys[j] = keys[j], keys[i] })
	}
	return keys
}

// benchCommits returns batches that write each key once.
func benchCommits(b *testing.B, keys [][]byte) []batch.Batch {
	body := row.AppendHead(nil, true, false, row.Pending, row.Pending)
	body = row.AppendWord(body, column, 1)
	commits := make([]batch.Batch, len(keys)/rowsPerCommit)
	for i, key := range keys {
		if err := commits[i/rowsPerCommit].AddRow(1, row.Rows, key, split, body, row.Pending.Time); err != nil {
			b.Fatal(err)
		}
	}
	return commits
}

func filledPart(b *testing.B) memtable.Part {
	f := newFixture(b)
	commits := benchCommits(b, benchKeys(false))
	for i := range commits {
		f.apply(&commits[i])
	}
	return f.part()
}

func reportTimePerRow(b *testing.B) {
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/benchRows, "ns/row")
}

// BenchmarkApply fills a new memtable in each iteration.
func BenchmarkApply(b *testing.B) {
	for _, order := range []string{"ascending", "random"} {
		b.Run(order, func(b *testing.B) {
			f := newFixture(b)
			commits := benchCommits(b, benchKeys(order == "random"))
			e := env.New(env.Memory(), nil)
			b.ReportAllocs()
			for b.Loop() {
				m, err := memtable.New(e, f.budget, 2)
				if err != nil {
					b.Fatal(err)
				}
				for i := range commits {
					time := int64(i + 1)
					m.Apply(&batch.Header{Seq: uint64(time), Time: time, Oldest: time}, commits[i].Bytes(), f)
				}
				m.Unref()
			}
			reportTimePerRow(b)
		})
	}
}

func BenchmarkGet(b *testing.B) {
	part := filledPart(b)
	keys := benchKeys(true)
	at := row.Point{Layout: layout, PartitionLen: split}
	var result row.ColumnBatch
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		at.Key = keys[i%len(keys)]
		if !part.Get(&at, &result) {
			b.Fatalf("%x is missing", at.Key)
		}
	}
}

// BenchmarkScan reads the whole memtable in each iteration.
func BenchmarkScan(b *testing.B) {
	part := filledPart(b)
	everything := row.Scan{Range: row.Everything, Layout: layout}
	var source memtable.Source
	var result row.ColumnBatch
	b.ReportAllocs()
	for b.Loop() {
		rows := 0
		source.Open(part, &everything)
		for _, more := source.Bound(); more; _, more = source.Bound() {
			if err := source.Fill(&result, row.MaxRows); err != nil {
				b.Fatal(err)
			}
			rows += result.Len
		}
		source.Close()
		if rows != benchRows {
			b.Fatalf("got %d rows, want %d", rows, benchRows)
		}
	}
	reportTimePerRow(b)
}
