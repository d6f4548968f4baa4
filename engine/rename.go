package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/ringstone/ringstone/internal/base/schema"
)

// RenameTables renames tables. names maps each old name to its new one. All change at once, so two
// tables can swap names, and no data is rewritten. It fails with [ErrNoTable] if an old name is not in
// use, and with [ErrTableExists] if two tables would have one name.
//
// A [Table] that is open stays bound to the same table, whatever takes its name.
func (db *DB) RenameTables(ctx context.Context, names map[string]string) error {
	if err := db.checkOutsideTx(ctx); err != nil {
		return err
	}
	return db.store.Catalog.Rename(ctx, names)
}

// RenameColumns renames columns of a table, which may be a part of its key. names maps each old name to
// its new one. All change at once, so two columns can swap names, and no data is rewritten. It fails
// with [ErrSchema] if an old name is not in use, or two columns would have one name.
//
// A [Table] that is open stays bound to the same columns, and its calls still take the names that they
// had when it was opened. Change a struct's field or tag before it is given to [OpenTable] again.
func (db *DB) RenameColumns(ctx context.Context, table string, names map[string]string) error {
	return db.alter(ctx, table, func(d schema.Definition) (schema.Definition, error) {
		for _, from := range slices.Sorted(maps.Keys(names)) {
			if _, ok := d.Column(from); !ok {
				return d, noColumn(from)
			}
		}
		d.Columns = slices.Clone(d.Columns)
		taken := map[string]bool{}
		for i := range d.Columns {
			c := &d.Columns[i]
			if to, ok := names[c.Name]; ok {
				c.Name = to
			}
			if taken[c.Name] {
				return d, fmt.Errorf("%w: two columns would be named %.100q", ErrSchema, c.Name)
			}
			taken[c.Name] = true
		}
		return d, nil
	})
}

// renamedColumns maps the names by which a Table was bound to columns that have since been renamed to
// those columns.
type renamedColumns map[string]schema.Column

// renamedIn returns those of the bound columns that have another name in t, or nil if none has.
func renamedIn(t *schema.Table, bound []schema.Column) (renamed renamedColumns) {
	for _, c := range bound {
		now, ok := t.ColumnWithID(c.ID)
		if !ok || now.Name == c.Name {
			continue
		}
		if renamed == nil {
			renamed = renamedColumns{}
		}
		renamed[c.Name] = now
	}
	return renamed
}

// column returns the column that a write means by a name: a bound one, or else one of the table's.
func (p *columnPlan) column(name string) (schema.Column, bool) {
	if c, ok := p.renamed[name]; ok {
		return c, true
	}
	return p.schema.Column(name)
}

// checkNamedOnce fails if columns has both the old and the new name of a column.
func (p *columnPlan) checkNamedOnce(columns Columns) error {
	for oldName, c := range p.renamed {
		_, hasOld := columns[oldName]
		_, hasNew := columns[c.Name]
		_, newMeansAnother := p.renamed[c.Name]
		if hasOld && hasNew && !newMeansAnother {
			return fmt.Errorf("%w: %q and %q are the old and new names of one column", ErrSchema, oldName, c.Name)
		}
	}
	return nil
}
