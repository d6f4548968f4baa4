package read

import (
	"fmt"
	"math"
	"slices"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/base/total"
	"github.com/ringstone/ringstone/keycodec"
)

// Condition keeps the rows in which a column compares with Value in a way that the condition accepts.
type Condition struct {
	Column schema.Column
	Value  keycodec.Value
	// These say which values are accepted, by how they compare with Value.
	// A null is accepted only as equal to a null Value, than which every other value is greater.
	Less, Equal, Greater bool
	// Within, if not nil, is in place of those. It accepts a collection that has Value as that part.
	Within Part
}

// A Part picks from what keycodec.Value.Elements yields.
type Part func(element, mapValue keycodec.Value) keycodec.Value

// Accepts reports whether a value of c's column meets c.
func (c *Condition) Accepts(v keycodec.Value) bool {
	if c.Within != nil {
		return c.isWithin(v)
	}
	switch order := keycodec.Compare(v, c.Value); {
	case v.IsNull():
		return c.Value.IsNull() && c.Equal
	case order < 0:
		return c.Less
	case order > 0:
		return c.Greater
	}
	return c.Equal
}

func (c *Condition) isWithin(collection keycodec.Value) bool {
	for element, mapValue := range collection.Elements() {
		if keycodec.Compare(c.Within(element, mapValue), c.Value) == 0 {
			return true
		}
	}
	return false
}

// asRange returns c as a range of ranks, if it is on a regular column of words and accepts only
// consecutive ones.
func (c *Condition) asRange() (r total.Range, ok bool) {
	kind := c.Value.Kind()
	hasHole := c.Less && c.Greater && !c.Equal
	if c.Column.Role != schema.Regular || !kind.IsWord() || hasHole || c.Within != nil {
		return r, false
	}
	r.Order = total.OrderOf(kind)
	rank := r.Order.Rank(c.Value.Word())
	r.Lo, r.Hi = 1, 0 // nothing
	include := func(lo, hi int64) {
		if r.Lo > r.Hi {
			r.Lo = lo
		}
		r.Hi = hi
	}
	if c.Less && rank > math.MinInt64 {
		include(math.MinInt64, rank-1)
	}
	if c.Equal {
		include(rank, rank)
	}
	if c.Greater && rank < math.MaxInt64 {
		include(rank+1, math.MaxInt64)
	}
	return r, true
}

// filter applies the conditions of a query to column batches.
type filter struct {
	table *schema.Table
	// ranges are the conditions that compare ranks, and vectors their columns' indexes in a batch.
	ranges  []total.Range
	vectors []int
	others  []test

	selection [row.MaxRows]bool
	// keyValues is one row's decoded key, and keyBytes backs it.
	keyValues []keycodec.Value
	keyBytes  []byte
}

// test is a condition that compares values. index is that of its column in a batch of its section,
// or in the primary key, or -1 if the table lacks it, as that of an old snapshot may.
type test struct {
	*Condition
	index int
	kind  keycodec.Kind // of a regular or static column
}

// reset makes f the filter of some conditions. It replaces each of layouts that leaves unread a
// column which they need.
func (f *filter) reset(table *schema.Table, conditions []Condition, layouts *[row.Sections]*row.Layout) {
	f.table = table
	f.ranges = f.ranges[:0]
	f.vectors = f.vectors[:0]
	f.others = f.others[:0]
	for i := range conditions {
		c := &conditions[i]
		if c.Column.Role.IsKey() {
			index := slices.IndexFunc(table.Key, func(key schema.Column) bool { return key.ID == c.Column.ID })
			f.others = append(f.others, test{Condition: c, index: index})
			continue
		}
		section := c.Column.Section()
		index := layouts[section].Index(c.Column.ID)
		if index >= 0 && layouts[section].Columns[index].Unread {
			layouts[section] = &row.Layout{Columns: slices.Clone(layouts[section].Columns)}
			layouts[section].Columns[index].Unread = false
		}
		if r, ok := c.asRange(); ok && index >= 0 {
			r.Column = layouts[section].Columns[index]
			f.ranges = append(f.ranges, r)
			f.vectors = append(f.vectors, index)
		} else {
			f.others = append(f.others, test{Condition: c, index: index, kind: c.Column.Type.Kind()})
		}
	}
}

// keep moves together those of rows [from, to) of batch that pass, and returns their end. static holds
// their static row, or is nil.
func (f *filter) keep(batch, static *row.ColumnBatch, from, to int) (int, error) {
	selected := f.selection[:to-from]
	for i := range selected {
		selected[i] = true
	}
	for i := range f.ranges {
		v := &batch.Vectors[f.vectors[i]]
		f.ranges[i].Narrow(selected, v.States[from:to], v.Words[from:to])
	}
	for i := 0; i < len(selected) && len(f.others) > 0; i++ {
		if !selected[i] {
			continue
		}
		var err error
		if selected[i], err = f.passes(batch.Key(from+i), batch, from+i, static); err != nil {
			return from, err
		}
	}
	return batch.Keep(from, selected), nil
}

// keepsStaticOnly reports whether a partition that has only a static row passes.
func (f *filter) keepsStaticOnly(partition []byte, static *row.ColumnBatch) (bool, error) {
	if len(f.ranges) > 0 {
		return false, nil
	}
	return f.passes(partition, nil, 0, static)
}

// passes reports whether row i of batch, which has the given key, passes f.others.
func (f *filter) passes(key []byte, batch *row.ColumnBatch, i int, static *row.ColumnBatch) (bool, error) {
	f.keyValues = f.keyValues[:0]
	for _, t := range f.others {
		var value keycodec.Value
		switch t.Column.Role {
		case schema.Regular:
			value = t.cell(batch, i)
		case schema.Static:
			value = t.cell(static, 0)
		default:
			if err := f.decodeKey(key); err != nil {
				return false, err
			}
			if t.index < len(f.keyValues) {
				value = f.keyValues[t.index]
			}
		}
		if !t.Accepts(value) {
			return false, nil
		}
	}
	return true, nil
}

// cell returns the value of t's column in row i of batch, which may be nil.
func (t test) cell(batch *row.ColumnBatch, i int) keycodec.Value {
	if batch == nil || t.index < 0 || batch.Vectors[t.index].States[i] != row.Live {
		return keycodec.Value{}
	}
	kind := t.kind
	if kind.IsWord() {
		return keycodec.FromWord(kind, batch.Vectors[t.index].Words[i])
	}
	return keycodec.FromBytes(kind, batch.Vectors[t.index].Bytes[i])
}

// decodeKey sets f.keyValues, unless that has been done for this row.
func (f *filter) decodeKey(key []byte) (err error) {
	if len(f.keyValues) > 0 {
		return nil
	}
	var partitionLen int
	codec := f.table.Codec
	f.keyValues, f.keyBytes, partitionLen, err = codec.DecodePartition(f.keyValues, f.keyBytes[:0], key)
	if err == nil {
		f.keyValues, f.keyBytes, _, err = codec.DecodeClustering(f.keyValues, f.keyBytes, key[partitionLen:])
	}
	if err != nil {
		return fmt.Errorf("table %.100q: stored key %.64x does not fit the schema: %w", f.table.Name, key, errs.ErrCorrupt)
	}
	return nil
}
