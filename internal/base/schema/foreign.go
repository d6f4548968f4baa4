package schema

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/keycodec"
)

// CheckCompatible fails with ErrSchema unless t can hold the rows of another database's table: it
// has the same primary key, and each of the other's columns by name, type and role.
// A struct may have more fields here.
// A marshaled column matches only another, since the same bytes mean other values in it.
// carrier says what brings the rows, such as "parcel".
func (t *Table) CheckCompatible(foreign *Table, carrier string) error {
	refuse := func(format string, args ...any) error {
		return fmt.Errorf("table %.100q: %w: %s", t.Name, errs.ErrSchema, fmt.Sprintf(format, args...))
	}
	if !t.KeyHolds(foreign) {
		return refuse("its primary key is %.500s in the %s, and %.500s here", foreign.describeKey(), carrier, t.describeKey())
	}
	for _, c := range foreign.Columns {
		own, ok := t.Column(c.Name)
		if !ok {
			return refuse("the %s has the column %.200s, which must be added here first", carrier, c.describe())
		}
		if !own.holds(c) {
			return refuse("a column is %.200s in the %s, and %.200s here", c.describe(), carrier, own.describe())
		}
	}
	return nil
}

// KeyHolds reports whether t has the primary key of another table, or that with fields added to its structs.
func (t *Table) KeyHolds(other *Table) bool {
	return slices.EqualFunc(t.Key, other.Key, Column.holds) && slices.EqualFunc(t.Routing, other.Routing, Column.holds)
}

func (c Column) holds(other Column) bool {
	return c.Name == other.Name && c.Type.Extends(other.Type) && c.Role == other.Role &&
		c.Descending == other.Descending && c.Marshaled == other.Marshaled
}

// describeKey formats the primary key for a message, with routing columns in brackets.
func (t *Table) describeKey() string {
	list := func(columns []Column) string {
		parts := make([]string, len(columns))
		for i, c := range columns {
			parts[i] = c.describe()
			if c.Routing && t.Routed() {
				parts[i] = "[" + parts[i] + "]"
			}
		}
		return strings.Join(parts, ", ")
	}
	key := "(" + list(t.Partition) + ")"
	if len(t.Clustering) > 0 {
		key += ", " + list(t.Clustering)
	}
	return "(" + key + ")"
}

func (c Column) describe() string {
	s := fmt.Sprintf("%q %s", c.Name, c.Type)
	if c.Marshaled {
		s += " marshaled"
	}
	if c.Descending {
		return s + " desc"
	}
	if c.Role == Static {
		return s + " static"
	}
	return s
}

// CheckBytes fails unless a write could have stored b in c. kind is that of c's type,
// which is not a word.
func (c *Column) CheckBytes(kind keycodec.Kind, b []byte) error {
	if !kind.IsNested() {
		return keycodec.FromBytes(kind, b).Check()
	}
	v, err := c.Type.ValueOf(keycodec.FromBytes(kind, b))
	if err == nil && v.IsNull() {
		return errors.New("an empty collection or struct that is not frozen is written as null")
	}
	return err
}
