package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/keycodec"
)

// Schema defines a table.
type Schema struct {
	// Name is from 1 to 65535 bytes of UTF-8, and unique in the database.
	Name string
	// Columns has at least one partition column. The key's columns come in the order
	// in which they stand here.
	Columns []Column
	// Options can be changed later, by [DB.SetTableOptions].
	Options TableOptions
}

// Column defines one column.
type Column struct {
	// Name is from 1 to 65535 bytes of UTF-8, and unique in the table.
	Name string
	// Type is the type of its values. A key column is neither a collection nor a counter.
	Type keycodec.Type
	// Role is Regular unless it is set.
	Role Role
	// Routing marks the partition columns that are hashed. If none is marked, all are.
	Routing bool
	// Descending makes a clustering column sort from high to low.
	Descending bool
	// Marshaled makes a named Go type go through its Value and Scan, or MarshalText and
	// UnmarshalText, to reach this column. [OpenTable] sets it when it makes a column for
	// such a type. It never changes, so stored values keep their meaning.
	Marshaled bool
}

// Role is the part that a column plays in its table.
type Role uint8

const (
	// Regular columns have a value for each row.
	Regular Role = iota
	// PartitionKey columns say which partition a row is in.
	PartitionKey
	// ClusteringKey columns order the rows of a partition.
	ClusteringKey
	// Static columns have a value for each partition, which all its rows show.
	Static
)

// TableOptions are the settings of a table. A field left unset keeps what is stored, or
// in a new table takes the default. [DB.Schema] reports a default as unset.
type TableOptions struct {
	// TTL is the time to live of the writes that do not give one. By default there is
	// none, and [NoTTL] removes one.
	// In a table that has one, [Partition.SetStatics] fails unless it is given a TTL.
	TTL time.Duration
	// Grace is how long a tombstone is kept, so that it can hide writes which arrive
	// late with an older [Timestamp]. The default is [AutomaticGrace]: not at all until the
	// table first takes a Timestamp, an imported range or a sealed batch, and ten days from
	// then on. It is a pointer, as in new(time.Hour), since zero is a period too.
	Grace *time.Duration
}

// These values of [TableOptions] undo a setting, which a field left unset does not. No
// arithmetic on times is likely to give one, and any other negative value is an error.
const (
	// NoTTL, as the TTL, removes the table's default: values then last until they are deleted.
	NoTTL time.Duration = -1<<62 - 1
	// AutomaticGrace, as in Grace: new(AutomaticGrace), returns to the grace of a new table.
	AutomaticGrace time.Duration = -1<<62 - 2
)

func graceOf(d schema.Definition) *time.Duration {
	if d.Grace == schema.AutomaticGrace {
		return nil
	}
	return new(time.Duration(d.Grace) * time.Microsecond)
}

// applyTo returns d with the options that o sets.
func (o TableOptions) applyTo(d schema.Definition) (schema.Definition, error) {
	switch {
	case o.Grace == nil:
	case *o.Grace == AutomaticGrace:
		d.Grace = schema.AutomaticGrace
	case *o.Grace < 0:
		return d, fmt.Errorf("%w: a grace period cannot be negative", ErrInvalid)
	default:
		d.Grace = o.Grace.Microseconds()
	}
	if o.TTL == NoTTL {
		d.TTL = 0
		return d, nil
	}
	if o.TTL != 0 {
		d.TTL = o.TTL.Microseconds()
	}
	return d, checkTTL(o.TTL)
}

func checkTTL(ttl time.Duration) error {
	if ttl != 0 && (ttl < schema.MinTTL || ttl > schema.MaxTTL) {
		return fmt.Errorf("%w: a TTL of %v, and it must be from a second to 100 years", ErrLimit, ttl)
	}
	return nil
}

// stored and columnOf rely on a Role having the number that files store for it.
func (c Column) stored() schema.Column {
	return schema.Column{
		Name: c.Name, Type: c.Type, Role: schema.Role(c.Role),
		Routing: c.Routing, Descending: c.Descending, Marshaled: c.Marshaled,
	}
}

func columnOf(c schema.Column) Column {
	return Column{
		Name: c.Name, Type: c.Type, Role: Role(c.Role),
		Routing: c.Routing, Descending: c.Descending, Marshaled: c.Marshaled,
	}
}

func (s *Schema) definition() (schema.Definition, error) {
	d := schema.Definition{Name: s.Name, Grace: schema.AutomaticGrace}
	// To mark every partition column is to mark none, and is stored so.
	routed := slices.ContainsFunc(s.Columns, func(c Column) bool { return c.Role == PartitionKey && !c.Routing })
	for _, c := range s.Columns {
		c.Routing = c.Routing && (routed || c.Role != PartitionKey)
		d.Columns = append(d.Columns, c.stored())
	}
	return s.Options.applyTo(d)
}

func schemaOf(t *schema.Table) Schema {
	s := Schema{Name: t.Name, Options: TableOptions{TTL: time.Duration(t.TTL) * time.Microsecond, Grace: graceOf(t.Definition)}}
	for _, c := range t.Columns {
		s.Columns = append(s.Columns, columnOf(c))
	}
	return s
}

