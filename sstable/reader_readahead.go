package sstable

import (
	"github.com/ringstone/ringstone/internal/format/block"
)

// readahead reads consecutive pages with reads that double in size, up to maxReadahead. It
// bypasses the block cache.
type readahead struct {
	buffers
	offset uint64 // the file offset of the buffered bytes
	ahead  uint64 // extra bytes to fetch with the next read
}

const maxReadahead = 128 << 10

func (ra *readahead) reset() { ra.stored, ra.ahead = ra.stored[:0], 0 }

// page returns a page's payload, valid until the next call.
func (ra *readahead) page(r *Reader, h block.Handle, kind pageKind, reverse bool) ([]byte, error) {
	if err := r.checkHandle(h); err != nil {
		return nil, err
	}
	if end := h.Offset + h.Size; h.Offset < ra.offset || end > ra.offset+uint64(len(ra.stored)) {
		ra.offset = h.Offset
		if reverse {
			ra.offset -= min(ra.ahead, ra.offset)
		} else {
			end = min(end+ra.ahead, uint64(r.Size))
		}
		if err := r.readAt(resize(&ra.stored, int(end-ra.offset)), ra.offset); err != nil {
			ra.reset()
			return nil, err
		}
		ra.ahead = min(2*ra.ahead+h.Size, maxReadahead)
	}
	return r.verify(ra.stored[h.Offset-ra.offset:][:h.Size], h, kind, &ra.decompressed)
}
