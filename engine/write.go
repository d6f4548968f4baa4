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

// writeSink receives encoded writes. It is a *batch.Batch or a *txn.Txn. Every row and tombstone
// that a Table writes reaches it through addRow or addRangeTombstone. Derived data, such as a
// secondary index, would join the same sink there, as rows of another table.
type writeSink interface {
	AddRow(table uint32, section row.Section, key []byte, partitionLen int, body []byte, timestamp int64) error
	AddRangeTombstone(table uint32, tombstone row.RangeTombstone) error
}

// writeOp is the state of one write call, such as a Put or a Delete, from beginWrite to endWrite.
// Its methods encode rows and tombstones into sink.
type writeOp struct {
	*workspace
	writeSettings
	ctx    context.Context
	scope  Scope
	sink   writeSink
	load   *BulkLoad // nil outside one
	pooled bool      // the workspace came from the pool, and does not belong to a Batch
}

// beginWrite initializes op: it chooses the workspace and the sink, loads the column plan, and
// applies the options. The caller must call endWrite, even after an error.
func (st scopedTable) beginWrite(ctx context.Context, op *writeOp, opts []WriteOption) (err error) {
	if st.boundTable == nil {
		return errZeroTable
	}
	op.ctx = ctx
	op.scope = st.scope
	if b, ok := st.scope.(*Batch); ok && b.owner() == st.db {
		op.workspace = &b.workspace
		op.sink = &b.writes
		op.load = b.load
		b.workspace.bindTo(st.boundTable)
		if b.Size() == 0 {
			b.begunIn = st.db.txOf(ctx)
		}
	} else {
		op.workspace = st.getWorkspace()
		op.pooled = true
		if st.scope == nil {
			op.sink = &op.batch
		} else if err := st.joinTx(op); err != nil {
			return err
		}
	}
	if op.plan, err = st.currentPlan(); err != nil {
		return err
	}
	op.stamp = row.Pending
	op.durability = st.db.durability
	if len(opts) > 0 {
		if op.writeSettings, err = st.db.settingsOf(opts); err != nil {
			return inTable(st.name, err)
		}
	}
	if !op.hasTTL {
		op.stamp.TTL = op.plan.schema.TTL
	}
	if op.hasDurability && st.scope != nil {
		return fmt.Errorf("%w: give the durability to Commit or Transact, not to a write within it", ErrInvalid)
	}
	if op.load != nil {
		if err := op.load.admit(&op.writeSettings); err != nil {
			return err
		}
	}
	return contextErr(ctx)
}

// joinTx directs op to st's transaction. It fails if the scope is anything but an open transaction
// of this database.
func (st scopedTable) joinTx(op *writeOp) error {
	tx, ok := st.scope.(*Tx)
	_, inSnapshot := st.scope.(*Snapshot)
	switch {
	case st.scope.owner() != st.db:
		return errForeignScope
	case inSnapshot:
		return errSnapshotWrite
	case !ok:
		return errEmbeddedScope
	case tx.inner.Ended():
		return errTxEnded
	}
	op.sink = tx.inner
	return nil
}

// endWrite finishes a write whose encoding returned err. A successful write without a scope is
// committed here; one in a batch or a transaction is committed later, with the others.
func (st scopedTable) endWrite(ctx context.Context, op *writeOp, err error) error {
	if err == nil && op.load != nil {
		err = op.load.afterWrite()
	}
	if err != nil {
		err = st.recordFailure(err)
	} else if st.scope == nil && !op.committedInTx {
		err = st.db.store.Pipeline.Commit(ctx, &op.batch, op.durability.walDurability())
	}
	if op.pooled {
		op.batch.Reset()
		op.committedInTx = false
		op.release()
	}
	return err
}

// runWrite calls encode between beginWrite and endWrite. It starts over if the commit finds that
// an assumption of the encoding no longer holds; see writeOp.mayInvolveTTL.
func (st scopedTable) runWrite(ctx context.Context, opts []WriteOption, encode func(op writeOp) error) error {
	for {
		var op writeOp
		err := st.beginWrite(ctx, &op, opts)
		if err == nil {
			err = encode(op)
		}
		err = st.endWrite(ctx, &op, err)
		if !errors.Is(err, commit.ErrOutdated) {
			return err
		}
	}
}

