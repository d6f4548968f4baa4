package engine

import (
	"cmp"
	"context"
	"fmt"
)

// Seal turns the batch into bytes that give the same rows, timestamps and expiries in
// every database that commits them through [Batch.AddSealed]. Those are what Commit
// would have given here and now: a TTL, the table's default too, runs from this call,
// and a write that takes its row's expiry takes the one that the row has here.
// Seal writes nothing, not even to this database.
//
// The timestamp exceeds that of everything committed, imported or sealed here before.
// A restart forgets only the seals made since the last commit that survives it.
//
// The only option is [Tied]. On success the batch is empty and can be used again; on an
// error it keeps its writes.
func (b *Batch) Seal(opts ...WriteOption) ([]byte, error) {
	if err := b.check(); err != nil {
		return nil, err
	}
	tied := false
	for _, o := range opts {
		if _, isTied := o.(tiedOption); isTied {
			tied = true
		} else if o != nil {
			return nil, fmt.Errorf("%w: Seal takes no option but Tied", ErrInvalid)
		}
	}
	writes := &b.writes
	if len(b.steps) > 0 {
		var err error
		addAll := func(tx *Tx) error { return b.addTo(context.Background(), tx) }
		if writes, err = b.db.store.Transactions.DryRun(b.db.wrapAttempt(tied, addAll)); err != nil {
			return nil, err
		}
	}
	writes.Tied = tied
	sealed, err := b.db.store.Pipeline.Seal(writes)
	if err == nil {
		b.Reset()
	}
	return sealed, err
}

// AddSealed adds the writes that [Batch.Seal] returned, in any database, and does not
// keep the bytes. They count as writes with a [Timestamp], though no lead is too great
// for them. So, within the tables' grace periods, sealed batches may be committed in any
// order and more than once; one that is older fails with [ErrTimestamp] if it might undo a
// delete. The batch's other writes, such as a replicated log's applied
// index, get a later timestamp wherever they stand in it.
//
// Tables and columns match by name. AddSealed fails with [ErrNoTable] or [ErrSchema] if
// one that is written to is missing, or has another key or type, and with [ErrCorrupt]
// or [ErrVersion] for bytes that it cannot read. Commit then fails too, until Reset.
func (b *Batch) AddSealed(sealed []byte) error {
	if b.owner() == nil {
		return errForeignScope
	}
	err := b.writes.AddSealed(sealed, b.db.lookUp)
	b.err = cmp.Or(b.err, err)
	b.mayHaveTTL = true
	return err
}
