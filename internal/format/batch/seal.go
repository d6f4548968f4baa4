package batch

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/base/wire"
)

// A sealed batch is a commit in a form that any database can apply, for replication. It holds the
// timestamp, the table definitions that map its ids to names, and operations whose order does not
// matter. docs/format/sealed.md has the grammar.
const (
	sealedMagic   = "RSEL"
	sealedVersion = 1
	// The version byte holds the required feature bits from this bit up.
	featureShift = 4
	// sealedNestedTypes stands for schema.FeatureNestedTypes, for which those four bits have no room.
	sealedNestedTypes   = 1 << 3
	knownSealedFeatures = schema.FeatureMarshaled | sealedNestedTypes

	// maxSealedTime bounds the magnitude of a sealed clock reading or timestamp. It leaves room for
	// the timestamps of later commits. It is a constant, so all replicas refuse the same batches.
	maxSealedTime = 1 << 61

	// An operation grows when it is unsealed, since it gets an explicit stamp and local ids. These
	// bound its size apart from its key and values.
	opOverhead   = 64
	cellOverhead = 16

	// maxSealed leaves room in the batch that takes it for a few writes of its own.
	maxSealed = MaxBatch - 1<<20
)

// Seal returns b's writes as a sealed batch that has the given stamp. tables must know
// every table that b writes to. Cells of dropped columns are left out.
func (b *Batch) Seal(stamp row.Stamp, tables func(id uint32) *schema.Table) ([]byte, error) {
	if !inBounds(stamp.Time) || !inBounds(stamp.Wall) {
		return nil, fmt.Errorf("%w: the clock is too far from 1970 to seal a batch", errs.ErrLimit)
	}
	b.ResolveOrder()
	s := sealer{tables: map[uint32]*sealedTable{}}
	for _, use := range b.tables {
		s.tables[use.Table] = newSealedTable(tables(use.Table))
	}
	bodies := b.supersededBodies()
	for op, index := NewReader(b.data, row.Pending), 0; op.Next(); index++ {
		if body, changed := bodies[index]; changed {
			op.Body = body
		}
		if err := s.add(&op); err != nil {
			return nil, err
		}
	}
	return s.encode(stamp), nil
}

// encode returns the sealed batch of the operations that have been added.
func (s *sealer) encode(stamp row.Stamp) []byte {
	definitions := make([]schema.Definition, len(s.ops.tables))
	var features uint32
	for i, use := range s.ops.tables {
		definitions[i] = s.tables[use.Table].sharedDefinition()
		features |= definitions[i].Features()
	}
	if features&schema.FeatureNestedTypes != 0 {
		features = features&^schema.FeatureNestedTypes | sealedNestedTypes
	}
	dst := append([]byte(sealedMagic), sealedVersion|byte(features)<<featureShift)
	dst = binary.AppendVarint(dst, stamp.Wall)
	dst = binary.AppendVarint(dst, stamp.Time-stamp.Wall)
	dst = wire.AppendCount(dst, len(s.ops.tables))
	for i := range definitions {
		dst = definitions[i].Append(dst)
	}
	dst = append(slices.Grow(dst, len(s.ops.data)+4), s.ops.data...)
	return binary.LittleEndian.AppendUint32(dst, wire.Checksum(0, dst))
}

func inBounds(time int64) bool { return -maxSealedTime <= time && time <= maxSealedTime }

