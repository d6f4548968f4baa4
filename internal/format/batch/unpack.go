package batch

import (
	"encoding/binary"
	"math"

	"github.com/ringstone/ringstone/internal/base/keyframe"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/base/wire"
)

// unpacker turns packed operations back into plain ones. The zero value is ready.
type unpacker struct {
	in  wire.Reader
	ops []byte

	table                 *schema.Table // of the last operation; nil if it has been dropped
	partition, clustering []byte        // as in packer
	shape                 row.Shape
	recent                []recentTexts // for each cell of shape

	// Scratch space.
	keys      schema.KeyChecker
	key, body []byte
}

// unpack returns the operations that packed stands for, valid until the next call, and reports whether
// it is well formed. A table for which schemaOf returns nil gets tokens of zero bytes.
func (u *unpacker) unpack(packed []byte, schemaOf func(uint32) *schema.Table) (ops []byte, ok bool) {
	u.in = wire.NewReader(packed)
	u.ops = u.ops[:0]
	u.table = nil
	u.partition = u.partition[:0]
	u.clustering = u.clustering[:0]
	u.shape.Reset()
	for u.in.Len() > 0 && len(u.ops) <= maxPackedSize {
		u.unpackOp(schemaOf)
	}
	return u.ops, u.in.Done() && len(u.ops) <= maxPackedSize
}

func (u *unpacker) unpackOp(schemaOf func(uint32) *schema.Table) {
	in := &u.in
	tag := in.Byte()
	if tag&opRangeTombstone != 0 {
		in.Fail()
	}
	u.ops = append(u.ops, tag&^opSameShape)
	if tag&opNewTable != 0 {
		id := in.Upto(math.MaxInt32)
		u.table = schemaOf(uint32(id))
		u.ops = wire.AppendCount(u.ops, id)
	}
	if tag&opSamePartition == 0 {
		u.partition = readKeyDelta(in, u.partition)
		u.ops = wire.AppendBytes(u.ops, u.partitionWithToken())
	}
	u.clustering = readKeyDelta(in, u.clustering)
	u.ops = wire.AppendBytes(u.ops, u.clustering)
	if tag&opSameShape != 0 {
		u.ops = wire.AppendBytes(u.ops, u.readValues())
		return
	}
	body := in.Bytes()
	u.shape.Set(body)
	u.recent = append(u.recent[:0], make([]recentTexts, len(u.shape.Cells))...)
	u.ops = wire.AppendBytes(u.ops, body)
}

// readKeyDelta reads what packer.putKeyDelta wrote, and returns the key in the memory of the previous one.
func readKeyDelta(in *wire.Reader, previous []byte) []byte {
	counts := int(in.Byte())
	shared := counts >> 4
	rest := counts & longCount
	if shared == longCount {
		shared += in.Upto(len(previous))
	}
	if rest == longCount {
		rest += in.Count()
	}
	if shared > len(previous) {
		in.Fail()
		return previous
	}
	return append(previous[:shared], in.Take(rest)...)
}

// partitionWithToken returns the whole key of u.partition, valid until the next call.
func (u *unpacker) partitionWithToken() []byte {
	var noToken [keyframe.TokenLen]byte
	u.key = append(append(u.key[:0], noToken[:]...), u.partition...)
	if u.table != nil && !u.keys.SetToken(u.table, u.key) {
		u.in.Fail()
	}
	return u.key
}

// readValues reads what packer.putValues wrote, and returns the body, valid until the next call.
func (u *unpacker) readValues() []byte {
	in := &u.in
	if len(u.shape.Head) == 0 {
		in.Fail()
	}
	body := append(u.body[:0], u.shape.Head...)
	for i, header := range u.shape.Cells {
		body = append(body, byte(header))
		switch {
		case header.IsFixedWord():
			body = binary.LittleEndian.AppendUint64(body, readWord(in))
		case header.IsBytes():
			body = appendText(body, in, &u.recent[i])
		case !header.IsNull():
			body = binary.AppendUvarint(body, in.Uvarint())
		}
	}
	u.body = body
	return body
}

// readWord reads what packer.putWord wrote.
func readWord(in *wire.Reader) uint64 {
	n := in.Varint()
	if places := uint8(n & notDecimal); places != notDecimal {
		return decimalWord(n>>placesBits, places)
	}
	return in.Uint64()
}

// appendText reads what packer.putText wrote, and appends the text with its length.
func appendText(body []byte, in *wire.Reader, recent *recentTexts) []byte {
	var number [8]byte
	n := in.Upto(in.Len() + recentCount)
	if n < recentCount {
		binary.LittleEndian.PutUint64(number[:], recent.texts[n])
		if number[0] == 0 {
			in.Fail()
		}
		return append(body, number[:1+number[0]]...)
	}
	text := in.Take(n - recentCount)
	if len(text) > 0 && len(text) <= maxRecentText {
		number[0] = byte(len(text))
		copy(number[1:], text)
		recent.add(binary.LittleEndian.Uint64(number[:]))
	}
	return wire.AppendBytes(body, text)
}