// appendCell appends a cell to a row body. idDelta is its column id less that of the previous
// cell.
func appendCell(body []byte, idDelta uint32, v keycodec.Value) []byte {
	switch {
	case v.IsNull():
		return row.AppendNull(body, idDelta)
	case v.Kind().IsWord():
		return row.AppendWord(body, idDelta, v.Word())
	}
	return row.AppendBytes(body, idDelta, v.Bytes())
}

// addRow adds the row at key, whose cells are encoded in op.body, to the sink.
func (op *writeOp) addRow(section row.Section, key []byte, partitionLen int) error {
	// Only a write with a user timestamp has leads to check: see timestampLeads.
	if leads := op.timestampLeads(); leads != nil {
		written := new(row.Row)
		written.Decode(op.body, row.Pending)
		keys := row.Range{Lo: key, Hi: row.AppendNext(nil, key)}
		if err := op.checkLeads(leads, commit.BackdatedWrite{Keys: keys, Row: written, Section: section}); err != nil {
			return err
		}
	}
	op.noteInScope()
	if err := op.sink.AddRow(op.table.id, section, key, partitionLen, op.body, op.stamp.Time); err != nil {
		return inTable(op.table.name, err)
	}
	return nil
}

// noteInScope tells the batch or transaction, if any, that it has a write, and whether that has a
// TTL.
func (op *writeOp) noteInScope() {
	switch scope := op.scope.(type) {
	case *Batch:
		scope.mayHaveTTL = scope.mayHaveTTL || op.stamp.TTL != 0
	case *Tx:
		scope.noteWrite(op.stamp.TTL != 0)
	}
}

// timestampLeads returns the intervals of timestamps that the engine issued ahead of the clock,
// and that this write's user timestamp could therefore lose to. It returns nil for a write without
// a user timestamp. See clock.Timestamps.
func (op *writeOp) timestampLeads() []manifest.Lead {
	if !op.hasUserTimestamp() {
		return nil
	}
	return op.table.db.store.Timestamps.Leads(op.table.id, op.stamp.Time)
}

// checkLeads fails with ErrTimestamp if w would lose to a stored value whose timestamp is in
// leads.
func (op *writeOp) checkLeads(leads []manifest.Lead, w commit.BackdatedWrite) error {
	w.Table = op.table.id
	w.Time = op.stamp.Time
	return inTable(op.table.name, op.table.db.store.Pipeline.CheckAgainstLeads(op.ctx, w, leads))
}

// reserveBuffers prepares to encode cells whose values total size bytes. For a large write without
// a scope, it moves the buffers off the Go heap, where several dead ones could pile up between
// garbage collections and exceed the memory budget.
func (op *writeOp) reserveBuffers(size, cells int) {
	const perCell, perWrite = 20, 64
	if size < memory.MinLarge || size > batch.MaxRow {
		return
	}
	if op.scope != nil || op.large.Bytes != nil {
		return
	}
	size += perCell*cells + perWrite
	op.large = op.table.db.store.Budget.TakeLarge(2*size + len(op.key) + len(op.batch.Bytes()))
	op.body = op.large.Bytes[:0:size]
	op.batch.MoveTo(op.large.Bytes[size:])
}

// putRow writes the regular columns of op.values to the row at op.key. It adds a row marker which,
// as in Cassandra, keeps the row alive even if all its columns are null.
func (op *writeOp) putRow() error {
	encoder := op.plan.encoder.Body
	size := encoder.ValueSize(op.values)
	op.reserveBuffers(size, encoder.Cells())
	head := row.AppendHead(op.body[:0], true, false, op.stamp, row.Pending)
	op.body = encoder.Append(head, op.values, size)
	return op.addRow(row.Rows, op.key, op.partitionLen)
}

// Columns maps column names to new values. Each is a Go value that [keycodec.Type.ValueOf]
// accepts, nil to clear the column, or an [Edit].
type Columns map[string]any

// cell is a new value for one column.
type cell struct {
	id    uint32
	value keycodec.Value
}

