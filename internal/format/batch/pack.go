package batch

import (
	"encoding/binary"
	"math"

	"github.com/ringstone/ringstone/internal/base/keyframe"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/wire"
)

// The WAL holds a batch of small rows packed, in about a third of its bytes. Tokens are left out, a key
// is written as its difference from the one before, and a body that has the shape of an earlier one is
// written as its values alone. unpack.go is the inverse, and docs/format/log.md has the grammar.

const (
	// opSameShape, in the tag of a packed operation, says that only the body's values follow.
	opSameShape = 1 << extentShift

	// Only some batches are worth packing: those of several rows, which are small on average.
	minPackedRows    = 4
	maxPackedRowSize = 512
	// maxPackedSize bounds the operations that one record unpacks to.
	maxPackedSize = 16 << 20

	// longCount, as a half of a key's first byte, says that the rest of that count follows.
	longCount = 15

	// A word that is a short decimal is written as its digits, above its number of decimal places.
	placesBits = 3
	notDecimal = 1<<placesBits - 1
	maxDigits  = 1 << 40
)

var powersOfTen = [notDecimal]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6}

// decimalWord returns the bits of the double that some digits stand for. It defines the encoding: the
// packer writes digits only if this gives the word back.
func decimalWord(digits int64, places uint8) uint64 {
	return math.Float64bits(float64(digits) / powersOfTen[places])
}

// packer holds what the operations of a batch are packed against.
type packer struct {
	packed                []byte
	partition, clustering []byte // those of the last operation; the partition key lacks its token
	shape                 row.Shape
	places                []uint8 // for each cell of shape, how many decimal places its words have needed
}

// Packed returns the operations in their packed form, or nil if that is not worthwhile. It is valid
// until b next changes.
func (b *Batch) Packed() []byte {
	small := len(b.data) <= min(b.rows*maxPackedRowSize, maxPackedSize)
	if b.rows < minPackedRows || !small || b.hasRangeTombstones {
		return nil
	}
	if b.packer == nil {
		b.packer = new(packer)
	}
	if !b.packer.pack(b.data) || len(b.packer.packed) >= len(b.data) {
		return nil
	}
	return b.packer.packed
}

// pack sets p.packed from writes to rows, and reports whether they can be packed.
func (p *packer) pack(ops []byte) bool {
	p.partition = nil
	p.clustering = nil
	p.shape.Reset()
	out := p.packed[:0]
	for op := NewReader(ops, row.Pending); op.Next(); {
		tagAt := len(out)
		out = append(out, op.tag)
		if op.tag&opNewTable != 0 {
			out = binary.AppendUvarint(out, uint64(op.Table))
		}
		if op.tag&opSamePartition == 0 {
			if len(op.Partition) < keyframe.TokenLen || keyframe.Token(op.Partition) == math.MaxInt64 {
				return false // after the greatest token a key is framed differently
			}
			out = appendKeyDelta(out, op.Partition[keyframe.TokenLen:], p.partition)
			p.partition = op.Partition[keyframe.TokenLen:]
		}
		out = appendKeyDelta(out, op.Clustering, p.clustering)
		p.clustering = op.Clustering

		if withValues, ok := p.appendValues(out, op.Body); ok {
			out = withValues
			out[tagAt] |= opSameShape
			continue
		}
		out = wire.AppendBytes(out, op.Body)
		p.shape.Set(op.Body)
		p.places = append(p.places[:0], make([]uint8, len(p.shape.Cells))...)
	}
	p.packed = out
	return true
}

// appendKeyDelta appends how many bytes key shares with the previous one, and the rest of it.
func appendKeyDelta(dst, key, previous []byte) []byte {
	shared := wire.CommonPrefix(key, previous)
	rest := key[shared:]
	dst = append(dst, byte(min(shared, longCount)<<4|min(len(rest), longCount)))
	if shared >= longCount {
		dst = wire.AppendCount(dst, shared-longCount)
	}
	if len(rest) >= longCount {
		dst = wire.AppendCount(dst, len(rest)-longCount)
	}
	return append(dst, rest...)
}

// appendValues appends the values of a well-formed body, and reports whether it has p.shape.
func (p *packer) appendValues(dst, body []byte) ([]byte, bool) {
	at := len(p.shape.Head)
	if at == 0 || len(body) < at || string(body[:at]) != string(p.shape.Head) {
		return nil, false
	}
	for i, header := range p.shape.Cells {
		if at == len(body) || body[at] != byte(header) {
			return nil, false
		}
		at++
		end := header.ValueEnd(body, at)
		if header.IsFixedWord() {
			dst = appendWord(dst, binary.LittleEndian.Uint64(body[at:end]), &p.places[i])
		} else {
			dst = append(dst, body[at:end]...)
		}
		at = end
	}
	return dst, at == len(body)
}

// appendWord appends a word, as a decimal if it is a double with at least *places places and at most six.
// It raises *places as it searches, so a column of other words soon costs no search.
func appendWord(dst []byte, word uint64, places *uint8) []byte {
	for ; *places < notDecimal; *places++ {
		scaled := math.Float64frombits(word) * powersOfTen[*places]
		digits := int64(scaled + math.Copysign(0.5, scaled))
		if -maxDigits < scaled && scaled < maxDigits && decimalWord(digits, *places) == word {
			return binary.AppendVarint(dst, digits<<placesBits|int64(*places))
		}
	}
	return binary.LittleEndian.AppendUint64(binary.AppendVarint(dst, notDecimal), word)
}
