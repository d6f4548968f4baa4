package bind

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"reflect"

	"github.com/ringstone/ringstone/keycodec"
)

func errWrongLength(k keycodec.Kind, stored int, t reflect.Type) error {
	return fmt.Errorf("%w: the stored %v has length %d, which does not fit %v", keycodec.ErrBadValue, k, stored, t)
}

// A byteArray is the target of a slot that binds a [N]byte to a blob.
type byteArray struct{ field reflect.Value }

func (a *byteArray) get(*slot) (keycodec.Value, error) {
	return keycodec.FromBytes(keycodec.KindBlob, bytes.Clone(a.field.Bytes())), nil
}

func (a *byteArray) set(v keycodec.Value) error {
	a.field.SetZero()
	if !v.IsNull() && len(v.Bytes()) != a.field.Len() {
		return errWrongLength(v.Kind(), len(v.Bytes()), a.field.Type())
	}
	copy(a.field.Bytes(), v.Bytes())
	return nil
}

// A floatVector is the target of a slot that binds a [N]float32 or a []float32 to a vector. It is
// a collection's fast path, since vectors often have thousands of elements.
type floatVector struct {
	field     reflect.Value
	dimension int
}

const floatLen = 4

// floats returns the field's own elements.
func (f *floatVector) floats() []float32 {
	return f.field.Slice(0, f.field.Len()).Convert(reflect.TypeFor[[]float32]()).Interface().([]float32)
}

func (f *floatVector) get(s *slot) (keycodec.Value, error) {
	floats := f.floats()
	switch {
	case floats == nil && s.nullable:
		return keycodec.Value{}, nil
	case len(floats) != f.dimension:
		return keycodec.Value{}, fmt.Errorf("%w for vector<float, %d>: got %d floats", keycodec.ErrBadValue, f.dimension, len(floats))
	}
	b := make([]byte, 0, floatLen*len(floats))
	for _, x := range floats {
		b = binary.BigEndian.AppendUint32(b, math.Float32bits(x))
	}
	return keycodec.FromBytes(keycodec.KindVector, b), nil
}

func (f *floatVector) set(v keycodec.Value) error {
	f.field.SetZero()
	b := v.Bytes()
	switch {
	case v.IsNull():
		return nil
	case len(b) != floatLen*f.dimension:
		return errWrongLength(v.Kind(), len(b)/floatLen, f.field.Type())
	case f.field.Kind() == reflect.Slice:
		f.field.Set(reflect.MakeSlice(f.field.Type(), f.dimension, f.dimension))
	}
	floats := f.floats()
	for i := range floats {
		floats[i] = math.Float32frombits(binary.BigEndian.Uint32(b[floatLen*i:]))
	}
	return nil
}
