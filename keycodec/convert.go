package keycodec

import (
	"math"
	"math/big"
	"math/bits"
	"net/netip"
	"reflect"
	"time"
)

// ValueOf converts a Go value to a valid Value of type t:
//
//	nil, a nil pointer, the zero netip.Addr    null
//	Value                                      its own type, or null
//	string                                     ascii, text, blob; as for Parse: decimal, uuid, timeuuid, inet, duration
//	[]byte                                     ascii, text, blob; nil is empty
//	bool                                       boolean
//	an integer, *big.Int                       tinyint to bigint, counter, uint64, varint, decimal, float, double
//	float32, float64                           float, double
//	time.Time                                  instant, timestamp, date (midnight in UTC)
//	time.Duration                              time, duration, and as an integer
//	CalendarDuration                           duration
//	[16]byte                                   uuid, timeuuid
//	netip.Addr                                 inet; an IPv4-mapped address stays 16 bytes
//	a slice or array                           list, set, vector; the first fields of a tuple or struct
//	map[string]T                               struct, by the names of its fields
//	map[K]struct{}                             set
//	a map, or a slice of [2]T pairs            map
//
// A pointer stands for what it points to, and a named type for its underlying
// one, except among structs. Any other pairing is an [ErrBadValue], as is
// whatever would be rounded or cut. The result may share the bytes of a
// []byte or a Value.
//
// Elements and fields are converted in the same way, and then gathered as by
// [Type.Collect]. A nil slice or map is null, but empty within a collection.
// Two keys of a Go map that convert to equal values are an [ErrBadValue], since
// neither is the later.
func (t Type) ValueOf(v any) (Value, error) {
	if k := t.scalarKind(); k != KindNull {
		value, _, err := AppendValue(nil, k, v)
		return value, err
	}
	tree, err := t.tree()
	if err != nil {
		return Value{}, err
	}
	return tree.convert(reflect.ValueOf(v), false)
}

// AppendValue is [Type.ValueOf] for a loop that must not allocate, and for any
// kind that is not nested. It appends the bytes that the Value needs to buf, and
// returns the extended buf, or with an error buf as it was.
func AppendValue(buf []byte, k Kind, v any) (Value, []byte, error) {
	// Nothing here may let v escape, or every caller would allocate to box it.
	switch x := v.(type) {
	case nil:
		return Value{}, buf, nil
	case string:
		return convertString(buf, k, x)
	case []byte:
		if k.in(stringKinds) {
			return checked(FromBytes(k, x), buf)
		}
	case int:
		return convertInt(buf, k, int64(x))
	case int32:
		return convertInt(buf, k, int64(x))
	case int64:
		return convertInt(buf, k, x)
	case time.Time:
		return convertTime(buf, k, x)
	case *time.Time:
		if x != nil {
			return convertTime(buf, k, *x)
		}
	case [16]byte:
		return convertUUID(buf, k, x)
	case *[16]byte:
		if x != nil {
			return convertUUID(buf, k, *x)
		}
	case netip.Addr:
		return convertAddr(buf, k, x)
	case *netip.Addr:
		if x != nil {
			return convertAddr(buf, k, *x)
		}
	case *big.Int:
		if x != nil {
			return convertBig(buf, k, x)
		}
	case CalendarDuration:
		return convertDuration(buf, k, x)
	case *CalendarDuration:
		if x != nil {
			return convertDuration(buf, k, *x)
		}
	case Value:
		return convertValue(buf, k, x)
	case *Value:
		if x != nil {
			return convertValue(buf, k, *x)
		}
	}
	return convertByReflection(buf, k, reflect.ValueOf(v))
}

func convertByReflection(buf []byte, k Kind, v reflect.Value) (Value, []byte, error) {
	if v.Kind() == reflect.Pointer {
		if v.IsNil() {
			return Value{}, buf, nil
		}
		v = v.Elem()
	}
	switch t := v.Type(); {
	case v.Kind() == reflect.String:
		return convertString(buf, k, v.String())
	case v.Kind() == reflect.Bool && k == KindBoolean:
		if v.Bool() {
			return FromWord(k, 1), buf, nil
		}
		return FromWord(k, 0), buf, nil
	case k == KindTime && v.Kind() == reflect.Int64 && t != reflect.TypeFor[int64]():
		// A type defined as a Duration looks like any other named int64.
		return checked(FromWord(k, uint64(v.Int())), buf)
	case k == KindDuration && v.Kind() == reflect.Int64 && t != reflect.TypeFor[int64]():
		return convertDuration(buf, k, CalendarDuration{Nanoseconds: v.Int()})
	case v.CanInt():
		return convertInt(buf, k, v.Int())
	case v.CanUint():
		return convertUint(buf, k, v.Uint())
	case v.CanFloat():
		return convertFloat(buf, k, v.Float())
	case v.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8 && k.in(stringKinds):
		return checkedSuffix(k, append(buf, v.Bytes()...), len(buf))
	case v.Kind() == reflect.Array && t.Elem().Kind() == reflect.Uint8 && v.Len() == 16:
		var id [16]byte
		for i := range id {
			id[i] = byte(v.Index(i).Uint())
		}
		return convertUUID(buf, k, id)
	default:
		return mismatch(buf, k, "Go type "+t.String())
	}
}

// mismatch returns the error for a Go value, described by got, that kind k cannot take.
func mismatch(buf []byte, k Kind, got string) (Value, []byte, error) {
	if k.IsNested() {
		return Value{}, buf, badValue(k, "a collection, or any nested value, needs Type.ValueOf")
	}
	return Value{}, buf, badValue(k, "got "+got)
}

