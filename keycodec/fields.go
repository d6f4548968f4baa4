package keycodec

import (
	"cmp"
	"fmt"
	"iter"
	"reflect"
	"slices"
)

// The bytes of a struct or a tuple have, for each field, its kind and then what a collection would
// have for it as an element. A null is its kind alone. Nulls at the end are left out, so a value has
// the same bytes after a field is added to its type.

// Fields yields the position and value of each field of a struct or a tuple, up to the last
// that is not null. Their bytes are a part of v's. Any other value, or an invalid one, has no fields.
func (v Value) Fields() iter.Seq2[int, Value] {
	return func(yield func(int, Value) bool) {
		if !v.kind.HasFields() || v.problem() != "" {
			return
		}
		for i, r := 0, v.fieldReader(); r.more(); i++ {
			if !yield(i, r.field()) {
				return
			}
		}
	}
}

// A fieldReader consumes the bytes of a struct or a tuple. Like an elementReader, it checks
// only that each field is there whole. Beyond the last it gives nulls.
type fieldReader struct {
	rest   []byte
	failed bool
}

func (v Value) fieldReader() fieldReader { return fieldReader{rest: v.Bytes()} }

func (r *fieldReader) more() bool { return !r.failed && len(r.rest) > 0 }

func (r *fieldReader) field() Value {
	if !r.more() {
		return Value{}
	}
	kind := Kind(r.rest[0])
	var v Value
	rest := r.rest[1:]
	ok := kind < kindCount
	if ok && kind != KindNull {
		v, rest, ok = cutElement(kind, rest)
	}
	// Assigning rest itself would make every Value's bytes escape to the heap.
	r.rest = r.rest[len(r.rest)-len(rest):]
	r.failed = !ok
	return v
}

func (v Value) fieldsProblem(depth int) string {
	r := v.fieldReader()
	for r.more() {
		field := r.field()
		if cause := field.problemAt(depth + 1); cause != "" {
			return cause
		}
		if field.IsNull() && !r.more() {
			return "malformed fields, or a null after the last"
		}
	}
	return ""
}

func compareFields(a, b Value) int {
	x := a.fieldReader()
	y := b.fieldReader()
	for x.more() && y.more() {
		if c := compareElements(x.field(), y.field()); c != 0 {
			return c
		}
	}
	return cmp.Compare(len(x.rest), len(y.rest))
}

// fieldsAny is Any for a valid struct or tuple.
func (v Value) fieldsAny() []any {
	fields := []any{}
	for r := v.fieldReader(); r.more(); {
		fields = append(fields, r.field().Any())
	}
	return fields
}

// fieldsMatch is matches for a struct or a tuple.
func (t *typeTree) fieldsMatch(v Value) bool {
	for i, r := 0, v.fieldReader(); r.more(); i++ {
		if i == len(t.parts) {
			return false
		}
		field := r.field()
		if !field.IsNull() && (field.kind != t.parts[i].kind || !t.parts[i].matches(field)) {
			return false
		}
	}
	return true
}

// joinFields encodes the first fields of t, which are known to suit it.
func (t *typeTree) joinFields(fields []Value) Value {
	for len(fields) > 0 && fields[len(fields)-1].IsNull() {
		fields = fields[:len(fields)-1]
	}
	if len(fields) == 0 && !t.frozen {
		return Value{}
	}
	size := 0
	for _, field := range fields {
		size += 1 + elementLen(field)
	}
	b := make([]byte, 0, size)
	for _, field := range fields {
		b = append(b, byte(field.kind))
		if !field.IsNull() {
			b = appendElement(b, field)
		}
	}
	return FromBytes(t.kind, b)
}

// convertFields converts a Go slice, array or map to t, which is a struct or a tuple.
func (t *typeTree) convertFields(v reflect.Value) (Value, error) {
	given, err := t.goFields(v)
	if err != nil || v.Kind() != reflect.Array && v.IsNil() {
		return Value{}, err
	}
	fields := make([]Value, len(given))
	var buf []byte
	for i, part := range given {
		switch typ := &t.parts[i]; {
		case !part.IsValid():
		case typ.kind.IsNested():
			fields[i], err = typ.convert(part, false)
		default:
			fields[i], buf, err = AppendValue(buf, typ.kind, part.Interface())
		}
		if err != nil {
			return Value{}, t.inElement(i, err)
		}
	}
	return t.joinFields(fields), nil
}

// goFields takes v apart. A field that v lacks is the zero reflect.Value.
func (t *typeTree) goFields(v reflect.Value) ([]reflect.Value, error) {
	fields := make([]reflect.Value, len(t.parts))
	switch {
	case v.Kind() == reflect.Slice || v.Kind() == reflect.Array:
		if v.Len() > len(fields) {
			return nil, t.badValue(tooManyFields)
		}
		for i := range v.Len() {
			fields[i] = v.Index(i)
		}
	case v.Kind() == reflect.Map && v.Type().Key().Kind() == reflect.String && t.kind == KindStruct:
		var unknown []string
		for name, value := range v.Seq2() {
			if i := t.fieldNamed(name.String()); i >= 0 {
				fields[i] = value
			} else {
				unknown = append(unknown, name.String())
			}
		}
		if unknown != nil {
			return nil, t.noField(slices.Min(unknown))
		}
	default:
		return nil, t.badValue("got Go type " + v.Type().String())
	}
	return fields, nil
}

const tooManyFields = "got more values than it has fields"

func (t *typeTree) noField(name string) error {
	return t.badValue(fmt.Sprintf("it has no field %.64q", name))
}
