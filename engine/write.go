package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ringstone/ringstone/internal/base/memory"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/db/commit"
	"github.com/ringstone/ringstone/internal/format/batch"
	"github.com/ringstone/ringstone/internal/format/manifest"
	"github.com/ringstone/ringstone/keycodec"
)

// sink takes encoded writes: a batch, or a transaction.
type sink interface {
	AddRow(table uint32, section row.Section, key []byte, split int, body []byte, timestamp int64) error
	AddRangeTombstone(table uint32, s row.RangeTombstone) error
}

// write is one write that is being encoded.
type write struct {
	*work
	settings
	ctx    context.Context
	scope  Scope
	sink   sink
	pooled bool // the work is the pool's, not a batch's own
}

// beginWrite readies wr, whose stamp then has the TTL that values should get. Even
// after an error the caller must go on to endWrite.
func (t target) beginWrite(ctx context.Context, wr *write, opts []WriteOption) (err error) {
	if t.handle == nil {
		return errZeroHandle
	}
	wr.ctx, wr.scope = ctx, t.scope
	if b, ok := t.scope.(*Batch); ok && b.owner() == t.db {
		wr.work, wr.sink = &b.work, &b.writes
		b.work.turnTo(t.handle)
		if b.Size() == 0 {
			b.begunIn = t.db.txOf(ctx)
		}
	} else if wr.work, wr.pooled = t.takeWork(), true; t.scope == nil {
		wr.sink = &wr.batch
	} else if err := t.joinTx(wr); err != nil {
		return err
	}
	if wr.plan, err = t.currentPlan(); err != nil {
		return err
	}
	wr.stamp = row.Pending
	wr.durability = t.db.durability
	if len(opts) > 0 {
		if wr.settings, err = t.db.settingsOf(opts); err != nil {
			return inTable(t.name, err)
		}
	}
	if !wr.hasTTL {
		wr.stamp.TTL = wr.plan.schema.TTL
	}
	if wr.hasDurability && t.scope != nil {
		return fmt.Errorf("%w: give the durability to Commit or Transact, not to a write within it", ErrInvalid)
	}
	return contextErr(ctx)
}

func (t target) joinTx(wr *write) error {
	tx, ok := t.scope.(*Tx)
	_, inSnapshot := t.scope.(*Snapshot)
	switch {
	case t.scope.owner() != t.db:
		return errForeignScope
	case inSnapshot:
		return errSnapshotWrite
	case !ok:
		return errEmbeddedScope
	case tx.tx.Ended():
		return errTxEnded
	}
	wr.sink = tx.tx
	return nil
}

// endWrite commits a write that has no scope, unless encoding it gave an error.
func (t target) endWrite(ctx context.Context, wr *write, err error) error {
	if err != nil {
		err = t.failed(err)
	} else if t.scope == nil && !wr.committed {
		err = t.db.store.Pipeline.Commit(ctx, &wr.batch, wr.durability.ofLog())
	}
	if wr.pooled {
		wr.batch.Reset()
		wr.committed = false
		wr.release()
	}
	return err
}

// write runs encode between beginWrite and endWrite.
func (t target) write(ctx context.Context, opts []WriteOption, encode func(wr write) error) error {
	for {
		var wr write
		err := t.beginWrite(ctx, &wr, opts)
		if err == nil {
			err = encode(wr)
		}
		err = t.endWrite(ctx, &wr, err)
		if !errors.Is(err, commit.ErrOutdated) {
			return err
		}
	}
}

func appendCell(body []byte, step uint32, v keycodec.Value) []byte {
	switch {
	case v.IsNull():
		return row.AppendNull(body, step)
	case v.Kind().IsWord():
		return row.AppendWord(body, step, v.Word())
	}
	return row.AppendBytes(body, step, v.Bytes())
}

