package main

import (
	"context"
	"errors"
	"time"

	"github.com/ringstone/ringstone/engine"
)

// Job is a row of PRIMARY KEY (queue, due, id), so the first row is the next to run.
type Job struct {
	Queue string `ringstone:"queue,partition"`
	// Due is when the job may be claimed. For a claimed one, that is the end of its lease.
	Due    time.Time `ringstone:"due,clustering"`
	ID     int       `ringstone:"id,clustering"`
	Claims int
}

var (
	errNoneDue   = errors.New("no job is due")
	errLeaseLost = errors.New("the job has been claimed again, or is finished")
)

const lease = time.Minute

// queue is safe for concurrent use.
type queue struct {
	db   *engine.DB
	jobs *engine.Table[Job]
	name string
	now  func() time.Time
}

func newQueue(db *engine.DB, name string, now func() time.Time) (*queue, error) {
	jobs, err := engine.OpenTable[Job](db, "jobs", nil)
	return &queue{db: db, jobs: jobs, name: name, now: now}, err
}

// push adds a job, whose id no other may have.
func (q *queue) push(ctx context.Context, id int) error {
	return q.jobs.Put(ctx, Job{Queue: q.name, Due: q.now(), ID: id})
}

// claim takes the job that has been due the longest, and moves it to the end of its lease.
// If the worker dies, the job is simply due again then.
func (q *queue) claim(ctx context.Context) (job Job, err error) {
	err = q.db.Transact(ctx, func(ctx context.Context) error {
		now := q.now()
		first, err := q.jobs.Partition(q.name).LE(now).Limit(1).All(ctx)
		if err != nil {
			return err
		}
		if len(first) == 0 {
			return errNoneDue
		}
		job = first[0]
		if err := q.jobs.Row(job.Queue, job.Due, job.ID).Delete(ctx); err != nil {
			return err
		}
		job.Due = now.Add(lease)
		job.Claims++
		return q.jobs.Put(ctx, job)
	})
	return job, err
}

// finish removes a claimed job, and commits what record writes along with that. So a job
// may be run twice, but is recorded once: a later claim has moved its row.
func (q *queue) finish(ctx context.Context, job Job, record func(context.Context) error) error {
	return q.db.Transact(ctx, func(ctx context.Context) error {
		_, err := q.jobs.Get(ctx, job.Queue, job.Due, job.ID)
		if errors.Is(err, engine.ErrNotFound) {
			return errLeaseLost
		}
		if err != nil {
			return err
		}
		if err := q.jobs.Row(job.Queue, job.Due, job.ID).Delete(ctx); err != nil {
			return err
		}
		return record(ctx)
	})
}
