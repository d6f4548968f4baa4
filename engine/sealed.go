package engine

import (
	"cmp"
	"context"
	"fmt"
)

// Seal encodes the batch as bytes for replication. Every database that commits them with
// [Batch.AddSealed] gets the same rows, timestamps and expiries: those that Commit would have
// produced in this database at the time of the call. A TTL, including the table's default, counts
// from this call, and a write that takes its row's expiry takes the one that the row has here.
// Seal itself writes nothing, even to this database.
//
// The timestamp is later than that of everything previously committed, imported or sealed in this
// database. After a restart, that excludes seals made since the last surviving commit.
//
// The only option that Seal accepts is [Tied]. On success the batch is empty and can be reused; on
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
		// Resolve the read-modify-writes in a transaction that is never committed.
		addAll := func(tx *Tx) error { return b.addTo(context.Background(), tx) }
		var err error
		writes, err = b.db.store.Transactions.DryRun(b.db.wrapAttempt(tied, addAll))
		if err != nil {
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

// AddSealed adds the writes that [Batch.Seal] encoded, in this database or another. It does not
// retain sealed. They count as writes with a [Timestamp], except that [Options.MaxTimestampLead]
// does not apply. Within the tables' grace periods, sealed batches may therefore be committed in
// any order and more than once. An older one fails with [ErrTimestamp] if it might undo a delete.
// The batch's other writes, such as a replicated log's applied index, get a later timestamp
// regardless of their position in the batch.
//
// Tables and columns are matched by name. AddSealed fails with [ErrNoTable] or [ErrSchema] if one
// that is written to is missing or has a different key or type, and with [ErrCorrupt] or
// [ErrVersion] if it cannot decode sealed. Commit then fails too, until [Batch.Reset] is called.
func (b *Batch) AddSealed(sealed []byte) error {
	if b.owner() == nil {
		return errForeignScope
	}
	err := b.writes.AddSealed(sealed, b.db.lookUp)
	b.err = cmp.Or(b.err, err)
	b.mayHaveTTL = true
	return err
}
