package bind

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/keycodec"
)

// A Converter prepares the Go values that a call gives for one column, such as a key or a
// new value, so that they are stored as a field's would be.
//
// In a marshaled column a value goes through its own methods. One that has none, such as
// an untyped constant, is first converted to the type of the column's field, if there is
// such a field and it is of the same kind. Any other value is taken to be as it is stored.
type Converter struct {
	column keycodec.Type
	rule   rule
	field  reflect.Type // or nil
}

// ConverterFor returns the Converter of a column that no field is bound to.
func ConverterFor(column *schema.Column) Converter {
	return Converter{column: column.Type, rule: rule(column.Marshaled)}
}

// Converter returns the Converter of the column that field i is bound to.
func (s *Struct) Converter(i int, column schema.Column) Converter {
	return Converter{column: column.Type, rule: s.ruleFor(i, column), field: s.sources[i].typ}
}

// Marshals reports whether c can change any value.
func (c Converter) Marshals() bool { return c.rule == byMethods }

// Key returns the value to pass to [keycodec.AppendValue] for a key column. That is
// given itself unless it is marshaled.
func (c Converter) Key(given any) (any, error) {
	m, v, err := c.resolve(copyScalar(given))
	if m == nil {
		return given, err
	}
	return m.encodeKey(v, c.column.Kind())
}

// Bound is Key for a value that is only compared, and so need not be one that can be stored.
func (c Converter) Bound(given any) (any, error) {
	m, v, err := c.resolve(copyScalar(given))
	if m == nil {
		return given, err
	}
	return m.marshal(v)
}

// copyScalar returns a copy of a number, string or byte slice, or of the one that given
// points to, and otherwise the invalid Value. To call a method of given itself would make
// it escape, and every read of any table would allocate to box its key.
func copyScalar(given any) reflect.Value {
	v := reflect.Indirect(reflect.ValueOf(given))
	if !v.IsValid() {
		return reflect.Value{}
	}
	clone := reflect.New(v.Type()).Elem()
	switch {
	case v.Kind() == reflect.String:
		clone.SetString(strings.Clone(v.String()))
	case v.Kind() == reflect.Bool:
		clone.SetBool(v.Bool())
	case v.CanInt():
		clone.SetInt(v.Int())
	case v.CanUint():
		clone.SetUint(v.Uint())
	case v.CanFloat():
		clone.SetFloat(v.Float())
	case !isBytes(v.Type()):
		return reflect.Value{}
	case !v.IsNil():
		clone.SetBytes(append([]byte{}, v.Bytes()...))
	}
	return clone
}

// resolve returns the marshaler for v, if there is one, and v as a value of its type.
func (c Converter) resolve(v reflect.Value) (*marshaler, reflect.Value, error) {
	if !v.IsValid() {
		return nil, v, nil
	}
	own := c.rule.marshalerFor(v.Type(), c.column)
	if own != nil || c.field == nil {
		return own, v, nil
	}
	m := c.rule.marshalerFor(pointee(c.field), c.column)
	if m == nil || !sameKind(v.Type(), m.typ) {
		return nil, v, nil
	}
	converted := v.Convert(m.typ)
	if isNumber(m.typ) && !sameNumber(v, converted) {
		return nil, v, fmt.Errorf("%w: a %v cannot hold %v", keycodec.ErrBadValue, m.typ, v)
	}
	return m, converted, nil
}

// sameKind reports whether a value of type from can stand for one of type to, as an
// untyped constant or a literal of the underlying type can.
func sameKind(from, to reflect.Type) bool {
	bothNumbers := isNumber(from) && isNumber(to)
	return from.ConvertibleTo(to) && (from.Kind() == to.Kind() || bothNumbers)
}

// sameNumber reports whether converting v kept its value.
func sameNumber(v, converted reflect.Value) bool {
	if v.Kind() == converted.Kind() {
		return true
	}
	roundTrips := converted.Convert(v.Type()).Equal(v)
	return roundTrips && isNegative(v) == isNegative(converted)
}

func isNegative(n reflect.Value) bool {
	if n.CanInt() {
		return n.Int() < 0
	}
	return n.CanFloat() && n.Float() < 0
}

// ValueOf is [keycodec.Type.ValueOf] for a column outside the key.
func (c Converter) ValueOf(given any) (keycodec.Value, error) {
	if c.rule == byKind {
		return c.column.ValueOf(given)
	}
	return c.marshal(reflect.ValueOf(given), false)
}

// marshal converts given, which lies within a collection if nested is set.
func (c Converter) marshal(given reflect.Value, nested bool) (keycodec.Value, error) {
	if given.Kind() == reflect.Interface {
		given = given.Elem()
	}
	v := reflect.Indirect(given)
	if !v.IsValid() {
		return keycodec.Value{}, nil
	}
	m, converted, err := c.resolve(v)
	switch {
	case err != nil:
		return keycodec.Value{}, err
	case m != nil && m.isNull(converted) && !nested:
		return keycodec.Value{}, nil
	case m != nil:
		return m.encode(converted, c.column.Kind())
	}
	elements, ok := elementsOf(v, c.column.Kind())
	emptyAtTop := len(elements) == 0 && !nested
	if !ok || emptyAtTop {
		return c.column.ValueOf(given.Interface())
	}
	return c.collect(elements, v.Kind() == reflect.Map)
}

// elementsOf takes v apart, if it can stand for a collection of kind k. A map's keys and
// values alternate.
func elementsOf(v reflect.Value, k keycodec.Kind) (elements []reflect.Value, ok bool) {
	isSequence := v.Kind() == reflect.Slice || v.Kind() == reflect.Array
	switch {
	case k == keycodec.KindSet && isSet(v.Type()):
		return v.MapKeys(), true
	case k == keycodec.KindMap && v.Kind() == reflect.Map:
		for key, value := range v.Seq2() {
			elements = append(elements, key, value)
		}
	case !isSequence || !k.IsCollection():
		return nil, false
	case k != keycodec.KindMap:
		for _, element := range v.Seq2() {
			elements = append(elements, element)
		}
	case v.Type().Elem().Kind() == reflect.Array && v.Type().Elem().Len() == 2:
		for _, pair := range v.Seq2() {
			elements = append(elements, pair.Index(0), pair.Index(1))
		}
	default:
		return nil, false
	}
	return elements, true
}

// collect converts and gathers the elements of a collection.
func (c Converter) collect(elements []reflect.Value, fromMap bool) (keycodec.Value, error) {
	var parts []Converter
	for i, column := range columnElementTypes(c.column) {
		part := Converter{column: column, rule: c.rule}
		if c.field != nil {
			part.field = goElementTypes(pointee(c.field))[i]
		}
		parts = append(parts, part)
	}
	values := make([]keycodec.Value, len(elements))
	for i, element := range elements {
		var err error
		if values[i], err = parts[i%len(parts)].marshal(element, true); err != nil {
			return keycodec.Value{}, fmt.Errorf("element %d: %w", i/len(parts)+1, err)
		}
	}
	if fromMap && len(parts) == 2 {
		return collectMap(c.column, values)
	}
	return c.column.Collect(values)
}
