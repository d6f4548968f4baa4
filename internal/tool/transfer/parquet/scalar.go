package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/ringstone/ringstone/internal/tool/literal"
	"github.com/ringstone/ringstone/internal/tool/transfer/record"
	"github.com/ringstone/ringstone/keycodec"
)

// scalar is how the values of a leaf column are read.
type scalar struct {
	// typ holds them all. It is "" for Parquet's type that has only nulls.
	typ keycodec.Type
	// appendText appends a value's text. An error spoils only that value's row.
	appendText func(dst []byte, v parquet.Value) ([]byte, error)
}

func (s scalar) form() record.Form {
	switch {
	case s.typ == keycodec.Boolean:
		return record.Boolean
	case literal.IsNumber(s.typ.Kind()):
		return record.Number
	}
	return record.String
}

func scalarOf(t parquet.Type, element format.SchemaElement, target keycodec.Type) scalar {
	if _, isHalf := element.LogicalType.Value.(*format.Float16Type); isHalf {
		return scalar{typ: keycodec.Float, appendText: appendHalf}
	}
	if element.ConvertedType.Valid && element.ConvertedType.V == deprecated.Interval {
		return scalar{typ: keycodec.Duration, appendText: appendInterval}
	}
	switch annotation := annotationOf(t).(type) {
	case *format.NullType:
		return scalar{typ: "", appendText: appendString}
	case *format.StringType, *format.EnumType, *format.JsonType:
		return scalar{typ: keycodec.Text, appendText: appendString}
	case *format.UUIDType:
		return converted(keycodec.UUID, func(v parquet.Value) any { return [16]byte(v.ByteArray()) })
	case *format.IntType:
		return integerScalar(annotation)
	case *format.DecimalType:
		return decimalScalar(annotation.Scale)
	case *format.DateType:
		return converted(keycodec.Date, func(v parquet.Value) any { return time.Unix(int64(v.Int32())*secondsPerDay, 0) })
	case *format.TimeType:
		return timeScalar(annotation.Unit.Value.Duration())
	case *format.TimestampType:
		return timestampScalar(annotation)
	}
	return plainScalar(t.Kind(), target)
}

// plainScalar is for a column with no annotation that says more than its physical type.
func plainScalar(kind parquet.Kind, target keycodec.Type) scalar {
	switch kind {
	case parquet.Boolean:
		return converted(keycodec.Boolean, func(v parquet.Value) any { return v.Boolean() })
	case parquet.Int32:
		return scalar{typ: keycodec.Int, appendText: appendSigned}
	case parquet.Int64:
		return scalar{typ: keycodec.Bigint, appendText: appendSigned}
	case parquet.Int96:
		return converted(keycodec.Instant, func(v parquet.Value) any { return julianTime(v.Int96()) })
	case parquet.Float:
		return converted(keycodec.Float, func(v parquet.Value) any { return v.Float() })
	case parquet.Double:
		return converted(keycodec.Double, func(v parquet.Value) any { return v.Double() })
	}
	if literal.IsText(target.Kind()) { // Impala and older writers do not mark their text
		return scalar{typ: keycodec.Text, appendText: appendString}
	}
	return converted(keycodec.Blob, func(v parquet.Value) any { return v.ByteArray() })
}

// converted is for values that have the canonical text of type t, and become Go values first.
func converted(t keycodec.Type, goValue func(parquet.Value) any) scalar {
	return scalar{typ: t, appendText: func(dst []byte, v parquet.Value) ([]byte, error) {
		value, err := t.ValueOf(goValue(v))
		if err != nil {
			return fmt.Append(dst, goValue(v)), err
		}
		return literal.Append(dst, value), nil
	}}
}

func appendString(dst []byte, v parquet.Value) ([]byte, error) {
	dst = append(dst, v.ByteArray()...)
	if !utf8.Valid(v.ByteArray()) {
		return dst, errors.New("it is not UTF-8, as Parquet's text must be")
	}
	return dst, nil
}

func integerScalar(t *format.IntType) scalar {
	if t.IsSigned {
		types := map[int8]keycodec.Type{8: keycodec.Tinyint, 16: keycodec.Smallint, 32: keycodec.Int, 64: keycodec.Bigint}
		return scalar{typ: types[t.BitWidth], appendText: appendSigned}
	}
	types := map[int8]keycodec.Type{8: keycodec.Smallint, 16: keycodec.Int, 32: keycodec.Bigint, 64: keycodec.Uint64}
	return scalar{typ: types[t.BitWidth], appendText: appendUnsigned}
}

