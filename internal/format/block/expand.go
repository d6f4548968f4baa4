package block

import "math"

// Expander rewrites a block of rows with its FSST text decoded, for the block cache. The result
// is about twice the size, and its strings can be read in place. The zero value is ready.
type Expander struct {
	w    writer
	page []byte
}

// Expand returns b's page with every FSST vector made plain, valid until the next call. It
// reports false if b has no such vector, is malformed, or would exceed limit bytes.
func (e *Expander) Expand(b *Rows, limit int) ([]byte, bool) {
	b.ensureColumns()
	page, w := b.rest.page, &e.w
	if b.Bad || len(page) > limit {
		return nil, false
	}
	var start reader
	start.open(page)
	w.reset()
	copied := position{head: start.head, data: start.data}
	found := false
	valid := true
	copyTo := func(end position) {
		w.head = append(w.head, page[copied.head:end.head]...)
		w.data = append(w.data, page[copied.data:end.data]...)
	}
	expand := func(v *texts, present bool) {
		if !present || v.encoding != FSST {
			return
		}
		copyTo(v.from)
		w.byte(byte(Plain))
		w.putBuilt(v.size, math.MaxInt, func(dst []byte, i int) []byte {
			valid = valid && len(dst) <= limit
			if valid {
				dst, valid = v.appendTo(dst, i)
			}
			return dst
		})
		copied = v.to
		found = true
	}
	expand(&b.partitions.rests, b.partitions.long)
	expand(&b.clustering.rests, b.clustering.long)
	for i := range b.columns {
		expand(&b.columns[i].texts, b.columns[i].encoding == FSST)
	}
	copyTo(position{head: start.headEnd, data: len(page) - padding})
	e.page = w.finish(e.page[:0])
	return e.page, found && valid && len(e.page) <= limit
}
