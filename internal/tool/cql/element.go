package cql

import (
	"github.com/ringstone/ringstone/internal/tool/cql/syntax"
	"github.com/ringstone/ringstone/keycodec"
)

// subscript returns the k of c[k]: an index in a list, a key of a map, or an element of a set.
func (s *Session) subscript(t syntax.Term, c *column) (keycodec.Value, error) {
	key := t.Items.First()
	switch c.Type.Kind() {
	case keycodec.KindList:
		index, err := s.nonNullValue(key, keycodec.Int, "an index")
		if index.Int64() < 0 {
			err = key.At.Errorf("an index cannot be negative")
		}
		return index, err
	case keycodec.KindSet:
		return s.nonNullValue(key, c.Type.Elem(), "an element")
	case keycodec.KindMap:
		return s.nonNullValue(key, c.Type.Key(), "a key")
	}
	return keycodec.Value{}, t.At.Errorf("column %s is of type %s, which has no elements", c, c.Type)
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
