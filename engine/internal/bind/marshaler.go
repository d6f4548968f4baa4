package bind

import (
	"database/sql/driver"
	"encoding"
	"fmt"
	"reflect"
	"time"

	"github.com/ringstone/ringstone/keycodec"
)

// A methodPair names a method that writes a value, and the one that reads it back.
type methodPair uint8

const (
	sqlPair    methodPair = iota // Value and Scan
	textPair                     // MarshalText and UnmarshalText
	binaryPair                   // MarshalBinary and UnmarshalBinary
)

// A marshaler converts the values of a named type through one pair of its methods. It is immutable.
type marshaler struct {
	typ  reflect.Type
	pair methodPair
	// output is the type that the writing method returns, as a key of kindsForOutput, or nil if it is not known.
	output reflect.Type
}

// probe learns the type of what Value returns, which its signature does not say. Zero is
// often null or not valid, so other values are tried too.
func (m *marshaler) probe() reflect.Type {
	for sample := range m.samples {
		out, err := m.marshal(sample)
		if err == nil && kindsForOutput[reflect.TypeOf(out)] != nil {
			return reflect.TypeOf(out)
		}
	}
	return nil
}

// samples yields some values of the type. Only Scan can set a struct's unexported fields.
func (m *marshaler) samples(yield func(reflect.Value) bool) {
	if !yield(reflect.Zero(m.typ)) || !yield(nonzero(m.typ)) || m.typ.Kind() != reflect.Struct {
		return
	}
	for _, source := range []any{"1", []byte("1"), int64(1), 1.0, true, time.Unix(1, 0)} {
		receiver := reflect.New(m.typ)
		err := m.call("Scan", func() error { return receiver.Interface().(scanner).Scan(source) })
		if err == nil && !yield(receiver.Elem()) {
			return
		}
	}
}

func nonzero(t reflect.Type) reflect.Value {
	v := reflect.New(t).Elem()
	switch {
	case v.CanInt() || v.CanUint() || v.CanFloat():
		v.Set(reflect.ValueOf(1).Convert(t))
	case t.Kind() == reflect.Bool:
		v.SetBool(true)
	case t.Kind() == reflect.String:
		v.SetString("1")
	case t.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(t, 1, 1))
	case t.Kind() == reflect.Map:
		v.Set(reflect.MakeMap(t))
	case t.Kind() == reflect.Array && t.Len() > 0:
		v.Index(0).Set(nonzero(t.Elem()))
	case t.Kind() == reflect.Struct:
		for f, field := range v.Fields() {
			if field.CanSet() {
				field.Set(nonzero(f.Type))
			}
		}
	}
	return v
}

// call runs one of the type's methods, and names it in any error. A panic becomes an
// error too, since the method may have been given what its program never would give it.
func (m *marshaler) call(method string, run func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v.%s panicked: %v", keycodec.ErrBadValue, m.typ, method, cause)
		}
	}()
	if err := run(); err != nil {
		return fmt.Errorf("%w: %v.%s: %w", keycodec.ErrBadValue, m.typ, method, err)
	}
	return nil
}

// marshal returns what the writing method makes of v, or nil for null.
func (m *marshaler) marshal(v reflect.Value) (out any, err error) {
	receiver := addressOf(v) // a copy, which a pointer method may change
	switch m.pair {
	case textPair:
		err = m.call("MarshalText", func() error {
			text, err := receiver.Interface().(encoding.TextMarshaler).MarshalText()
			out = string(text)
			return err
		})
	case binaryPair:
		err = m.call("MarshalBinary", func() (err error) {
			out, err = receiver.Interface().(encoding.BinaryMarshaler).MarshalBinary()
			return err
		})
	case sqlPair:
		err = m.call("Value", func() (err error) {
			out, err = receiver.Interface().(driver.Valuer).Value()
			return err
		})
		if b, ok := out.([]byte); ok && b == nil {
			out = nil // as it is to a driver
		}
	}
	return out, err
}

// encode returns the value that stands for v in a column of kind k, in memory of its own.
// It refuses one that the type cannot read back, which would fail every scan that met it.
func (m *marshaler) encode(v reflect.Value, k keycodec.Kind) (keycodec.Value, error) {
	out, err := m.marshal(v)
	if err != nil {
		return keycodec.Value{}, err
	}
	value, _, err := keycodec.AppendValue(nil, k, out)
	if err != nil {
		return keycodec.Value{}, fmt.Errorf("%v marshals to a %T: %w", m.typ, out, err)
	}
	value = value.Clone()
	if _, err := m.decode(value); err != nil {
		return keycodec.Value{}, fmt.Errorf("it could not be read back: %w", err)
	}
	return value, nil
}

