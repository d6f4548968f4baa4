package engine

import (
	"bytes"
	"context"
	"slices"

	"github.com/ringstone/ringstone/internal/base/row"
)

// readModifyWrite is a write that must read its row first, and so runs in a transaction.
//
// Edits and counters need the old value. Other writes need the old expiry: a row expires as a
// whole, but storage keeps an expiry for each cell, so a write of some cells must either adopt
// the expiry of the others or give them its own.
type readModifyWrite struct {
	table *boundTable
	writeSettings
	key          []byte
	partitionLen int

	// section says whether cells and edits are of regular or of static columns.
	section row.Section
	cells   []cell
	edits   []columnEdit

	// marker is set for a Put, which writes a row marker. Only a Put has statics, and initial
	// values for counters.
	marker            bool
	statics, counters []cell
}

func (op *writeOp) newReadModifyWrite(key []byte, partitionLen int) *readModifyWrite {
	return &readModifyWrite{table: op.table, writeSettings: op.writeSettings, key: key, partitionLen: partitionLen}
}

func hasCell(cells []cell, id uint32) bool {
	return slices.ContainsFunc(cells, func(c cell) bool { return c.id == id })
}

// hasValue reports whether any of the cells is not null.
func hasValue(cells []cell) bool {
	return slices.ContainsFunc(cells, func(c cell) bool { return !c.value.IsNull() })
}

// takesRowExpiry reports whether rmw writes a value that must expire together with its row.
func (rmw *readModifyWrite) takesRowExpiry() bool {
	return hasValue(rmw.cells) && rmw.section == row.Rows && !rmw.hasTTL && !rmw.expireApart
}

// mayInvolveTTL reports whether the write, or any value in its table, may have a TTL. If not,
// nothing expires and the write need not read. Outside a Batch that assumption is recorded, and
// the commit fails with commit.ErrOutdated if the table has gained a TTL meanwhile.
func (op *writeOp) mayInvolveTTL() bool {
	if op.stamp.TTL != 0 || op.table.db.store.Current.MayExpire(op.table.id) {
		return true
	}
	switch scope := op.scope.(type) {
	case *Batch:
		return scope.mayHaveTTL
	case *Tx:
		scope.inner.AssumeNoTTLs(op.table.id)
		return scope.hasWrittenTTL()
	}
	op.batch.AssumeNoTTLs(op.table.id)
	return false
}

// readAndApply performs rmw, which must have no edits. A batch defers it until Commit, a
// transaction applies it now, and a write without a scope runs it as its own transaction.
func (op *writeOp) readAndApply(rmw *readModifyWrite) error {
	switch scope := op.scope.(type) {
	case *Batch:
		op.noteInScope()
		rmw.cloneBytes()
		return inTable(rmw.table.name, scope.deferToCommit(rmw))
	case *Tx:
		return rmw.applyIn(op.ctx, scope)
	}
	op.committedInTx = true
	ctx := op.ctx
	opts := []WriteOption{op.durability}
	apply := func(tx *Tx) error { return rmw.applyIn(ctx, tx) }
	return retryOnConflict(func() error { return rmw.table.db.transact(ctx, opts, apply) })
}

// cloneBytes copies the key and the values, so that rmw can outlive the call that made it.
func (rmw *readModifyWrite) cloneBytes() {
	rmw.key = bytes.Clone(rmw.key)
	for _, cells := range [...][]cell{rmw.cells, rmw.statics, rmw.counters} {
		for i := range cells {
			cells[i].value = cells[i].value.Clone()
		}
	}
}

// size estimates the encoded size of rmw in bytes.
func (rmw *readModifyWrite) size() int {
	const perCell = 9
	size := len(rmw.key)
	for _, cells := range [...][]cell{rmw.cells, rmw.statics, rmw.counters} {
		for _, cell := range cells {
			size += perCell + len(cell.value.Bytes())
		}
	}
	return size
}

// applyIn performs rmw in a transaction.
func (rmw *readModifyWrite) applyIn(ctx context.Context, tx *Tx) error {
	if len(rmw.edits) == 0 {
		tx.rmwMu.Lock()
		defer tx.rmwMu.Unlock()
	}
	scoped := scopedTable{boundTable: rmw.table, scope: tx}
	return scoped.withEditor(ctx, func(e *rowEditor) error {
		if rmw.marker {
			return rmw.applyPut(e)
		}
		return rmw.applySet(e)
	})
}

// applySet performs a read-modify-write that stands for a Set, a SetStatics or an Add.
func (rmw *readModifyWrite) applySet(e *rowEditor) error {
	e.stamp = rmw.stamp
	if len(rmw.edits) == 0 && !e.mayInvolveTTL() {
		return e.setCells(rmw.section, rmw.key, rmw.partitionLen, rmw.cells)
	}
	if err := e.read(rmw.section, rmw.key, rmw.partitionLen); err != nil {
		return err
	}
	// fresh is the stamp of a value that has no expiry to keep.
	fresh := rmw.stamp
	switch {
	case rmw.hasTTL || rmw.expireApart:
		// The write's own TTL applies.
	case rmw.section == row.Statics:
		fresh.TTL = 0
	default:
		if stored := e.rowExpiryCell(rmw.cells); stored != nil {
			fresh = e.stampExpiringWith(stored)
			fresh.Time = rmw.stamp.Time
		}
	}
	if err := rmw.applyEdits(e, fresh); err != nil {
		return err
	}
	var values, nulls []cell
	for _, cell := range rmw.cells {
		if cell.value.IsNull() {
			nulls = append(nulls, cell)
		} else {
			values = append(values, cell)
		}
	}
	e.stamp = rmw.stamp
	if err := e.setCells(rmw.section, rmw.key, rmw.partitionLen, nulls); err != nil {
		return err
	}
	e.stamp = fresh
	return e.setCells(rmw.section, rmw.key, rmw.partitionLen, values)
}
