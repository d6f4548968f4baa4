package literal

import (
	"iter"
	"sync"

	"github.com/ringstone/ringstone/keycodec"
)

// A Shape is a type taken apart, for code that walks many values of it. It is immutable.
type Shape struct {
	Type keycodec.Type
	Kind keycodec.Kind
	// Key is the shape of a map's keys. Elem is that of its values, or of the elements of
	// a list, set or vector.
	Key, Elem *Shape
	// Fields has the fields of a struct or a tuple.
	Fields []FieldShape

	positions map[string]int // of a struct's fields, by name
}

// A FieldShape is one field of a struct, or of a tuple, where it has no name.
type FieldShape struct {
	Name string
	*Shape
}

// shapes maps each Type that ShapeOf was given to its *Shape. A command meets few types.
var shapes sync.Map

// ShapeOf returns the shape of t, which is of KindNull if t is not a type.
func ShapeOf(t keycodec.Type) *Shape {
	if known, ok := shapes.Load(t); ok {
		return known.(*Shape)
	}
	s := &Shape{Type: t, Kind: t.Kind()}
	if key := t.Key(); key != "" {
		s.Key = ShapeOf(key)
	}
	if elem := t.Elem(); elem != "" {
		s.Elem = ShapeOf(elem)
	}
	for _, field := range t.Fields() {
		s.Fields = append(s.Fields, FieldShape{Name: field.Name, Shape: ShapeOf(field.Type)})
	}
	if s.Kind == keycodec.KindStruct {
		s.positions = make(map[string]int, len(s.Fields))
		for i, field := range s.Fields {
			s.positions[field.Name] = i
		}
	}
	shapes.Store(t, s)
	return s
}

// FieldNamed returns the position of the struct's field that has this very name, or -1.
func (s *Shape) FieldNamed(name string) int {
	if i, exists := s.positions[name]; exists {
		return i
	}
	return -1
}

// Padded returns the first fields of a value, with nulls after them to make at least count.
func Padded(fields []keycodec.Value, count int) []keycodec.Value {
	return append(fields, make([]keycodec.Value, max(count-len(fields), 0))...)
}

// FieldValues yields the position and value of every field of v, a struct or a tuple of
// this shape. Unlike [keycodec.Value.Fields] it includes the nulls at the end.
func (s *Shape) FieldValues(v keycodec.Value) iter.Seq2[int, keycodec.Value] {
	return func(yield func(int, keycodec.Value) bool) {
		count := 0
		for i, field := range v.Fields() {
			if !yield(i, field) {
				return
			}
			count++
		}
		for i := count; i < len(s.Fields); i++ {
			if !yield(i, keycodec.Value{}) {
				return
			}
		}
	}
}