// addRow hands w.body, for the row at key, to the sink.
func (wr *write) addRow(section row.Section, key []byte, split int) error {
	if leads := wr.leads(); leads != nil {
		written := new(row.Row)
		written.Decode(wr.body, row.Pending)
		keys := row.Range{Lo: key, Hi: row.AppendNext(nil, key)}
		if err := wr.checkLeads(leads, commit.BackdatedWrite{Keys: keys, Row: written, Section: section}); err != nil {
			return err
		}
	}
	wr.noteInScope()
	if err := wr.sink.AddRow(wr.h.id, section, key, split, wr.body, wr.stamp.Time); err != nil {
		return inTable(wr.h.name, err)
	}
	return nil
}

// noteInScope tells the write's batch or transaction of it.
func (wr *write) noteInScope() {
	switch scope := wr.scope.(type) {
	case *Batch:
		scope.expiring = scope.expiring || wr.stamp.TTL != 0
	case *Tx:
		scope.noteWrite(wr.stamp.TTL != 0)
	}
}

// leads returns the engine's timestamps that a write with a caller's may wrongly lose to.
func (wr *write) leads() []manifest.Lead {
	if wr.stamp.Time == row.Pending.Time {
		return nil
	}
	return wr.h.db.store.Timestamps.Leads(wr.h.id, wr.stamp.Time)
}

func (wr *write) checkLeads(leads []manifest.Lead, w commit.BackdatedWrite) error {
	w.Table, w.Time = wr.h.id, wr.stamp.Time
	return inTable(wr.h.name, wr.h.db.store.Pipeline.CheckAgainstLeads(wr.ctx, w, leads))
}

// makeRoom readies the buffers for cells whose values take size bytes. Those of a large write
// that is a commit of its own lie off the heap, where the collector would let several pile up.
func (wr *write) makeRoom(size, cells int) {
	const perCell, perWrite = 16, 64
	if size < memory.LeastLarge || size > batch.MaxRow || wr.scope != nil || wr.large.Bytes != nil {
		return
	}
	size += perCell*cells + perWrite
	wr.large = wr.h.db.store.Budget.TakeLarge(2*size + len(wr.key) + len(wr.batch.Bytes()))
	wr.body = wr.large.Bytes[:0:size]
	wr.batch.MoveTo(wr.large.Bytes[size:])
}

// putRow writes the regular columns in w.values, with a marker, to the row at w.key.
func (wr *write) putRow() error {
	values, slots := wr.values, wr.plan.put
	size := 0
	for k := range slots {
		size += len(values[slots[k].place].Bytes())
	}
	wr.makeRoom(size, len(slots))
	body := row.AppendHead(wr.body[:0], true, false, wr.stamp, row.Pending)
	last := uint32(0)
	for k := range slots {
		s := &slots[k]
		switch v := values[s.place]; {
		case v.IsNull():
			body = row.AppendNull(body, s.id-last)
		case s.isWord:
			body = row.AppendWord(body, s.id-last, v.Word())
		default:
			body = row.AppendBytes(body, s.id-last, v.Bytes())
		}
		last = s.id
	}
	wr.body = body
	return wr.addRow(row.Rows, wr.key, wr.split)
}

// Columns gives new values for some columns, by name. Each is a Go value that
// [keycodec.Type.ValueOf] accepts, nil to clear the column, or an [Edit].
type Columns map[string]any

// cell is a new value for one column.
type cell struct {
	id    uint32
	value keycodec.Value
}

// set writes columns of one section to the row at key, with no marker.
func (t target) set(ctx context.Context, section row.Section, key []byte, split int, columns Columns, opts []WriteOption) error {
	encode := func(wr write) (*change, error) {
		cells, edits, err := wr.sortOut(section, columns)
		if err == nil && section == row.Statics {
			err = wr.checkStaticTTL(cells, len(edits) > 0)
		}
		c := wr.newChange(key, split)
		c.section = section
		c.cells = cells
		c.edits = edits
		return c, err
	}
	if columns.hasEdit() {
		return t.edit(ctx, opts, encode)
	}
	return t.write(ctx, opts, func(wr write) error {
		c, err := encode(wr)
		if err != nil {
			return err
		}
		// A batch may be committed long after, so it decides only then whether to read.
		_, inBatch := wr.scope.(*Batch)
		if c.takesRowExpiry() && (inBatch || wr.mayMeetTTL()) {
			return wr.readAndApply(c)
		}
		return wr.setCells(section, key, split, c.cells)
	})
}

