// Package schema defines tables: their columns, keys and options.
//
// A Table is immutable; a change makes a new one. Table and column ids are
// never reused, so data stored under a dropped one cannot come back.
//
// Start with Definition, then New. foreign.go and keys.go validate what comes from
// another database, and evolve.go says how a table may change.
package schema

import (
	"cmp"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/keycodec"
)

// Role is the part that a column plays in its table.
type Role uint8

// The roles. Files store these numbers.
const (
	Regular Role = iota
	Partition
	Clustering
	Static
	roles
)

// IsKey reports whether the role is a part of the primary key.
func (r Role) IsKey() bool { return r == Partition || r == Clustering }

// Column is one column of a table.
type Column struct {
	ID         uint32
	Name       string
	Type       keycodec.Type
	Role       Role
	Routing    bool // it is one of the partition columns that are hashed into the token
	Descending bool
	// Marshaled says that a named Go type is stored here in the form that its marshaling methods give. It is
	// fixed when the column is made, and changes nothing in how values are encoded.
	Marshaled bool
}

const (
	// MaxColumns is the most columns in a table.
	MaxColumns = 4096
	// MaxName is the most bytes in the name of a table or a column.
	MaxName = 65535
	// MinTTL and MaxTTL bound a time to live.
	MinTTL, MaxTTL = time.Second, 36525 * 24 * time.Hour

	// AutomaticGrace is the Grace of a table that has not set one.
	AutomaticGrace = -1
	// userTimestampGrace is the automatic grace period of a table with user timestamps: Cassandra's default.
	userTimestampGrace = 10 * 24 * time.Hour
)

// IsTTL reports whether a time to live, in microseconds, is within the limits.
func IsTTL(ttl int64) bool { return MinTTL.Microseconds() <= ttl && ttl <= MaxTTL.Microseconds() }

// Definition is all that is stored of a table.
type Definition struct {
	ID      uint32
	Name    string
	Columns []Column // in declared order, which is that of their ids
	// LastColumn is the highest id that a column has ever had.
	LastColumn uint32
	// CreatedSeq is the sequence number at which the table was made or last truncated. Replay
	// skips its operations in commits up to this one.
	CreatedSeq uint64
	// TTL is the default time to live and Grace how long a tombstone is kept, in
	// microseconds.
	TTL, Grace int64
	// UserTimestamps is set once the table has taken a user timestamp.
	UserTimestamps bool
}

// With returns d with the columns added, each under a new id.
func (d Definition) With(columns ...Column) Definition {
	d.Columns = slices.Clone(d.Columns)
	for _, c := range columns {
		d.LastColumn++
		c.ID = d.LastColumn
		d.Columns = append(d.Columns, c)
	}
	return d
}

// GracePeriod returns how long a tombstone must be kept, in microseconds (Cassandra's
// gc_grace_seconds). Without user timestamps no later write can be older than a tombstone, so the
// automatic period is zero.
func (d *Definition) GracePeriod() int64 {
	switch {
	case d.Grace != AutomaticGrace:
		return d.Grace
	case d.UserTimestamps:
		return userTimestampGrace.Microseconds()
	}
	return 0
}

// Table is a validated Definition, with its key codec and column layouts.
type Table struct {
	Definition
	Codec *keycodec.Codec
	// Key is the columns of Partition and then of Clustering. Routing is those of
	// Partition that are hashed.
	Key, Partition, Routing, Clustering []Column
	// Layouts lists the regular and the static columns.
	Layouts [row.Sections]*row.Layout
}

// New validates d and returns its Table. Its errors match ErrSchema or ErrLimit.
func New(d Definition) (*Table, error) {
	t := &Table{Definition: d, Layouts: [row.Sections]*row.Layout{{}, {}}}
	if err := t.build(); err != nil {
		return nil, fmt.Errorf("table %.100q: %w", d.Name, err)
	}
	return t, nil
}

func (t *Table) build() error {
	if err := t.check(); err != nil {
		return err
	}
	var partition, clustering []keycodec.Column
	for _, c := range t.Columns {
		key := keycodec.Column{Name: c.Name, Kind: c.Type.Kind(), Type: c.Type, Descending: c.Descending, Routing: c.Routing}
		switch c.Role {
		case Partition:
			t.Partition = append(t.Partition, c)
			partition = append(partition, key)
		case Clustering:
			t.Clustering = append(t.Clustering, c)
			clustering = append(clustering, key)
		default:
			layout := t.Layouts[c.Section()]
			layout.Columns = append(layout.Columns, row.Column{ID: c.ID, Form: FormOf(key.Kind)})
		}
		if c.Routing {
			t.Routing = append(t.Routing, c)
		}
	}
	t.Key = slices.Concat(t.Partition, t.Clustering)
	if t.Routing == nil {
		t.Routing = t.Partition
	}
	if len(partition) == 0 {
		return fmt.Errorf("%w: it has no partition column", errs.ErrSchema)
	}
	if t.HasStatics() && len(clustering) == 0 {
		return fmt.Errorf("%w: a static column needs a clustering column", errs.ErrSchema)
	}
	var err error
	if t.Codec, err = keycodec.NewCodec(partition, clustering); err != nil {
		return fmt.Errorf("%w: %w", errs.ErrSchema, err)
	}
	return nil
}