func signed(v parquet.Value) int64 {
	if v.Kind() == parquet.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

func appendSigned(dst []byte, v parquet.Value) ([]byte, error) {
	return strconv.AppendInt(dst, signed(v), 10), nil
}

func appendUnsigned(dst []byte, v parquet.Value) ([]byte, error) {
	if v.Kind() == parquet.Int32 {
		return strconv.AppendUint(dst, uint64(v.Uint32()), 10), nil
	}
	return strconv.AppendUint(dst, v.Uint64(), 10), nil
}

func decimalScalar(scale int32) scalar {
	return converted(keycodec.Decimal, func(v parquet.Value) any {
		var unscaled *big.Int
		if v.Kind() == parquet.Int32 || v.Kind() == parquet.Int64 {
			unscaled = big.NewInt(signed(v))
		} else {
			unscaled = fromTwosComplement(v.ByteArray())
		}
		return fmt.Sprintf("%dE%d", unscaled, -scale)
	})
}

func fromTwosComplement(bytes []byte) *big.Int {
	n := new(big.Int).SetBytes(bytes)
	if len(bytes) > 0 && bytes[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(bytes))))
	}
	return n
}

var errInfinite = errors.New("it stands for infinity or for no time, as in DuckDB and pandas: " +
	"make it null or a time there, or leave the column out with --ignore")

// finite refuses the ends of the range of a date or a timestamp. Other programs store
// infinity, -infinity and "not a time" as those.
func finite(s scalar) scalar {
	return scalar{typ: s.typ, appendText: func(dst []byte, v parquet.Value) ([]byte, error) {
		largest := int64(math.MaxInt64)
		if v.Kind() == parquet.Int32 {
			largest = math.MaxInt32
		}
		if n := signed(v); n == largest || n <= -largest {
			return strconv.AppendInt(dst, n, 10), errInfinite
		}
		return s.appendText(dst, v)
	}}
}

func timeScalar(unit time.Duration) scalar {
	day := int64(24 * time.Hour / unit)
	return converted(keycodec.Time, func(v parquet.Value) any {
		return time.Duration(min(max(signed(v), -1), day)) * unit // an overflow could land within the day
	})
}

func timestampScalar(t *format.TimestampType) scalar {
	unit := t.Unit.Value.Duration()
	perSecond := int64(time.Second / unit)
	typ := keycodec.Instant
	if unit == time.Millisecond {
		typ = keycodec.Timestamp
	}
	utc := converted(typ, func(v parquet.Value) any {
		return time.Unix(v.Int64()/perSecond, v.Int64()%perSecond*int64(unit))
	})
	if t.IsAdjustedToUTC {
		return utc
	}
	// It is a local time. Without the Z, --time-zone can say of which zone.
	return scalar{typ: typ, appendText: func(dst []byte, v parquet.Value) ([]byte, error) {
		dst, err := utc.appendText(dst, v)
		return dst[:len(dst)-len("Z")], err
	}}
}

const secondsPerDay = 24 * 60 * 60

// julianTime reads the timestamp of Spark and Impala: nanoseconds, then a Julian day.
func julianTime(stamp deprecated.Int96) time.Time {
	const unixEpoch = 2_440_588
	days := int64(int32(stamp[2])) - unixEpoch
	nanoseconds := int64(stamp[1])<<32 | int64(stamp[0])
	return time.Unix(days*secondsPerDay, nanoseconds)
}

// appendInterval appends months, days and milliseconds as a duration of ISO 8601.
func appendInterval(dst []byte, v parquet.Value) ([]byte, error) {
	months := binary.LittleEndian.Uint32(v.ByteArray())
	days := binary.LittleEndian.Uint32(v.ByteArray()[4:])
	milliseconds := binary.LittleEndian.Uint32(v.ByteArray()[8:])
	return fmt.Appendf(dst, "P%dM%dDT%d.%03dS", months, days, milliseconds/1000, milliseconds%1000), nil
}

// appendHalf appends a float of 16 bits: a sign, 5 of exponent and 10 of fraction.
func appendHalf(dst []byte, v parquet.Value) ([]byte, error) {
	bits := binary.LittleEndian.Uint16(v.ByteArray())
	exponent := int(bits >> 10 & 0x1f)
	fraction := float64(bits & 0x3ff)
	var number float64
	switch {
	case exponent == 0:
		number = math.Ldexp(fraction, -24)
	case exponent < 0x1f:
		number = math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		number = math.Inf(1)
	default:
		number = math.NaN()
	}
	if bits>>15 == 1 {
		number = -number
	}
	return literal.Append(dst, keycodec.FromWord(keycodec.KindFloat, uint64(math.Float32bits(float32(number))))), nil
}
