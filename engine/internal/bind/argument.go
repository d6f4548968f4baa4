package bind

import (
	"cmp"
	"fmt"
	"math/big"
	"net/netip"
	"reflect"
	"strconv"
	"time"

	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/keycodec"
)

// A Converter prepares the Go values that a call gives for one column, such as a key or a
// new value, so that they are stored as a field's would be.
//
// A value goes through its own methods if a field's would. One that has none, such as
// an untyped constant, is first converted to the type of the column's field, if there is
// such a field and it is of the same kind. Any other value is taken to be as it is stored.
type Converter struct {
	column keycodec.Type
	field  reflect.Type // or nil
	rule   rule
	json   bool
}

// ConverterFor returns the Converter of a column that no field is bound to.
func ConverterFor(column *schema.Column) Converter {
	return Converter{column: column.Type, rule: ruleOf(column)}
}

// Converter returns the Converter of the column that field i is bound to.
func (s *Struct) Converter(i int, column schema.Column) Converter {
	src := &s.sources[i]
	return Converter{column: column.Type, rule: s.ruleFor(i, column), field: src.typ, json: src.json}
}

// TakesPlainKeys reports whether Key leaves alone every value that [keycodec.AppendValue] accepts.
func (c Converter) TakesPlainKeys() bool {
	return c.rule != byMethods && !c.json && !c.column.Kind().IsNested()
}

// Key returns the value to pass to [keycodec.AppendValue] for a key column. It does not let given escape.
func (c Converter) Key(given any) (any, error) {
	if given == nil || c.TakesPlainKeys() && c.isPlain(reflect.TypeOf(given)) {
		return given, nil
	}
	v, err := detach(given)
	if err != nil {
		return nil, err
	}
	value, err := c.convert(v, notNull)
	if err != nil || value.IsNull() {
		return nil, err
	}
	if again, err := c.convert(v, notNull); err != nil || again != value {
		return nil, errUnsteady(v.Type())
	}
	return value, nil
}

// Bound is Key for a value that is only compared, and so need not be one that can be stored.
func (c Converter) Bound(given any) (any, error) {
	if given == nil || c.TakesPlainKeys() && c.isPlain(reflect.TypeOf(given)) {
		return given, nil
	}
	v, err := detach(given)
	if err != nil {
		return nil, err
	}
	if c.json || c.column.Kind().IsNested() {
		return c.convert(v, notNull)
	}
	m, v, err := c.resolve(unwrap(v))
	switch {
	case err != nil || !v.IsValid():
		return nil, err
	case m != nil:
		return m.marshal(v)
	case v.Type() == reflect.TypeFor[big.Int]():
		return new(v.Interface().(big.Int)), nil
	case v.CanConvert(reflect.TypeFor[time.Time]()):
		return v.Convert(reflect.TypeFor[time.Time]()).Interface(), nil
	case c.isPlain(v.Type()):
		return v.Interface(), nil
	}
	return c.convert(v, notNull)
}

// IsNullBytes reports whether given is a nil byte slice that a field would store as null, and Bound takes for empty.
func (c Converter) IsNullBytes(given any) bool {
	v := reflect.ValueOf(given)
	if v.Kind() != reflect.Slice || !isBytes(v.Type()) || !v.IsNil() || c.json {
		return false
	}
	m, converted, _ := c.resolve(v) // which fails only for a number
	return m == nil || m.isNull(converted)
}

// isPlain reports whether keycodec knows all that there is to know of a t, if its methods are left aside.
func (c Converter) isPlain(t reflect.Type) bool {
	if t == reflect.TypeFor[*big.Int]() {
		return true
	}
	switch t = pointee(t); t.Kind() {
	case reflect.Struct:
		return t == reflect.TypeFor[time.Time]() || t == reflect.TypeFor[keycodec.Value]() ||
			t == reflect.TypeFor[netip.Addr]() || t == reflect.TypeFor[keycodec.CalendarDuration]()
	case reflect.Array:
		return isByteArray(t) && t.Len() == 16 && (c.column == keycodec.UUID || c.column == keycodec.TimeUUID)
	case reflect.Slice:
		return isSingle(t.Elem())
	case reflect.Map:
		return isSingle(t.Key()) && (isSingle(t.Elem()) || isSet(t))
	}
	return isSingle(t)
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
	m := c.rule.marshalerFor(valueType(c.field), c.column)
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
	if given == nil || c.rule != byMethods && !c.json && c.isPlain(reflect.TypeOf(given)) && !holdsFields(c.column) {
		return c.column.ValueOf(given)
	}
	return c.convert(reflect.ValueOf(given), nullable)
}

// A nullability says whether a nil slice or map is null, or is empty, as it is in a key or a collection.
type nullability bool

