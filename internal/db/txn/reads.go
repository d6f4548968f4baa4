package txn

import (
	"fmt"
	"math"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/db/read"
	"github.com/ringstone/ringstone/internal/db/watch"
	"github.com/ringstone/ringstone/internal/format/batch"
	"github.com/ringstone/ringstone/memtable"
)

// This file implements read.Transaction.

// maxPrivateSize bounds a transaction's private memtable.
const maxPrivateSize = 1 << 30

// Snapshot implements read.Transaction.
func (t *Txn) Snapshot() *read.Snapshot { return &t.snapshot }

// OwnWrites implements read.Transaction.
func (t *Txn) OwnWrites() (read.OwnWrites, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.Ended() {
		return read.OwnWrites{}, errEnded
	}
	if err := t.applyWrites(); err != nil {
		return read.OwnWrites{}, err
	}
	own := read.OwnWrites{Memtable: t.private, Commits: t.privateCommits, DeadRanges: t.snapshot.DeadRanges.Load()}
	if t.private != nil {
		t.private.Ref()
		own.Rows = t.private.Snapshot()
	}
	return own, nil
}

// applyWrites brings the private memtable up to date. t.mu must be held.
func (t *Txn) applyWrites() (err error) {
	if len(t.unapplied.Bytes()) == 0 {
		return nil
	}
	if t.private == nil {
		t.private, err = memtable.New(t.manager.Env, t.manager.Budget, 0)
		if err != nil {
			return err
		}
	}
	if t.private.Size() > maxPrivateSize {
		return fmt.Errorf("%w: a transaction holds at most 1 GiB of versions of the rows that it writes", errs.ErrLimit)
	}
	t.privateCommits++
	t.unapplied.ResolveOrder()
	header := batch.Header{
		Seq:  math.MaxUint64,
		Time: read.OwnTimestamp + int64(t.privateCommits),
		Wall: t.snapshot.Now.Wall(),
	}
	t.snapshot.DeadRanges.Invalidate(t.unapplied.Bytes())
	t.private.Apply(&header, t.unapplied.Bytes(), t.snapshot.Point.Version)
	t.unapplied.Reset()
	return nil
}

// EachOwnWrite implements read.Transaction.
func (t *Txn) EachOwnWrite(table *schema.Table, fn func(row.Range) bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if part, ok := t.private.Snapshot().Part(table); ok {
		part.Changed(0, fn)
	}
}

// AddDeadRanges implements read.Transaction. If more writes have been applied since the scan
// began, they may be in its ranges, so those are dropped.
func (t *Txn) AddDeadRanges(found []read.DeadRange, commits uint32) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if commits == t.privateCommits {
		t.snapshot.DeadRanges.Add(found)
	}
}

// NoteKey implements read.Transaction.
func (t *Txn) NoteKey(table uint32, key []byte) {
	next := row.AppendNext(make([]byte, 0, len(key)+1), key)
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.Ended() {
		t.reads.Add(table, row.Range{Lo: next[:len(key)], Hi: next})
	}
}

// BeginScan implements read.Transaction.
func (t *Txn) BeginScan(r *read.Reader, table uint32, keys row.Range) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.Ended() {
		return
	}
	if t.scans == nil {
		t.scans = map[*read.Reader]watch.TableRange{}
	}
	t.scans[r] = watch.TableRange{Table: table, Keys: keys}
}

// EndScan implements read.Transaction.
func (t *Txn) EndScan(r *read.Reader, reached row.Range) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if asked, ok := t.scans[r]; ok {
		t.reads.Add(asked.Table, asked.Keys.Intersect(reached))
		delete(t.scans, r)
	}
}
