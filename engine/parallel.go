package engine

import (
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
// partition goes to one goroutine, in order, but partitions come in any order. Count, Sum, Min and Max
// only finish sooner. Other methods ignore Parallel, as does a query with a [Query.Limit], of one
// partition or route, or in a transaction.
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

// errWorkerExited stands for a function that did not return.
var errWorkerExited = errors.New("the function of a parallel query did not return")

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
	var first struct {
		once     sync.Once
		err      error
		panicked any
	}
	var next atomic.Int64
	work := func() {
		err := errWorkerExited
		defer func() {
			if panicked := recover(); err != nil {
				first.once.Do(func() { first.err, first.panicked = err, panicked })
				cancel()
			}
		}()
		var failure error
		for i := int(next.Add(1) - 1); i < q.partCount() && failure == nil; i = int(next.Add(1) - 1) {
			failure = fn(ctx, i, q.part(i, snapshot))
		}
		err = failure
	}
	var workers sync.WaitGroup
	for range q.workers {
		workers.Go(work)
	}
	workers.Wait()
	if first.panicked != nil {
		panic(first.panicked)
	}
	return first.err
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
