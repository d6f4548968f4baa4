package engine

import (
	"bytes"
	"context"
	"slices"

	"github.com/ringstone/ringstone/internal/base/row"
)

// change is a write that must first read its row, and so is made in a transaction. That is
// how a row lives and dies whole: storage gives each cell an expiry of its own, so a write
// of some cells must learn the expiry of the others, or give them its own.
type readModifyWrite struct {
	table *boundTable
	writeSettings
	key          []byte
	partitionLen int

	// cells and edits are of section.
	section row.Section
	cells   []cell
	edits   []columnEdit

	// A put has a marker, and may have static values, and values for counters that are null.
	marker            bool
	statics, counters []cell
}

func (op *writeOp) newReadModifyWrite(key []byte, partitionLen int) *readModifyWrite {
	return &readModifyWrite{table: op.table, writeSettings: op.writeSettings, key: key, partitionLen: partitionLen}
}

func hasCell(cells []cell, id uint32) bool {
	return slices.ContainsFunc(cells, func(c cell) bool { return c.id == id })
}

// takesRowExpiry reports whether c has a value that is to expire when its row does.
func (rmw *readModifyWrite) takesRowExpiry() bool {
	hasValue := slices.ContainsFunc(rmw.cells, func(c cell) bool { return !c.value.IsNull() })
	return hasValue && rmw.section == row.Rows && !rmw.hasTTL && !rmw.expireApart
}

// mayInvolveTTL reports whether the write, or anything in its table, may have a TTL. If not,
// everything lives for ever and the write need not read. Outside a batch its commit then fails
// with commit.ErrOutdated if a TTL has come meanwhile.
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

// readAndApply makes a change without edits in the write's scope or, if it has none, as a
// commit of its own.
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
	ctx, opts := op.ctx, []WriteOption{op.durability}
	apply := func(tx *Tx) error { return rmw.applyIn(ctx, tx) }
	return retryOnConflict(func() error { return rmw.table.db.transact(ctx, opts, apply) })
}

// own makes c independent of the caller's memory.
func (rmw *readModifyWrite) cloneBytes() {
	rmw.key = bytes.Clone(rmw.key)
	for _, cells := range [...][]cell{rmw.cells, rmw.statics, rmw.counters} {
		for i := range cells {
			cells[i].value = cells[i].value.Clone()
		}
	}
}

// size returns about how many bytes c takes once it is encoded.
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

// applyIn makes c in a transaction.
func (rmw *readModifyWrite) applyIn(ctx context.Context, tx *Tx) error {
	if len(rmw.edits) == 0 {
		tx.rmwMu.Lock()
		defer tx.rmwMu.Unlock()
	}
	return scopedTable{rmw.table, tx}.withEditor(ctx, func(e *rowEditor) error {
		if rmw.marker {
			return rmw.applyPut(e)
		}
		return rmw.applySet(e)
	})
}

// applySet makes a change that has no marker.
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
	case rmw.section == row.Statics:
		fresh.TTL = 0
	default:
		if lead := e.rowExpiryCell(rmw.cells); lead != nil {
			fresh = e.stampExpiringWith(lead)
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
