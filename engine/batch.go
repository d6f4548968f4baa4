package engine

import (
	"context"
	"fmt"

	"github.com/ringstone/ringstone/internal/format/batch"
)

// Batch gathers writes, to any partitions and tables, that take effect together or
// not at all. They share one timestamp, and act in the order in which they were made.
// Add to it with [Table.In]; it cannot be read, and nothing is written until [Batch.Commit].
//
// If a write to it fails, so do Commit and Seal, until Reset.
type Batch struct {
	db *DB
	// The batch is its steps, and then writes.
	steps    []batchStep
	stepSize int
	writes   batch.Batch
	// expiring is set once some write may have a TTL.
	mayHaveTTL bool
	// begunIn is the transaction whose context its first write was given, or nil.
	begunIn *Tx

	workspace workspace
	err       error
}

// batchStep is some encoded writes, and then one that must first read its row. A batch that
// has steps is committed as a transaction.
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

// check returns what stops b from being committed or sealed.
func (b *Batch) check() error {
	if b.owner() == nil {
		return errForeignScope
	}
	if b.err != nil {
		return fmt.Errorf("batch holds a write that failed: %w", b.err)
	}
	return nil
}

// postpone adds a change, which must own its bytes.
func (b *Batch) deferToCommit(rmw *readModifyWrite) error {
	size := rmw.size()
	if err := batch.CheckSizes(size, b.Size()+size); err != nil {
		return err
	}
	b.steps = append(b.steps, batchStep{before: b.writes, rmw: rmw})
	b.stepSize += len(b.writes.Bytes()) + size
	b.writes = batch.Batch{}
	return nil
}

// addTo makes the batch's writes in a transaction.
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

// Commit writes the batch. Its options are a [Durability] and [Tied]. On success the
// batch is empty and can be used again; on an error it keeps its writes. With the context
// of [DB.Transact] it adds them to that transaction, in which it must have been filled, and
// takes no option.
func (b *Batch) Commit(ctx context.Context, opts ...WriteOption) error {
	if b.owner() == nil {
		return errForeignScope
	} else if ctx == nil {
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

// Size returns the bytes that the batch holds, of which the most is 256 MiB.
func (b *Batch) Size() int {
	if b == nil {
		return 0
	}
	return b.stepSize + len(b.writes.Bytes())
}

// Reset empties the batch.
func (b *Batch) Reset() {
	if b != nil {
		b.writes.Reset()
		b.steps, b.stepSize = nil, 0
		b.mayHaveTTL, b.begunIn = false, nil
		b.err = nil
	}
}
