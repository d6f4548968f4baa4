package keycodec

import (
	"math"
	"strconv"
	"time"
)

// A Kind says what a [Value] holds and how it sorts. The numbers are
// permanent; new kinds are added at the end.
type Kind uint8

// The kinds, each with its physical form: a word (see [Value.Word]) or bytes
// (see [Value.Bytes]). Multi-byte numbers are big-endian.
const (
	KindNull      Kind = iota // no value
	KindASCII                 // bytes below 0x80
	KindText                  // bytes: UTF-8
	KindBlob                  // any bytes
	KindBoolean               // word: 0 or 1
	KindTinyint               // word: an int8, sign-extended
	KindSmallint              // word: an int16, sign-extended
	KindInt                   // word: an int32, sign-extended
	KindBigint                // word: an int64
	KindVarint                // bytes: the shortest two's complement; at most 65,535
	KindDecimal               // bytes: an int32 scale, then a varint; at most 65,535
	KindFloat                 // word: math.Float32bits
	KindDouble                // word: math.Float64bits
	KindTimestamp             // word: an int64 of milliseconds since 1970
	KindDate                  // word: days since 1970, plus 2^31, below 2^32
	KindTime                  // word: nanoseconds since midnight
	KindUUID                  // 16 bytes
	KindTimeUUID              // 16 bytes: a version 1 UUID
	KindInet                  // 4 or 16 bytes
	KindUint64                // word: a uint64
	KindInstant               // 12 bytes: signed nanoseconds since 1970, sign bit flipped
	KindList                  // bytes: the elements' kind, then the elements
	KindSet                   // bytes: as a list, in ascending order and each once
	KindMap                   // bytes: the keys' kind, the values' kind, then each key and its value, in ascending order
	KindTuple                 // bytes: each field's kind and then its value, up to the last that is not null
	KindStruct                // bytes: as a tuple; a value of a user-defined type
	KindDuration              // 16 bytes: an int32 of months, an int32 of days and an int64 of nanoseconds
	KindVector                // bytes: one or more floats, of four bytes each

	kindCount
)

const signBit = 1 << 63

// traits describes each Kind, by which it is indexed.
var traits = [kindCount]struct {
	typ   Type
	width int // of the serialized value and of its key component; 0 if it varies
	// Adding bias to a word, with wraparound, moves the kind's smallest word to 0.
	// The word is valid if the sum is at most maxRank.
	bias, maxRank uint64
}{
	KindNull:      {typ: "null"},
	KindASCII:     {typ: ASCII},
	KindText:      {typ: Text},
	KindBlob:      {typ: Blob},
	KindBoolean:   {typ: Boolean, width: 1, maxRank: 1},
	KindTinyint:   {typ: Tinyint, width: 1, bias: 1 << 7, maxRank: math.MaxUint8},
	KindSmallint:  {typ: Smallint, width: 2, bias: 1 << 15, maxRank: math.MaxUint16},
	KindInt:       {typ: Int, width: 4, bias: 1 << 31, maxRank: math.MaxUint32},
	KindBigint:    {typ: Bigint, width: 8, bias: signBit, maxRank: math.MaxUint64},
	KindVarint:    {typ: Varint},
	KindDecimal:   {typ: Decimal},
	KindFloat:     {typ: Float, width: 4, maxRank: math.MaxUint32},
	KindDouble:    {typ: Double, width: 8, maxRank: math.MaxUint64},
	KindTimestamp: {typ: Timestamp, width: 8, bias: signBit, maxRank: math.MaxUint64},
	KindDate:      {typ: Date, width: 4, maxRank: math.MaxUint32},
	KindTime:      {typ: Time, width: 8, maxRank: uint64(24*time.Hour - 1)},
	KindUUID:      {typ: UUID, width: 16},
	KindTimeUUID:  {typ: TimeUUID, width: 16},
	KindInet:      {typ: Inet},
	KindUint64:    {typ: Uint64, width: 8, maxRank: math.MaxUint64},
	KindInstant:   {typ: Instant, width: instantLen},
	KindList:      {typ: "list"},
	KindSet:       {typ: "set"},
	KindMap:       {typ: "map"},
	KindTuple:     {typ: "tuple"},
	KindStruct:    {typ: "struct"},
	KindDuration:  {typ: Duration, width: durationLen},
	KindVector:    {typ: "vector"},
}

// Sets of kinds, one bit each.
const (
	signedKinds uint64 = 1<<KindTinyint | 1<<KindSmallint | 1<<KindInt | 1<<KindBigint
	stringKinds uint64 = 1<<KindASCII | 1<<KindText | 1<<KindBlob
	wordKinds   uint64 = signedKinds | 1<<KindBoolean | 1<<KindFloat | 1<<KindDouble |
		1<<KindTimestamp | 1<<KindDate | 1<<KindTime | 1<<KindUint64
	collectionKinds uint64 = 1<<KindList | 1<<KindSet | 1<<KindMap
	// The values of elementKinds have elements, and those of fieldKinds have fields.
	elementKinds uint64 = collectionKinds | 1<<KindVector
	fieldKinds   uint64 = 1<<KindTuple | 1<<KindStruct
)

func (k Kind) in(set uint64) bool { return set>>k&1 != 0 }

// isScalar reports whether k is the kind of a single value.
func (k Kind) isScalar() bool { return k != KindNull && k < kindCount && !k.IsNested() }

// IsNested reports whether values of kind k hold others: k is that of a collection, a vector,
// a tuple or a struct. Such a kind has many types.
func (k Kind) IsNested() bool { return k.in(elementKinds | fieldKinds) }

// HasFields reports whether k is [KindTuple] or [KindStruct].
func (k Kind) HasFields() bool { return k.in(fieldKinds) }

// IsCollection reports whether k is [KindList], [KindSet] or [KindMap].
func (k Kind) IsCollection() bool { return k.in(collectionKinds) }

// IsWord reports whether values of kind k are a word rather than bytes.
func (k Kind) IsWord() bool { return k.in(wordKinds) }

// String returns the name of k's [Type], or a word such as "list", "struct" or "null".
func (k Kind) String() string {
	if k >= kindCount {
		return "Kind(" + strconv.Itoa(int(k)) + ")"
	}
	return string(traits[k].typ)
}
