package engine

import (
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/ringstone/ringstone/engine/internal/bind"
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
	// converters is nil unless the rows are structs.
	converters converters

	// keySchema is the schema at the time of binding. Only its primary key is used, which never changes.
	keySchema *schema.Table
	// keyKinds and keyIndexes have one element for each key column: its kind, and its index in
	// the caller's rows, or -1 if they lack it.
	keyKinds   []keycodec.Kind
	keyIndexes []int
	// normalizesKey is set if a key may read back in another form than it was given in, as a
	// decimal or a float can, also within a nested value.
	normalizesKey bool
	// convertsKey is set if some key column is marshaled or nested, so that every value for it needs its converter.
	convertsKey bool
	// keyFirst is set if the caller's rows begin with the key columns, in order.
	keyFirst bool
	// These are set if the caller's rows have some partition column, or some clustering column.
	bindsPartitionKey, bindsClusteringKey bool
	fixedKey                              fixedKey
	// rowsPerDecode is how many rows a scan turns into Rows or structs at once. It keeps them within
	// the CPU's first-level cache.
	rowsPerDecode int

	plan atomic.Pointer[columnPlan] // cached for the schema that was used last
	// structs is nil if the rows are Rows.
	structs *structType
	// selectedFields has the struct field of each column, and is nil unless Query.Select chose them.
	selectedFields []int
	// getter is nil unless the rows are structs that it can read.
	getter *bind.Getter
}

// These bound what a scan decodes at once: values, and the bytes of structs.
const (
	maxDecodedValues = 384
	maxDecodedBytes  = 16 << 10
)

// isStruct reports whether the caller's rows are structs, and not Rows.
func (bt *boundTable) isStruct() bool { return bt.structs != nil }

var (
	errZeroTable   = fmt.Errorf("%w: a nil or zero Table, RowRef or Query; they come from OpenTable or DB.Table", ErrInvalid)
	errNilFunction = fmt.Errorf("%w: the function is nil", ErrInvalid)
)

// newBoundTable binds the named columns of t, in the given order.
func newBoundTable(db *DB, t *schema.Table, names []string) (*boundTable, error) {
	bt := &boundTable{db: db, id: t.ID, name: t.Name, metrics: db.store.Metrics.Table(t.ID), keySchema: t}
	var columns []schema.Column
	seen := make(map[string]bool, len(names))
	for _, name := range names {
		c, ok := t.Column(name)
		if !ok {
			return nil, inTable(t.Name, noColumn(name))
		}
		if seen[name] {
			return nil, bt.namedTwice(name)
		}
		seen[name] = true
		columns = append(columns, c)
	}
	bt.bindColumns(columns)
	return bt, nil
}

// bindColumns sets the columns of a new boundTable, and all that follows from them.
func (bt *boundTable) bindColumns(columns []schema.Column) {
	bt.columns = columns
	indexes := make(map[uint32]int, len(columns))
	for i, c := range columns {
		bt.kinds = append(bt.kinds, c.Type.Kind())
		bt.bindsPartitionKey = bt.bindsPartitionKey || c.Role == schema.Partition
		bt.bindsClusteringKey = bt.bindsClusteringKey || c.Role == schema.Clustering
		indexes[c.ID] = i
	}
	for _, c := range bt.keySchema.Key {
		index, ok := indexes[c.ID]
		if !ok {
			index = -1
		}
		bt.convertsKey = bt.convertsKey || !bind.ConverterFor(&c).TakesPlainKeys()
		bt.keyKinds = append(bt.keyKinds, c.Type.Kind())
		bt.keyIndexes = append(bt.keyIndexes, index)
		if c.Type == keycodec.Decimal || c.Type == keycodec.Float || c.Type == keycodec.Double || c.Type.Kind().IsNested() {
			bt.normalizesKey = true
		}
	}
	bt.keyFirst = true
	for i, index := range bt.keyIndexes {
		bt.keyFirst = bt.keyFirst && index == i
	}
	bt.fixedKey = fixedKeyOf(bt.keySchema)
	bt.rowsPerDecode = min(maxDecodedValues/max(len(columns), 1)+1, row.MaxRows)
}

// columnNamed returns one of the bound columns, or else one that st's snapshot has, or else one that
// the table has now. The last is null throughout an older snapshot.
func (st scopedTable) columnNamed(name string) (schema.Column, error) {
	if i := slices.IndexFunc(st.columns, func(c schema.Column) bool { return c.Name == name }); i >= 0 {
		return st.columns[i], nil
	}
	if t := st.snapshotSchema(); t != nil {
		if c, ok := t.Column(name); ok {
			return c, nil
		}
	}
	v, err := st.db.store.Current.Version()
	if err != nil {
		return schema.Column{}, err
	}
	t := v.Schema(st.id)
	if t == nil {
		return schema.Column{}, version.NoTable(st.name)
	}
	c, ok := t.Column(name)
	if !ok {
		return c, inTable(st.name, noColumn(name))
	}
	return c, nil
}

// choose returns the table bound to the named columns in place of its own.
func (st scopedTable) choose(names []string) (*boundTable, error) {
	columns := make([]schema.Column, len(names))
	for i, name := range names {
		c, err := st.columnNamed(name)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(columns[:i], func(earlier schema.Column) bool { return earlier.ID == c.ID }) {
			return nil, st.namedTwice(name)
		}
		columns[i] = c
	}
	chosen := &boundTable{db: st.db, id: st.id, name: st.name, metrics: st.metrics, keySchema: st.keySchema}
	chosen.bindColumns(columns)
	return chosen, nil
}

func (bt *boundTable) namedTwice(column string) error {
	return inTable(bt.name, fmt.Errorf("%w: column %q is named twice", ErrSchema, column))
}

func (bt *boundTable) droppedColumn(column string) error {
	return inTable(bt.name, fmt.Errorf("%w: column %q has been dropped", ErrSchema, column))
}
