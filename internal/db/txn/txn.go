package store

import (
	"fmt"
	"math"
	"sync"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/db/commit"
	"github.com/ringstone/ringstone/internal/db/read"
	"github.com/ringstone/ringstone/internal/format/batch"
	"github.com/ringstone/ringstone/memtable"
)

// Tx is one attempt at a transaction. It reads a snapshot under its own writes, and
// commits only if nothing that it read has been written since. It is safe for concurrent use.
type Tx struct {
	snapshot Snapshot
	turn     *commit.Turn
	retried  bool   // an earlier attempt has lost
	watch    *watch // set by reread

	// mu guards the rest while the transaction's function runs.
	mu     sync.Mutex
	writes batch.Batch
	reads  keySet
	// scans has the keys of the scans under way, which may yet stop short of them.
	scans map[*Reader]tableRange

	// unseen is the writes that have not yet been put in private, which is made only
	// if the transaction reads after it has written.
	unseen  batch.Batch
	private *memtable.Memtable
	steps   uint32 // the commits of private
}

const (
	// privateTime is above every real timestamp.
	privateTime = math.MaxInt64 / 2
	mostPrivate = 1 << 30
)

var errTxEnded = fmt.Errorf("transaction: %w", errs.ErrClosed)

// Ended reports whether the transaction's function has returned.
func (tx *Tx) Ended() bool { return tx.snapshot.closed.Load() }

// finish refuses any more reads and writes.
func (tx *Tx) finish() {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	tx.snapshot.closed.Store(true)
	for _, scan := range tx.scans {
		tx.reads.add(scan.table, scan.keys)
	}
	tx.scans = nil
	tx.reads.normalize()
}

// release lets go of what the transaction holds.
func (tx *Tx) release() {
	tx.finish()
	if tx.watch != nil {
		tx.snapshot.store.watches.stop(tx.watch)
	}
	tx.snapshot.point.Unpin()
	if tx.private != nil {
		tx.private.Unref()
	}
}

// Tie makes the transaction's writes meet in no order, as batch.Batch.Tied does.
func (tx *Tx) Tie() {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	tx.writes.Tied = true
}

// AssumeNoTTLs is batch.Batch.AssumeNoTTLs.
func (tx *Tx) AssumeNoTTLs(table uint32) {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	tx.writes.AssumeNoTTLs(table)
}

// write makes one change to the writes that will be committed, and to those that reads see.
func (tx *Tx) write(add func(*batch.Batch) error) error {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	if tx.Ended() {
		return errTxEnded
	}
	if err := add(&tx.writes); err != nil {
		return err
	}
	return add(&tx.unseen)
}

// AddRow is batch.Batch.AddRow.
func (tx *Tx) AddRow(table uint32, section row.Section, key []byte, split int, body []byte, timestamp int64) error {
	return tx.write(func(b *batch.Batch) error { return b.AddRow(table, section, key, split, body, timestamp) })
}

// AddRangeTombstone is batch.Batch.AddRangeTombstone.
func (tx *Tx) AddRangeTombstone(table uint32, s row.RangeTombstone) error {
	return tx.write(func(b *batch.Batch) error { return b.AddRangeTombstone(table, s) })
}

// AddAll is batch.Batch.AddAll.
func (tx *Tx) AddAll(other *batch.Batch) error {
	return tx.write(func(b *batch.Batch) error { return b.AddAll(other) })
}

// Withdraw is batch.Batch.Withdraw.
func (tx *Tx) Withdraw(table uint32, section row.Section, key []byte, column uint32) {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	if !tx.Ended() {
		tx.writes.Withdraw(table, section, key, column)
	}
}

// show lets a reader see the transaction's own writes so far.
func (tx *Tx) show(r *Reader) error {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	if tx.Ended() {
		return errTxEnded
	}
	if err := tx.catchUp(); err != nil {
		return err
	}
	r.dead = tx.snapshot.dead.load()
	r.steps = tx.steps
	if tx.private != nil {
		r.private = tx.private
		r.private.Ref()
		r.sources.Add(r.private.Snapshot())
	}
	return nil
}

// catchUp puts the unseen writes in the private memtable. tx.mu must be held.
func (tx *Tx) catchUp() (err error) {
	if len(tx.unseen.Bytes()) == 0 {
		return nil
	}
	if s := tx.snapshot.store; tx.private == nil {
		if tx.private, err = memtable.New(s.config.Env, s.budget, 0); err != nil {
			return err
		}
	}
	if tx.private.Size() > mostPrivate {
		return fmt.Errorf("%w: a transaction holds at most 1 GiB of versions of the rows that it writes", errs.ErrLimit)
	}
	tx.steps++
	tx.unseen.ResolveOrder()
	h := batch.Header{Seq: math.MaxUint64, Time: privateTime + int64(tx.steps), Wall: tx.snapshot.now.Wall()}
	tx.snapshot.dead.cut(tx.unseen.Bytes(), tx.snapshot.store.deadLimit())
	tx.private.Apply(&h, tx.unseen.Bytes(), tx.snapshot.point.Version)
	tx.unseen.Reset()
	return nil
}

// addDead remembers what a scan begun after some steps found, unless there has been one since.
func (tx *Tx) addDead(found []read.DeadRange, steps uint32) {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	if steps == tx.steps {
		tx.snapshot.dead.add(found, tx.snapshot.store.deadLimit())
	}
}

// eachOwnWrite calls fn, until it returns true, with the keys of the writes to a table that
// the transaction's reads have seen. The caller must have a reference to private.
func (tx *Tx) eachOwnWrite(t *schema.Table, fn func(row.Range) bool) {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	if part, ok := tx.private.Snapshot().Part(t); ok {
		part.Changed(0, fn)
	}
}

func (tx *Tx) noteKey(table uint32, key []byte) {
	next := row.AppendNext(make([]byte, 0, len(key)+1), key)
	tx.mu.Lock()
	defer tx.mu.Unlock()
	if !tx.Ended() {
		tx.reads.add(table, row.Range{Lo: next[:len(key)], Hi: next})
	}
}

// beginScan notes the keys that a reader's scan asks for, and keeps their bytes.
func (tx *Tx) beginScan(r *Reader, asked tableRange) {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	if tx.Ended() {
		return
	}
	if tx.scans == nil {
		tx.scans = map[*Reader]tableRange{}
	}
	tx.scans[r] = asked
}

// endScan notes that a reader's scan depends on those of its keys that are within reached.
// It does nothing the second time.
func (tx *Tx) endScan(r *Reader, reached row.Range) {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	if asked, ok := tx.scans[r]; ok {
		tx.reads.add(asked.table, asked.keys.Intersect(reached))
		delete(tx.scans, r)
	}
}
