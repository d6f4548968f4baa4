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

// BindOption changes how [OpenTable] binds a struct to a stored table. Unlike
// [TableOptions] it is not stored. The zero BindOption changes nothing.
type BindOption struct{ allowNew bool }

// AllowNewColumns lets [OpenTable] add columns though the struct also lacks stored ones,
// which is usually a rename by mistake.
func AllowNewColumns() BindOption { return BindOption{allowNew: true} }

// OpenTable binds the struct type T to a table, as the package's comment describes.
// It creates the table if there is none. Otherwise it checks that the keys and types
// agree, and adds a column for each new field.
//
// A column's type never changes. OpenTable fails with [ErrSchema] if a field has values
// that its stored column cannot hold, as an int64 has for an int, unless the field's tag
// names that type or the database is read-only.
//
// The table may have columns that T lacks; they are left alone. If T has new fields
// as well, OpenTable fails with [ErrSchema] unless it is given [AllowNewColumns]. So
// an older program still opens the table, and keeps the columns of a newer one.
//
// The options that opts sets replace the stored ones, and the others are kept, as all are
// if opts is nil. Rows keep the expiry that they were written with.
func OpenTable[T any](db *DB, name string, opts *TableOptions, bindOpts ...BindOption) (*Table[T], error) {
	if err := db.check(); err != nil {
		return nil, err
	}
	shape, err := bind.Describe(reflect.TypeFor[T]())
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
	bt.converters = convertersOf(shape, bt.columns)
	bt.structBuffers.New = func() any {
		buf := new(structBuffer[T])
		buf.access = bind.NewAccess(shape, &buf.value, bt.columns)
		return buf
	}
	return &Table[T]{scopedTable{boundTable: bt}}, nil
}

// Table returns an existing table, whose rows are the values of the named columns in
// that order. With no names they are all the columns that the table has now.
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
	return &Table[Row]{scopedTable{boundTable: bt}}, nil
}

func namesOf(columns []schema.Column) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	return names
}

// fit returns the named table, once it has created or altered it to suit a struct.
func (db *DB) createOrAlter(name string, shape *bind.Struct, opts *TableOptions, allowNew bool) (*schema.Table, error) {
	s := Schema{Name: name, Options: *cmp.Or(opts, new(TableOptions))}
	for _, f := range shape.Fields {
		role := [...]Role{bind.Regular: Regular, bind.Partition: PartitionKey, bind.Clustering: ClusteringKey, bind.Static: Static}[f.Role]
		s.Columns = append(s.Columns, Column{
			Name: f.Name, Type: f.Type, Role: role,
			Routing: f.Routing, Descending: f.Descending, Marshaled: f.Marshaled,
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
	// Another goroutine may be doing the same, so look again after each change.
	for ctx := context.Background(); ; {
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
		if d.LastColumn == t.LastColumn && (db.readOnly || d.TTL == t.TTL && d.Grace == t.Grace) {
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

// fitted returns d with the wanted columns, which are those of shape.
func (db *DB) withStructColumns(d schema.Definition, wanted []schema.Column, shape *bind.Struct, allowNew bool) (schema.Definition, error) {
	if have, want := describeKey(d.Columns), describeKey(wanted); have != want {
		return d, fmt.Errorf("%w: its primary key is %s, and the struct's is %s", ErrSchema, have, want)
	}
	var fresh []schema.Column
	for i, want := range wanted {
		var err error
		if have, ok := d.Column(want.Name); ok {
			err = db.checkField(shape, i, want, have)
		} else {
			err = shape.CanCreate(i)
			fresh = append(fresh, want)
		}
		if err != nil {
			return d, err
		}
	}
	lacking := slices.DeleteFunc(namesOf(d.Columns), func(name string) bool {
		return slices.ContainsFunc(wanted, func(c schema.Column) bool { return c.Name == name })
	})
	if len(fresh) > 0 && len(lacking) > 0 && !allowNew {
		return d, fmt.Errorf("%w: the struct adds %q and lacks %q; after a rename, keep the old name in the field's tag, "+
			"and otherwise give OpenTable AllowNewColumns()", ErrSchema, namesOf(fresh), lacking)
	}
	return d.With(fresh...), nil
}

// describeKey spells a primary key much as CQL does.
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
	return "(" + strings.Join(append([]string{"(" + strings.Join(partition, ", ") + ")"}, clustering...), ", ") + ")"
}
