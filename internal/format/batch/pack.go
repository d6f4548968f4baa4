package batch

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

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

	// A short text that a column has had lately, such as a status, is written as its place among those.
	recentCount   = 8
	maxRecentText = 7
)

var powersOfTen = [notDecimal]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6}

// decimalWord returns the bits of the double that some digits stand for. It defines the encoding: the
// packer writes digits only if this gives the word back.
func decimalWord(digits int64, places uint8) uint64 {
	return math.Float64bits(float64(digits) / powersOfTen[places])
}

// packer holds what the operations of a batch are packed against. It reads and writes by offset, and a word
// at a time, so both of its buffers have slack after their ends.
type packer struct {
	ops, out              []byte
	partition, clustering span // those of the last operation; the partition key lacks its token
	shape                 row.Shape
	columns               []packedColumn // for each cell of shape
}

const slack = 16

// span is a part of packer.ops.
type span struct{ start, end int }

// packedColumn is what the values of one cell of a shape are packed against.
type packedColumn struct {
	places uint8 // how many decimal places its words have needed
	recentTexts
}

// recentTexts is the last few short texts that a column has had written out. Each is a number: its length in
// the low byte, and then its bytes.
type recentTexts struct {
	texts [recentCount]uint64
	count uint // that have been added
}

func (r *recentTexts) add(text uint64) {
	r.texts[r.count%recentCount] = text
	r.count++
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
	b.data = slices.Grow(b.data, slack)
	size, ok := b.packer.pack(b.data)
	if !ok || size >= len(b.data) {
		return nil
	}
	return b.packer.out[:size]
}

// pack packs well-formed writes to rows into p.out, and returns their size, unless they cannot be packed.
func (p *packer) pack(ops []byte) (size int, ok bool) {
	const maxGrowth = 2 // no operation, of which the least has three bytes, grows by more than this factor
	p.ops = ops[:len(ops)+slack]
	p.out = slices.Grow(p.out[:0], maxGrowth*len(p.ops))[:maxGrowth*len(p.ops)]
	p.partition = span{}
	p.clustering = span{}
	p.shape.Reset()
	for at := 0; at < len(ops); {
		tag := ops[at]
		tagAt := size
		at++
		size++
		if tag&opNewTable != 0 {
			var table uint64
			table, at = wire.UvarintAt(ops, at)
			size = wire.PutUvarint(p.out, size, table)
		}
		if tag&opSamePartition == 0 {
			key := fieldAt(ops, at)
			if key.end-key.start < keyframe.TokenLen || binary.LittleEndian.Uint64(ops[key.start:]) == math.MaxUint64 {
				return 0, false // after the greatest token a key is framed differently
			}
			key.start += keyframe.TokenLen
			size = p.putKeyDelta(size, key, &p.partition)
			at = key.end
		}
		clustering := fieldAt(ops, at)
		size = p.putKeyDelta(size, clustering, &p.clustering)
		body := fieldAt(ops, clustering.end)
		if end, sameShape := p.putValues(size, body); sameShape {
			size = end
			tag |= opSameShape
		} else {
			size += copy(p.out[size:], ops[clustering.end:body.end])
			p.shape.Set(ops[body.start:body.end])
			p.columns = append(p.columns[:0], make([]packedColumn, len(p.shape.Cells))...)
		}
		p.out[tagAt] = tag
		at = body.end
	}
	return size, true
}

// fieldAt returns the bytes that follow the length at an offset of ops.
func fieldAt(ops []byte, at int) span {
	length, start := wire.UvarintAt(ops, at)
	return span{start: start, end: start + int(length)}
}

// Each of the methods that follow writes at an offset of p.out, and returns the end of what it has written.

// putBytes copies a span.
func (p *packer) putBytes(at int, s span) int {
	if s.end-s.start <= slack {
		*(*[slack]byte)(p.out[at:]) = [slack]byte(p.ops[s.start:])
		return at + s.end - s.start
	}
	return at + copy(p.out[at:], p.ops[s.start:s.end])
}