// set implements Set and SetStatics. It writes regular or static columns, without a row marker.
func (st scopedTable) set(
	ctx context.Context, section row.Section, key []byte, partitionLen int, columns Columns, opts []WriteOption,
) error {
	if hasCondition(opts) {
		return st.setIf(ctx, &conditionalWrite{section: section, key: key, partitionLen: partitionLen}, columns, opts)
	}
	encode := func(op writeOp) (*readModifyWrite, error) {
		cells, edits, err := op.parseColumns(section, columns)
		if err == nil && section == row.Statics {
			err = op.checkStaticTTL(cells, len(edits) > 0)
		}
		rmw := op.newReadModifyWrite(key, partitionLen)
		rmw.section = section
		rmw.cells = cells
		rmw.edits = edits
		return rmw, err
	}
	if columns.hasEdit() {
		return st.runEdit(ctx, opts, encode)
	}
	return st.runWrite(ctx, opts, func(op writeOp) error {
		rmw, err := encode(op)
		if err != nil {
			return err
		}
		// The table may gain a TTL before a batch is committed, so a batch decides only then whether to read.
		_, inBatch := op.scope.(*Batch)
		if rmw.takesRowExpiry() && (inBatch && op.load == nil || op.mayInvolveTTL()) {
			return op.readAndApply(rmw)
		}
		return op.setCells(section, key, partitionLen, rmw.cells)
	})
}

// parseColumns validates columns, and separates the plain values from the edits.
func (op *writeOp) parseColumns(section row.Section, columns Columns) (cells []cell, edits []columnEdit, err error) {
	if err := op.plan.checkNamedOnce(columns); err != nil {
		return nil, nil, inTable(op.table.name, err)
	}
	cells = make([]cell, 0, len(columns))
	for name, given := range columns {
		c, err := op.settableColumn(section, name)
		if err != nil {
			return nil, nil, inTable(op.table.name, err)
		}
		if edit, ok := asEdit(given); ok {
			edits = append(edits, columnEdit{Column: c, edit: edit})
			continue
		}
		value, err := op.table.converter(&c).ValueOf(given)
		if err != nil {
			return nil, nil, inColumn(op.table.name, name, err)
		}
		cells = append(cells, cell{id: c.ID, value: value})
	}
	return cells, edits, nil
}

// settableColumn returns the named column, which must be a non-key column of the given section.
func (op *writeOp) settableColumn(section row.Section, name string) (schema.Column, error) {
	c, ok := op.plan.column(name)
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

// setCells writes cells to the row at key, without a row marker.
func (op *writeOp) setCells(section row.Section, key []byte, partitionLen int, cells []cell) error {
	if len(cells) == 0 {
		return nil
	}
	op.encodeCells(false, cells)
	return op.addRow(section, key, partitionLen)
}

// encodeCells encodes cells, and a row marker if asked, into op.body. It sorts cells in place.
func (op *writeOp) encodeCells(marker bool, cells []cell) {
	slices.SortFunc(cells, func(a, b cell) int { return cmp.Compare(a.id, b.id) })
	size := 0
	for _, c := range cells {
		size += len(c.value.Bytes())
	}
	op.reserveBuffers(size, len(cells))
	body := row.AppendHead(op.body[:0], marker, false, op.stamp, row.Pending)
	last := uint32(0)
	for _, c := range cells {
		body = appendCell(body, c.id-last, c.value)
		last = c.id
	}
	op.body = body
}

var errDeleteTTL = fmt.Errorf("%w: a delete takes no TTL", ErrInvalid)

// deleteRow writes a row's tombstone.
func (op *writeOp) deleteRow(key []byte, partitionLen int) error {
	op.stamp.TTL = 0
	if op.hasTTL {
		return errDeleteTTL
	}
	op.body = row.AppendHead(op.body[:0], false, true, op.stamp, row.Pending)
	return op.addRow(row.Rows, key, partitionLen)
}

// addRangeTombstone deletes a range of keys. owner is the partition or routing key that they all
// begin with.
func (op *writeOp) addRangeTombstone(extent row.Extent, owner []byte, keys row.Range) error {
	switch {
	case op.hasTTL:
		return errDeleteTTL
	case keys.Empty():
		return nil
	case extent == row.OfPartition && len(op.table.keySchema.Clustering) == 0:
		return op.deleteRow(owner, len(owner)) // the partition is that row
	}
	if leads := op.timestampLeads(); leads != nil {
		if err := op.checkLeads(leads, commit.BackdatedWrite{Keys: keys}); err != nil {
			return err
		}
	}
	op.stamp.TTL = 0
	op.noteInScope()
	tombstone := row.RangeTombstone{
		Range:     keys,
		Time:      op.stamp.Time,
		Wall:      op.stamp.Wall,
		Extent:    extent,
		PrefixLen: len(owner),
	}
	return inTable(op.table.name, op.sink.AddRangeTombstone(op.table.id, tombstone))
}
