package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/ringstone/ringstone/engine/internal/bind"
	"github.com/ringstone/ringstone/internal/base/schema"
)

// A BindOption changes how [OpenTable] binds a struct to a stored table. Unlike [TableOptions], it
// is not stored. The zero BindOption has no effect.
type BindOption struct{ allowNew bool }

// AllowNewColumns returns an option that lets [OpenTable] add columns even if the struct also
// lacks stored ones. That is an error by default, because it usually means that a field was
// renamed by mistake.
func AllowNewColumns() BindOption { return BindOption{allowNew: true} }

// OpenTable binds the struct type T to the named table, as described in the package documentation.
// It creates the table if it does not exist. Otherwise it checks that the keys and types match,
// and adds a column for each new field.
//
// A column's type never changes. OpenTable fails with [ErrSchema] if a field can have values that
// its stored column cannot hold, such as an int64 field for an int column, unless the field's tag
// names the column's type or the database is read-only.
//
// The table may have columns that T lacks. They are left unchanged, so an older program can open a
// table that a newer one has extended. If T also has new fields, OpenTable fails with [ErrSchema]
// unless it is given [AllowNewColumns].
//
// The options that are set in opts replace the stored ones, and the others are kept. opts may be
// nil. Existing rows keep the expiry that they were written with.
//
//go:noinline
func OpenTable[T any](db *DB, name string, opts *TableOptions, bindOpts ...BindOption) (*Table[T], error) {
	t, err := db.openTable(reflect.TypeOf((*T)(nil)), name, opts, bindOpts)
	return (*Table[T])(t), err
}

// openTable is OpenTable for the struct that pointerType points to.
func (db *DB) openTable(pointerType reflect.Type, name string, opts *TableOptions, bindOpts []BindOption) (*untypedTable, error) {
	if err := db.check(); err != nil {
		return nil, err
	}
	shape, err := bind.Describe(pointerType.Elem())
	if err != nil {
		return nil, inTable(name, err)
	}
	t, err := db.createOrAlter(name, shape, opts, slices.Contains(bindOpts, AllowNewColumns()))
	if err != nil {
		return nil, err
	}
	names := make([]string, len(shape.Fields))
	for i, f := range shape.Fields {
		names[i] = f.Name
	}
	bt, err := newBoundTable(db, t, names)
	if err != nil {
		return nil, err
	}
	bt.bindStruct(pointerType.Elem(), shape)
	return &untypedTable{scoped: scopedTable{boundTable: bt}}, nil
}

// Table opens an existing table without a struct. Its rows hold the values of the named columns,
// in that order, or of all the table's current columns if none is named.
func (db *DB) Table(name string, columns ...string) (*Table[Row], error) {
	t, err := db.lookUp(name)
	if err != nil {
		return nil, err
	}
	if len(columns) == 0 {
		columns = namesOf(t.Columns)
	}
	bt, err := newBoundTable(db, t, columns)
	if err != nil {
		return nil, err
	}
	return &Table[Row]{scoped: scopedTable{boundTable: bt}}, nil
}

func namesOf(columns []schema.Column) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	return names
}

// fieldRoles maps the role in a struct field's tag to that of its column.
var fieldRoles = [...]Role{
	bind.Regular:    Regular,
	bind.Partition:  PartitionKey,
	bind.Clustering: ClusteringKey,
	bind.Static:     Static,
}

