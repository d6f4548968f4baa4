package engine

import (
	"slices"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/format/batch"
	"github.com/ringstone/ringstone/keycodec"
)

// putLoaded writes the struct or Row that load copies.
func (op *writeOp) putLoaded(load rowLoader) error {
	if !op.table.isStruct() {
		if err := op.loadRow(load); err != nil {
			return err
		}
		return op.put()
	}
	buf := op.table.getStructBuffer()
	err := buf.toValues(op.workspace, load)
	if err == nil {
		buf.clearZeroFields(op.workspace)
		err = op.put()
	}
	buf.release()
	return err
}

// clearZeroFields sets to null, in w.values, the static and counter fields that the struct leaves
// at zero, so that Put does not store them. For a Row, whose buf is nil, it does nothing.
func (buf *structBuffer) clearZeroFields(w *workspace) {
	if buf == nil {
		return
	}
	for _, slots := range [...][]row.Output{w.plan.statics, w.plan.counters} {
		for i := range slots {
			if index := slots[i].Index; buf.access.IsZero(index) {
				w.values[index] = keycodec.Value{}
			}
		}
	}
}

// nonNullCells returns a cell for each of the slots whose value in op.values is not null.
func (op *writeOp) nonNullCells(slots []row.Output) (cells []cell) {
	for i := range slots {
		if value := op.values[slots[i].Index]; !value.IsNull() {
			cells = append(cells, cell{id: slots[i].ID, value: value})
		}
	}
	return cells
}

// put writes the row in op.values. Most puts are blind writes. A put becomes a read-modify-write
// if it initializes a counter, if its TTL might shorten the life of a static value, or if cells
// that it does not write might need a new expiry.
func (op *writeOp) put() error {
	if op.putDirectly() {
		return nil
	}
	if err := op.encodeRowKey(); err != nil {
		return err
	}
	statics := op.nonNullCells(op.plan.statics)
	counters := op.nonNullCells(op.plan.counters)
	mayShortenStatics := len(statics) > 0 && op.stamp.TTL != 0 && !op.expireApart
	mayAffectOtherCells := op.plan.omitsColumns && !op.expireApart && op.mayInvolveTTL()
	if len(counters) == 0 && !mayShortenStatics && !mayAffectOtherCells {
		if err := op.setCells(row.Statics, op.key[:op.partitionLen], op.partitionLen, statics); err != nil {
			return err
		}
		return op.putRow()
	}
	return op.readAndApply(op.putAsReadModifyWrite(statics, counters))
}

// putDirectly is the fast path of put, for a blind write of every regular column to a batch. It reports whether
// the row was of that kind, and valid.
func (op *writeOp) putDirectly() bool {
	writes, inBatch := op.sink.(*batch.Batch)
	plan := op.plan
	if !inBatch || plan.omitsColumns || op.hasUserTimestamp() || op.hasValue(plan.statics) || op.hasValue(plan.counters) {
		return false
	}
	key, complete := op.rowKeyValues()
	if !complete || !writes.AddPut(plan.encoder, key, op.values, op.stamp.TTL) {
		return false
	}
	if op.stamp.TTL != 0 {
		op.noteInScope()
	}
	return true
}

// hasValue reports whether any of the slots' values in op.values is not null.
func (op *writeOp) hasValue(slots []row.Output) bool {
	for i := range slots {
		if !op.values[slots[i].Index].IsNull() {
			return true
		}
	}
	return false
}

// putAsReadModifyWrite returns the put in op.values as a readModifyWrite.
func (op *writeOp) putAsReadModifyWrite(statics, counters []cell) *readModifyWrite {
	rmw := op.newReadModifyWrite(op.key, op.partitionLen)
	rmw.marker = true
	rmw.statics = statics
	rmw.counters = counters
	for _, s := range op.plan.put {
		rmw.cells = append(rmw.cells, cell{id: s.ID, value: op.values[s.Index]})
	}
	return rmw
}

// applyPut performs a read-modify-write that stands for a Put.
func (rmw *readModifyWrite) applyPut(e *rowEditor) error {
	mayHaveStaticCounters := len(rmw.counters) > 0 && e.plan.schema.HasStatics()
	if len(rmw.statics) > 0 || mayHaveStaticCounters {
		if err := rmw.putStatics(e); err != nil {
			return err
		}
	}
	cells := slices.Clone(rmw.cells)
	isRegular := func(counter cell) bool { return e.sectionOf(counter.id) == row.Rows }
	mayAffectOtherCells := e.plan.omitsColumns && !rmw.expireApart
	if mayAffectOtherCells || slices.ContainsFunc(rmw.counters, isRegular) {
		if err := e.read(row.Rows, rmw.key, rmw.partitionLen); err != nil {
			return err
		}
		for _, counter := range rmw.counters {
			if isRegular(counter) && e.liveCell(counter.id) == nil {
				cells = append(cells, counter)
			}
		}
		if err := rmw.updateExpiryOfOtherCells(e, cells); err != nil {
			return err
		}
	}
	e.stamp = rmw.stamp
	e.encodeCells(true, cells)
	return e.addRow(row.Rows, rmw.key, rmw.partitionLen)
}

// updateExpiryOfOtherCells gives the put's expiry to the stored cells that it does not write, and
// that were due to expire with the row.
func (rmw *readModifyWrite) updateExpiryOfOtherCells(e *rowEditor, written []cell) error {
	marker := e.liveMarker()
	superseded := marker != nil && marker.Time >= rmw.stamp.Time
	if rmw.expireApart || superseded {
		return nil
	}
	for i := range e.stored.Cells {
		old := &e.stored.Cells[i]
		neverExpires := old.TTL == 0 && rmw.stamp.TTL == 0
		if !e.expiresWithRow(old) || old.Time > rmw.stamp.Time || neverExpires || hasCell(written, old.Column) {
			continue
		}
		// Under a user timestamp, rewrite the cell just after its old timestamp, so that it keeps
		// its order relative to other writes with user timestamps.
		stamp := rmw.stamp
		if stamp.Time != row.Pending.Time {
			stamp.Time = max(old.Time, e.reader.PurgedUpTo(rmw.key)) + 1
		}
		if err := e.replace(old.Column, e.valueOf(old), stamp); err != nil {
			return err
		}
	}
	return nil
}

// putStatics writes the put's static values, without shortening the life of any, and initializes
// its static counters. A static counter gets no TTL, or it would restart from zero while the
// partition still has rows.
func (rmw *readModifyWrite) putStatics(e *rowEditor) error {
	if err := e.read(row.Statics, rmw.key[:rmw.partitionLen], rmw.partitionLen); err != nil {
		return err
	}
	expiry := row.Stamp{Wall: e.reader.Wall(), TTL: rmw.stamp.TTL}.Expiry()
	for _, static := range rmw.statics {
		stamp := rmw.stamp
		if old := e.liveCell(static.id); old != nil && old.Expiry() > expiry && !rmw.expireApart {
			stamp = e.stampExpiringWith(old)
			stamp.Time = rmw.stamp.Time
		}
		if err := e.writeCell(static, stamp); err != nil {
			return err
		}
	}
	for _, counter := range rmw.counters {
		if e.sectionOf(counter.id) != row.Statics || e.liveCell(counter.id) != nil {
			continue
		}
		stamp := rmw.stamp
		if !rmw.expireApart {
			stamp.TTL = 0
		}
		if err := e.writeCell(counter, stamp); err != nil {
			return err
		}
	}
	return nil
}
