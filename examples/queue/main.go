// Queue runs jobs on competing workers, with leases, and neither loses a job nor records
// one twice.
//
//	go run ./examples/queue
//
// One worker claims a job and stalls. The others do the rest, and that one too once its
// lease is over; the stalled worker's result is then refused. The database is in memory,
// and the clock is the program's own, so that it need not wait.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"sync"
	"time"

	"github.com/ringstone/ringstone/engine"
)

// Result says how often a job was claimed, and how often it was recorded as done.
type Result struct {
	ID     int `ringstone:"id,partition"`
	Claims int
	Done   int64 `ringstone:"done,type=counter"`
}

const jobCount, workers = 500, 8

func main() {
	log.SetFlags(0)
	log.SetPrefix("queue: ")
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer) (err error) {
	db, err := engine.Open("", &engine.Options{InMemory: true})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	now := time.Now()
	q, err := newQueue(db, "mail", func() time.Time { return now })
	if err != nil {
		return err
	}
	results, err := engine.OpenTable[Result](db, "results", nil)
	if err != nil {
		return err
	}
	complete := func(job Job) error {
		return q.finish(ctx, job, func(ctx context.Context) error {
			_, err := results.Row(job.ID).Add(ctx, "done", 1)
			return errors.Join(err, results.Put(ctx, Result{ID: job.ID, Claims: job.Claims}))
		})
	}
	for id := range jobCount {
		if err := q.push(ctx, id); err != nil {
			return err
		}
	}

	stalled, err := q.claim(ctx)
	if err != nil {
		return err
	}
	for _, when := range []string{"during the lease", "after the lease"} {
		if err := drain(ctx, q, complete); err != nil {
			return err
		}
		if err := report(ctx, out, when, results); err != nil {
			return err
		}
		now = now.Add(lease)
	}
	fmt.Fprintln(out, "the stalled worker:", complete(stalled))
	return report(ctx, out, "at the end", results)
}

// drain runs the workers until no job is due.
func drain(ctx context.Context, q *queue, complete func(Job) error) error {
	var wg sync.WaitGroup
	errs := make([]error, workers)
	for i := range workers {
		wg.Go(func() { errs[i] = work(ctx, q, complete) })
	}
	wg.Wait()
	return errors.Join(errs...)
}

func work(ctx context.Context, q *queue, complete func(Job) error) error {
	for {
		job, err := q.claim(ctx)
		if err == nil {
			err = complete(job)
		}
		switch {
		case errors.Is(err, errNoneDue):
			return nil
		case errors.Is(err, errLeaseLost), errors.Is(err, engine.ErrConflict):
			// Nothing was written, and the job is another worker's or will be due again.
		case err != nil:
			return err
		}
	}
}

func report(ctx context.Context, out io.Writer, when string, results *engine.Table[Result]) error {
	var done, twice, reclaimed int64
	err := results.Scan().Each(ctx, func(r Result) error {
		done++
		twice += r.Done - 1
		reclaimed += int64(r.Claims - 1)
		return nil
	})
	if err == nil {
		_, err = fmt.Fprintf(out, "%s: %d of %d done, %d twice, %d claimed again\n", when, done, jobCount, twice, reclaimed)
	}
	return err
}