func (db *DB) lookUp(name string) (*schema.Table, error) {
	if err := db.check(); err != nil {
		return nil, err
	}
	v, err := db.store.Current.Tables()
	if err != nil {
		return nil, err
	}
	if t := v.Named(name); t != nil {
		return t.Schema, nil
	}
	return nil, version.NoTable(name)
}

// lookUpAll returns the named tables, or all if none is named.
func (db *DB) lookUpAll(names []string) ([]*schema.Table, error) {
	if err := db.check(); err != nil {
		return nil, err
	}
	v, err := db.store.Current.Tables()
	if err != nil {
		return nil, err
	}
	var found []*schema.Table
	for _, name := range names {
		t, err := db.lookUp(name)
		if err != nil {
			return nil, err
		}
		found = append(found, t)
	}
	for i := 0; len(names) == 0 && i < len(v.Tables); i++ {
		found = append(found, v.Tables[i].Schema)
	}
	return found, nil
}

// Schema returns the definition of a table.
func (db *DB) Schema(table string) (Schema, error) {
	t, err := db.lookUp(table)
	if err != nil {
		return Schema{}, err
	}
	return schemaOf(t), nil
}

// Schemas returns the definitions of all the tables, in order of name.
func (db *DB) Schemas() ([]Schema, error) {
	tables, err := db.lookUpAll(nil)
	schemas := make([]Schema, len(tables))
	for i, t := range tables {
		schemas[i] = schemaOf(t)
	}
	slices.SortFunc(schemas, func(a, b Schema) int { return strings.Compare(a.Name, b.Name) })
	return schemas, err
}

// CreateTable makes an empty table, or fails with [ErrTableExists]. Like every change
// of a schema, it is always synced, as is every commit before it.
func (db *DB) CreateTable(ctx context.Context, s Schema) error {
	if err := db.checkOutsideTx(ctx); err != nil {
		return err
	}
	d, err := s.definition()
	if err != nil {
		return inTable(s.Name, err)
	}
	return db.store.Catalog.Create(ctx, d)
}

func (db *DB) alter(ctx context.Context, table string, edit func(schema.Definition) (schema.Definition, error)) error {
	if err := db.checkOutsideTx(ctx); err != nil {
		return err
	}
	t, err := db.lookUp(table)
	if err != nil {
		return err
	}
	return db.store.Catalog.Alter(ctx, t.ID, func(d schema.Definition) (schema.Definition, error) {
		d, err := edit(d)
		return d, inTable(table, err)
	})
}

// inTable adds a table's name to an error.
func inTable(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("table %.100q: %w", name, err)
}

// AddColumns adds regular or static columns, which are null in every row, even if a
// dropped column had the same name.
func (db *DB) AddColumns(ctx context.Context, table string, columns ...Column) error {
	return db.alter(ctx, table, func(d schema.Definition) (schema.Definition, error) {
		added := make([]schema.Column, len(columns))
		for i, c := range columns {
			if added[i] = c.stored(); added[i].Role.IsKey() {
				return d, keyIsFixed(c.Name)
			}
		}
		return d.With(added...), nil
	})
}

func keyIsFixed(column string) error {
	return fmt.Errorf("column %.100q: %w: the primary key cannot be altered", column, ErrSchema)
}

// inColumn adds the names of a table and a column to an error.
func inColumn(table, column string, err error) error {
	return inTable(table, fmt.Errorf("column %q: %w", column, err))
}

func noColumn(name string) error { return fmt.Errorf("%w: there is no column %.100q", ErrSchema, name) }

// DropColumns removes regular or static columns and their values, for good. A [Table]
// that has one of them fails with [ErrSchema] from then on.
func (db *DB) DropColumns(ctx context.Context, table string, columns ...string) error {
	return db.alter(ctx, table, func(d schema.Definition) (schema.Definition, error) {
		for _, name := range columns {
			c, ok := d.Column(name)
			if !ok {
				return d, noColumn(name)
			}
			if c.Role.IsKey() {
				return d, keyIsFixed(name)
			}
			d.Columns = slices.DeleteFunc(slices.Clone(d.Columns), func(other schema.Column) bool { return other == c })
		}
		return d, nil
	})
}

// SetTableOptions changes the options that opts sets, and keeps the others. Rows keep
// the expiry that they were written with.
func (db *DB) SetTableOptions(ctx context.Context, table string, opts TableOptions) error {
	return db.alter(ctx, table, opts.applyTo)
}

// Truncate forgets every row of a table. It leaves no tombstone, and works when the
// disk is full.
func (db *DB) Truncate(ctx context.Context, table string) error {
	if err := db.checkOutsideTx(ctx); err != nil {
		return err
	}
	t, err := db.lookUp(table)
	if err != nil {
		return err
	}
	return db.store.Catalog.Truncate(ctx, t.ID)
}

// DropTable forgets the named tables and their rows, all or none. Each [Table] of them
// fails with [ErrNoTable] from then on, even if the name is used again. It works when
// the disk is full.
func (db *DB) DropTable(ctx context.Context, tables ...string) error {
	if err := db.checkOutsideTx(ctx); err != nil {
		return err
	}
	ids := make([]uint32, len(tables))
	for i, name := range tables {
		t, err := db.lookUp(name)
		if err != nil {
			return err
		}
		ids[i] = t.ID
	}
	return db.store.Catalog.Drop(ctx, ids)
}
