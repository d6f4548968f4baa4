package keycodec

import (
	"encoding/binary"
	"math"
	"math/big"
	"slices"
	"time"

	"pgregory.net/rapid"
)

// awkwardByte favours the bytes that mean something in a key, which also makes
// ties and shared prefixes common.
var awkwardByte = rapid.OneOf(
	rapid.SampledFrom([]byte{0, 1, 2, 0x40, 0x7F, 0x80, 0xFD, 0xFE, 0xFF}), rapid.Byte())

func drawBytes(t *rapid.T, shortest, longest int) []byte {
	return rapid.SliceOfN(awkwardByte, shortest, longest).Draw(t, "bytes")
}

func drawInteger(t *rapid.T) *big.Int {
	// A varint's header grows at 128 bytes.
	size := rapid.SampledFrom([]int{0, 1, 1, 2, 7, 8, 9, 20, 127, 128}).Draw(t, "size")
	b := make([]byte, size)
	copy(b, drawBytes(t, min(size, 9), 9))
	n := new(big.Int).SetBytes(b)
	if rapid.Bool().Draw(t, "negative") {
		n.Neg(n)
	}
	return n
}

func drawTime(t *rapid.T) time.Time {
	sec := rapid.OneOf(rapid.Int64(), rapid.Int64Range(-1e10, 1e10)).Draw(t, "seconds")
	return time.Unix(sec, rapid.Int64Range(0, 1e9-1).Draw(t, "nanoseconds"))
}

// drawValue returns a valid value of kind k that fits a key.
func drawValue(t *rapid.T, k Kind) Value {
	switch k {
	case KindASCII:
		b := drawBytes(t, 0, 20)
		for i := range b {
			b[i] &= 0x7F
		}
		return FromBytes(k, b)
	case KindText:
		runes := rapid.OneOf(rapid.RuneFrom([]rune("\x00\x01a\uffff\U00010000")), rapid.Rune())
		return FromBytes(k, []byte(rapid.StringOfN(runes, 0, 12, -1).Draw(t, "text")))
	case KindBlob:
		return FromBytes(k, drawBytes(t, 0, 20))
	case KindVarint:
		return must(typeOf(k).ValueOf(drawInteger(t)))
	case KindDecimal:
		n := drawInteger(t)
		n.Mul(n, big.NewInt(rapid.SampledFrom([]int64{1, 10, 1000}).Draw(t, "zeros")))
		scale := binary.BigEndian.AppendUint32(nil, uint32(rapid.Int32Range(-300, 500).Draw(t, "scale")))
		return FromBytes(k, append(scale, must(Varint.ValueOf(n)).Bytes()...))
	case KindFloat:
		special := rapid.SampledFrom([]uint32{0, 1 << 31, 0x7f800000, 0xff800000, 0x7f800001, 0xffc00000})
		return FromWord(k, uint64(rapid.OneOf(special, rapid.Uint32(), rapid.Map(rapid.Float32(), math.Float32bits)).Draw(t, "bits")))
	case KindDouble:
		special := rapid.SampledFrom([]uint64{0, 1 << 63, 0x7ff << 52, 0xfff << 52, 0x7ff<<52 + 1, 0xfff8 << 48})
		return FromWord(k, rapid.OneOf(special, rapid.Uint64(), rapid.Map(rapid.Float64(), math.Float64bits)).Draw(t, "bits"))
	case KindUUID, KindTimeUUID:
		b := drawBytes(t, 16, 16)
		if rapid.Bool().Draw(t, "tied high half") {
			clear(b[:8])
		}
		if k == KindTimeUUID || rapid.Bool().Draw(t, "version 1") {
			b[6] = b[6]&0xF | 0x10
		}
		return FromBytes(k, b)
	case KindInet:
		n := rapid.SampledFrom([]int{4, 16}).Draw(t, "length")
		return FromBytes(k, drawBytes(t, n, n))
	case KindInstant:
		return must(typeOf(k).ValueOf(drawTime(t)))
	}
	// The bias puts the words that rapid favours at both ends and at zero.
	w := rapid.Uint64Max(traits[k].maxRank).Draw(t, "word")
	if traits[k].bias != 0 && w < traits[k].bias && rapid.Bool().Draw(t, "from zero") {
		return FromWord(k, w)
	}
	return FromWord(k, w-traits[k].bias)
}

// A table is a random primary key.
type table struct {
	*Codec
	partition, clustering []Column
}

func drawTable(t *rapid.T) table {
	kind := rapid.SampledFrom(allKinds())
	var tb table
	for range rapid.IntRange(1, 3).Draw(t, "partition columns") {
		tb.partition = append(tb.partition, Column{Kind: kind.Draw(t, "kind"), Routing: rapid.Bool().Draw(t, "routing")})
	}
	for range rapid.IntRange(0, 3).Draw(t, "clustering columns") {
		tb.clustering = append(tb.clustering, Column{Kind: kind.Draw(t, "kind"), Descending: rapid.Bool().Draw(t, "descending")})
	}
	tb.Codec = must(NewCodec(tb.partition, tb.clustering))
	return tb
}

// drawKey returns a value for every key column. Most are those of like, if it is not nil.
func (tb table) drawKey(t *rapid.T, like []Value) (values []Value) {
	for i, col := range slices.Concat(tb.partition, tb.clustering) {
		v := drawValue(t, col.Kind)
		if like != nil && rapid.IntRange(0, 2).Draw(t, "share") != 1 {
			v = like[i]
		}
		if len(tb.partition) == 1 && i == 0 && !col.Kind.IsWord() && len(v.Bytes()) == 0 {
			v = FromBytes(col.Kind, []byte{0})
		}
		values = append(values, v)
	}
	return values
}

// split returns the values of the routing columns and of the other partition columns.
func (tb table) split(values []Value) (routing, others []Value) {
	for i, col := range tb.partition {
		if col.Routing {
			routing = append(routing, values[i])
		} else {
			others = append(others, values[i])
		}
	}
	if routing == nil {
		return others, nil
	}
	return routing, others
}

func (tb table) encode(values []Value) []byte {
	n := len(tb.partition)
	return must(tb.AppendClustering(must(tb.AppendPartition(nil, values[:n])), 0, values[n:]))
}
