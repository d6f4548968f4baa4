package bind

import (
	"fmt"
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
	indirect  bool            // used only through a pointer, even in a key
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
	{base: reflect.TypeFor[big.Int](), preferred: keycodec.Varint, others: integerKinds, indirect: true},
	shapeFor[float32](keycodec.Float),
	shapeFor[float64](keycodec.Double),
	shapeFor[time.Time](keycodec.Instant, keycodec.KindTimestamp, keycodec.KindDate),
	shapeFor[[16]byte](keycodec.UUID, keycodec.KindTimeUUID),
	shapeFor[netip.Addr](keycodec.Inet),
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

// isIndirect reports whether t is a pointer that is a value in itself: a *big.Int.
func isIndirect(t reflect.Type) bool {
	s := shapeOf(pointee(t))
	return s != nil && s.indirect && t.Kind() == reflect.Pointer
}

// preferredType returns the column type of a field of type t that has no type=.
func (r rule) preferredType(t reflect.Type) (keycodec.Type, error) {
	name, ok := r.preferredName(t, 0)
	if !ok {
		return "", fmt.Errorf("no column type holds a %v", t)
	}
	return keycodec.ParseType(name)
}

// maxTypeDepth ends the search of a type that holds itself. It is over keycodec's
// limit, so that types which are merely too deep get its error.
const maxTypeDepth = 64

// preferredName spells the preferred type of t, which lies within depth collections.
func (r rule) preferredName(t reflect.Type, depth int) (name string, ok bool) {
	nestedPointer := depth > 0 && t.Kind() == reflect.Pointer && !isIndirect(t)
	if depth > maxTypeDepth || nestedPointer {
		return "", false
	}
	if s := shapeOf(r.outputType(pointee(t))); s != nil {
		return string(s.preferred), !s.indirect || isIndirect(t)
	}
	t = pointee(t)
	var parts []any
	for _, part := range goElementTypes(t) {
		if name, ok = r.preferredName(part, depth+1); !ok {
			return "", false
		}
		parts = append(parts, name)
	}
	switch {
	case t.Kind() == reflect.Slice:
		name = fmt.Sprintf("list<%s>", parts...)
	case t.Kind() != reflect.Map || t.Key().Kind() == reflect.Pointer: // keys that are pointers never match
		return "", false
	case isSet(t):
		name = fmt.Sprintf("set<%s>", parts...)
	default:
		name = fmt.Sprintf("map<%s, %s>", parts...)
	}
	if depth > 0 {
		name = "frozen<" + name + ">"
	}
	return name, true
}
