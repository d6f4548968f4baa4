package engine

import (
	"context"
	"fmt"

	"github.com/ringstone/ringstone/internal/db/ingest"
)

// A BulkLoad collects the writes of [DB.BulkLoad]. Add them with [Table.In], from one goroutine at a time.
// It cannot be read. If adding a write fails, the whole load fails.
type BulkLoad struct {
	// batch takes the writes, and hands them to sorter whenever it has batchSize bytes.
	batch     Batch
	batchSize int
	sorter    *ingest.Load
}

func (l *BulkLoad) owner() *DB {
	if l == nil {
		return nil
	}
	return l.batch.db
}

// BulkLoad calls fn, and commits all that it writes to load, atomically and durably. It is the way to write
// more than a [Batch] holds in one step, and the fastest way to write many rows.
//
// The writes may be to any tables, in any order of key, and of any total size. They are sorted within
// [Options.Memory] and written straight to files, with no write-ahead log. Reads see none of them until fn
// has returned nil, and then all. If fn fails, ctx ends or the process crashes, none is kept.
//
// As in a batch, a later write wins over an earlier one, and all win over what was committed before the
// call. Other goroutines may go on writing, but if one writes or deletes a cell that the load writes too,
// either may win. A TTL counts from when its write is sorted, not from the end of the load.
//
// A bulk load reads nothing, so it refuses with [ErrInvalid] a write that would have to: an [Edit], a
// struct's non-zero counter, or, where a TTL is involved, a write to a part of a row or to a static column
// that is not given [ExpireApart]. It takes no [Timestamp]. If one of its tables is truncated meanwhile, the
// load either fails with [ErrConflict] or takes effect whole, after the truncation.
func (db *DB) BulkLoad(ctx context.Context, fn func(load *BulkLoad) error) error {
	if err := db.checkOutsideTx(ctx); err != nil {
		return err
	}
	if fn == nil {
		return errNilFunction
	}
	sorter, err := db.store.Loader.Begin(ctx)
	if err != nil {
		return err
	}
	defer sorter.End()
	load := &BulkLoad{sorter: sorter, batchSize: sorter.BatchSize()}
	load.batch = Batch{db: db, load: load}
	defer func() { load.batch = Batch{db: db, load: load, err: errLoadEnded} }()

	if err := fn(load); err != nil {
		return err
	}
	if err := load.batch.err; err != nil {
		return fmt.Errorf("bulk load holds a write that failed: %w", err)
	}
	if err := sorter.Add(&load.batch.writes); err != nil {
		return err
	}
	return sorter.Finish()
}

var (
	errLoadEnded     = fmt.Errorf("bulk load: %w", ErrClosed)
	errLoadTimestamp = fmt.Errorf("%w: a write in a bulk load takes no timestamp", ErrInvalid)
	errLoadReads     = fmt.Errorf("%w: a bulk load cannot read a row, as this write would, for an edit, a counter or "+
		"its expiry; for an expiry, pass ExpireApart", ErrInvalid)
)

// admit fails if the load cannot take a write with the given settings.
func (l *BulkLoad) admit(settings *writeSettings) error {
	if l.batch.err != nil {
		return l.batch.err
	}
	if settings.hasUserTimestamp() {
		return errLoadTimestamp
	}
	return nil
}

// afterWrite passes the batch on if it is full.
func (l *BulkLoad) afterWrite() error {
	if l.batch.Size() < l.batchSize {
		return nil
	}
	return l.sorter.Add(&l.batch.writes)
}
