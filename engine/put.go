package engine

import (
	"slices"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/keycodec"
)

// clearZeroFields clears the static values and counters that v leaves at zero, which Put must
// not store. In a Row only a null is unset.
func (buf *structBuffer[T]) clearZeroFields(w *workspace) {
	if buf == nil {
		return
	}
	for _, slots := range [...][]columnSlot{w.plan.statics, w.plan.counters} {
		for i := range slots {
			if index := slots[i].index; buf.access.IsZero(index) {
				w.values[index] = keycodec.Value{}
			}
		}
	}
}

// nonNullCells returns the cells of those slots whose values are not null.
func (op *writeOp) nonNullCells(slots []columnSlot) (cells []cell) {
	for i := range slots {
		if value := op.values[slots[i].index]; !value.IsNull() {
			cells = append(cells, cell{slots[i].id, value})
		}
	}
	return cells
}

// put writes the row in w.values. Most puts are blind. One must read first if it has a
// counter's first value, or if a cell's expiry depends on another's.
func (op *writeOp) put() error {
	if err := op.encodeRowKey(); err != nil {
		return err
	}
	statics := op.nonNullCells(op.plan.statics)
	counters := op.nonNullCells(op.plan.counters)
	mayShortenStatics := len(statics) > 0 && op.stamp.TTL != 0 && !op.expireApart
	mayStrandCells := op.plan.omitsColumns && !op.expireApart && op.mayInvolveTTL()
	if len(counters) == 0 && !mayShortenStatics && !mayStrandCells {
		if err := op.setCells(row.Statics, op.key[:op.partitionLen], op.partitionLen, statics); err != nil {
			return err
		}
		return op.putRow()
	}
	return op.readAndApply(op.putAsReadModifyWrite(statics, counters))
}

func (op *writeOp) putAsReadModifyWrite(statics, counters []cell) *readModifyWrite {
	rmw := op.newReadModifyWrite(op.key, op.partitionLen)
	rmw.marker = true
	rmw.statics, rmw.counters = statics, counters
	for _, s := range op.plan.put {
		rmw.cells = append(rmw.cells, cell{s.id, op.values[s.index]})
	}
	return rmw
}

// applyPut makes a change that has a marker.
func (rmw *readModifyWrite) applyPut(e *rowEditor) error {
	if len(rmw.statics) > 0 || len(rmw.counters) > 0 && e.plan.schema.HasStatics() {
		if err := rmw.putStatics(e); err != nil {
			return err
		}
	}
	cells := slices.Clone(rmw.cells)
	isRegular := func(counter cell) bool { return e.sectionOf(counter.id) == row.Rows }
	if e.plan.omitsColumns && !rmw.expireApart || slices.ContainsFunc(rmw.counters, isRegular) {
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

// updateExpiryOfOtherCells gives the put's expiry to the cells that it does not write, and that were to
// expire with the row.
func (rmw *readModifyWrite) updateExpiryOfOtherCells(e *rowEditor, written []cell) error {
	marker := e.liveMarker()
	if rmw.expireApart || marker != nil && marker.Time >= rmw.stamp.Time {
		return nil
	}
	for i := range e.stored.Cells {
		old := &e.stored.Cells[i]
		staysImmortal := old.TTL == 0 && rmw.stamp.TTL == 0
		if !e.expiresWithRow(old) || old.Time > rmw.stamp.Time || staysImmortal || hasCell(written, old.Column) {
			continue
		}
		// A put with a timestamp leaves the value's place among other such writes as it was.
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

// putStatics writes the put's static values so that none expires sooner than it would have,
// and its static counters if they are null. Those never expire, or they would start again
// among the partition's rows.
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
