package block

import "math"

// Expander rewrites blocks of rows with their coded text made plain. Such a block is
// about twice the size, and its strings need no work to read. The zero value is ready.
type Expander struct {
	w    writer
	page []byte
}

// Expand returns b's page with no coded vector, lent until the next call. It reports
// false if b has none or is bad, or if the page would exceed limit bytes.
func (e *Expander) Expand(b *Rows, limit int) ([]byte, bool) {
	b.needColumns()
	page, w := b.rest.page, &e.w
	if b.Bad || len(page) > limit {
		return nil, false
	}
	var start reader
	start.open(page)
	w.reset()
	copied := place{start.head, start.data}
	found := false
	sound := true
	copyTo := func(end place) {
		w.head = append(w.head, page[copied.head:end.head]...)
		w.data = append(w.data, page[copied.data:end.data]...)
	}
	expand := func(v *texts, present bool) {
		if !present || v.encoding != Coded {
			return
		}
		copyTo(v.from)
		w.byte(byte(Plain))
		w.putBuilt(v.size, math.MaxInt, func(dst []byte, i int) []byte {
			if sound = sound && len(dst) <= limit; sound {
				dst, sound = v.appendTo(dst, i)
			}
			return dst
		})
		copied, found = v.to, true
	}
	expand(&b.partitions.rests, b.partitions.long)
	expand(&b.clustering.rests, b.clustering.long)
	for i := range b.columns {
		expand(&b.columns[i].texts, b.columns[i].encoding == Coded)
	}
	copyTo(place{start.headEnd, len(page) - padding})
	e.page = w.finish(e.page[:0])
	return e.page, found && sound && len(e.page) <= limit
}
