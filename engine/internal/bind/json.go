package bind

import (
	"bytes"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"unicode/utf8"

	"github.com/ringstone/ringstone/keycodec"
)

// A jsonField is the target of a slot whose field is tagged json.
type jsonField struct{ field reflect.Value }

func (f *jsonField) get(s *slot) (keycodec.Value, error) {
	return encodeJSON(f.field, f.field.Type(), s.kind)
}

func (f *jsonField) set(stored keycodec.Value) error {
	f.field.SetZero()
	if stored.IsNull() {
		return nil
	}
	v, err := decodeJSON(stored.Bytes(), f.field.Type())
	if err != nil {
		return fmt.Errorf("%w: the stored JSON does not fit %v: %w", keycodec.ErrBadValue, f.field.Type(), err)
	}
	f.field.Set(v)
	return nil
}

// checkJSONType refuses a type of which not even the zero value has a JSON form.
func checkJSONType(t reflect.Type) error {
	_, err := marshalJSON(reflect.New(t))
	if unsupported, ok := errors.AsType[*json.UnsupportedTypeError](err); ok {
		return fmt.Errorf("JSON cannot hold a %v", unsupported.Type)
	}
	return nil
}

// encodeJSON returns v as a value of kind k, or null if its JSON is null. It refuses a v that JSON would
// change, or that a field of the given type could not read back.
func encodeJSON(v reflect.Value, field reflect.Type, k keycodec.Kind) (keycodec.Value, error) {
	pointer := addressOf(v)
	text, err := marshalJSON(pointer)
	if err == nil {
		err = checkKeptByJSON(pointer) // which ends, since marshaling found no cycle
	}
	if err == nil {
		_, err = decodeJSON(text, field)
	}
	switch {
	case err != nil:
		return keycodec.Value{}, fmt.Errorf("%w for JSON: %w", keycodec.ErrBadValue, err)
	case string(text) == "null":
		return keycodec.Value{}, nil
	}
	value := keycodec.FromBytes(k, text)
	return value, value.Check()
}

// recoverAs makes an error of a panic in a type's JSON methods.
func recoverAs(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("a method panicked: %v", cause)
	}
}

func marshalJSON(v reflect.Value) (text []byte, err error) {
	defer recoverAs(&err)
	var buf bytes.Buffer
	encoder := json.NewEncoder(&buf)
	encoder.SetEscapeHTML(false)
	err = encoder.Encode(v.Interface())
	return bytes.TrimSuffix(buf.Bytes(), []byte("\n")), err
}

func decodeJSON(text []byte, t reflect.Type) (v reflect.Value, err error) {
	defer recoverAs(&err)
	pointer := reflect.New(t)
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(pointer.Interface()); err != nil {
		return v, err
	}
	if _, err := decoder.Token(); err != io.EOF {
		return v, errors.New("there is more after the value")
	}
	restoreFloats(pointer.Elem())
	return pointer.Elem(), nil
}

// hasOwnJSON reports whether t's methods decide what its JSON is.
func hasOwnJSON(t reflect.Type) bool {
	p := reflect.PointerTo(t)
	return p.Implements(reflect.TypeFor[json.Marshaler]()) || p.Implements(reflect.TypeFor[encoding.TextMarshaler]())
}