func (d *Definition) check() error {
	if err := checkName(d.Name); err != nil {
		return err
	}
	if len(d.Columns) > MaxColumns {
		return fmt.Errorf("%w: %d columns, and a table holds at most %d", errs.ErrLimit, len(d.Columns), MaxColumns)
	}
	if d.Grace < AutomaticGrace || d.Grace > MaxTTL.Microseconds() {
		return fmt.Errorf("%w: a grace period is at most 100 years", errs.ErrLimit)
	}
	if d.TTL != 0 && !IsTTL(d.TTL) {
		return fmt.Errorf("%w: a TTL is from a second to 100 years", errs.ErrLimit)
	}
	seen := make(map[string]bool, len(d.Columns))
	var last uint32
	for _, c := range d.Columns {
		err := c.check()
		if seen[c.Name] || c.ID <= last || c.ID > d.LastColumn {
			err = fmt.Errorf("%w: it is there twice", errs.ErrSchema)
		}
		if err != nil {
			return fmt.Errorf("column %.100q: %w", c.Name, err)
		}
		seen[c.Name] = true
		last = c.ID
	}
	return nil
}

func (c Column) check() error {
	switch {
	case c.Type.Kind() == keycodec.KindNull:
		return fmt.Errorf("%w: %w", errs.ErrSchema, invalidTypeError(c.Type))
	case c.Role.IsKey() && !c.Type.CanBeKey():
		return fmt.Errorf("%w: a key cannot have type %.100s; %s", errs.ErrSchema, c.Type, keyTypeRule)
	case c.Marshaled && c.Type == keycodec.Counter:
		return fmt.Errorf("%w: a counter cannot be marshaled", errs.ErrSchema)
	case c.Role >= roles:
		return fmt.Errorf("%w: unknown role %d", errs.ErrSchema, c.Role)
	case c.Routing && c.Role != Partition:
		return fmt.Errorf("%w: only a partition column can be a routing column", errs.ErrSchema)
	case c.Descending && c.Role != Clustering:
		return fmt.Errorf("%w: only a clustering column can be descending", errs.ErrSchema)
	}
	return checkName(c.Name)
}

const keyTypeRule = "it holds no counter or duration, and a collection or struct only if that is frozen"

// invalidTypeError says why t is not a type.
func invalidTypeError(t keycodec.Type) error {
	canonical, err := keycodec.ParseType(string(t))
	if err != nil {
		return err
	}
	return fmt.Errorf("unknown type %.100q: write %.100q, as keycodec.ParseType does", t, canonical)
}

func checkName(name string) error {
	if len(name) > MaxName {
		return fmt.Errorf("%w: a name has at most %d bytes", errs.ErrLimit, MaxName)
	}
	if name == "" || !utf8.ValidString(name) {
		return fmt.Errorf("%w: a name must be UTF-8 and not empty", errs.ErrSchema)
	}
	return nil
}

func FormOf(k keycodec.Kind) row.Form {
	switch {
	case k == keycodec.KindFloat:
		return row.Float
	case k == keycodec.KindDouble:
		return row.Double
	case k.IsWord():
		return row.Word
	}
	return row.Bytes
}

// Section returns where the cells of a column outside the key lie.
func (c Column) Section() row.Section {
	if c.Role == Static {
		return row.Statics
	}
	return row.Rows
}

// HasStatics reports whether the table has a static column.
func (t *Table) HasStatics() bool { return len(t.Layouts[row.Statics].Columns) > 0 }

// Column returns the column with the given name.
func (d *Definition) Column(name string) (Column, bool) {
	for _, c := range d.Columns {
		if c.Name == name {
			return c, true
		}
	}
	return Column{}, false
}

// ColumnWithID returns the column with the given id.
func (d *Definition) ColumnWithID(id uint32) (Column, bool) {
	i, ok := slices.BinarySearchFunc(d.Columns, id, func(c Column, id uint32) int { return cmp.Compare(c.ID, id) })
	if !ok {
		return Column{}, false
	}
	return d.Columns[i], true
}

// Routed reports whether only some of the partition columns are hashed. A route, which is the
// partitions that agree in those columns, can then hold many partitions.
func (t *Table) Routed() bool { return len(t.Routing) < len(t.Partition) }

// RouteOf returns the route of a partition key, or nil if the table's routes
// are its partitions.
func (t *Table) RouteOf(partition []byte) []byte {
	if !t.Routed() {
		return nil
	}
	return partition[:t.Codec.RouteLen(partition)]
}
