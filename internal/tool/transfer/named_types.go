package transfer

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/literal"
	"github.com/ringstone/ringstone/keycodec"
)

// maxTypeName is the most bytes in the name of a type that an import adds.
const maxTypeName = 255

// NameStructs gives each nameless struct in an inferred table a name, after the table and its place
// there, since only a named type can gain a field later. Existing has the database's named types. It returns
// the table's structs that are to be added to those.
func NameStructs(table *engine.Schema, existing []keycodec.Type) (added []keycodec.Type, err error) {
	n := structNamer{types: map[string]keycodec.Type{}}
	for _, t := range existing {
		n.types[t.Name()] = t
	}
	for i, c := range table.Columns {
		table.Columns[i].Type, err = n.nameWithin(literal.ShapeOf(c.Type), table.Name+"_"+snakeCase(c.Name))
		if err != nil {
			return nil, fmt.Errorf("column %.100q: %w", c.Name, err)
		}
	}
	return n.added, nil
}

type structNamer struct {
	types map[string]keycodec.Type // by name: those that exist, and added
	added []keycodec.Type
}

// nameWithin returns the type of s, with its structs named for the given place.
func (n *structNamer) nameWithin(s *literal.Shape, place string) (t keycodec.Type, err error) {
	if isAnyValue(s) || !s.Kind.IsCollection() && !s.Kind.HasFields() {
		return s.Type, nil
	}
	var fields []keycodec.Field
	var types []string
	for _, part := range partsOf(s) {
		within := strings.TrimSuffix(place+"_"+snakeCase(part.Name), "_")
		if t, err = n.nameWithin(part.Shape, within); err != nil {
			return "", err
		}
		fields = append(fields, keycodec.Field{Name: part.Name, Type: t})
		types = append(types, string(t))
	}
	if s.Kind == keycodec.KindStruct {
		t, err = n.nameStruct(s.Type.Name(), place, fields)
	} else {
		t, err = keycodec.ParseType(fmt.Sprintf("frozen<%s<%s>>", s.Kind, strings.Join(types, ", ")))
	}
	if err != nil || s.Type.Frozen() {
		return t, err
	}
	return t[len("frozen<") : len(t)-len(">")], nil
}

// partsOf returns the fields of s, or else its keys and elements, which have no names.
func partsOf(s *literal.Shape) []literal.FieldShape {
	switch {
	case s.Key != nil:
		return []literal.FieldShape{{Shape: s.Key}, {Shape: s.Elem}}
	case s.Elem != nil:
		return []literal.FieldShape{{Shape: s.Elem}}
	}
	return s.Fields
}

// nameStruct returns a frozen struct. It keeps the name that it had where it was exported, if any,
// and otherwise gets that of its place, with a number if another type has that.
func (n *structNamer) nameStruct(exported, place string, fields []keycodec.Field) (keycodec.Type, error) {
	const roomForNumber = 10
	place = strings.ToValidUTF8(place[:min(len(place), maxTypeName-roomForNumber)], "")
	name := cmp.Or(exported, place)
	for number := 2; ; number++ {
		t, err := keycodec.StructOf(name, fields...)
		if err != nil {
			return "", err
		}
		if n.types[name] == "" && len(name) <= maxTypeName {
			n.types[name] = t
			n.added = append(n.added, t)
		}
		if exported != "" || n.types[name] == t {
			return t, nil
		}
		name = place + "_" + strconv.Itoa(number)
	}
}
