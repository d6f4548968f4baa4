package engine

import (
	"context"
	"fmt"

	"github.com/ringstone/ringstone/internal/db/read"
)

// Scope is what [Table.In] takes: a *[Batch], a *[Snapshot] or a *[Tx].
type Scope interface {
	owner() *DB
}

// Snapshot is the database as it was at one instant: later writes, changes of schema
// and expiries do not show in it. Read it with [Table.In]. It holds on to memory and
// files until it is closed.
type Snapshot struct {
	db     *DB
	pinned *read.Snapshot
}

// Snapshot returns a snapshot, which the caller must close.
func (db *DB) Snapshot() (*Snapshot, error) {
	if err := db.check(); err != nil {
		return nil, err
	}
	pinned, err := db.store.Reads.NewSnapshot()
	if err != nil {
		return nil, err
	}
	return &Snapshot{db: db, pinned: pinned}, nil
}

func (s *Snapshot) owner() *DB {
	if s == nil {
		return nil
	}
	return s.db
}

// Close ends the snapshot, though reads and cursors that have begun go on to their ends. It
// may be called more than once.
func (s *Snapshot) Close() {
	if s.owner() != nil {
		s.pinned.Close()
	}
}

var (
	errForeignScope  = fmt.Errorf("%w: the batch, snapshot or transaction is not one of this database", ErrInvalid)
	errEmbeddedScope = fmt.Errorf("%w: In takes the batch, snapshot or transaction itself, not a struct that embeds it", ErrInvalid)
)

// target is a handle within a scope, which may be nil.
type scopedTable struct {
	*boundTable
	scope Scope
}

// within returns t in the transaction that ctx carries, unless t has a scope of its own.
func (st scopedTable) withContextTx(ctx context.Context) scopedTable {
	if st.scope == nil && st.boundTable != nil {
		if tx := st.db.txOf(ctx); tx != nil {
			st.scope = tx
		}
	}
	return st
}

// beginRead pins the table for w, which ends the read when it is released.
func (st scopedTable) beginRead(ctx context.Context, w *workspace) error {
	if err := contextErr(ctx); err != nil {
		return err
	}
	st = st.withContextTx(ctx)
	if st.scope != nil && st.scope.owner() != st.db {
		return errForeignScope
	}
	var snapshot *read.Snapshot
	var tx read.Transaction
	switch s := st.scope.(type) {
	case *Batch:
		return fmt.Errorf("%w: a batch cannot be read; use Transact to read and write together", ErrInvalid)
	case *Snapshot:
		snapshot = s.pinned
	case *Tx:
		tx = s.inner
	case nil:
	default:
		return errEmbeddedScope
	}
	clear(w.values)
	def, err := w.reader.Open(st.db.store.Reads, st.id, snapshot, tx)
	w.reading = err == nil
	if err == nil {
		w.plan, err = st.planFor(def)
	}
	return err
}

// failed notes the error of a write in its batch or transaction, and returns it.
func (st scopedTable) recordFailure(err error) error {
	if err == nil || st.scope == nil || st.scope.owner() == nil {
		return err
	}
	if b, ok := st.scope.(*Batch); ok && b.err == nil {
		b.err = err
	} else if tx, ok := st.scope.(*Tx); ok {
		tx.fail(err)
	}
	return err
}

// transact runs fn in the target's transaction or, if it has no scope, in a new one.
// It gives fn the options other than a Durability.
func (st scopedTable) inTransaction(ctx context.Context, opts []WriteOption, fn func(scopedTable, []WriteOption) error) error {
	if _, ok := st.scope.(*Snapshot); ok {
		return errSnapshotWrite
	}
	if st.scope != nil {
		return fn(st, opts)
	}
	var durability, others []WriteOption
	for _, o := range opts {
		if _, ok := o.(Durability); ok {
			durability = append(durability, o)
		} else {
			others = append(others, o)
		}
	}
	return st.db.transact(ctx, durability, func(tx *Tx) error { return fn(scopedTable{st.boundTable, tx}, others) })
}

var errSnapshotWrite = fmt.Errorf("a snapshot is %w", ErrReadOnly)