// supersededBodies applies row.Supersede to the rows that b writes more than once, since the
// operations of a sealed batch have no order. It returns the new bodies by the indexes of their
// operations, with nil for an operation that has nothing left.
func (b *Batch) supersededBodies() map[int][]byte {
	if b.Tied {
		return nil
	}
	type rowKey struct {
		table   uint32
		section row.Section
		key     string
	}
	type write struct {
		index int
		body  []byte
	}
	writesByRow := map[rowKey][]write{}
	for op, index := NewReader(b.data, row.Pending), 0; op.Next(); index++ {
		if !op.IsRangeTombstone && !op.UserTimestamp {
			k := rowKey{table: op.Table, section: op.Section, key: string(op.Partition) + string(op.Clustering)}
			writesByRow[k] = append(writesByRow[k], write{index: index, body: op.Body})
		}
	}
	bodies := map[int][]byte{}
	var current, later, merged row.Row
	for _, writes := range writesByRow {
		if len(writes) == 1 {
			continue
		}
		later.Reset() // the merge of all the writes after the current one
		for _, w := range slices.Backward(writes) {
			current.Decode(w.body, row.Pending)
			merged.Merge(&current, &later)
			row.Supersede(&current, &later, row.Pending.Time)
			later.Set(&merged)
			bodies[w.index] = nil
			if !current.Empty() {
				bodies[w.index] = current.Append(nil, row.Pending)
			}
		}
	}
	return bodies
}

// weight is an upper bound on the bytes that operations take in any database's batch. Seal refuses
// a batch that might not fit, since a replica that cannot apply it would be stuck.
type weight int

// add counts an operation. If that is a row, r is its body.
func (w *weight) add(op *Reader, r *row.Row) error {
	size := opOverhead
	keys := 2*len(op.Partition) + len(op.lo) + len(op.hi)
	if !op.IsRangeTombstone {
		keys = len(op.Partition) + len(op.Clustering)
		for i := range r.Cells {
			size += cellOverhead + len(r.Cells[i].Bytes)
		}
	}
	*w += weight(size + keys)
	if size > MaxRow || *w > maxSealed {
		return fmt.Errorf("%w: a sealed batch holds at most 255 MiB and a row of it 64 MiB, "+
			"counting %d bytes more for each write and %d for each value",
			errs.ErrLimit, opOverhead, cellOverhead)
	}
	return nil
}

// sealer gathers the operations of a sealed batch, and the columns that they write.
type sealer struct {
	ops    Batch
	tables map[uint32]*sealedTable
	weight weight

	row  row.Row
	body []byte
}

// add appends an operation, without its cells of dropped columns. A row with a nil Body is skipped.
func (s *sealer) add(op *Reader) error {
	if op.IsRangeTombstone {
		s.ops.addRangeTombstone(op.Table, op.RangeTombstone())
		return s.weight.add(op, nil)
	}
	if op.Body == nil {
		return nil
	}
	written := s.tables[op.Table].written
	s.row.Decode(op.Body, row.Pending)
	s.row.Cells = slices.DeleteFunc(s.row.Cells, func(c row.Cell) bool {
		_, exists := written[c.Column]
		return !exists
	})
	if s.row.Empty() {
		return nil
	}
	for i := range s.row.Cells {
		written[s.row.Cells[i].Column] = true
	}
	stamp, _ := s.row.Stamp()
	s.body = s.row.Append(s.body[:0], row.Pending)
	s.ops.addRow(op.Table, op.Section, op.Partition, op.Clustering, s.body, stamp.Time)
	return s.weight.add(op, &s.row)
}

// sealedTable is a table that is being written to.
type sealedTable struct {
	*schema.Table
	written map[uint32]bool // by column id: whether the batch writes to it. Dropped columns are missing
}

func newSealedTable(t *schema.Table) *sealedTable {
	written := make(map[uint32]bool, len(t.Columns))
	for _, c := range t.Columns {
		written[c.ID] = false
	}
	return &sealedTable{Table: t, written: written}
}

// sharedDefinition returns the part of the definition that a replica must share: the key, and the
// columns written.
func (t *sealedTable) sharedDefinition() schema.Definition {
	d := schema.Definition{ID: t.ID, Name: t.Name}
	for _, c := range t.Columns {
		if c.Role.IsKey() || t.written[c.ID] {
			d.Columns = append(d.Columns, c)
			d.LastColumn = c.ID
		}
	}
	return d
}
