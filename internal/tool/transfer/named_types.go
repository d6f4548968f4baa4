package transfer

import (
	"fmt"
	"strconv"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/tool/literal"
	"github.com/ringstone/ringstone/keycodec"
)

// NameStructs gives each nameless struct in an inferred table a name, after the table and its place
// there, since only a named type can gain a field later. Existing has the database's named types. It returns
// the table's structs that are to be added to those.
func NameStructs(table *engine.Schema, existing []keycodec.Type) (added []keycodec.Type, err error) {
	n := structNamer{types: schema.NamedTypes{}}
	for _, t := range existing {
		n.types[t.Name()] = t
	}
	for i, c := range table.Columns {
		named, err := n.nameWithin(literal.ShapeOf(c.Type), table.Name+"_"+snakeCase(c.Name))
		if err != nil {
			return nil, fmt.Errorf("column %.100q: %w", c.Name, err)
		}
		if !c.Type.Frozen() {
			named = schema.Unfreeze(named)
		}
		table.Columns[i].Type = named
	}
	return n.added, nil
}

type structNamer struct {
	types schema.NamedTypes // those that exist, and added
	added []keycodec.Type
}

// nameWithin returns the type of s, frozen if it can be, with its structs named for the given place.
func (n *structNamer) nameWithin(s *literal.Shape, place string) (keycodec.Type, error) {
	switch {
	case s.Kind == keycodec.KindStruct && !isAnyValue(s):
		return n.nameStruct(s, place)
	case !s.Kind.IsCollection():
		return s.Type, nil
	}
	element, err := n.nameWithin(s.Elem, place)
	if s.Key != nil {
		element = s.Key.Type + ", " + element
	}
	return keycodec.Type(fmt.Sprintf("frozen<%s<%s>>", s.Kind, element)), err
}

func (n *structNamer) nameStruct(s *literal.Shape, place string) (t keycodec.Type, err error) {
	if s.Type.Name() != "" { // it comes from an export, and may be in use under that name
		for _, within := range schema.Structs(s.Type) {
			n.adopt(within)
		}
		return schema.Freeze(s.Type), nil
	}
	fields := s.Type.Fields()
	for i, field := range s.Fields {
		if fields[i].Type, err = n.nameWithin(field.Shape, place+"_"+snakeCase(field.Name)); err != nil {
			return "", err
		}
	}
	name := place
	for count := 2; ; count++ {
		if t, err = keycodec.StructOf(name, fields...); err != nil {
			return "", err
		}
		if taken := n.types[name]; taken == "" || taken == t {
			n.adopt(t)
			return t, nil
		}
		name = place + "_" + strconv.Itoa(count)
	}
}

// adopt makes a frozen struct a named type, if its name is free and can be one's.
func (n *structNamer) adopt(t keycodec.Type) {
	if n.types[t.Name()] == "" && schema.CheckNamedType(t) == nil && !isAnyValue(literal.ShapeOf(t)) {
		n.types[t.Name()] = t
		n.added = append(n.added, t)
	}
}
