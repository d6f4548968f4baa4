package engine

import (
	"fmt"
	"slices"

	"github.com/ringstone/ringstone/internal/base/schema"
)

// Select returns a query that reads only the named columns, and decodes no others. It returns the
// same rows, even those in which all the named columns are null.
//
// A struct's other fields are left at zero, key fields included, so do not pass it to [Table.Put].
// Each name must be that of a field's column. A [Row], a [Cursor] and a [ColumnBatch] have just the
// named columns, in that order. For a table of Rows they may be any of the table's.
//
// Select does not limit the columns that Where, Sum, Min and Max may name.
//
//go:noinline
func (q Query[T]) Select(columns ...string) Query[T] { return Query[T]{q.query.withSelection(columns)} }

func (q *query) withSelection(names []string) *query {
	q = q.clone()
	if q.err == nil {
		q.selected, q.err = q.selectColumns(names)
	}
	return q
}

// selectColumns returns the table bound to the named columns, with rows of the same type as before.
func (st scopedTable) selectColumns(names []string) (*boundTable, error) {
	if len(names) == 0 {
		return nil, fmt.Errorf("%w: Select needs a column", ErrInvalid)
	}
	selected, err := st.choose(names)
	if err != nil || !st.isStruct() {
		return selected, err
	}
	selected.structs = st.structs
	selected.rowsPerDecode = st.rowsPerDecode
	for _, column := range selected.columns {
		field := slices.IndexFunc(st.columns, func(c schema.Column) bool { return c.ID == column.ID })
		if field < 0 {
			err := fmt.Errorf("%w: %v has no field for it; DB.Table reads any column", ErrSchema, st.structs.goType)
			return nil, inColumn(st.name, column.Name, err)
		}
		selected.selectedFields = append(selected.selectedFields, field)
	}
	return selected, nil
}
