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

// handle is what a Table is whatever its row type: some of a table's columns, in the
// order in which the caller's rows have them. A place is an index in such a row.
type boundTable struct {
	db      *DB
	id      uint32
	name    string
	metrics *metrics.Table

	columns []schema.Column
	kinds   []keycodec.Kind
	// converters is nil unless a struct's fields have a say in how arguments are stored.
	converters converters

	// The primary key never changes, so any schema of the table can speak for it.
	keySchema *schema.Table
	// keyKinds and keyIndexes follow the key's columns. A place is -1 for a column that
	// the rows lack.
	keyKinds   []keycodec.Kind
	keyIndexes []int
	// respelled is set if a key can come back other than as it was given.
	normalizesKey bool
	// keyFirst is set if the rows begin with the key's columns, in order.
	keyFirst bool
	int64Key int64Key

	plan          atomic.Pointer[columnPlan] // for the schema last met
	structBuffers sync.Pool                  // of *record[T], for a struct
}

// isStruct reports whether the caller's rows are structs, and not Rows.
func (bt *boundTable) isStruct() bool { return bt.structBuffers.New != nil }

var (
	errZeroTable   = fmt.Errorf("%w: a nil or zero Table, RowRef or Query; they come from OpenTable or DB.Table", ErrInvalid)
	errNilFunction = fmt.Errorf("%w: the function is nil", ErrInvalid)
)

// plan ties a handle's columns to one schema's.
type columnPlan struct {
	schema *schema.Table
	// slots are in order of column id.
	slots [row.Sections][]columnSlot
	// Put always writes the slots of put, those of statics that are set, and those of
	// counters that are set and have no stored value.
	put, statics, counters []columnSlot
	// omitsColumns is set if the table has regular columns that are not in put.
	omitsColumns bool
	err          error
}

// int64Key describes the commonest clustering key, one 64-bit number, which a scan
// decodes in line. Its kind is null for any other key.
type int64Key struct {
	kind  keycodec.Kind
	index int
	flip  uint64 // the bits in which the key differs from the value
}

func (bt *boundTable) detectInt64Key() {
	last := len(bt.keyKinds) - 1
	kind := bt.keyKinds[last]
	if len(bt.keySchema.Clustering) != 1 || bt.keyIndexes[last] < 0 ||
		kind != keycodec.KindBigint && kind != keycodec.KindTimestamp && kind != keycodec.KindUint64 {
		return
	}
	if zero, err := bt.keySchema.Codec.AppendClustering(nil, 0, []keycodec.Value{keycodec.FromWord(kind, 0)}); err == nil {
		bt.int64Key = int64Key{kind: kind, index: bt.keyIndexes[last], flip: binary.BigEndian.Uint64(zero[1:])}
	}
}

type columnSlot struct {
	id            uint32
	index, vector int
	kind          keycodec.Kind
	isWord        bool
}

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
		bt.normalizesKey = bt.normalizesKey || c.Type == keycodec.Decimal || c.Type == keycodec.Float || c.Type == keycodec.Double
	}
	bt.keyFirst = true
	for i, index := range bt.keyIndexes {
		bt.keyFirst = bt.keyFirst && index == i
	}
	bt.detectInt64Key()
	return bt, nil
}

// planFor returns the plan for a schema of the table, which is nil if it is gone.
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
		vector, ok := slices.BinarySearchFunc(stored, c.ID, func(c row.Column, id uint32) int { return cmp.Compare(c.ID, id) })
		if !ok {
			p.err = inTable(bt.name, fmt.Errorf("%w: column %q has been dropped", ErrSchema, c.Name))
		}
		kind := bt.kinds[index]
		p.slots[c.Section()] = append(p.slots[c.Section()], columnSlot{id: c.ID, index: index, vector: vector, kind: kind, isWord: kind.IsWord()})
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
	v, err := bt.db.store.Current.Tables()
	if err != nil {
		return nil, err
	}
	return bt.planFor(v.Schema(bt.id))
}
