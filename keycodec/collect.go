package keycodec

import (
	"fmt"
	"reflect"
	"slices"
)

// Collect returns the value of the nested type t that holds copies of elements.
//
// For a map, keys and values alternate. A set or map is sorted, and of equal
// elements or keys it keeps the last. A vector takes as many floats as its
// dimension. A struct or a tuple takes its fields in order; they may be null,
// and are if they are left off the end.
//
// With no elements, or only null fields, the result is null unless t is frozen. An
// element that is null, invalid or of another type is an [ErrBadValue].
func (t Type) Collect(elements []Value) (Value, error) {
	tree, err := t.tree()
	if err == nil {
		err = tree.checkCount(len(elements))
	}
	if err != nil {
		return Value{}, err
	}
	for i, e := range elements {
		if e.IsNull() && tree.kind.HasFields() {
			continue
		}
		if err := tree.part(i).checkElement(e); err != nil {
			return Value{}, tree.inElement(i, err)
		}
	}
	if tree.kind.HasFields() {
		return tree.joinFields(elements), nil
	}
	v, _ := tree.collect(elements)
	return v, nil
}

// checkCount fails unless a value of type t can be made of n elements or fields.
func (t *typeTree) checkCount(n int) error {
	switch {
	case !t.kind.IsNested():
		return t.badValue("it is not a collection, a vector, a struct or a tuple")
	case t.kind == KindMap && n%2 != 0:
		return t.badValue("the last key has no value")
	case t.kind == KindVector && n != t.dimension:
		return t.badValue(fmt.Sprintf("got %d floats", n))
	case t.kind.HasFields() && n > len(t.parts):
		return t.badValue(tooManyFields)
	}
	return nil
}

func (t *typeTree) badValue(cause string) error {
	return fmt.Errorf("%w for %.100s: %s", ErrBadValue, t.canonicalName(), cause)
}

// inElement adds to err the position of element i, counting from 1.
func (t *typeTree) inElement(i int, err error) error {
	switch t.kind {
	case KindMap:
		return fmt.Errorf("%s %d: %w", [...]string{"key", "value"}[i%2], i/2+1, err)
	case KindStruct:
		return fmt.Errorf("field %.64q: %w", t.parts[i].field, err)
	case KindTuple:
		return fmt.Errorf("field %d: %w", i+1, err)
	}
	return fmt.Errorf("element %d: %w", i+1, err)
}

const nullElement = "a collection cannot hold null"

// checkElement checks that v is a valid value of type t, and not null.
func (t *typeTree) checkElement(v Value) error {
	err := v.Check()
	switch {
	case v.IsNull():
		return t.badValue(nullElement)
	case v.kind != t.kind:
		return t.badValue("got a value of kind " + v.kind.String())
	case err != nil:
		return err
	case !t.matches(v):
		return t.badValue("got a " + v.kind.String() + " of another type")
	}
	return nil
}

// matches reports whether the elements of v, which is valid and of t's kind,
// have the right kinds at every depth.
func (t *typeTree) matches(v Value) bool {
	switch {
	case t.kind.HasFields():
		return t.fieldsMatch(v)
	case t.kind == KindVector:
		return len(v.data) == 4*t.dimension
	}
	nested := false
	for i := range t.parts {
		if Kind(v.data[i]) != t.parts[i].kind {
			return false
		}
		nested = nested || t.parts[i].kind.IsNested()
	}
	if !nested {
		return true
	}
	for r := v.reader(); r.more(); {
		first, second := r.entry()
		if !t.part(0).matches(first) {
			return false
		}
		if t.kind == KindMap && !t.part(1).matches(second) {
			return false
		}
	}
	return true
}

// collect encodes elements that are known to suit t, and reports whether it left
// out any as repeated.
func (t *typeTree) collect(elements []Value) (_ Value, repeated bool) {
	if len(elements) == 0 && !t.frozen {
		return Value{}, false
	}
	if t.kind == KindSet || t.kind == KindMap {
		unique := sortedUnique(elements, len(t.parts))
		repeated = len(unique) < len(elements)
		elements = unique
	}
	size := len(t.parts)
	for _, e := range elements {
		size += elementLen(e)
	}
	b := make([]byte, 0, size)
	for i := range headerLen(t.kind) {
		b = append(b, byte(t.parts[i].kind))
	}
	for _, e := range elements {
		b = appendElement(b, e)
	}
	return FromBytes(t.kind, b), repeated
}

