package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/ringstone/ringstone/internal/db/txn"
)

// Transact runs fn as a serializable transaction. Every call that is given fn's context, or one
// derived from it, is part of the transaction: those reads and writes take effect at one instant,
// as if nothing else were running, and the reads see the writes. If fn returns an error, or any of
// its writes fails, nothing is written. Name fn's parameter ctx, so that it shadows the outer
// context and no call can escape the transaction by mistake.
//
// Transactions are optimistic. If another write changes what fn has read, Transact runs fn again,
// so fn should have no other side effects. From the third attempt on, other writers briefly wait
// for it, and after the tenth Transact fails with [ErrConflict]. There is no limit on how long fn
// may take.
//
// Transact accepts a [Durability] and [Tied] as options. Even if fn fails, Transact returns only
// once everything that fn read is visible to all readers and, if the transaction is Synced,
// durable.
//
// A nested Transact joins the outer transaction, and accepts no options. If it fails after
// writing, the outer one fails too. A table that [Table.In] has scoped to a batch or a snapshot
// keeps that scope. Calls that cannot be undone, such as [DB.Truncate], fail with [ErrInvalid]
// within a transaction. Once the transaction has ended, reads and writes with its context fail
// with [ErrClosed].
func (db *DB) Transact(ctx context.Context, fn func(ctx context.Context) error, opts ...WriteOption) error {
	if fn == nil {
		return errNilFunction
	}
	return db.transactOrJoin(ctx, opts, func(tx *Tx) error { return fn(context.WithValue(ctx, txKey{db}, tx)) })
}

// Update is like [DB.Transact], but each call must name the transaction with [Table.In]. A call
// without In(tx) is not part of it: such a read is not checked for conflicts, and such a write is
// its own commit, repeated on every attempt.
//
// Deprecated: Use [DB.Transact], in which no call can miss the transaction.
func (db *DB) Update(ctx context.Context, fn func(tx *Tx) error, opts ...WriteOption) error {
	if fn == nil {
		return errNilFunction
	}
	return db.transactOrJoin(ctx, opts, fn)
}

// A Tx is the transaction of [DB.Update]. It ends when the function returns, after which a table
// or query scoped to it fails with [ErrClosed].
type Tx struct {
	db    *DB
	inner *txn.Txn
	tied  bool

	// rmwMu makes a read-modify-write atomic among goroutines that share the transaction. It is not
	// held for those that call the user's code between the read and the write.
	rmwMu sync.Mutex
	// conditionMu does the same for a conditional write, and is locked before rmwMu.
	conditionMu sync.Mutex

	mu         sync.Mutex
	writes     int   // guarded by mu
	mayHaveTTL bool  // guarded by mu: some write may have a TTL
	err        error // guarded by mu: of the first write that failed
}

func (tx *Tx) owner() *DB {
	if tx == nil {
		return nil
	}
	return tx.db
}

// txKey is the key under which a context carries a transaction of one database.
type txKey struct{ db *DB }

// txOf returns the transaction that ctx carries, or nil.
func (db *DB) txOf(ctx context.Context) *Tx {
	if ctx == nil {
		return nil
	}
	tx, _ := ctx.Value(txKey{db}).(*Tx)
	return tx
}

// checkOutsideTx is like checkWithContext, but also rejects a context that carries a transaction.
func (db *DB) checkOutsideTx(ctx context.Context) error {
	if err := db.checkWithContext(ctx); err != nil {
		return err
	}
	if db.txOf(ctx) != nil {
		return fmt.Errorf("%w: this call takes effect at once, and so cannot be a part of a transaction", ErrInvalid)
	}
	return nil
}

// transactOrJoin runs fn in the transaction that ctx carries, or else in a new one.
func (db *DB) transactOrJoin(ctx context.Context, opts []WriteOption, fn func(*Tx) error) error {
	if err := db.checkWithContext(ctx); err != nil {
		return err
	}
	if outer := db.txOf(ctx); outer != nil {
		return outer.join(opts, fn)
	}
	return db.transact(ctx, opts, fn)
}

// transact runs fn in a new transaction.
func (db *DB) transact(ctx context.Context, opts []WriteOption, fn func(*Tx) error) error {
	if err := db.checkWithContext(ctx); err != nil {
		return err
	}
	d, tied, err := db.commitOptions(opts)
	if err != nil {
		return err
	}
	return db.store.Transactions.Update(ctx, d.walDurability(), db.wrapAttempt(tied, fn))
}

// wrapAttempt adapts fn to txn.Manager, which calls the result once for each attempt. An attempt
// fails if any of its writes did, even if fn ignored the error.
func (db *DB) wrapAttempt(tied bool, fn func(*Tx) error) func(*txn.Txn) error {
	return func(inner *txn.Txn) error {
		if tied {
			inner.Tie()
		}
		tx := &Tx{db: db, inner: inner, tied: tied}
		if err := fn(tx); err != nil {
			return err
		}
		tx.mu.Lock()
		defer tx.mu.Unlock()
		if tx.err != nil {
			return fmt.Errorf("transaction holds a write that failed: %w", tx.err)
		}
		return nil
	}
}

// retryOnConflict repeats a transaction until it does not conflict. It is for transactions that
// run none of the user's code. Each conflict means that another write succeeded, so the database
// as a whole makes progress.
func retryOnConflict(transact func() error) error {
	for {
		if err := transact(); !errors.Is(err, ErrConflict) {
			return err
		}
	}
}

var errTxEnded = fmt.Errorf("transaction: %w", ErrClosed)

// join runs fn as a part of tx.
func (tx *Tx) join(opts []WriteOption, fn func(*Tx) error) error {
	if tx.inner.Ended() {
		return errTxEnded
	}
	if slices.ContainsFunc(opts, func(o WriteOption) bool { return o != nil }) {
		err := fmt.Errorf("%w: within a transaction, give the options to the outermost Transact", ErrInvalid)
		tx.fail(err)
		return err
	}
	before := tx.writeCount()
	err := fn(tx)
	// There are no savepoints, so if fn failed after writing, the whole transaction must fail.
	if tx.writeCount() > before {
		tx.fail(err)
	}
	return err
}

// fail records the error of a write, which prevents the commit. It ignores nil.
func (tx *Tx) fail(err error) {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	tx.err = cmp.Or(tx.err, err)
}

func (tx *Tx) noteWrite(mayHaveTTL bool) {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	tx.writes++
	tx.mayHaveTTL = tx.mayHaveTTL || mayHaveTTL
}

func (tx *Tx) writeCount() int {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	return tx.writes
}

func (tx *Tx) hasWrittenTTL() bool {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	return tx.mayHaveTTL
}