// sortOut checks columns, and parts their values from their edits.
func (wr *write) sortOut(section row.Section, columns Columns) (cells []cell, edits []columnEdit, err error) {
	cells = make([]cell, 0, len(columns))
	for name, given := range columns {
		c, err := wr.settable(section, name)
		if err != nil {
			return nil, nil, inTable(wr.h.name, err)
		}
		if edit, ok := asEdit(given); ok {
			edits = append(edits, columnEdit{c, edit})
			continue
		}
		value, err := wr.h.converter(&c).ValueOf(given)
		if err != nil {
			return nil, nil, inColumn(wr.h.name, name, err)
		}
		cells = append(cells, cell{c.ID, value})
	}
	return cells, edits, nil
}

func (wr *write) settable(section row.Section, name string) (schema.Column, error) {
	c, ok := wr.plan.schema.Column(name)
	switch {
	case !ok:
		return c, noColumn(name)
	case c.Role.IsKey():
		return c, fmt.Errorf("%w: column %q is a part of the key, and cannot be set", ErrSchema, name)
	case c.Section() != section:
		return c, fmt.Errorf("%w: column %q: Set takes regular columns, and SetStatics static ones", ErrSchema, name)
	}
	return c, nil
}

// setCells writes cells to the row at key, with no marker.
func (wr *write) setCells(section row.Section, key []byte, split int, cells []cell) error {
	if len(cells) == 0 {
		return nil
	}
	wr.encodeCells(false, cells)
	return wr.addRow(section, key, split)
}

// encodeCells sets w.body, and sorts cells to do so.
func (wr *write) encodeCells(marker bool, cells []cell) {
	slices.SortFunc(cells, func(a, b cell) int { return cmp.Compare(a.id, b.id) })
	size := 0
	for _, c := range cells {
		size += len(c.value.Bytes())
	}
	wr.makeRoom(size, len(cells))
	body := row.AppendHead(wr.body[:0], marker, false, wr.stamp, row.Pending)
	last := uint32(0)
	for _, c := range cells {
		body = appendCell(body, c.id-last, c.value)
		last = c.id
	}
	wr.body = body
}

var errDeleteTTL = fmt.Errorf("%w: a delete takes no TTL", ErrInvalid)

// deleteRow writes a row's tombstone.
func (wr *write) deleteRow(key []byte, split int) error {
	wr.stamp.TTL = 0
	if wr.hasTTL {
		return errDeleteTTL
	}
	wr.body = row.AppendHead(wr.body[:0], false, true, wr.stamp, row.Pending)
	return wr.addRow(row.Rows, key, split)
}

// deleteRangeTombstone writes the tombstone of some keys, all of which begin with owner.
func (wr *write) deleteRangeTombstone(extent row.Extent, owner []byte, keys row.Range) error {
	switch {
	case wr.hasTTL:
		return errDeleteTTL
	case keys.Empty():
		return nil
	case extent == row.OfPartition && len(wr.h.key.Clustering) == 0:
		return wr.deleteRow(owner, len(owner)) // the partition is that row
	}
	if leads := wr.leads(); leads != nil {
		if err := wr.checkLeads(leads, commit.BackdatedWrite{Keys: keys}); err != nil {
			return err
		}
	}
	wr.stamp.TTL = 0
	wr.noteInScope()
	tombstone := row.RangeTombstone{Range: keys, Time: wr.stamp.Time, Wall: wr.stamp.Wall, Extent: extent, Owner: len(owner)}
	return inTable(wr.h.name, wr.sink.AddRangeTombstone(wr.h.id, tombstone))
}
