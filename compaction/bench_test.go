package compaction_test

import (
	"fmt"
	"testing"

	"github.com/ringstone/ringstone/compaction"
	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/memory"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/format/batch"
	"github.com/ringstone/ringstone/keycodec"
	"github.com/ringstone/ringstone/memtable"
	"github.com/ringstone/ringstone/sstable"
)

const (
	benchPartitions  = 200
	rowsPerPartition = 100 // in each memtable
	benchNow         = 1000
)

// benchTable is a table of events, with a worker that writes to a file system in memory.
type benchTable struct {
	b      *testing.B
	env    env.Env
	budget *memory.Budget
	schema *schema.Table
	worker *compaction.Worker
}

func newBenchTable(b *testing.B, fileSize int64) *benchTable {
	t := &benchTable{b: b, env: env.New(env.Memory(), nil), budget: memory.NewBudget(64 << 20)}
	b.Cleanup(t.budget.Close)
	must(b, t.env.FS().MkdirAll("d"))
	fileCache, err := sstable.NewFileCache(t.env, t.budget, 1000)
	must(b, err)
	b.Cleanup(fileCache.Close)
	definition := schema.Definition{ID: 1, Name: "events"}.
		With(schema.Column{Name: "device", Type: "int", Role: schema.Partition}).
		With(schema.Column{Name: "at", Type: "int", Role: schema.Clustering}).
		With(schema.Column{Name: "message", Type: "text", Role: schema.Regular})
	t.schema, err = schema.New(definition)
	must(b, err)
	var lastFile uint64
	t.worker, err = compaction.NewWorker(t.env, compaction.Output{
		Dir:       "d",
		FileCache: fileCache,
		Options:   sstable.Options{BlockSize: 4 << 10, FileSize: fileSize, FilterKeys: 1 << 20},
		Number:    func() uint64 { lastFile++; return lastFile },
	})
	must(b, err)
	return t
}

func (t *benchTable) Schema(uint32) *schema.Table { return t.schema }

// flushJob returns the flush of the nth memtable. The rows of four memtables interleave.
func (t *benchTable) flushJob(n int) compaction.Job {
	integer := func(i int) []keycodec.Value { return []keycodec.Value{keycodec.FromWord(keycodec.KindInt, uint64(i))} }
	stamp := row.Stamp{Time: int64(n + 1), Wall: int64(n + 1)}
	var ops batch.Batch
	for device := range benchPartitions {
		partition, err := t.schema.Codec.AppendPartition(nil, integer(device))
		must(t.b, err)
		for i := range rowsPerPartition {
			at := i*compaction.Fanout + n
			key, err := t.schema.Codec.AppendClustering(partition, 0, integer(at))
			must(t.b, err)
			body := row.AppendHead(nil, true, false, stamp, row.Pending)
			body = row.AppendBytes(body, t.schema.LastColumn, fmt.Appendf(nil, "device %d reported reading %d", device, at))
			must(t.b, ops.AddRow(t.schema.ID, row.Rows, key, len(partition), body, stamp.Time))
		}
	}
	m, err := memtable.New(t.env, t.budget, 1)
	must(t.b, err)
	t.b.Cleanup(m.Unref)
	m.Apply(&batch.Header{Seq: 1, Time: stamp.Time + 1, Oldest: stamp.Time}, ops.Bytes(), t)
	job := compaction.Job{Inputs: version.Sources{Schema: t.schema}, Keys: row.Everything, Now: benchNow}
	job.Inputs.Add(m.Snapshot())
	return job
}

// fullLevel returns the table after four flushes.
func (t *benchTable) fullLevel() *version.Table {
	table := version.NewTable(t.schema, nil)
	for n := range compaction.Fanout {
		files, _, err := t.worker.RunAll(t.b.Context(), t.flushJob(n))
		must(t.b, err)
		table = table.Edited(version.Edit{Into: uint64(n + 1), Files: files})
	}
	return table
}

// measure times a job that must write the given number of rows.
func (t *benchTable) measure(job compaction.Job, wantRows int64) {
	b := t.b
	b.ReportAllocs()
	for b.Loop() {
		files, _, err := t.worker.RunAll(b.Context(), job)
		must(b, err)
		var rows int64
		for _, f := range files {
			rows += f.Stats.Entries[sstable.RowStream]
			f.Close()
			must(b, t.env.FS().Remove(f.Path))
		}
		if rows != wantRows {
			b.Fatalf("wrote %d rows, want %d", rows, wantRows)
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(int64(b.N)*wantRows), "ns/row")
}

func pickFullLevel(b *testing.B, table *version.Table, fileSize int64) compaction.Plan {
	policy := compaction.Policy{FileSize: fileSize, LevelBase: 8 << 20, Slack: 8 << 20}
	plan, ok := policy.Pick(table, compaction.Conditions{Now: benchNow, OldestInMemtables: row.Forever})
	if !ok || len(plan.From) != compaction.Fanout-1 {
		b.Fatalf("picked %+v, want a merge of all the runs", plan)
	}
	return plan
}

func BenchmarkFlush(b *testing.B) {
	t := newBenchTable(b, 32<<20)
	t.measure(t.flushJob(0), benchPartitions*rowsPerPartition)
}

func BenchmarkMergeFourRuns(b *testing.B) {
	const fileSize = 32 << 20
	t := newBenchTable(b, fileSize)
	table := t.fullLevel()
	plan := pickFullLevel(b, table, fileSize)
	job := plan.Job(&version.Sources{Schema: t.schema, Runs: table.Runs}, benchNow)
	t.measure(*job, compaction.Fanout*benchPartitions*rowsPerPartition)
}

func BenchmarkPick(b *testing.B) {
	const fileSize = 8 << 10 // so that each run has many files
	table := newBenchTable(b, fileSize).fullLevel()
	b.ReportAllocs()
	for b.Loop() {
		pickFullLevel(b, table, fileSize)
	}
}
