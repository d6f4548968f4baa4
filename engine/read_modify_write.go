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
type change struct {
	h *handle
	settings
	key   []byte
	split int

	// cells and edits are of section.
	section row.Section
	cells   []cell
	edits   []columnEdit

	// A put has a marker, and may have static values, and values for counters that are null.
	marker            bool
	statics, counters []cell
}

func (wr *write) newChange(key []byte, split int) *change {
	return &change{h: wr.h, settings: wr.settings, key: key, split: split}
}

func hasCell(cells []cell, id uint32) bool {
	return slices.ContainsFunc(cells, func(c cell) bool { return c.id == id })
}

// takesRowExpiry reports whether c has a value that is to expire when its row does.
func (c *change) takesRowExpiry() bool {
	hasValue := slices.ContainsFunc(c.cells, func(c cell) bool { return !c.value.IsNull() })
	return hasValue && c.section == row.Rows && !c.hasTTL && !c.apart
}

// mayMeetTTL reports whether the write, or anything in its table, may have a TTL. If not,
// everything lives for ever and the write need not read. Outside a batch its commit then fails
// with commit.ErrOutdated if a TTL has come meanwhile.
func (wr *write) mayMeetTTL() bool {
	if wr.stamp.TTL != 0 || wr.h.db.store.Current.MayExpire(wr.h.id) {
		return true
	}
	switch scope := wr.scope.(type) {
	case *Batch:
		return scope.expiring
	case *Tx:
		scope.tx.AssumeNoTTLs(wr.h.id)
		return scope.hasWrittenTTL()
	}
	wr.batch.AssumeNoTTLs(wr.h.id)
	return false
}

// readAndApply makes a change without edits in the write's scope or, if it has none, as a
// commit of its own.
func (wr *write) readAndApply(c *change) error {
	switch scope := wr.scope.(type) {
	case *Batch:
		wr.noteInScope()
		c.own()
		return inTable(c.h.name, scope.postpone(c))
	case *Tx:
		return c.applyIn(wr.ctx, scope)
	}
	wr.committed = true
	ctx, opts := wr.ctx, []WriteOption{wr.durability}
	apply := func(tx *Tx) error { return c.applyIn(ctx, tx) }
	return untilNoConflict(func() error { return c.h.db.transact(ctx, opts, apply) })
}

// own makes c independent of the caller's memory.
func (c *change) own() {
	c.key = bytes.Clone(c.key)
	for _, cells := range [...][]cell{c.cells, c.statics, c.counters} {
		for i := range cells {
			cells[i].value = cells[i].value.Clone()
		}
	}
}

// size returns about how many bytes c takes once it is encoded.
func (c *change) size() int {
	const perCell = 9
	size := len(c.key)
	for _, cells := range [...][]cell{c.cells, c.statics, c.counters} {
		for _, cell := range cells {
			size += perCell + len(cell.value.Bytes())
		}
	}
	return size
}

// applyIn makes c in a transaction.
func (c *change) applyIn(ctx context.Context, tx *Tx) error {
	if len(c.edits) == 0 {
		tx.changing.Lock()
		defer tx.changing.Unlock()
	}
	return target{c.h, tx}.withEditor(ctx, func(e *editor) error {
		if c.marker {
			return c.applyPut(e)
		}
		return c.applySet(e)
	})
}

// applySet makes a change that has no marker.
func (c *change) applySet(e *editor) error {
	e.stamp = c.stamp
	if len(c.edits) == 0 && !e.mayMeetTTL() {
		return e.setCells(c.section, c.key, c.split, c.cells)
	}
	if err := e.read(c.section, c.key, c.split); err != nil {
		return err
	}
	// fresh is the stamp of a value that has no expiry to keep.
	fresh := c.stamp
	switch {
	case c.hasTTL || c.apart:
	case c.section == row.Statics:
		fresh.TTL = 0
	default:
		if lead := e.lifeOfRow(c.cells); lead != nil {
			fresh = e.expiringWith(lead)
			fresh.Time = c.stamp.Time
		}
	}
	if err := c.applyEdits(e, fresh); err != nil {
		return err
	}
	var values, nulls []cell
	for _, cell := range c.cells {
		if cell.value.IsNull() {
			nulls = append(nulls, cell)
		} else {
			values = append(values, cell)
		}
	}
	e.stamp = c.stamp
	if err := e.setCells(c.section, c.key, c.split, nulls); err != nil {
		return err
	}
	e.stamp = fresh
	return e.setCells(c.section, c.key, c.split, values)
}
