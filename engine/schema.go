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

// A Schema defines a table.
type Schema struct {
	// Name is from 1 to 65535 bytes of UTF-8, and unique in the database.
	Name string
	// Columns must include at least one partition column. Key columns are ordered as they appear here.
	Columns []Column
	// Options can be changed later, by [DB.SetTableOptions].
	Options TableOptions
}

// A Column defines one column of a table.
type Column struct {
	// Name is from 1 to 65535 bytes of UTF-8, and unique in the table.
	Name string
	// Type is the type of its values. A key column is neither a collection nor a counter.
	Type keycodec.Type
	// Role is the column's role. The default is Regular.
	Role Role
	// Routing marks the partition columns that are hashed. If none is marked, all are.
	Routing bool
	// Descending makes a clustering column sort from high to low.
	Descending bool
	// Marshaled means that a named Go type is converted to and from this column by its Value and Scan,
	// or MarshalText and UnmarshalText, methods. [OpenTable] sets it when it creates a column for such
	// a type. It never changes, so stored values keep their meaning.
	Marshaled bool
}

// A Role is the part that a column plays in its table.
type Role uint8

const (
	// Regular columns have a value for each row.
	Regular Role = iota
	// PartitionKey columns say which partition a row is in.
	PartitionKey
	// ClusteringKey columns order the rows of a partition.
	ClusteringKey
	// Static columns have one value for each partition, shared by all its rows.
	Static
)

// TableOptions are the settings of a table. A field left unset keeps what is stored, or
// in a new table takes the default. [DB.Schema] reports a default as unset.
type TableOptions struct {
	// TTL is the default time to live, for writes that do not specify one. By default there is none;
	// [NoTTL] removes an existing one. In a table with a default TTL, [Partition.SetStatics] fails
	// unless it is given a TTL.
	TTL time.Duration
	// Grace is how long a tombstone is kept, so that it can hide writes that arrive late with an older
	// [Timestamp]. It is Cassandra's gc_grace_seconds. The default, [AutomaticGrace], is zero until
	// the table first receives a Timestamp, an imported range or a sealed batch, and ten days from
	// then on. Grace is a pointer, as in new(time.Hour), because zero is a valid period.
	Grace *time.Duration
}

// These special values restore the defaults of [TableOptions], which leaving a field unset does
// not do. They are unlikely to result from arithmetic on times. Any other negative value is an error.
const (
	// NoTTL, as the TTL, removes the table's default: values then last until they are deleted.
	NoTTL time.Duration = -1<<62 - 1
	// AutomaticGrace, as in Grace: new(AutomaticGrace), restores the default grace period.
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

// stored converts c to the internal type. It and columnOf rely on Role and schema.Role having the
// same values.
func (c Column) stored() schema.Column {
	return schema.Column{
		Name:       c.Name,
		Type:       c.Type,
		Role:       schema.Role(c.Role),
		Routing:    c.Routing,
		Descending: c.Descending,
		Marshaled:  c.Marshaled,
	}
}

func columnOf(c schema.Column) Column {
	return Column{
		Name:       c.Name,
		Type:       c.Type,
		Role:       Role(c.Role),
		Routing:    c.Routing,
		Descending: c.Descending,
		Marshaled:  c.Marshaled,
	}
}

func (s *Schema) definition() (schema.Definition, error) {
	d := schema.Definition{Name: s.Name, Grace: schema.AutomaticGrace}
	// Marking every partition column as Routing means the same as marking none, and is stored as that.
	routed := slices.ContainsFunc(s.Columns, func(c Column) bool { return c.Role == PartitionKey && !c.Routing })
	for _, c := range s.Columns {
		c.Routing = c.Routing && (routed || c.Role != PartitionKey)
		d.Columns = append(d.Columns, c.stored())
	}
	return s.Options.applyTo(d)
}

func schemaOf(t *schema.Table) Schema {
	options := TableOptions{TTL: time.Duration(t.TTL) * time.Microsecond, Grace: graceOf(t.Definition)}
	s := Schema{Name: t.Name, Options: options}
	for _, c := range t.Columns {
		s.Columns = append(s.Columns, columnOf(c))
	}
	return s
}

// lookUp returns the current schema of the named table.
func (db *DB) lookUp(name string) (*schema.Table, error) {
	if err := db.check(); err != nil {
		return nil, err
	}
	v, err := db.store.Current.Version()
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
	v, err := db.store.Current.Version()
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
	if len(names) == 0 {
		for _, t := range v.Tables {
			found = append(found, t.Schema)
		}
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

// CreateTable creates an empty table, or fails with [ErrTableExists]. Like every schema change, it
// is always synced, together with every earlier commit.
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

// alter changes the definition of the named table to what edit returns.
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

// inTable adds a table's name to an error. It returns nil for nil.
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
			added[i] = c.stored()
			if added[i].Role.IsKey() {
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

// DropColumns permanently removes regular or static columns and their values. A [Table] that is
// bound to one of them fails with [ErrSchema] from then on.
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

// Truncate removes every row of a table. It leaves no tombstone, and works when the disk is full.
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

// DropTable atomically removes the named tables and their rows. A [Table] that is bound to one of
// them fails with [ErrNoTable] from then on, even if the name is reused. DropTable works when the
// disk is full.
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
