package engine

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/db/metrics"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/keycodec"
)

// boundTable is the part of a Table that does not depend on its row type: a stored table, bound
// to the columns that the caller's rows have, in their order. It is safe for concurrent use.
type boundTable struct {
	db      *DB
	id      uint32
	name    string
	metrics *metrics.Table

	// columns and kinds have one element for each value of the caller's rows.
	columns []schema.Column
	kinds   []keycodec.Kind
	// converters is nil unless a struct has marshaled fields or columns.
	converters converters

	// keySchema is the schema at the time of binding. Only its primary key is used, which never changes.
	keySchema *schema.Table
	// keyKinds and keyIndexes have one element for each key column: its kind, and its index in
	// the caller's rows, or -1 if they lack it.
	keyKinds   []keycodec.Kind
	keyIndexes []int
	// normalizesKey is set if a key may read back in another form than it was given in, as a
	// decimal or a float can.
	normalizesKey bool
	// keyFirst is set if the caller's rows begin with the key columns, in order.
	keyFirst bool
	int64Key int64Key

	plan atomic.Pointer[columnPlan] // cached for the schema that was used last
	// structBuffers holds *structBuffer[T], and is nil if the rows are Rows. It must not point to the
	// table or lie within it: see idleWorkspaces.
	structBuffers *sync.Pool
}

// isStruct reports whether the caller's rows are structs, and not Rows.
func (bt *boundTable) isStruct() bool { return bt.structBuffers != nil }

var (
	errZeroTable   = fmt.Errorf("%w: a nil or zero Table, RowRef or Query; they come from OpenTable or DB.Table", ErrInvalid)
	errNilFunction = fmt.Errorf("%w: the function is nil", ErrInvalid)
)

// columnPlan maps a boundTable's non-key columns to the stored columns of one version of the
// schema. It is immutable, and is rebuilt when the schema changes.
type columnPlan struct {
	schema *schema.Table
	// slots has the regular and the static columns, each in order of column id.
	slots [row.Sections][]columnSlot
	// These are the same slots, by how Put treats them. It always writes put, writes statics
	// if they are set, and writes counters if they are set and have no stored value.
	put, statics, counters []columnSlot
	// omitsColumns is set if the table has regular columns that are not in put.
	omitsColumns bool
	// err is set if the table, or one of the bound columns, has been dropped.
	err error
}

// int64Key describes the most common clustering key, a single 64-bit integer, for which scans have
// a fast path. For any other key its kind is keycodec.KindNull.
type int64Key struct {
	kind  keycodec.Kind
	index int
	flip  uint64 // the bits in which the key differs from the value
}

// detectInt64Key sets bt.int64Key if the clustering key qualifies.
func (bt *boundTable) detectInt64Key() {
	last := len(bt.keyKinds) - 1
	kind := bt.keyKinds[last]
	is64Bit := kind == keycodec.KindBigint || kind == keycodec.KindTimestamp || kind == keycodec.KindUint64
	if len(bt.keySchema.Clustering) != 1 || bt.keyIndexes[last] < 0 || !is64Bit {
		return
	}
	// The encoding of zero shows which bits the codec flips, for the sign and the sort order.
	zero, err := bt.keySchema.Codec.AppendClustering(nil, 0, []keycodec.Value{keycodec.FromWord(kind, 0)})
	if err == nil {
		bt.int64Key = int64Key{kind: kind, index: bt.keyIndexes[last], flip: binary.BigEndian.Uint64(zero[1:])}
	}
}

// columnSlot locates one non-key column, both in the caller's rows and in storage.
type columnSlot struct {
	id     uint32 // the column's id
	index  int    // in the caller's rows
	vector int    // in row.ColumnBatch.Vectors
	kind   keycodec.Kind
	isWord bool // its values are 64-bit words, not bytes
}

// newBoundTable binds the named columns of t, in the given order.
func newBoundTable(db *DB, t *schema.Table, names []string) (*boundTable, error) {
	bt := &boundTable{db: db, id: t.ID, name: t.Name, metrics: db.store.Metrics.Table(t.ID), keySchema: t}
	indexes := make(map[string]int, len(names))
	for i, name := range names {
		c, ok := t.Column(name)
		if !ok {
			return nil, inTable(t.Name, noColumn(name))
		}
		if _, twice := indexes[name]; twice {
			return nil, inTable(t.Name, fmt.Errorf("%w: column %q is named twice", ErrSchema, name))
		}
		bt.columns = append(bt.columns, c)
		bt.kinds = append(bt.kinds, c.Type.Kind())
		indexes[name] = i
	}
	for _, c := range t.Key {
		index, ok := indexes[c.Name]
		if !ok {
			index = -1
		}
		bt.keyKinds = append(bt.keyKinds, c.Type.Kind())
		bt.keyIndexes = append(bt.keyIndexes, index)
		if c.Type == keycodec.Decimal || c.Type == keycodec.Float || c.Type == keycodec.Double {
			bt.normalizesKey = true
		}
	}
	bt.keyFirst = true
	for i, index := range bt.keyIndexes {
		bt.keyFirst = bt.keyFirst && index == i
	}
	bt.detectInt64Key()
	return bt, nil
}

// planFor returns the column plan for the schema t. A nil t means that the table has been dropped.
func (bt *boundTable) planFor(t *schema.Table) (*columnPlan, error) {
	p := bt.plan.Load()
	if p == nil || p.schema != t {
		p = bt.newPlan(t)
		bt.plan.Store(p)
	}
	return p, p.err
}

func (bt *boundTable) newPlan(t *schema.Table) *columnPlan {
	p := &columnPlan{schema: t}
	if t == nil {
		p.err = version.NoTable(bt.name)
		return p
	}
	for index, c := range bt.columns {
		// A snapshot may be older than a column, which is null in it.
		if c.Role.IsKey() || c.ID > t.LastColumn {
			continue
		}
		stored := t.Layouts[c.Section()].Columns
		vector, ok := slices.BinarySearchFunc(stored, c.ID, func(c row.Column, id uint32) int {
			return cmp.Compare(c.ID, id)
		})
		if !ok {
			p.err = inTable(bt.name, fmt.Errorf("%w: column %q has been dropped", ErrSchema, c.Name))
		}
		kind := bt.kinds[index]
		slot := columnSlot{id: c.ID, index: index, vector: vector, kind: kind, isWord: kind.IsWord()}
		p.slots[c.Section()] = append(p.slots[c.Section()], slot)
	}
	for _, slots := range p.slots {
		slices.SortFunc(slots, func(a, b columnSlot) int { return cmp.Compare(a.id, b.id) })
	}
	for section, slots := range p.slots {
		for _, s := range slots {
			switch {
			case bt.isStruct() && bt.columns[s.index].Type == keycodec.Counter:
				// A struct's counter is usually stale, and writing it would undo every Add.
				p.counters = append(p.counters, s)
			case row.Section(section) == row.Statics:
				p.statics = append(p.statics, s)
			default:
				p.put = append(p.put, s)
			}
		}
	}
	p.omitsColumns = len(p.put) < len(t.Layouts[row.Rows].Columns)
	return p
}

// currentPlan returns the plan for the table as it is now.
func (bt *boundTable) currentPlan() (*columnPlan, error) {
	v, err := bt.db.store.Current.Version()
	if err != nil {
		return nil, err
	}
	return bt.planFor(v.Schema(bt.id))
}
