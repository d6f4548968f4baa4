package engine

import (
	"context"
	"fmt"

	"github.com/ringstone/ringstone/internal/format/batch"
)

// A Batch collects writes, to any partitions and tables, that take effect atomically. They share
// one timestamp, and apply in the order in which they were added. Add writes with [Table.In]. A
// batch cannot be read, and nothing is written until [Batch.Commit].
//
// If adding a write fails, Commit and Seal fail too, until [Batch.Reset] is called.
type Batch struct {
	db *DB
	// The batch's contents are steps, in order, followed by writes. stepSize is the bytes in steps.
	steps    []batchStep
	stepSize int
	writes   batch.Batch
	// mayHaveTTL is set once a write that may have a TTL has been added.
	mayHaveTTL bool
	// begunIn is the transaction in the context of the batch's first write, or nil.
	begunIn *Tx

	// load is the bulk load that the batch is a part of, if any.
	load *BulkLoad

	workspace workspace
	err       error
}

// batchStep is some encoded blind writes followed by one read-modify-write. A batch that has steps
// is committed as a transaction.
type batchStep struct {
	before batch.Batch
	rmw    *readModifyWrite
}

// NewBatch returns an empty batch.
func (db *DB) NewBatch() *Batch {
	if db.check() != nil {
		return new(Batch)
	}
	return &Batch{db: db}
}

func (b *Batch) owner() *DB {
	if b == nil {
		return nil
	}
	return b.db
}

// check returns an error if b cannot be committed or sealed.
func (b *Batch) check() error {
	if b.owner() == nil {
		return errForeignScope
	}
	if b.err != nil {
		return fmt.Errorf("batch holds a write that failed: %w", b.err)
	}
	return nil
}

// deferToCommit adds a read-modify-write, to be performed at commit. rmw must own its bytes.
func (b *Batch) deferToCommit(rmw *readModifyWrite) error {
	if b.load != nil {
		return errLoadReads
	}
	size := rmw.size()
	if err := batch.CheckSizes(size, b.Size()+size); err != nil {
		return err
	}
	b.steps = append(b.steps, batchStep{before: b.writes, rmw: rmw})
	b.stepSize += len(b.writes.Bytes()) + size
	b.writes = batch.Batch{}
	return nil
}

// addTo performs the batch's writes in a transaction.
func (b *Batch) addTo(ctx context.Context, tx *Tx) error {
	tx.noteWrite(b.mayHaveTTL)
	for i := range b.steps {
		step := &b.steps[i]
		if err := tx.inner.AddAll(&step.before); err != nil {
			return err
		}
		if err := step.rmw.applyIn(ctx, tx); err != nil {
			return err
		}
	}
	return tx.inner.AddAll(&b.writes)
}

// Commit writes the batch atomically. It accepts a [Durability] and [Tied] as options. On success
// the batch is empty and can be reused; on error it keeps its writes.
//
// If ctx comes from [DB.Transact], Commit adds the writes to that transaction instead. The batch
// must then have been filled within the transaction, and no options are allowed.
func (b *Batch) Commit(ctx context.Context, opts ...WriteOption) error {
	if b.owner() == nil {
		return errForeignScope
	}
	if ctx == nil {
		return errNilContext
	}
	var err error
	if tx := b.db.txOf(ctx); tx != nil {
		err = tx.join(opts, func(*Tx) error { return b.commitIn(ctx, tx) })
		tx.fail(err)
	} else {
		err = b.commit(ctx, opts)
	}
	if err == nil {
		b.Reset()
	}
	return err
}

// commitIn adds the batch to the caller's transaction.
func (b *Batch) commitIn(ctx context.Context, tx *Tx) error {
	if err := b.check(); err != nil {
		return err
	}
	// The transaction may run again, and would then find the batch empty.
	if b.Size() > 0 && b.begunIn != tx {
		return fmt.Errorf("%w: a batch that is committed within a transaction must be filled there, with its context", ErrInvalid)
	}
	return b.addTo(ctx, tx)
}

// commit writes the batch as its own commit.
func (b *Batch) commit(ctx context.Context, opts []WriteOption) error {
	if err := b.check(); err != nil {
		return err
	}
	if len(b.steps) > 0 {
		return retryOnConflict(func() error {
			return b.db.transact(ctx, opts, func(tx *Tx) error { return b.addTo(ctx, tx) })
		})
	}
	d, tied, err := b.db.commitOptions(opts)
	if err != nil {
		return err
	}
	b.writes.Tied = tied
	return b.db.store.Pipeline.Commit(ctx, &b.writes, d.walDurability())
}

// Size returns the size of the batch in bytes. A batch holds at most 256 MiB.
func (b *Batch) Size() int {
	if b == nil {
		return 0
	}
	return b.stepSize + len(b.writes.Bytes())
}

// Reset empties the batch.
func (b *Batch) Reset() {
	if b == nil {
		return
	}
	b.writes.Reset()
	b.steps = nil
	b.stepSize = 0
	b.mayHaveTTL = false
	b.begunIn = nil
	b.err = nil
}
