package compaction

import (
	"context"
	"sync/atomic"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/memory"
	"github.com/ringstone/ringstone/internal/base/purged"
	"github.com/ringstone/ringstone/internal/db/version"
)

// TeamConfig says how a Team gets its workers.
type TeamConfig struct {
	Env env.Env
	// Size is the most workers that run at once.
	Size int
	// MinPartSize is the fewest bytes of a memtable that are worth a worker and a file of their own.
	MinPartSize int64
	// NewWorker returns a worker, for which WorkerMemory is charged to Budget.
	NewWorker    func() (*Worker, error)
	WorkerMemory int64
	Budget       *memory.Budget
}

// Team runs jobs in parallel, each on one Worker. It keeps one worker, and makes the others when there is
// work for them. It is not safe for concurrent use.
type Team struct {
	TeamConfig
	// Lead is the worker that is kept. Its owner may use it for a job that cannot be split.
	Lead *Worker
}

// NewTeam returns a team, which is charged for one worker until Close.
func NewTeam(config TeamConfig) (*Team, error) {
	lead, err := config.NewWorker()
	if err != nil {
		return nil, err
	}
	config.Budget.Charge(config.WorkerMemory)
	return &Team{TeamConfig: config, Lead: lead}, nil
}

// Close refunds the team's memory.
func (t *Team) Close() { t.Budget.Charge(-t.WorkerMemory) }

// Written is what Worker.RunAll has made of a job.
type Written struct {
	Files  []*version.File
	Purged purged.Map
}

// Joined returns the output of the parts of one job, which are in order of key, as one sorted run.
func Joined(parts []Written) (all Written) {
	for _, part := range parts {
		all.Files = append(all.Files, part.Files...)
		all.Purged = all.Purged.With(part.Purged...)
	}
	return all
}

// RunAll calls Worker.RunAll for each job, and returns their outputs in the same order. After an error
// it begins no more jobs. The files are the caller's, even then.
func (t *Team) RunAll(ctx context.Context, jobs []Job) ([]Written, error) {
	workers := []*Worker{t.Lead}
	for len(workers) < min(t.Size, len(jobs)) {
		worker, err := t.NewWorker()
		if err != nil {
			return make([]Written, len(jobs)), err
		}
		workers = append(workers, worker)
	}
	if helpers := int64(len(workers) - 1); helpers > 0 {
		t.Budget.Charge(helpers * t.WorkerMemory)
		defer t.Budget.Charge(-helpers * t.WorkerMemory)
	}

	written := make([]Written, len(jobs))
	var taken atomic.Int64
	var failure atomic.Pointer[error] // the first
	t.Env.Parallel(len(workers), func(w int) {
		for failure.Load() == nil {
			i := int(taken.Add(1)) - 1
			if i >= len(jobs) {
				return
			}
			var err error
			written[i].Files, written[i].Purged, err = workers[w].RunAll(ctx, jobs[i])
			if err != nil {
				failure.CompareAndSwap(nil, &err)
			}
		}
	})
	if err := failure.Load(); err != nil {
		return written, *err
	}
	return written, nil
}