// putKeyDelta writes how many bytes key shares with *previous, and the rest of it. It then sets *previous.
func (p *packer) putKeyDelta(at int, key span, previous *span) int {
	ops := p.ops
	limit := min(key.end-key.start, previous.end-previous.start)
	shared := 0
	for ; shared < limit; shared += 8 {
		differ := binary.LittleEndian.Uint64(ops[key.start+shared:]) ^ binary.LittleEndian.Uint64(ops[previous.start+shared:])
		if differ != 0 {
			shared += bits.TrailingZeros64(differ) / 8
			break
		}
	}
	shared = min(shared, limit)
	*previous = key
	key.start += shared
	rest := key.end - key.start

	p.out[at] = byte(min(shared, longCount)<<4 | min(rest, longCount))
	at++
	if shared >= longCount {
		at = wire.PutUvarint(p.out, at, uint64(shared-longCount))
	}
	if rest >= longCount {
		at = wire.PutUvarint(p.out, at, uint64(rest-longCount))
	}
	return p.putBytes(at, key)
}

// putValues writes the values of a body, and reports whether it has p.shape.
func (p *packer) putValues(at int, body span) (end int, sameShape bool) {
	head := p.shape.Head
	from := body.start + len(head)
	if len(head) == 0 || from > body.end || p.ops[body.start] != head[0] {
		return 0, false
	}
	if len(head) > 1 && !bytes.Equal(p.ops[body.start:from], head) {
		return 0, false
	}
	for i, header := range p.shape.Cells {
		if from == body.end || p.ops[from] != byte(header) {
			return 0, false
		}
		from++
		switch {
		case header.IsFixedWord():
			at = p.putWord(at, binary.LittleEndian.Uint64(p.ops[from:]), &p.columns[i])
			from += 8
		case header.IsBytes():
			text := fieldAt(p.ops, from)
			at = p.putText(at, text, &p.columns[i])
			from = text.end
		case !header.IsNull():
			var n uint64
			n, from = wire.UvarintAt(p.ops, from)
			at = wire.PutUvarint(p.out, at, n)
		}
	}
	return at, from == body.end
}

// putWord writes a word, as a decimal if it is a double with at least the column's places and at most six.
// It raises those as it searches, so a column of other words soon costs no search.
func (p *packer) putWord(at int, word uint64, column *packedColumn) int {
	for places := column.places; places < notDecimal; places++ {
		// Adding this rounds a number to a whole one, which is then in the low bits of the sum.
		const rounder = 3 << 51
		sum := math.Float64frombits(word)*powersOfTen[places] + rounder
		digits := int64(math.Float64bits(sum) - math.Float64bits(rounder))
		if uint64(digits+maxDigits) < 2*maxDigits && decimalWord(digits, places) == word {
			column.places = places
			n := digits<<placesBits | int64(places)
			return wire.PutUvarint(p.out, at, uint64(n<<1^n>>63))
		}
	}
	column.places = notDecimal
	p.out[at] = 2 * notDecimal // as a varint
	binary.LittleEndian.PutUint64(p.out[at+1:], word)
	return at + 9
}

// putText writes which of the column's recent texts this is, or else its length and its bytes.
func (p *packer) putText(at int, text span, column *packedColumn) int {
	length := text.end - text.start
	if length > 0 && length <= maxRecentText {
		withLength := binary.LittleEndian.Uint64(p.ops[text.start:])<<8 | uint64(length)
		number := withLength & (math.MaxUint64 >> (56 - 8*uint(length)))
		for slot, recent := range &column.texts {
			if recent == number {
				p.out[at] = byte(slot)
				return at + 1
			}
		}
		column.add(number)
	}
	return p.putBytes(wire.PutUvarint(p.out, at, uint64(length+recentCount)), text)
}
