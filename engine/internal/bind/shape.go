package bind

import (
	"math/big"
	"net/netip"
	"reflect"
	"time"

	"github.com/ringstone/ringstone/keycodec"
)

// A shape is a Go type that can be bound to a column. It also covers every named type with that underlying type.
type shape struct {
	base      reflect.Type
	preferred keycodec.Type
	others    []keycodec.Kind // what type= may name besides
}

func shapeFor[T any](preferred keycodec.Type, others ...keycodec.Kind) shape {
	return shape{base: reflect.TypeFor[T](), preferred: preferred, others: others}
}

var integerKinds = []keycodec.Kind{
	keycodec.KindTinyint, keycodec.KindSmallint, keycodec.KindInt, keycodec.KindBigint,
	keycodec.KindUint64, keycodec.KindVarint,
}

// Each base needs a case in Access.Get and in Access.Set, and may have one in newTypedColumn.
var shapes = []shape{
	shapeFor[string](keycodec.Text,
		keycodec.KindASCII, keycodec.KindDecimal, keycodec.KindUUID, keycodec.KindTimeUUID, keycodec.KindInet),
	shapeFor[[]byte](keycodec.Blob),
	shapeFor[bool](keycodec.Boolean),
	shapeFor[int8](keycodec.Tinyint, integerKinds...),
	shapeFor[int16](keycodec.Smallint, integerKinds...),
	shapeFor[uint8](keycodec.Smallint, integerKinds...),
	shapeFor[int32](keycodec.Int, integerKinds...),
	shapeFor[uint16](keycodec.Int, integerKinds...),
	shapeFor[int](keycodec.Bigint, integerKinds...),
	shapeFor[int64](keycodec.Bigint, integerKinds...),
	shapeFor[uint32](keycodec.Bigint, integerKinds...),
	shapeFor[uint](keycodec.Uint64, integerKinds...),
	shapeFor[uint64](keycodec.Uint64, integerKinds...),
	shapeFor[big.Int](keycodec.Varint, integerKinds...),
	shapeFor[big.Float](keycodec.Decimal),
	shapeFor[float32](keycodec.Float),
	shapeFor[float64](keycodec.Double),
	shapeFor[time.Time](keycodec.Instant, keycodec.KindTimestamp, keycodec.KindDate),
	shapeFor[[16]byte](keycodec.UUID, keycodec.KindTimeUUID),
	shapeFor[netip.Addr](keycodec.Inet),
	shapeFor[keycodec.CalendarDuration](keycodec.Duration),
}

// shapeOf returns the shape of t, or nil. Pointers convert exactly when their
// underlying types are the same.
func shapeOf(t reflect.Type) *shape {
	for i := range shapes {
		base := shapes[i].base
		if t.Kind() == base.Kind() && reflect.PointerTo(t).ConvertibleTo(reflect.PointerTo(base)) {
			return &shapes[i]
		}
	}
	return nil
}

func pointee(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

// isIndirect reports whether t is a pointer that is the usual way to hold its value, as a *big.Int is.
func isIndirect(t reflect.Type) bool {
	if t.Kind() != reflect.Pointer || t.Elem().Kind() != reflect.Struct {
		return false
	}
	return t.ConvertibleTo(reflect.TypeFor[*big.Int]()) || t.ConvertibleTo(reflect.TypeFor[*big.Float]()) || methodsOf(t.Elem()).opaque
}

// isByteArray reports whether t is a [N]byte.
func isByteArray(t reflect.Type) bool {
	return t.Kind() == reflect.Array && t.Elem() == reflect.TypeFor[byte]()
}

// hasMembers reports whether t is a struct whose fields can be those of a stored struct or tuple.
func hasMembers(t reflect.Type) bool { return t.Kind() == reflect.Struct && shapeOf(t) == nil }
