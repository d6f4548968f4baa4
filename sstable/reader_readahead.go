package sstable

import (
	"github.com/ringstone/ringstone/internal/format/block"
)

// window reads pages that lie one after another, ever more at a time. It knows nothing of the cache.
type window struct {
	buffers
	offset uint64 // of stored
	ahead  uint64 // grows with each read
}

const longestReadahead = 128 << 10

func (w *window) reset() { w.stored, w.ahead = w.stored[:0], 0 }

// page returns a page's payload, lent until the next call.
func (w *window) page(r *Reader, h block.Handle, kind pageKind, reverse bool) ([]byte, error) {
	if err := r.checkHandle(h); err != nil {
		return nil, err
	}
	if end := h.Offset + h.Size; h.Offset < w.offset || end > w.offset+uint64(len(w.stored)) {
		w.offset = h.Offset
		if reverse {
			w.offset -= min(w.ahead, w.offset)
		} else {
			end = min(end+w.ahead, uint64(r.Size))
		}
		if err := r.readAt(resize(&w.stored, int(end-w.offset)), w.offset); err != nil {
			w.reset()
			return nil, err
		}
		w.ahead = min(2*w.ahead+h.Size, longestReadahead)
	}
	return r.verify(w.stored[h.Offset-w.offset:][:h.Size], h, kind, &w.inflated)
}
