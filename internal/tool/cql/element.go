package cql

import (
	"github.com/ringstone/ringstone/internal/tool/cql/syntax"
	"github.com/ringstone/ringstone/keycodec"
)

// A part is an element of a collection or a field of a struct.
type part struct {
	typ keycodec.Type
	// subscript is the position of a field, an index in a list, a key of a map, or an element of a set.
	subscript keycodec.Value
}

// part resolves c[k] or c.f, where c has the type whole.
func (s *Session) part(t syntax.Term, whole keycodec.Type) (part, error) {
	if t.Kind == syntax.Element {
		subscript, err := s.subscript(t, whole)
		return part{typ: whole.Elem(), subscript: subscript}, err
	}
	if whole.Kind() != keycodec.KindStruct {
		return part{}, t.At.Errorf("%s is of type %s, which has no named fields", describeWhole(t), errorType(whole))
	}
	fields := whole.Fields()
	i := fieldIndex(fields, t.Text)
	if i < 0 {
		return part{}, noField(whole, t.Text, t.At)
	}
	return part{typ: fields[i].Type, subscript: bigint(int64(i))}, nil
}

// describeWhole names in an error what t is an element or a field of.
func describeWhole(t syntax.Term) string {
	if t.Of.Kind == syntax.Column {
		return "column " + errorName(t.Of.Text)
	}
	return shorten(label(*t.Of))
}

// path resolves the parts that lead to t from its column, which has the given type.
func (s *Session) path(t syntax.Term, column keycodec.Type) ([]part, error) {
	if t.Of == nil {
		return nil, nil
	}
	path, err := s.path(*t.Of, column)
	if err != nil {
		return nil, err
	}
	whole := column
	if len(path) > 0 {
		whole = path[len(path)-1].typ
	}
	last, err := s.part(t, whole)
	return append(path, last), err
}

// of returns that part of a value, or null.
func (p part) of(whole keycodec.Value) keycodec.Value {
	if !whole.Kind().HasFields() {
		return elementAt(whole, p.subscript)
	}
	for i, field := range whole.Fields() {
		if int64(i) == p.subscript.Int64() {
			return field
		}
	}
	return keycodec.Value{}
}

// subscript returns the k of c[k].
func (s *Session) subscript(t syntax.Term, whole keycodec.Type) (keycodec.Value, error) {
	key := t.Items.First()
	switch whole.Kind() {
	case keycodec.KindList:
		index, err := s.nonNullValue(key, keycodec.Int, "an index")
		if index.Int64() < 0 {
			err = key.At.Errorf("an index cannot be negative")
		}
		return index, err
	case keycodec.KindSet:
		return s.nonNullValue(key, whole.Elem(), "an element")
	case keycodec.KindMap:
		return s.nonNullValue(key, whole.Key(), "a key")
	case keycodec.KindVector, keycodec.KindTuple:
		return keycodec.Value{}, t.At.Errorf("%s is a %s, which can only be read and written whole", describeWhole(t), whole.Kind())
	}
	return keycodec.Value{}, t.At.Errorf("%s is of type %s, which has no elements", describeWhole(t), errorType(whole))
}

// elementAt returns what a collection has at a subscript, or null.
func elementAt(collection, subscript keycodec.Value) keycodec.Value {
	var index int64
	for element, value := range collection.Elements() {
		switch kind := collection.Kind(); {
		case kind == keycodec.KindList:
			index++
			if index > subscript.Int64() {
				return element
			}
		case keycodec.Compare(element, subscript) != 0:
		case kind == keycodec.KindMap:
			return value
		default:
			return element
		}
	}
	return keycodec.Value{}
}

// contains looks among a collection's elements or keys, or among a map's values.
func contains(collection, wanted keycodec.Value, amongValues bool) bool {
	for element, value := range collection.Elements() {
		if amongValues {
			element = value
		}
		if keycodec.Compare(element, wanted) == 0 {
			return true
		}
	}
	return false
}
