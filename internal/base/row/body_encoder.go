package row

import (
	"encoding/binary"
	"slices"

	"github.com/ringstone/ringstone/internal/base/wire"
	"github.com/ringstone/ringstone/keycodec"
)

// BodyEncoder encodes the cells of a put. It is compiled once for a set of columns, so a row costs only
// its values. It is immutable, and safe for concurrent use.
type BodyEncoder struct {
	cells []encodedCell
	texts []int // the indexes of the values that are bytes
}

// encodedCell is one column of a BodyEncoder.
type encodedCell struct {
	index   int    // of its value
	header  uint64 // without the form
	isBytes bool
}

// maxCellOverhead bounds what a cell takes besides the bytes of its value: a header, and a word or a length.
const maxCellOverhead = 2 * binary.MaxVarintLen64

// NewBodyEncoder returns the encoder of some columns, which must be in order of ID.
func NewBodyEncoder(columns []Output) *BodyEncoder {
	e := new(BodyEncoder)
	var last uint32
	for _, c := range columns {
		e.cells = append(e.cells, encodedCell{index: c.Index, header: uint64(c.ID-last) << columnStep, isBytes: c.Form == Bytes})
		if c.Form == Bytes {
			e.texts = append(e.texts, c.Index)
		}
		last = c.ID
	}
	return e
}

// Cells returns how many cells e writes.
func (e *BodyEncoder) Cells() int { return len(e.cells) }

// ValueSize returns the size of those of the cells' values that are bytes.
func (e *BodyEncoder) ValueSize(values []keycodec.Value) (size int) {
	for _, i := range e.texts {
		size += len(values[i].Bytes())
	}
	return size
}

// Append appends the cells to a body's head, as AppendWord, AppendBytes and AppendNull would. The values
// must be valid, and valueSize their ValueSize.
func (e *BodyEncoder) Append(head []byte, values []keycodec.Value, valueSize int) []byte {
	at := len(head)
	body := slices.Grow(head, valueSize+maxCellOverhead*len(e.cells))
	body = body[:cap(body)]
	for i := range e.cells {
		c := &e.cells[i]
		v := &values[c.index]
		switch word := v.Word(); {
		case v.IsNull():
			at = wire.PutUvarint(body, at, c.header+formDeleted)
		case c.isBytes:
			at = wire.PutUvarint(body, at, c.header+formBytes)
			at = wire.PutUvarint(body, at, uint64(len(v.Bytes())))
			at += copy(body[at:], v.Bytes())
		case isShortWord(word):
			at = wire.PutUvarint(body, at, c.header+formVarint)
			at = wire.PutUvarint(body, at, word<<1^uint64(int64(word)>>63))
		default:
			at = wire.PutUvarint(body, at, c.header+formFixed)
			binary.LittleEndian.PutUint64(body[at:], word)
			at += 8
		}
	}
	return body[:at]
}
