package engine

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/read"
)

// Parallel returns a query that is read by up to n goroutines, or by one for each core if n is
// zero. They all see the table as it was at one instant.
//
// [Query.Each] and [Query.EachBatch] then call their function from several goroutines at once. Each
// partition goes to one goroutine, in order, but partitions come in any order. Exists, Count, Sum, Min
// and Max only finish sooner. The methods that return rows in order, such as Rows, ignore Parallel,
// as does a query with a [Query.Limit], of one partition or route, or in a transaction.
//
// After one call of the function fails, the other goroutines may still deliver the rows that they have
// read. All have ended by the time that the query returns the first error.
//
//go:noinline
func (q Query[T]) Parallel(n int) Query[T] { return Query[T]{q.query.withWorkers(n)} }

// maxWorkers bounds the goroutines of one scan, each of which has its own buffers.
const maxWorkers = 1024

func (q *query) withWorkers(n int) *query {
	q = q.clone()
	if n == 0 {
		n = runtime.GOMAXPROCS(0)
	}
	q.workers = min(n, maxWorkers)
	if n < 0 {
		q.fail(fmt.Errorf("%w: Parallel(%d)", ErrInvalid, n))
	}
	return q
}

// isParallel reports whether q is to be read in parts.
func (q *query) isParallel(ctx context.Context) bool {
	q = cmp.Or(q, zeroQuery)
	if q.workers <= 1 || q.err != nil || ctx == nil || q.limit != read.Unlimited || q.partition != nil || q.route != nil {
		return false
	}
	switch scope := q.withContextTx(ctx).scope.(type) {
	case nil:
		return true
	case *Snapshot:
		return scope.owner() == q.db
	}
	return false
}

// partsPerWorker is over one, so that a worker whose parts are light can take on more.
const partsPerWorker = 8

// partCount returns how many parts a parallel query has.
func (q *query) partCount() int { return q.workers * partsPerWorker }

// part returns the query for part i of q, which is an equal share of its tokens.
func (q *query) part(i int, snapshot *Snapshot) *query {
	first := row.Abbreviate(q.keys.Lo)
	share := (max(first, row.Abbreviate(q.keys.Hi)) - first) / uint64(q.partCount())
	tokens := row.Everything
	if i > 0 {
		tokens.Lo = binary.BigEndian.AppendUint64(nil, first+share*uint64(i))
	}
	if i+1 < q.partCount() {
		tokens.Hi = binary.BigEndian.AppendUint64(nil, first+share*uint64(i+1))
	}
	part := q.clone()
	part.scope = snapshot
	part.keys = q.keys.Intersect(tokens)
	return part
}

// inParts calls fn for each part of a parallel query, from q.workers goroutines. After an error it
// cancels the others, and returns that error. If fn panics, the calling goroutine does, as it would
// have without Parallel.
func (q *query) inParts(ctx context.Context, fn func(ctx context.Context, i int, part *query) error) error {
	snapshot, err := q.ownSnapshot()
	if err != nil {
		return err
	}
	defer snapshot.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	outcome := scanOutcome{cancel: cancel}
	var taken atomic.Int64
	readParts := func() error {
		for {
			i := int(taken.Add(1) - 1)
			if i >= q.partCount() {
				return nil
			}
			if err := fn(ctx, i, q.part(i, snapshot)); err != nil {
				return err
			}
		}
	}
	var workers sync.WaitGroup
	for range q.workers {
		workers.Go(func() { outcome.run(readParts) })
	}
	workers.Wait()
	if outcome.panicked != nil {
		panic(outcome.panicked)
	}
	return outcome.err
}

// scanOutcome collects the first error and the first panic of a parallel query's workers. They are
// kept apart, so that an error never hides a panic.
type scanOutcome struct {
	cancel context.CancelFunc // stops the other workers

	mu       sync.Mutex
	err      error // guarded by mu
	panicked any   // guarded by mu
}

// errWorkerExited stands for a function that did not return.
var errWorkerExited = errors.New("the function of a parallel query did not return")

// run calls work, and records how it ended.
func (o *scanOutcome) run(work func() error) {
	err := errWorkerExited
	defer func() { o.record(err, recover()) }()
	err = work()
}

func (o *scanOutcome) record(err error, panicked any) {
	if err == nil {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.err == nil {
		o.err = err
	}
	if o.panicked == nil {
		o.panicked = panicked
	}
	o.cancel()
}

// ownSnapshot returns a snapshot of q's scope that nobody else can close.
func (q *query) ownSnapshot() (*Snapshot, error) {
	scope, ok := q.scope.(*Snapshot)
	if !ok {
		return q.db.Snapshot()
	}
	pinned, err := scope.pinned.Clone()
	return &Snapshot{db: q.db, pinned: pinned}, err
}