// encodeKey is encode for a key, whose row could never be found if marshaling were not deterministic.
func (m *marshaler) encodeKey(v reflect.Value, k keycodec.Kind) (keycodec.Value, error) {
	value, err := m.encode(v, k)
	if err != nil {
		return keycodec.Value{}, err
	}
	out, err := m.marshal(v)
	if err != nil {
		return keycodec.Value{}, err
	}
	again, _, err := keycodec.AppendValue(nil, k, out)
	switch {
	case value.IsNull():
		return keycodec.Value{}, fmt.Errorf("%w: %v marshals to null", keycodec.ErrBadValue, m.typ)
	case err != nil || again != value:
		return keycodec.Value{}, errUnsteady(m.typ)
	}
	return value, nil
}

func errUnsteady(t reflect.Type) error {
	return fmt.Errorf("%w: %v marshals one value in different ways", keycodec.ErrBadValue, t)
}

// decode returns a new value of the type for a stored one. Null is what Scan makes of nil,
// or zero if the type cannot take that: any column is null in some results.
func (m *marshaler) decode(stored keycodec.Value) (reflect.Value, error) {
	receiver := reflect.New(m.typ)
	err := stored.Check()
	switch {
	case err != nil:
	case m.pair == sqlPair:
		err = m.call("Scan", func() error { return receiver.Interface().(scanner).Scan(m.scanSource(stored)) })
	case stored.IsNull():
	case m.pair == binaryPair:
		err = m.call("UnmarshalBinary", func() error {
			return receiver.Interface().(encoding.BinaryUnmarshaler).UnmarshalBinary(textOf(stored))
		})
	default:
		err = m.call("UnmarshalText", func() error {
			return receiver.Interface().(encoding.TextUnmarshaler).UnmarshalText(textOf(stored))
		})
	}
	if err != nil && stored.IsNull() {
		return reflect.Zero(m.typ), nil
	}
	return receiver.Elem(), err
}

// textOf returns a copy of a value's bytes, or the text of a decimal, UUID or address.
func textOf(v keycodec.Value) []byte {
	if isText(v.Kind()) {
		return append([]byte{}, v.Bytes()...)
	}
	return []byte(v.String())
}

// scanSource returns a stored value as a driver would give it to Scan, and where there
// is a choice as Value gave it.
func (m *marshaler) scanSource(stored keycodec.Value) any {
	switch stored.Kind() {
	case keycodec.KindTinyint, keycodec.KindSmallint, keycodec.KindInt, keycodec.KindBigint, keycodec.KindTime:
		return stored.Int64()
	case keycodec.KindUint64, keycodec.KindVarint:
		if n := bigInteger(&stored); n.IsInt64() {
			return n.Int64()
		}
	case keycodec.KindFloat:
		return stored.Float64()
	case keycodec.KindUUID, keycodec.KindTimeUUID, keycodec.KindInet:
		return stored.String()
	case keycodec.KindText, keycodec.KindASCII, keycodec.KindBlob:
		if m.output == reflect.TypeFor[string]() {
			return string(stored.Bytes())
		}
		if m.output != nil {
			return textOf(stored)
		}
	}
	return stored.Any()
}

// marshaled is the target of a slot whose field goes through its methods.
type marshaled struct {
	*marshaler
	field reflect.Value
}

func (f *marshaled) get(s *slot) (keycodec.Value, error) {
	if s.key {
		return f.encodeKey(f.field, s.kind)
	}
	if s.nullable && f.isNull(f.field) {
		return keycodec.Value{}, nil
	}
	value, err := f.encode(f.field, s.kind)
	// A null that was read as zero must be writable, even if the type does not allow zero.
	if err != nil && s.nullable && f.field.IsZero() && f.readsNullAsZero() {
		return keycodec.Value{}, nil
	}
	return value, err
}

// isNull reports whether v is a nil slice or map whose methods have no way to say null.
func (m *marshaler) isNull(v reflect.Value) bool {
	return m.pair != sqlPair && (v.Kind() == reflect.Slice || v.Kind() == reflect.Map) && v.IsNil()
}

func (m *marshaler) readsNullAsZero() bool {
	null, _ := m.decode(keycodec.Value{}) // which never fails
	return null.IsZero()
}

func (f *marshaled) set(stored keycodec.Value) error {
	v, err := f.decode(stored)
	if err == nil {
		f.field.Set(v)
	}
	return err
}
