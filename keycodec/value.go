package keycodec

import (
	"bytes"
	"math"
	"net/netip"
	"time"
)

// A Value is one value of one [Kind]. The zero Value is null.
//
// A Value refers to its bytes and does not own them: it is valid for as long
// as they stay unchanged. Use [Value.Clone] to keep one whose buffer will be reused.
//
// Two Values are == if they have the same kind and physical form. [Compare]
// says whether they are the same key, as the decimals 1.0 and 1.00 are.
type Value struct {
	data string // the bytes, of a kind that is not a word; see unsafe.go
	n    uint64 // the word, of a kind that is one
	kind Kind
}

// FromWord returns the value of kind k whose physical form is the word w.
// It checks nothing; see [Value.Check].
func FromWord(k Kind, w uint64) Value { return Value{kind: k, n: w} }

// SetWord sets *v to FromWord(k, w). In a loop that fills values it is quicker than the assignment.
func (v *Value) SetWord(k Kind, w uint64) {
	if v.data != "" { // storing a pointer, even nil, costs a check with the garbage collector
		v.data = ""
	}
	v.n = w
	v.kind = k
}

// FromBytes returns the value of kind k whose physical form is b. It neither
// copies nor checks b; see [Value.Check].
func FromBytes(k Kind, b []byte) Value { return Value{kind: k, data: bytesToString(b)} }

// tail returns the value whose bytes are buf[start:].
func tail(k Kind, buf []byte, start int) Value { return FromBytes(k, buf[start:]) }

// Kind returns the kind of v, which is KindNull for null.
func (v Value) Kind() Kind { return v.kind }

// IsNull reports whether v is null. Empty text and an empty blob are not.
func (v Value) IsNull() bool { return v.kind == KindNull }

// Word returns the physical form of a value whose kind [Kind.IsWord], and
// otherwise 0. Valid words of one kind compare, unsigned, as Cassandra's
// serialized bytes do, which is not the order of [Compare].
func (v Value) Word() uint64 { return v.n }

// Bytes returns the physical form of a value that is not a word, and
// otherwise nil. It may be nil for an empty value too. The bytes are not a
// copy and must not be changed.
func (v Value) Bytes() []byte { return stringToBytes(v.data) }

// Clone returns v with bytes of its own.
func (v Value) Clone() Value {
	v.data = bytesToString(bytes.Clone(v.Bytes()))
	return v
}

// Int64 returns a tinyint, smallint, int or bigint, the milliseconds of a
// timestamp, the days since 1970 of a date, or the nanoseconds of a time.
// For any other value it returns 0. A uint64 is its [Value.Word].
func (v Value) Int64() int64 {
	switch {
	case v.kind.in(signedKinds | 1<<KindTimestamp | 1<<KindTime):
		return int64(v.n)
	case v.kind == KindDate:
		return int64(v.n) - dateBias
	}
	return 0
}

// Float64 returns a float or double, and 0 for any other value.
func (v Value) Float64() float64 {
	switch v.kind {
	case KindFloat:
		return float64(math.Float32frombits(uint32(v.n)))
	case KindDouble:
		return math.Float64frombits(v.n)
	}
	return 0
}

// Bool reports whether v is the boolean true.
func (v Value) Bool() bool { return v.kind == KindBoolean && v.n != 0 }

// Time returns a timestamp, an instant or the start of a date, in UTC. For
// any other value, or a malformed one, it returns the zero time.
func (v Value) Time() time.Time {
	switch v.kind {
	case KindTimestamp:
		return time.UnixMilli(int64(v.n)).UTC()
	case KindDate:
		if v.n <= math.MaxUint32 {
			return time.Unix(v.Int64()*secondsPerDay, 0).UTC()
		}
	case KindInstant:
		if sec, nsec, ok := splitInstant(v.Bytes()); ok {
			return time.Unix(sec-unixEpoch, nsec).UTC()
		}
	}
	return time.Time{}
}

// Any returns v as a Go value that shares no memory with it and that
// [Type.ValueOf] turns back into v, or nil if v is null or invalid:
//
//	ascii, text, decimal              string
//	blob                              []byte
//	boolean                           bool
//	tinyint, smallint, int, bigint    int8, int16, int32, int64
//	uint64                            uint64
//	varint                            *big.Int
//	float, double                     float32, float64
//	timestamp, date, instant          time.Time
//	time                              time.Duration
//	uuid, timeuuid                    [16]byte
//	inet                              netip.Addr
//	list, set                         []any
//	map                               [][2]any: each key with its value, in order
//	tuple, struct                     []any: the fields, up to the last that is not null
//	duration                          CalendarDuration
//	vector                            []float32
func (v Value) Any() any {
	if v.problem() != "" {
		return nil
	}
	switch v.kind {
	case KindASCII, KindText, KindDecimal:
		return v.String()
	case KindBlob:
		return append([]byte{}, v.Bytes()...)
	case KindBoolean:
		return v.Bool()
	case KindTinyint:
		return int8(v.n)
	case KindSmallint:
		return int16(v.n)
	case KindInt:
		return int32(v.n)
	case KindBigint:
		return int64(v.n)
	case KindUint64:
		return v.n
	case KindVarint:
		return bigVarint(v.Bytes())
	case KindFloat:
		return math.Float32frombits(uint32(v.n))
	case KindDouble:
		return v.Float64()
	case KindTimestamp, KindDate, KindInstant:
		return v.Time()
	case KindTime:
		return time.Duration(v.n)
	case KindUUID, KindTimeUUID:
		return [16]byte(v.Bytes())
	case KindInet:
		addr, _ := netip.AddrFromSlice(v.Bytes())
		return addr
	case KindList, KindSet, KindMap:
		return v.collectionAny()
	case KindTuple, KindStruct:
		return v.fieldsAny()
	case KindDuration:
		return v.Duration()
	case KindVector:
		return v.vectorAny()
	}
	return nil
}
