package block

import (
	"encoding/binary"
	"slices"

	"github.com/ringstone/ringstone/internal/base/simd"
)

// Expander rewrites a block of rows with its FSST text decoded, for the block cache. The result
// is about twice the size, and its strings can be read in place. The zero value is ready.
type Expander struct {
	w          writer
	text, page []byte
}

// Expand returns b's page with every FSST vector made plain, valid until the next call. It
// reports false if b has no such vector, is malformed, or would exceed limit bytes. b must come
// from Open.
func (e *Expander) Expand(b *Rows, limit int) ([]byte, bool) {
	data := b.page.data
	if b.Bad || len(b.reader.compressed) == 0 || len(data) > limit {
		return nil, false
	}
	w := &e.w
	w.reset()
	_, sizeLen := binary.Uvarint(data)
	copied := position{head: sizeLen, data: b.reader.headEnd}
	copyTo := func(end position) {
		w.head = append(w.head, data[copied.head:end.head]...)
		w.data = append(w.data, data[copied.data:end.data]...)
	}
	for _, v := range b.reader.compressed {
		copyTo(v.from)
		w.offsets = slices.Grow(w.offsets[:0], int(v.size)+1)[:v.size+1]
		v.numbers.unpack(w.offsets, data, 0, 1)
		var ok bool
		e.text, ok = simd.Expand(e.text[:0], b.page.tables[v.slot], v.data.in(data), w.offsets)
		if !ok || len(w.data)+len(e.text) > limit {
			return nil, false
		}
		w.byte(byte(Plain))
		w.putStored(e.text)
		copied = v.to
	}
	copyTo(position{head: b.reader.headEnd, data: len(data) - padding})
	e.page = w.finish(e.page[:0])
	return e.page, len(e.page) <= limit
}
