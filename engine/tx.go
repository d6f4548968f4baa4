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

// Transact runs fn as a transaction. Every call that is given fn's context, or one made
// from it, is a part of it: those reads and writes take effect at one instant, as if nothing
// else had been running, and the reads see the writes. If fn returns an error, or any of
// its writes failed, nothing is written. Name fn's parameter ctx, so that it hides the
// outer context and no call can miss the transaction.
//
// When another write changes what fn has read, Transact runs fn again, so fn should have
// no other effects. From the third attempt other writers wait a little for it, and after
// the tenth Transact fails with [ErrConflict]. How long fn takes does not matter.
//
// The options are a [Durability] and [Tied]. Transact returns, even if fn fails, only once
// all that fn read is visible to every reader and, if it is Synced, durable.
//
// A Transact within another is a part of that one, and takes no option. If it fails after it
// has written, so does the outer one. A table that [Table.In] has put in a batch or a
// snapshot stays there. Calls that cannot be taken back, such as [DB.Truncate], fail with
// [ErrInvalid] within a transaction, and every read and write fails with [ErrClosed] after it.
func (db *DB) Transact(ctx context.Context, fn func(ctx context.Context) error, opts ...WriteOption) error {
	if fn == nil {
		return errNilFunction
	}
	return db.transactOrJoin(ctx, opts, func(tx *Tx) error { return fn(context.WithValue(ctx, txKey{db}, tx)) })
}

// Update is [DB.Transact] for a function that names the transaction in each call, with
// [Table.In]. A call that lacks In(tx) is no part of it: a read is not guarded, and a write
// is a commit of its own, made again on each run.
//
// Deprecated: Use [DB.Transact], in which no call can miss the transaction.
func (db *DB) Update(ctx context.Context, fn func(tx *Tx) error, opts ...WriteOption) error {
	if fn == nil {
		return errNilFunction
	}
	return db.transactOrJoin(ctx, opts, fn)
}

// Tx is the transaction of [DB.Update], which lasts while its function runs. After that, a
// table or query within it fails with [ErrClosed].
type Tx struct {
	db    *DB
	inner *txn.Txn
	tied  bool

	// changing is held by a write from its read to its end, unless the caller's code runs between.
	rmwMu sync.Mutex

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

// checkOutsideTx is checkWith for a change that no transaction can hold.
func (db *DB) checkOutsideTx(ctx context.Context) error {
	if err := db.checkWithContext(ctx); err != nil {
		return err
	}
	if db.txOf(ctx) != nil {
		return fmt.Errorf("%w: this call takes effect at once, and so cannot be a part of a transaction", ErrInvalid)
	}
	return nil
}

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

// attempt returns fn as the store runs it.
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

// retryOnConflict repeats a transaction that runs none of the caller's code. It loses only
// because other writes succeed.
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
	// Its writes cannot be taken out again.
	if tx.writeCount() > before {
		tx.fail(err)
	}
	return err
}

// fail notes the error of a write, if it is not nil.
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
