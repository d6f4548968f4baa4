package compaction_test

import (
	"context"
	"errors"
	"testing"

	"github.com/ringstone/ringstone/compaction"
	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/memory"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/format/batch"
	"github.com/ringstone/ringstone/memtable"
	"github.com/ringstone/ringstone/sstable"
	"github.com/ringstone/ringstone/wal"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fixture is a worker over a table with a grace of 10.
type fixture struct {
	t      *testing.T
	env    env.Env
	budget *memory.Budget
	table  *schema.Table
	worker *compaction.Worker
	files  uint64
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{t: t, env: env.New(env.Memory(), nil), budget: memory.NewBudget(4 << 20)}
	t.Cleanup(f.budget.Close)
	must(t, f.env.FS().MkdirAll("d"))
	fileCache, err := sstable.NewFileCache(f.env, f.budget, 9)
	must(t, err)
	f.table, err = schema.New(schema.Definition{ID: 1, Name: "t", Grace: 10}.With(schema.Column{Name: "k", Type: "int", Role: schema.Partition}))
	must(t, err)
	f.worker, err = compaction.NewWorker(f.env, compaction.Output{
		Dir: "d", FileCache: fileCache, Options: sstable.Options{BlockSize: 64, FileSize: 1 << 20, FilterKeys: 1 << 20},
		Number: func() uint64 { f.files++; return f.files },
	})
	must(t, err)
	return f
}

func (f *fixture) Schema(uint32) *schema.Table { return f.table }

// inMemory returns a memtable of one write of the given kind, with the timestamp time, to the
// partitions that each of keys names. What is not a put is dead from 50 on.
func (f *fixture) inMemory(kind string, time int64, keys string) version.Sources {
	var ops batch.Batch
	for _, k := range []byte(keys) {
		key := []byte{k, 0, 0, 0, 0, 0, 0, 0, 0x80, 0, 0, 0}
		s := row.Stamp{Time: time, Wall: 50}
		if kind == "expiring" {
			s.Wall, s.TTL = 45, 5
		}
		if kind == "partition delete" {
			must(f.t, ops.AddRangeTombstone(1, row.RangeTombstone{Range: row.Under(key), Time: time, Wall: 50, Extent: row.OfPartition, PrefixLen: len(key)}))
		} else {
			must(f.t, ops.AddRow(1, row.Rows, key, len(key), row.AppendHead(nil, kind != "delete", kind == "delete", s, row.Pending), time))
		}
	}
	m, err := memtable.New(f.env, f.budget, 1)
	must(f.t, err)
	f.t.Cleanup(m.Unref)
	m.Apply(&batch.Header{Seq: 1, Time: time + 1, Oldest: time}, ops.Bytes(), f)
	s := version.Sources{Schema: f.table}
	s.Add(m.Snapshot())
	return s
}

func (f *fixture) inFile(time int64, keys string) version.Sources {
	result, err := f.worker.Run(context.Background(), &compaction.Job{Inputs: f.inMemory("put", time, keys), Keys: row.Everything})
	must(f.t, err)
	return version.Sources{Schema: f.table, Runs: []*version.SortedRun{version.NewSortedRun(1, 0, []version.VirtualSST{result.File.Whole()})}}
}

func TestPurgeRule(t *testing.T) {
	const stamp = 20
	f := newFixture(t)
	for _, test := range []struct {
		name   string
		job    compaction.Job
		purged bool
	}{
		{"within its grace", compaction.Job{Now: 59}, false},
		{"after its grace", compaction.Job{Now: 60}, true},
		{"when purging is forbidden", compaction.Job{Now: 60, KeepTombstones: true}, false},
		{"over a memtable", compaction.Job{Now: 60, Others: f.inMemory("put", stamp, "m")}, false},
		{"under a memtable", compaction.Job{Now: 60, Others: f.inMemory("put", stamp+1, "m")}, true},
		{"over a file", compaction.Job{Now: 60, Others: f.inFile(stamp, "amz")}, false},
		{"under a file", compaction.Job{Now: 60, Others: f.inFile(stamp+1, "amz")}, true},
		{"over a file of other keys", compaction.Job{Now: 60, Others: f.inFile(stamp, "az")}, true},
	} {
		for _, kind := range []string{"delete", "expiring", "partition delete"} {
			test.job.Inputs = f.inMemory(kind, stamp, "m")
			test.job.Keys = row.Everything
			result, err := f.worker.Run(context.Background(), &test.job)
			must(t, err)
			if (result.File == nil) != test.purged || (result.Purged.Newest() == stamp) != test.purged {
				t.Errorf("%s, %s: wrote a file: %v; purged up to %d", kind, test.name, result.File != nil, result.Purged.Newest())
			}
		}
	}
}

func TestCoveredRowsAreDroppedWithinTheGracePeriod(t *testing.T) {
	f := newFixture(t)
	job := &compaction.Job{Inputs: f.inMemory("partition delete", 20, "m"), Keys: row.Everything}
	job.Inputs.Runs = f.inFile(20, "amz").Runs
	result, err := f.worker.Run(context.Background(), job)
	must(t, err)
	if result.File.Stats.Entries != [sstable.Streams]int64{2, 0, 1} {
		t.Errorf("entries: %v, want two rows and the range tombstone", result.File.Stats.Entries)
	}
}

func TestZeroEnvIsRefused(t *testing.T) {
	_, workerErr := compaction.NewWorker(env.Env{}, compaction.Output{})
	_, createErr := wal.Create(env.Env{}, "d", 1)
	_, replayErr := wal.Replay(env.Env{}, "d", 1, nil)
	for i, err := range []error{workerErr, createErr, replayErr} {
		if !errors.Is(err, errs.ErrInvalid) {
			t.Errorf("constructor %d: got %v, want ErrInvalid", i, err)
		}
	}
}