// sortedUnique sorts entries by their first element, and keeps the last of those that are equal.
// An entry is width elements: two in a map, and one in a set. It does not modify elements.
func sortedUnique(elements []Value, width int) []Value {
	sorted := true
	for i := width; i < len(elements) && sorted; i += width {
		sorted = compareElements(elements[i-width], elements[i]) < 0
	}
	if sorted {
		return elements
	}
	starts := make([]int, len(elements)/width)
	for i := range starts {
		starts[i] = i * width
	}
	slices.SortFunc(starts, func(i, j int) int {
		if c := compareElements(elements[i], elements[j]); c != 0 {
			return c
		}
		return j - i // the later entry first, so that CompactFunc keeps it
	})
	starts = slices.CompactFunc(starts, func(i, j int) bool { return compareElements(elements[i], elements[j]) == 0 })
	unique := make([]Value, 0, len(starts)*width)
	for _, i := range starts {
		unique = append(unique, elements[i:i+width]...)
	}
	return unique
}

// convert converts v to t, which is nested, and lies within a collection if isElement is set.
func (t *typeTree) convert(v reflect.Value, isElement bool) (Value, error) {
	if v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	if v.Kind() == reflect.Pointer {
		v = v.Elem()
	}
	if !v.IsValid() {
		return Value{}, nil
	}
	if v.Type() == reflect.TypeFor[Value]() {
		return t.convertValue(v.Interface().(Value))
	}
	if t.kind.HasFields() {
		return t.convertFields(v)
	}
	parts, ok := t.goElements(v)
	if !ok {
		return Value{}, t.badValue("got Go type " + v.Type().String())
	}
	if !isElement && v.Kind() != reflect.Array && v.IsNil() {
		return Value{}, nil
	}
	if err := t.checkCount(len(parts)); err != nil {
		return Value{}, err
	}
	elements := make([]Value, len(parts))
	var buf []byte
	for i, part := range parts {
		var err error
		if typ := t.part(i); typ.kind.IsNested() {
			elements[i], err = typ.convert(part, true)
		} else {
			elements[i], buf, err = AppendValue(buf, typ.kind, part.Interface())
		}
		if err == nil && elements[i].IsNull() {
			err = t.part(i).badValue(nullElement)
		}
		if err != nil && v.Kind() == reflect.Map {
			return Value{}, fmt.Errorf("key %.64q: %w", fmt.Sprint(parts[i-i%len(t.parts)]), err)
		}
		if err != nil {
			return Value{}, t.inElement(i, err)
		}
	}
	value, repeated := t.collect(elements)
	if repeated && v.Kind() == reflect.Map && t.kind == KindMap {
		return Value{}, t.badValue("two keys of the Go map are equal as " + string(t.parts[0].canonicalName()))
	}
	return value, nil
}

// convertValue returns a caller's Value, if it suits the nested type t.
func (t *typeTree) convertValue(v Value) (Value, error) {
	if v.IsNull() {
		return Value{}, nil
	}
	if err := t.checkElement(v); err != nil {
		return Value{}, err
	}
	isEmpty := len(v.data) == headerLen(t.kind)
	if isEmpty && t.isUnfrozen() {
		return Value{}, nil
	}
	return v, nil
}

// goElements takes v apart, if its Go type can stand for t, a collection or a vector.
func (t *typeTree) goElements(v reflect.Value) (parts []reflect.Value, ok bool) {
	if v.Kind() != reflect.Slice && v.Kind() != reflect.Array && v.Kind() != reflect.Map {
		return nil, false
	}
	parts = make([]reflect.Value, 0, v.Len()*len(t.parts))
	elem := v.Type().Elem()
	switch {
	case v.Kind() == reflect.Map && t.kind == KindMap:
		for it := v.MapRange(); it.Next(); {
			parts = append(parts, it.Key(), it.Value())
		}
	case v.Kind() == reflect.Map:
		return v.MapKeys(), t.kind == KindSet && elem.Kind() == reflect.Struct && elem.NumField() == 0
	case t.kind != KindMap:
		for i := range v.Len() {
			parts = append(parts, v.Index(i))
		}
	case elem.Kind() == reflect.Array && elem.Len() == 2:
		for i := range v.Len() {
			parts = append(parts, v.Index(i).Index(0), v.Index(i).Index(1))
		}
	default:
		return nil, false
	}
	return parts, true
}
