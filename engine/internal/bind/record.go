package bind

import (
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/keycodec"
)

type membersKey struct {
	typ   reflect.Type
	inKey bool
}

var membersCache sync.Map // from membersKey to *Struct

// membersOf describes the nested struct t.
func (c chooser) membersOf(t reflect.Type) (*Struct, error) {
	key := membersKey{typ: t, inKey: c.inKey}
	if known, ok := membersCache.Load(key); ok {
		return known.(*Struct), nil
	}
	if slices.Contains(c.within, t) {
		return nil, fmt.Errorf("a %v holds itself, which no column type does", t)
	}
	c.within = append(slices.Clip(c.within), t)
	members, err := describe(t, c)
	if err == nil {
		membersCache.Store(key, members)
	}
	return members, err
}

// A layout says where the fields of a nested Go struct are in a stored struct or tuple.
type layout struct {
	members *Struct
	// positions and columns have, for each member, its position among the stored fields, and that field as a column.
	positions []int
	columns   []schema.Column
	width     int // how many stored fields there are
}

// layoutOf matches the fields of t with those of a struct by name, or those of a tuple by position.
// A struct may have fields that t lacks.
func layoutOf(t reflect.Type, column keycodec.Type) (layout, error) {
	members, err := chooser{}.membersOf(t)
	if err != nil {
		return layout{}, err
	}
	stored := column.Fields()
	isTuple := column.Kind() == keycodec.KindTuple
	if isTuple && len(stored) != len(members.Fields) {
		return layout{}, fmt.Errorf("a %v has %d fields, and %s has %d", t, len(members.Fields), column, len(stored))
	}
	l := layout{members: members, width: len(stored)}
	for i, member := range members.Fields {
		position := i
		if !isTuple {
			position = fieldNamed(stored, member.Name)
		}
		if position < 0 {
			return layout{}, fmt.Errorf("%s has no field %q for %s", column, member.Name, members.sources[i].name)
		}
		l.positions = append(l.positions, position)
		l.columns = append(l.columns, schema.Column{Name: member.Name, Type: stored[position].Type, Marshaled: true})
	}
	return l, nil
}

// fieldNamed returns the position of a stored field, or -1.
func fieldNamed(fields []keycodec.Field, name string) int {
	return slices.IndexFunc(fields, func(f keycodec.Field) bool { return f.Name == name })
}

// A record is the target of a slot whose field is a nested struct.
type record struct {
	layout
	field  reflect.Value
	column keycodec.Type
	access *Access
	// values has room for a value of each member, and stored for one of each stored field.
	values, stored []keycodec.Value
}

func newRecord(field reflect.Value, column keycodec.Type) *record {
	l, _ := layoutOf(field.Type(), column) // Fits has checked it
	return &record{
		layout: l,
		field:  field,
		column: column,
		access: NewAccess(l.members, field.Addr().Interface(), l.columns),
		values: make([]keycodec.Value, len(l.positions)),
		stored: make([]keycodec.Value, l.width),
	}
}

// get returns the struct's value, in memory of its own. The stored fields that it lacks are null.
func (r *record) get(*slot) (keycodec.Value, error) {
	if err := r.access.Get(r.values); err != nil {
		return keycodec.Value{}, err
	}
	clear(r.stored)
	for i, position := range r.positions {
		r.stored[position] = r.values[i]
	}
	return r.column.Collect(r.stored)
}

// set ignores the stored fields that the struct lacks, even those that were added after it was bound.
func (r *record) set(v keycodec.Value) error {
	r.field.SetZero() // which clears the fields that are not stored
	if err := v.Check(); err != nil {
		return err
	}
	splitFields(v, r.stored)
	for i, position := range r.positions {
		r.values[i] = r.stored[position]
	}
	return r.access.Set(r.values)
}

// splitFields sets fields to the first fields of v, and returns them.
func splitFields(v keycodec.Value, fields []keycodec.Value) []keycodec.Value {
	clear(fields)
	for i, field := range v.Fields() {
		if i < len(fields) {
			fields[i] = field
		}
	}
	return fields
}
