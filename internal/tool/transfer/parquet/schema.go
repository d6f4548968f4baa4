package parquet

import (
	"errors"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/ringstone/ringstone/internal/tool/literal"
	"github.com/ringstone/ringstone/internal/tool/transfer/parse"
	"github.com/ringstone/ringstone/keycodec"
)

// shape is what kind of thing a field holds.
type shape uint8

const (
	scalarShape shape = iota
	listShape         // one child, the element
	mapShape          // two children, the key and the value
	structShape       // a child for each member
	tupleShape        // likewise, but they are to be taken by position
)

// levels are Parquet's definition and repetition levels. For a node they count its optional
// or repeated ancestors, and its repeated ones, each with the node itself.
type levels struct{ definition, repetition int }

func (l levels) repeated() levels {
	return levels{definition: l.definition + 1, repetition: l.repetition + 1}
}

// field is a column of a file, or a part of one, without the groups that Parquet wraps
// around the entries of a collection.
type field struct {
	name  string
	shape shape
	// A value whose definition level is below that of levels is null. A collection is empty
	// at that very level, and its entries are at levels.repeated.
	levels   levels
	children []*field
	cursors  []*cursor // of all the leaves within it

	scalar scalar
	text   []byte // holds the last scalar
	// hadNull is set once a value has been null.
	hadNull bool
}

// schema makes the fields of one file.
type schema struct {
	// leaves are as the file has them, since the library drops annotations that it lacks.
	leaves []format.SchemaElement
	// exported is set if a [Writer] wrote the file, so that every date and timestamp is a real one.
	exported bool
}

func newSchema(file *parquet.File) schema {
	var s schema
	_, s.exported = file.Lookup(tableKey)
	for _, element := range file.Metadata().Schema {
		if element.Type.Valid {
			s.leaves = append(s.leaves, element)
		}
	}
	return s
}

// field returns the field for a node whose parent is at the given levels. Target is the
// type that its values are to become, or "".
func (s schema) field(node *parquet.Column, parent levels, target keycodec.Type) (*field, error) {
	switch {
	case node.Repeated():
		return s.listOfRepeated(node.Name(), node, parent, target)
	case node.Optional():
		parent.definition++
	}
	return s.value(node, parent, target)
}

// listOfRepeated is for the older form of a list, whose repeated node is the element itself.
func (s schema) listOfRepeated(name string, node *parquet.Column, at levels, target keycodec.Type) (*field, error) {
	element, err := s.value(node, at.repeated(), target.Elem())
	if err != nil {
		return nil, err
	}
	list := &field{name: name, shape: listShape, levels: at}
	list.addChild(element)
	return list, nil
}

// value returns the field for one occurrence of a node, which is at the given levels.
func (s schema) value(node *parquet.Column, at levels, target keycodec.Type) (*field, error) {
	f := &field{name: node.Name(), levels: at}
	if node.Index() >= 0 {
		f.cursors = []*cursor{{column: node.Index()}}
		f.scalar = scalarOf(node.Type(), s.leaves[node.Index()], target)
		switch annotationOf(node.Type()).(type) {
		case *format.DateType, *format.TimestampType:
			if !s.exported {
				f.scalar = finite(f.scalar)
			}
		}
		return f, nil
	}
	children := node.Columns()
	if len(children) == 0 {
		return nil, errors.New("it has a group with no fields")
	}
	annotation := annotationOf(node.Type())
	_, isList := annotation.(*format.ListType)
	_, isMap := annotation.(*format.MapType)
	_, isVariant := annotation.(*format.VariantType)
	entry := children[0]
	switch {
	case isVariant:
		return nil, errors.New("Parquet's VARIANT cannot be imported") //nolint:staticcheck // a name
	case !isList && !isMap, len(children) > 1, !entry.Repeated():
		f.shape = structShape
		if target.Kind() == keycodec.KindTuple {
			f.shape = tupleShape
		}
		return f, s.addChildren(f, children, at, func(i int) keycodec.Type { return memberTarget(target, i, children[i].Name()) })
	case isMap && len(entry.Columns()) == 2:
		f.shape = mapShape
		targets := []keycodec.Type{target.Key(), target.Elem()}
		return f, s.addChildren(f, entry.Columns(), at.repeated(), func(i int) keycodec.Type { return targets[i] })
	case isElement(entry, node.Name()):
		return s.listOfRepeated(f.name, entry, at, target)
	}
	f.shape = listShape
	return f, s.addChildren(f, entry.Columns(), at.repeated(), func(int) keycodec.Type { return target.Elem() })
}

// memberTarget returns the part of target that member i of a group is to become, or "".
func memberTarget(target keycodec.Type, i int, name string) keycodec.Type {
	s := literal.ShapeOf(target)
	if s.Kind == keycodec.KindStruct {
		i = parse.FieldIndex(s, name)
	}
	if 0 <= i && i < len(s.Fields) {
		return s.Fields[i].Type
	}
	return target.Elem()
}

// isElement reports whether the repeated node of a list is its element, and not a wrapper
// around that. These are the backward-compatibility rules of Parquet's LogicalTypes.md.
func isElement(entry *parquet.Column, listName string) bool {
	children := entry.Columns()
	return len(children) != 1 || children[0].Repeated() || entry.Name() == "array" || entry.Name() == listName+"_tuple"
}

func (s schema) addChildren(f *field, nodes []*parquet.Column, parent levels, target func(index int) keycodec.Type) error {
	for i, node := range nodes {
		child, err := s.field(node, parent, target(i))
		if err != nil {
			return err
		}
		f.addChild(child)
	}
	return nil
}

func (f *field) addChild(child *field) {
	f.children = append(f.children, child)
	f.cursors = append(f.cursors, child.cursors...)
}

// annotationOf returns a type's logical type, or nil.
func annotationOf(t parquet.Type) format.LogicalTypeValue {
	if logical := t.LogicalType(); logical != nil {
		return logical.Value
	}
	return nil
}
