package row

import (
	"encoding/binary"

	"github.com/ringstone/ringstone/internal/base/wire"
)

// This file decodes bodies into a ColumnBatch a column at a time, which takes under half the instructions
// that SetBody does for each row.

// Body is an encoded row, with the base stamp to decode it against.
type Body struct {
	Bytes []byte
	Base  Stamp
}

// unusual, in place of the offset of a body's next cell, leaves the body to SetBody.
const unusual = 1 << 31

// SetBodies is SetBody for each of the batch's rows.
func (b *ColumnBatch) SetBodies(bodies []Body) {
	var room [MaxRows]uint32
	next := room[:len(bodies)] // for each body, the offset of its next cell
	for i := range bodies {
		next[i] = b.setPutHead(i, &bodies[i])
	}
	// The usual body is a put that has a value in every column, so its cells' headers are known.
	var last uint32
	for c, column := range b.Layout.Columns {
		header := uint64(column.ID-last) << columnStep
		last = column.ID
		v := &b.Vectors[c]
		for i := range v.States[:len(bodies)] {
			v.States[i] = Live
		}
		if column.Form == Bytes {
			readTexts(v.Bytes, bodies, next, header)
		} else {
			readWords(v.Words, bodies, next, header)
		}
	}
	for i := range bodies {
		if body := &bodies[i]; int64(next[i]) != int64(len(body.Bytes)) {
			b.SetBody(i, body.Bytes, body.Base)
		}
	}
}

// setPutHead sets the flags and stamp of row i, if its body is a put's, and returns the offset of its first cell.
func (b *ColumnBatch) setPutHead(i int, body *Body) uint32 {
	switch body.Bytes[0] {
	case bodyMarker:
		b.setHead(i, Marked, body.Base)
		return 1
	case bodyMarker | bodyStamp:
		in := wire.NewReader(body.Bytes[1:])
		b.setHead(i, Marked, ReadStamp(&in, body.Base))
		return uint32(len(body.Bytes) - in.Len())
	}
	return unusual
}

// readWords reads a cell of each body. header is that of the cell without its form. If it takes more than a
// byte, no cell matches.
func readWords(words []uint64, bodies []Body, next []uint32, header uint64) {
	words = words[:len(next)]
	bodies = bodies[:len(next)]
	for i, at := range next {
		body := bodies[i].Bytes
		switch {
		case uint(at) >= uint(len(body)) || body[at] >= 0x80:
			next[i] = unusual
		case uint64(body[at]) == header+formFixed:
			words[i] = binary.LittleEndian.Uint64(body[at+1 : at+9])
			next[i] = at + 9
		case uint64(body[at]) == header+formVarint:
			zigzag, end := wire.UvarintAt(body, int(at)+1)
			words[i] = zigzag>>1 ^ -(zigzag & 1)
			next[i] = uint32(end)
		default:
			next[i] = unusual
		}
	}
}

// readTexts is readWords for a column of bytes.
func readTexts(texts [][]byte, bodies []Body, next []uint32, header uint64) {
	texts = texts[:len(next)]
	bodies = bodies[:len(next)]
	for i, at := range next {
		body := bodies[i].Bytes
		if uint(at) >= uint(len(body)) || body[at] >= 0x80 || uint64(body[at]) != header|formBytes {
			next[i] = unusual
			continue
		}
		size, start := wire.UvarintAt(body, int(at)+1)
		end := start + int(size)
		texts[i] = body[start:end:end]
		next[i] = uint32(end)
	}
}
