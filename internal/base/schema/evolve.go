package schema

import (
	"fmt"
	"slices"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/keycodec"
)

// This file relates the earlier and later definitions of one table, whose names and types may change.

// WithType returns d with another type for a column. It fails with ErrSchema unless the column's stored
// values are values of that type too: the types may differ only in the names of structs and their fields, and
// in fields after the last of a struct's.
func (d Definition) WithType(id uint32, t keycodec.Type) (Definition, error) {
	d.Columns = slices.Clone(d.Columns)
	for i := range d.Columns {
		c := &d.Columns[i]
		if c.ID != id {
			continue
		}
		if !holdsValuesOf(t, c.Type) {
			return d, fmt.Errorf("table %.100q: column %.100q: %w: its type %.200s cannot become %.200s", d.Name, c.Name, errs.ErrSchema, c.Type, t)
		}
		c.Type = t
		return d, nil
	}
	return d, fmt.Errorf("table %.100q: %w: a column has been dropped", d.Name, errs.ErrSchema)
}

// holdsValuesOf is keycodec.Type.Extends, but ignores the names of fields.
func holdsValuesOf(t, old keycodec.Type) bool {
	kind := t.Kind()
	switch {
	case t == old:
		return true
	case kind != old.Kind() || t.Frozen() != old.Frozen():
		return false
	case kind.IsCollection():
		return holdsValuesOf(t.Key(), old.Key()) && holdsValuesOf(t.Elem(), old.Elem())
	case !kind.HasFields():
		return false
	}
	fields := t.Fields()
	oldFields := old.Fields()
	if kind == keycodec.KindStruct {
		fields = fields[:min(len(fields), len(oldFields))]
	}
	return slices.EqualFunc(fields, oldFields, func(a, b keycodec.Field) bool { return holdsValuesOf(a.Type, b.Type) })
}

// ReadableAs reports whether what was written under t can be read under a later definition of the same
// table. Names play no part in that.
func (t *Table) ReadableAs(later *Table) bool {
	becomes := func(c, next Column) bool {
		sameOrder := c.Role == next.Role && c.Routing == next.Routing && c.Descending == next.Descending
		return c.ID == next.ID && sameOrder && c.Marshaled == next.Marshaled && holdsValuesOf(next.Type, c.Type)
	}
	for _, next := range later.Columns {
		if c, ok := t.ColumnWithID(next.ID); ok && !becomes(c, next) {
			return false
		}
	}
	return t.ID == later.ID && t.LastColumn <= later.LastColumn && slices.EqualFunc(t.Key, later.Key, becomes)
}

// NamedAs returns t with the names that it and its columns have in a later definition. If a column
// of t has been dropped and another has taken its name, it gets its id as a suffix.
func (t *Table) NamedAs(later *Table) *Table {
	d := t.Definition
	d.Name = later.Name
	d.Columns = slices.Clone(d.Columns)
	for i := range d.Columns {
		c := &d.Columns[i]
		if next, ok := later.ColumnWithID(c.ID); ok {
			c.Name = next.Name
		} else if heir, taken := later.Column(c.Name); taken && heir.ID <= t.LastColumn {
			c.Name = fmt.Sprintf("%s#%d", c.Name, c.ID)
		}
	}
	if d.Name == t.Name && slices.Equal(d.Columns, t.Columns) {
		return t
	}
	renamed, err := New(d)
	if err != nil {
		return t // later is not a definition of this table
	}
	return renamed
}
