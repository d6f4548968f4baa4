package txn

import (
	"fmt"
	"sync"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/read"
	"github.com/ringstone/ringstone/internal/db/watch"
	"github.com/ringstone/ringstone/internal/format/batch"
	"github.com/ringstone/ringstone/memtable"
)

// Txn is one attempt at a transaction. It reads a snapshot under its own writes, and commits
// only if nothing that it read has been written since. It is safe for concurrent use.
type Txn struct {
	manager  *Manager
	snapshot read.Snapshot
	watch    *watch.Watch // set by Reread

	// mu guards the rest while the transaction's function runs.
	mu     sync.Mutex
	writes batch.Batch
	reads  watch.KeySet
	// scans has the keys that the scans under way asked for. They may yet stop short of them.
	scans map[*read.Reader]watch.TableRange

	// Reads see the transaction's writes through a private memtable, which is made only if it
	// reads after it has written. unapplied is the writes that are not in it yet.
	private        *memtable.Memtable
	privateCommits uint32
	unapplied      batch.Batch
}

var errEnded = fmt.Errorf("transaction: %w", errs.ErrClosed)

// Ended reports whether the transaction's function has returned.
func (t *Txn) Ended() bool { return t.snapshot.Stopped() }

// finish refuses any more reads and writes, and completes the read set.
func (t *Txn) finish() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.snapshot.StopReads()
	for _, scan := range t.scans {
		t.reads.Add(scan.Table, scan.Keys)
	}
	t.scans = nil
	t.reads.Normalize()
}

// release frees what the transaction holds.
func (t *Txn) release() {
	t.finish()
	if t.watch != nil {
		t.manager.Watches.Stop(t.watch)
	}
	t.snapshot.Point.Unpin()
	if t.private != nil {
		t.private.Unref()
	}
}

// Tie sets batch.Batch.Tied for the transaction's writes.
func (t *Txn) Tie() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.writes.Tied = true
}

// AssumeNoTTLs is batch.Batch.AssumeNoTTLs.
func (t *Txn) AssumeNoTTLs(table uint32) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.writes.AssumeNoTTLs(table)
}

// write makes one change, both to the writes that will be committed and to those that reads see.
func (t *Txn) write(add func(*batch.Batch) error) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.Ended() {
		return errEnded
	}
	if err := add(&t.writes); err != nil {
		return err
	}
	return add(&t.unapplied)
}

// AddRow is batch.Batch.AddRow.
func (t *Txn) AddRow(table uint32, section row.Section, key []byte, partitionLen int, body []byte, timestamp int64) error {
	return t.write(func(b *batch.Batch) error { return b.AddRow(table, section, key, partitionLen, body, timestamp) })
}

// AddRangeTombstone is batch.Batch.AddRangeTombstone.
func (t *Txn) AddRangeTombstone(table uint32, tombstone row.RangeTombstone) error {
	return t.write(func(b *batch.Batch) error { return b.AddRangeTombstone(table, tombstone) })
}

// AddAll is batch.Batch.AddAll.
func (t *Txn) AddAll(other *batch.Batch) error {
	return t.write(func(b *batch.Batch) error { return b.AddAll(other) })
}

// Withdraw is batch.Batch.Withdraw.
func (t *Txn) Withdraw(table uint32, section row.Section, key []byte, column uint32) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.Ended() {
		t.writes.Withdraw(table, section, key, column)
	}
}