// checkKeptByJSON finds what package json changes without an error: it drops unexported fields,
// and replaces bytes that are not UTF-8.
func checkKeptByJSON(v reflect.Value) error {
	if !v.IsValid() {
		return nil
	}
	if hasOwnJSON(v.Type()) {
		return checkNotPromoted(v)
	}
	switch v.Kind() {
	case reflect.String:
		if !utf8.ValidString(v.String()) {
			return fmt.Errorf("the string %.40q is not UTF-8", v.String())
		}
	case reflect.Pointer, reflect.Interface:
		return checkKeptByJSON(v.Elem())
	case reflect.Struct:
		return checkFieldsKeptByJSON(v)
	case reflect.Slice, reflect.Array, reflect.Map:
		if v.Kind() != reflect.Map && isNumber(v.Type().Elem()) {
			return nil
		}
		for key, element := range v.Seq2() {
			if err := errors.Join(checkKeptByJSON(key), checkKeptByJSON(element)); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkNotPromoted refuses a struct whose JSON is that of one field that it embeds, if the others have values. That
// is so for a struct that embeds a time.Time, and has no MarshalJSON of its own.
func checkNotPromoted(v reflect.Value) error {
	if v.Kind() != reflect.Struct || !v.CanInterface() {
		return nil
	}
	for f, embedded := range v.Fields() {
		if !f.Anonymous || !f.IsExported() || !hasOwnJSON(pointee(f.Type)) {
			continue
		}
		others := addressOf(v)
		others.Elem().FieldByIndex(f.Index).SetZero()
		whole, _ := marshalJSON(addressOf(v)) // the caller has seen it succeed
		part, err := marshalJSON(addressOf(embedded))
		if err == nil && bytes.Equal(whole, part) && !others.Elem().IsZero() {
			return fmt.Errorf("the JSON of %v is that of the embedded %v, so its other fields would be lost", v.Type(), f.Type)
		}
	}
	return nil
}

// addressOf returns a pointer to a copy of v, which has the methods with pointer receivers too.
func addressOf(v reflect.Value) reflect.Value {
	pointer := reflect.New(v.Type())
	pointer.Elem().Set(v)
	return pointer
}

func checkFieldsKeptByJSON(v reflect.Value) error {
	for f, field := range v.Fields() {
		embedsStruct := f.Anonymous && pointee(f.Type).Kind() == reflect.Struct
		switch {
		case f.Tag.Get("json") == "-":
		case f.IsExported() || embedsStruct:
			if err := checkKeptByJSON(field); err != nil {
				return err
			}
		case !field.IsZero():
			return fmt.Errorf("field %s of %v is not exported, so its value would be lost; export it, or tag it `json:\"-\"`", f.Name, v.Type())
		}
	}
	return nil
}

// restoreFloats gives each number that was decoded into an interface its usual type, float64, unless
// that would change it. Such a number, like a large int64, stays a json.Number.
func restoreFloats(v reflect.Value) {
	switch v.Kind() {
	case reflect.Interface:
		if !v.CanSet() || v.IsNil() {
			return
		}
		if number, ok := v.Interface().(json.Number); !ok {
			restoreFloats(v.Elem())
		} else if f, exact := exactFloat(number); exact && v.NumMethod() == 0 {
			v.Set(reflect.ValueOf(f))
		}
	case reflect.Pointer:
		restoreFloats(v.Elem())
	case reflect.Struct:
		if hasOwnJSON(v.Type()) {
			return
		}
		for f, field := range v.Fields() {
			if f.IsExported() || f.Anonymous {
				restoreFloats(field)
			}
		}
	case reflect.Slice, reflect.Array:
		for i := 0; i < v.Len() && !isSingle(v.Type().Elem()); i++ {
			restoreFloats(v.Index(i))
		}
	case reflect.Map:
		if !v.CanInterface() || isSingle(v.Type().Elem()) {
			return
		}
		settable := reflect.New(v.Type().Elem()).Elem()
		for key, element := range v.Seq2() {
			settable.Set(element)
			restoreFloats(settable)
			v.SetMapIndex(key, settable)
		}
	}
}

// exactFloat returns the float64 nearest to n, and whether its JSON would be the same number.
func exactFloat(n json.Number) (f float64, exact bool) {
	f, err := n.Float64()
	written, writtenErr := keycodec.Decimal.Parse(n.String())
	rewritten, rewrittenErr := keycodec.Decimal.Parse(fmt.Sprint(f))
	return f, errors.Join(err, writtenErr, rewrittenErr) == nil && keycodec.Compare(written, rewritten) == 0
}