// checked returns v if it is valid. It passes buf through, to suit AppendValue's results.
func checked(v Value, buf []byte) (Value, []byte, error) {
	if err := v.Check(); err != nil {
		return Value{}, buf, err
	}
	return v, buf, nil
}

// checkedSuffix returns the value in buf[start:], which it removes if invalid.
func checkedSuffix(k Kind, buf []byte, start int) (Value, []byte, error) {
	v := tail(k, buf, start)
	if err := v.Check(); err != nil {
		return Value{}, buf[:start], err
	}
	return v, buf, nil
}

func convertValue(buf []byte, k Kind, v Value) (Value, []byte, error) {
	if v.kind != k && !v.IsNull() {
		return mismatch(buf, k, "a value of kind "+v.kind.String())
	}
	return checked(v, buf)
}

func convertString(buf []byte, k Kind, s string) (Value, []byte, error) {
	switch k {
	case KindASCII, KindText, KindBlob:
		return checkedSuffix(k, append(buf, s...), len(buf))
	case KindDecimal, KindUUID, KindTimeUUID, KindInet, KindDuration:
		return appendParsed(buf, k, s)
	}
	return mismatch(buf, k, "a string")
}

// appendZeroScale begins a varint, or a decimal that is a whole number.
func appendZeroScale(buf []byte, k Kind) []byte {
	if k == KindDecimal {
		return append(buf, 0, 0, 0, 0)
	}
	return buf
}

func convertInt(buf []byte, k Kind, n int64) (Value, []byte, error) {
	switch k {
	case KindTinyint, KindSmallint, KindInt, KindBigint:
		return checked(FromWord(k, uint64(n)), buf)
	case KindUint64:
		if n < 0 {
			return Value{}, buf, badValue(k, outOfRange)
		}
		return FromWord(k, uint64(n)), buf, nil
	case KindVarint, KindDecimal:
		return checkedSuffix(k, appendSmallVarint(appendZeroScale(buf, k), n), len(buf))
	case KindFloat, KindDouble:
		// A float64 has 53 significant bits.
		magnitude := uint64(max(n, -n))
		if bits.Len64(magnitude)-bits.TrailingZeros64(magnitude) > 53 {
			return Value{}, buf, badValue(k, inexact)
		}
		return convertFloat(buf, k, float64(n))
	}
	return mismatch(buf, k, "an integer")
}

func convertUint(buf []byte, k Kind, n uint64) (Value, []byte, error) {
	switch {
	case k == KindUint64:
		return FromWord(k, n), buf, nil
	case n <= math.MaxInt64:
		return convertInt(buf, k, int64(n))
	case k == KindVarint || k == KindDecimal:
		start := len(buf)
		buf = appendZeroScale(buf, k)
		buf = append(buf, 0) // keeps the varint positive, since the top bit of n is set
		return checkedSuffix(k, appendUint(buf, n, 8), start)
	}
	return convertBig(buf, k, new(big.Int).SetUint64(n))
}

func convertBig(buf []byte, k Kind, n *big.Int) (Value, []byte, error) {
	switch {
	case n.IsInt64():
		return convertInt(buf, k, n.Int64())
	case k == KindUint64 && n.IsUint64():
		return FromWord(k, n.Uint64()), buf, nil
	case k == KindVarint || k == KindDecimal:
		return checkedSuffix(k, appendBigVarint(appendZeroScale(buf, k), n), len(buf))
	case k == KindFloat || k == KindDouble:
		f, accuracy := n.Float64()
		if accuracy != big.Exact {
			return Value{}, buf, badValue(k, inexact)
		}
		return convertFloat(buf, k, f)
	case k == KindUint64 || k.in(signedKinds):
		return Value{}, buf, badValue(k, outOfRange)
	}
	return mismatch(buf, k, "an integer")
}

const inexact = "would be rounded"

func convertFloat(buf []byte, k Kind, f float64) (Value, []byte, error) {
	switch {
	case k == KindDouble:
		return FromWord(k, math.Float64bits(f)), buf, nil
	case k != KindFloat:
		return mismatch(buf, k, "a floating-point number")
	case float64(float32(f)) != f && !math.IsNaN(f):
		return Value{}, buf, badValue(k, inexact)
	}
	return FromWord(k, uint64(math.Float32bits(float32(f)))), buf, nil
}

func convertTime(buf []byte, k Kind, t time.Time) (Value, []byte, error) {
	if k != KindInstant && k != KindTimestamp && k != KindDate {
		return mismatch(buf, k, "a time.Time")
	}
	return appendDateTime(buf, k, seconds(t), int64(t.Nanosecond()))
}

func convertUUID(buf []byte, k Kind, id [16]byte) (Value, []byte, error) {
	if k != KindUUID && k != KindTimeUUID {
		return mismatch(buf, k, "a [16]byte")
	}
	return checkedSuffix(k, append(buf, id[:]...), len(buf))
}

func convertAddr(buf []byte, k Kind, addr netip.Addr) (Value, []byte, error) {
	switch {
	case k != KindInet:
		return mismatch(buf, k, "a netip.Addr")
	case !addr.IsValid():
		return Value{}, buf, nil
	case addr.Zone() != "":
		return Value{}, buf, badValue(k, "the address has a zone")
	}
	b := addr.As16()
	return checkedSuffix(k, append(buf, b[16-addr.BitLen()/8:]...), len(buf))
}
