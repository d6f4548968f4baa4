package engine

import (
	"context"
	"fmt"

	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/db/read"
)

// A Scope is a context for reads and writes that [Table.In] accepts: a *[Batch], a *[BulkLoad],
// a *[Snapshot] or a *[Tx].
type Scope interface {
	owner() *DB
}

// A Snapshot is a read-only view of the database at one instant. Later writes, schema changes and
// expiries do not affect it. Read it with [Table.In]. It keeps memory and files from being freed
// until it is closed.
type Snapshot struct {
	db     *DB
	pinned *read.Snapshot
}

// Snapshot returns a snapshot of the database's current state. The caller must close it.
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

// Close releases the snapshot. Reads and cursors that have already begun are not affected. Close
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

// scopedTable is a table together with the batch, snapshot or transaction that its calls belong
// to. If scope is nil, each read sees the latest commit and each write is its own commit.
type scopedTable struct {
	*boundTable
	scope Scope
}

// in returns the table in a scope. To a table, a bulk load is a batch.
func (bt *boundTable) in(s Scope) scopedTable {
	if load, ok := s.(*BulkLoad); ok && load != nil {
		s = &load.batch
	}
	return scopedTable{boundTable: bt, scope: s}
}

// withContextTx returns st scoped to the transaction that ctx carries, if st has no scope yet.
func (st scopedTable) withContextTx(ctx context.Context) scopedTable {
	if st.scope == nil && st.boundTable != nil {
		if tx := st.db.txOf(ctx); tx != nil {
			st.scope = tx
		}
	}
	return st
}

// beginRead opens w.reader at the scope's read point and sets w.plan. The table's memtables and
// files stay pinned until w is released.
func (st scopedTable) beginRead(ctx context.Context, w *workspace) (err error) {
	if err := contextErr(ctx); err != nil {
		return err
	}
	var snapshot *read.Snapshot
	var tx read.Transaction
	st = st.withContextTx(ctx)
	if st.scope != nil {
		if snapshot, tx, err = st.readScope(); err != nil {
			return err
		}
	}
	def, err := w.reader.Open(st.db.store.Reads, st.id, snapshot, tx)
	if err != nil {
		return err
	}
	w.reading = true
	w.plan, err = st.planFor(def)
	if w.plan.lacksColumns {
		clear(w.values) // nothing else will set those columns
	}
	return err
}

// readScope returns the snapshot or the transaction that st is scoped to.
func (st scopedTable) readScope() (*read.Snapshot, read.Transaction, error) {
	if st.scope.owner() != st.db {
		return nil, nil, errForeignScope
	}
	switch s := st.scope.(type) {
	case *Batch:
		return nil, nil, fmt.Errorf("%w: a batch or a bulk load cannot be read; use Transact to read and write together", ErrInvalid)
	case *Snapshot:
		return s.pinned, nil, nil
	case *Tx:
		return nil, s.inner, nil
	}
	return nil, nil, errEmbeddedScope
}

// snapshotSchema returns the table's schema in the snapshot that st is scoped to, or nil if there is none.
func (st scopedTable) snapshotSchema() *schema.Table {
	snapshot, ok := st.scope.(*Snapshot)
	if !ok || snapshot.owner() != st.db {
		return nil
	}
	return snapshot.pinned.Point.Schema(st.id)
}

// recordFailure records a write's error in its batch or transaction, which can then no longer
// commit. It returns err.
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

// inTransaction runs fn in st's scope or, if it has none, in a new transaction. A new transaction
// takes the Durability from opts, and fn is given the other options.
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
	return st.db.transact(ctx, durability, func(tx *Tx) error {
		return fn(scopedTable{boundTable: st.boundTable, scope: tx}, others)
	})
}

var errSnapshotWrite = fmt.Errorf("a snapshot is %w", ErrReadOnly)
