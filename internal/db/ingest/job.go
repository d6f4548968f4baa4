// Package ingest adds SSTables to a database directly, bypassing the WAL and the memtables, as
// RocksDB's external file ingestion does.
//
// A Job writes files that no manifest lists, while commits go on. One manifest then lists them
// all, so reads see all of them or none, and a crash before that leaves only obsolete files.
// A Job takes rows that are sorted already, as those of a parcel are, and a Load sorts them first.
// Start with Job, then Files.Install, then Load.
package ingest

import (
	"context"
	"sync"

	"github.com/ringstone/ringstone/compaction"
	"github.com/ringstone/ringstone/internal/base/memory"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/db/background"
	"github.com/ringstone/ringstone/internal/db/catalog"
	"github.com/ringstone/ringstone/internal/db/commit"
	"github.com/ringstone/ringstone/internal/db/lifecycle"
	"github.com/ringstone/ringstone/internal/db/metrics"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/format/block"
)

// Config is what a Job works with.
type Config struct {
	Budget   *memory.Budget
	Life     *lifecycle.State
	Metrics  *metrics.Counters
	Current  *version.Current
	Folder   *version.Folder
	Pipeline *commit.Pipeline
	Idle     *background.IdleMonitor
	Catalog  *catalog.Catalog

	// NewWorker returns a writer of SSTables, which takes about WorkerMemory.
	NewWorker    func() (*compaction.Worker, error)
	WorkerMemory int64
}

// Job writes the SSTables of one ingestion. After BeginTable it is the sink for that table's rows.
//
// Closing the database must not leave a job writing to the folder, which another process may then
// open. Nor may it wait for the job's input, which may have stalled. So the job touches the database
// only within do, and the database's Close ends it between two such calls.
type Job struct {
	*Config
	unregister func() bool // cancels the call of End that the database's Close would make

	mu     sync.Mutex
	worker *compaction.Worker // guarded by mu, as is the rest; nil once the job has ended
	files  Files
	// The table being written.
	table  *compaction.Job
	loader *compaction.Loader
}

// Begin returns a job, which the caller must End. It first calls prepare with commits stopped.
func Begin(ctx context.Context, config *Config, prepare func() error) (*Job, error) {
	j := &Job{Config: config, files: Files{config: config}}
	err := config.Pipeline.ExclusiveWrite(ctx, func(*commit.Appender) error {
		if err := prepare(); err != nil {
			return err
		}
		worker, err := config.NewWorker()
		if err != nil {
			return err
		}
		j.worker = worker
		config.Life.Tasks.Add(1) // Close cannot begin meanwhile, so it will wait for the job
		return nil
	})
	if err != nil {
		return nil, err
	}
	config.Budget.Charge(config.WorkerMemory)
	j.mu.Lock()
	defer j.mu.Unlock()
	j.unregister = context.AfterFunc(config.Life.Context(), j.End)
	return j, nil
}

// End deletes the files that have not been installed. It may be called twice.
func (j *Job) End() {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.worker == nil {
		return
	}
	j.unregister()
	if j.loader != nil {
		j.loader.Abort()
		j.collectRuns()
	}
	j.Folder.Discard(j.files.All())
	j.Budget.Charge(-j.WorkerMemory)
	j.worker = nil
	j.Life.Tasks.Done()
}

// do runs work, unless the job has ended.
func (j *Job) do(work func() error) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.worker == nil {
		return j.Life.ClosedError()
	}
	return work()
}

// BeginTable finishes the previous table's files, and directs the rows that follow to table. Values
// that have expired by now are left out. rowFilter asks for bloom filters of rows, not only partitions.
func (j *Job) BeginTable(table *schema.Table, now int64, rowFilter bool) error {
	return j.do(func() error {
		if err := j.finishTable(); err != nil {
			return err
		}
		j.table = &compaction.Job{Inputs: version.Sources{Schema: table}, Now: now}
		j.loader = j.worker.Load(j.table, rowFilter)
		return nil
	})
}

func (j *Job) finishTable() error {
	if j.loader == nil {
		return nil
	}
	if err := j.loader.Finish(); err != nil {
		return err
	}
	j.collectRuns()
	return nil
}

// collectRuns moves the loader's finished files to j.files, and drops the loader.
func (j *Job) collectRuns() {
	for _, files := range j.loader.Runs {
		j.files.add(j.table.Inputs.Schema.ID, files)
	}
	j.loader = nil
}

// BeginRun begins a sorted run, whose blocks' text is compressed with the given FSST symbol tables.
func (j *Job) BeginRun(symbols []block.Symbols) error {
	return j.do(func() error { return j.loader.BeginRun(symbols) })
}

// AddBlock adds an encoded block, whose rows next returns.
func (j *Job) AddBlock(b *block.Rows, next func() (*row.ColumnBatch, error)) error {
	return j.do(func() error { return j.loader.AddBlock(b, next) })
}

// AddRows implements row.Sink.
func (j *Job) AddRows(section row.Section, batch *row.ColumnBatch, from, to int) error {
	return j.do(func() error { return j.loader.AddRows(section, batch, from, to) })
}

// AddRangeTombstone implements row.Sink.
func (j *Job) AddRangeTombstone(tombstone row.RangeTombstone) error {
	return j.do(func() error {
		// The loader measures what the tombstone hides in the table's live files.
		point, err := j.Current.Pin()
		if err != nil {
			return err
		}
		defer point.Unpin()
		j.table.Others.Runs = nil
		if t := point.Table(j.table.Inputs.Schema.ID); t != nil {
			j.table.Others.Runs = t.Runs
		}
		return j.loader.AddRangeTombstone(tombstone)
	})
}

// Finish completes the files, and calls install, which may read them and Install them. The
// database's Close waits for it.
func (j *Job) Finish(install func(*Files) error) error {
	return j.do(func() error {
		if err := j.finishTable(); err != nil {
			return err
		}
		return install(&j.files)
	})
}
