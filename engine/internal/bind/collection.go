package bind

import (
	"fmt"
	"reflect"

	"github.com/ringstone/ringstone/keycodec"
)

// isSet reports whether t is a map[K]struct{}.
func isSet(t reflect.Type) bool {
	return t.Kind() == reflect.Map && t.Elem().Kind() == reflect.Struct && t.Elem().NumField() == 0
}

// goElementTypes returns the type of the elements of a slice, array or set, or those of a map's
// keys and values. Any other type has none.
func goElementTypes(t reflect.Type) []reflect.Type {
	switch {
	case t.Kind() == reflect.Slice || t.Kind() == reflect.Array:
		return []reflect.Type{t.Elem()}
	case isSet(t):
		return []reflect.Type{t.Key()}
	case t.Kind() == reflect.Map:
		return []reflect.Type{t.Key(), t.Elem()}
	}
	return nil
}

// columnElementTypes is goElementTypes for the type of a collection or a vector.
func columnElementTypes(column keycodec.Type) []keycodec.Type {
	if key := column.Key(); key != "" {
		return []keycodec.Type{key, column.Elem()}
	}
	return []keycodec.Type{column.Elem()}
}

// A collection is the target of a slot whose field is a slice, array or map. Each entry, an element
// or a key with its value, is converted as a struct of one or two fields would be.
type collection struct {
	field  reflect.Value
	column keycodec.Type
	entry  *Access
	parts  []reflect.Value // the fields of entry
	values []keycodec.Value
}

func newCollection(field reflect.Value, column keycodec.Type, r rule) *collection {
	c := &collection{field: field, column: column, entry: new(Access)}
	columns := columnElementTypes(column)
	for i, t := range goElementTypes(field.Type()) {
		c.parts = append(c.parts, reflect.New(t).Elem())
		c.entry.add(slot{}, c.parts[i], columns[i], r)
	}
	c.values = make([]keycodec.Value, len(c.parts))
	return c
}

// get returns the field's value, in memory of its own.
func (c *collection) get(s *slot) (keycodec.Value, error) {
	if s.nullable && c.field.Kind() != reflect.Array && c.field.IsNil() {
		return keycodec.Value{}, nil
	}
	n := c.field.Len()
	elements := make([]keycodec.Value, 0, n*len(c.parts))
	var buf []byte
	var it *reflect.MapIter
	if c.field.Kind() == reflect.Map {
		it = c.field.MapRange()
	}
	for i := range n {
		if it == nil {
			c.parts[0].Set(c.field.Index(i))
		} else if it.Next() {
			c.parts[0].SetIterKey(it)
			if len(c.parts) == 2 {
				c.parts[1].SetIterValue(it)
			}
		}
		if err := c.entry.Get(c.values); err != nil {
			if it != nil {
				return keycodec.Value{}, fmt.Errorf("key %.64q: %w", fmt.Sprint(c.parts[0]), err)
			}
			return keycodec.Value{}, fmt.Errorf("element %d: %w", i+1, err)
		}
		for _, v := range c.values {
			if len(v.Bytes()) > 0 {
				// Copy the bytes, which are valid only until the next Get.
				start := len(buf)
				buf = append(buf, v.Bytes()...)
				v = keycodec.FromBytes(v.Kind(), buf[start:])
			}
			elements = append(elements, v)
		}
	}
	if len(c.parts) == 2 {
		return collectMap(c.column, elements)
	}
	return c.column.Collect(elements)
}

// collectMap gathers the keys and values of a Go map. It refuses two keys that convert to
// equal values: a Go map has no order that could say which one wins.
func collectMap(column keycodec.Type, elements []keycodec.Value) (keycodec.Value, error) {
	v, err := column.Collect(elements)
	entries := len(elements) / 2
	if err == nil && entries > 1 && count(v) < entries {
		return keycodec.Value{}, fmt.Errorf("%w: two keys of the map are equal as %s", keycodec.ErrBadValue, column.Key())
	}
	return v, err
}

func count(v keycodec.Value) (n int) {
	for range v.Elements() {
		n++
	}
	return n
}

// set gives the field a new slice, array or map, or its zero value for null.
func (c *collection) set(v keycodec.Value) error {
	c.field.SetZero()
	if v.IsNull() {
		return nil
	}
	t := c.field.Type()
	n := 0
	switch {
	case t.Kind() == reflect.Map:
		c.field.Set(reflect.MakeMap(t))
	case t.Kind() == reflect.Slice:
		c.field.Set(reflect.MakeSlice(t, 0, 0))
	case count(v) != t.Len():
		return errWrongLength(v.Kind(), count(v), t)
	}
	for first, second := range v.Elements() {
		n++
		copy(c.values, []keycodec.Value{first, second})
		if err := c.entry.Set(c.values); err != nil {
			return fmt.Errorf("element %d: %w", n, err)
		}
		switch {
		case t.Kind() == reflect.Slice:
			c.field.Grow(1)
			c.field.SetLen(n)
			c.field.Index(n - 1).Set(c.parts[0])
		case t.Kind() == reflect.Array:
			c.field.Index(n - 1).Set(c.parts[0])
		case len(c.parts) == 1:
			c.field.SetMapIndex(c.parts[0], reflect.Zero(t.Elem()))
		default:
			c.field.SetMapIndex(c.parts[0], c.parts[1])
		}
	}
	switch {
	case n == 0:
		return v.Check() // an invalid value has no elements either
	case c.field.Len() < n: // as with 0.0 and -0.0
		return fmt.Errorf("%w: two stored keys are equal as %v", keycodec.ErrBadValue, t.Key())
	}
	return nil
}