const (
	nullable nullability = true
	notNull  nullability = false
)

// convert returns the value that stands for given.
func (c Converter) convert(given reflect.Value, place nullability) (keycodec.Value, error) {
	v := unwrap(given)
	switch {
	case !v.IsValid():
		return keycodec.Value{}, nil
	case v.Type() == reflect.TypeFor[keycodec.Value]():
		return c.column.ValueOf(v.Interface())
	case c.json:
		return encodeJSON(given, c.field, c.column.Kind())
	}
	kind := c.column.Kind()
	m, converted, err := c.resolve(v)
	switch {
	case err != nil:
		return keycodec.Value{}, err
	case m != nil && m.isNull(converted) && place == nullable:
		return keycodec.Value{}, nil
	case m != nil:
		return m.encode(converted, kind)
	case v.Kind() == reflect.Struct && !c.isPlain(v.Type()), kind == keycodec.KindBlob && isByteArray(v.Type()):
		return c.convertAsField(v)
	case kind.HasFields():
		return c.convertFields(v)
	}
	elements, ok := elementsOf(v, kind)
	if !ok || len(elements) == 0 && place == nullable {
		return c.column.ValueOf(v.Interface())
	}
	return c.collect(elements, v.Kind() == reflect.Map)
}

// convertAsField converts v as a field of its type would be.
func (c Converter) convertAsField(v reflect.Value) (keycodec.Value, error) {
	if v.Type() == reflect.TypeFor[big.Int]() { // as an argument it suits more columns than as a field
		return c.column.ValueOf(new(v.Interface().(big.Int)))
	}
	h, err := getHolder(v.Type(), c.column, c.rule)
	if err != nil {
		return keycodec.Value{}, err
	}
	defer h.release()
	return h.convert(v)
}

// convertFields converts a slice or an array to the first fields of a struct or a tuple, or a map to the
// fields that it names.
func (c Converter) convertFields(v reflect.Value) (keycodec.Value, error) {
	fields := c.column.Fields()
	given := make([]reflect.Value, len(fields))
	isSequence := v.Kind() == reflect.Slice || v.Kind() == reflect.Array
	hasNames := v.Kind() == reflect.Map && v.Type().Key().Kind() == reflect.String && c.column.Kind() == keycodec.KindStruct
	switch {
	case isSequence && v.Len() > 0 && v.Len() <= len(fields):
		for i := range v.Len() {
			given[i] = v.Index(i)
		}
	case hasNames && v.Len() > 0:
		for name, value := range v.Seq2() {
			position := fieldNamed(fields, name.String())
			if position < 0 {
				return keycodec.Value{}, fmt.Errorf("%w for %.100s: it has no field %.64q", keycodec.ErrBadValue, c.column, name.String())
			}
			given[position] = value
		}
	default: // it has no fields to convert, or is an error
		return c.column.ValueOf(v.Interface())
	}
	values := make([]keycodec.Value, len(fields))
	for i, part := range c.fieldConverters() {
		var err error
		if values[i], err = part.convert(given[i], nullable); err != nil {
			return keycodec.Value{}, fmt.Errorf("field %s: %w", cmp.Or(fields[i].Name, strconv.Itoa(i+1)), err)
		}
	}
	return c.column.Collect(values)
}

// fieldConverters returns the Converter of each field of c's struct or tuple.
func (c Converter) fieldConverters() (converters []Converter) {
	for _, field := range c.column.Fields() {
		converters = append(converters, Converter{column: field.Type, rule: byMethods})
	}
	if c.field != nil {
		l, _ := layoutOf(valueType(c.field), c.column) // Fits has checked it
		for i, position := range l.positions {
			converters[position] = l.members.Converter(i, l.columns[i])
		}
	}
	return converters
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

// ElementConverters returns the Converter of the elements of c's collection, or those of a map's keys and values.
func (c Converter) ElementConverters() (parts []Converter) {
	for i, column := range columnElementTypes(c.column) {
		part := Converter{column: column, rule: c.rule}
		if c.field != nil {
			part.field = goElementTypes(valueType(c.field))[i]
		}
		parts = append(parts, part)
	}
	return parts
}

// collect converts and gathers the elements of a collection.
func (c Converter) collect(elements []reflect.Value, fromMap bool) (keycodec.Value, error) {
	parts := c.ElementConverters()
	values := make([]keycodec.Value, len(elements))
	for i, element := range elements {
		var err error
		if values[i], err = parts[i%len(parts)].convert(element, notNull); err != nil {
			return keycodec.Value{}, fmt.Errorf("element %d: %w", i/len(parts)+1, err)
		}
	}
	if fromMap && len(parts) == 2 {
		return collectMap(c.column, values)
	}
	return c.column.Collect(values)
}