// createOrAlter creates or alters the named table to match a struct, and returns its schema.
func (db *DB) createOrAlter(name string, shape *bind.Struct, opts *TableOptions, allowNew bool) (*schema.Table, error) {
	s := Schema{Name: name, Options: *cmp.Or(opts, new(TableOptions))}
	for _, f := range shape.Fields {
		s.Columns = append(s.Columns, Column{
			Name:       f.Name,
			Type:       f.Type,
			Role:       fieldRoles[f.Role],
			Routing:    f.Routing,
			Descending: f.Descending,
			Marshaled:  f.Marshaled,
		})
	}
	want, err := s.definition()
	if err != nil {
		return nil, inTable(name, err)
	}
	edit := func(d schema.Definition) (schema.Definition, error) {
		d, err := db.withStructColumns(d, want.Columns, shape, allowNew)
		if err != nil {
			return d, err
		}
		return s.Options.applyTo(d)
	}
	ctx := context.Background()
	// Another goroutine may be doing the same, so look again after each change.
	for {
		t, err := db.lookUp(name)
		if errors.Is(err, ErrNoTable) && !db.readOnly {
			err = db.createFor(ctx, shape, want)
			if err == nil || errors.Is(err, ErrTableExists) {
				continue
			}
		}
		if err != nil {
			return nil, err
		}
		d, err := edit(t.Definition)
		if err != nil {
			return nil, inTable(name, err)
		}
		sameColumns := d.LastColumn == t.LastColumn
		sameOptions := d.TTL == t.TTL && d.Grace == t.Grace
		if sameColumns && (sameOptions || db.readOnly) {
			return t, nil
		}
		if err := db.alter(ctx, name, edit); err != nil {
			return nil, err
		}
	}
}

// createFor creates the table d, whose columns are those of shape.
func (db *DB) createFor(ctx context.Context, shape *bind.Struct, d schema.Definition) error {
	for i := range shape.Fields {
		if err := shape.CanCreate(i); err != nil {
			return inTable(d.Name, err)
		}
	}
	return db.store.Catalog.Create(ctx, d)
}

// checkField fails unless field i of shape, which asks for want, can be bound to the stored
// column have.
func (db *DB) checkField(shape *bind.Struct, i int, want, have schema.Column) error {
	if have.Role != want.Role {
		return fmt.Errorf("%w: column %q is static in only one of the table and the struct", ErrSchema, want.Name)
	}
	err := shape.Fits(i, have)
	if err != nil || db.readOnly { // only a write can find the column too narrow
		return err
	}
	return shape.Holds(i, have)
}

// withStructColumns checks d against wanted, the columns of the struct shape, and returns d with
// the new ones added.
func (db *DB) withStructColumns(
	d schema.Definition, wanted []schema.Column, shape *bind.Struct, allowNew bool,
) (schema.Definition, error) {
	if have, want := describeKey(d.Columns), describeKey(wanted); have != want {
		return d, fmt.Errorf("%w: its primary key is %s, and the struct's is %s", ErrSchema, have, want)
	}
	var added []schema.Column
	for i, want := range wanted {
		var err error
		if have, ok := d.Column(want.Name); ok {
			err = db.checkField(shape, i, want, have)
		} else {
			err = shape.CanCreate(i)
			added = append(added, want)
		}
		if err != nil {
			return d, err
		}
	}
	lacking := slices.DeleteFunc(namesOf(d.Columns), func(name string) bool {
		return slices.ContainsFunc(wanted, func(c schema.Column) bool { return c.Name == name })
	})
	if len(added) > 0 && len(lacking) > 0 && !allowNew {
		return d, fmt.Errorf("%w: the struct adds %q and lacks %q; after a rename, keep the old name in the field's tag, "+
			"and otherwise give OpenTable AllowNewColumns()", ErrSchema, namesOf(added), lacking)
	}
	return d.With(added...), nil
}

// describeKey formats a primary key in CQL's style, with routing columns in brackets.
func describeKey(columns []schema.Column) string {
	var partition, clustering []string
	for _, c := range columns {
		switch name := fmt.Sprintf("%q", c.Name); {
		case c.Routing:
			partition = append(partition, "["+name+"]")
		case c.Role == schema.Partition:
			partition = append(partition, name)
		case c.Descending:
			clustering = append(clustering, name+" DESC")
		case c.Role == schema.Clustering:
			clustering = append(clustering, name)
		}
	}
	partitionKey := "(" + strings.Join(partition, ", ") + ")"
	parts := append([]string{partitionKey}, clustering...)
	return "(" + strings.Join(parts, ", ") + ")"
}
