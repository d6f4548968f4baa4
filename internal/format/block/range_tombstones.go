package block

import (
	"github.com/ringstone/ringstone/internal/base/row"
)

// RangeTombstoneBuilder gathers the range tombstones of one block. They must be added in order,
// and must not overlap.
type RangeTombstoneBuilder struct {
	starts, ends    list // an end omits the partition key or route that it shares with its start
	time, skew      []int64
	extents, owners []uint64
	w               writer
}

// Add appends a range tombstone.
func (b *RangeTombstoneBuilder) Add(tombstone row.RangeTombstone) {
	b.starts.add(tombstone.Lo)
	b.ends.add(tombstone.Hi[tombstone.PrefixLen:])
	b.time = append(b.time, tombstone.Time)
	b.skew = append(b.skew, tombstone.Wall-tombstone.Time)
	b.extents = append(b.extents, uint64(tombstone.Extent))
	b.owners = append(b.owners, uint64(tombstone.PrefixLen))
}

// Len returns the number of range tombstones.
func (b *RangeTombstoneBuilder) Len() int { return len(b.time) }

// Weight returns about how many bytes the block would take.
func (b *RangeTombstoneBuilder) Weight() int {
	return len(b.starts.data) + len(b.ends.data) + 6*b.Len()
}

// First returns the first range tombstone's lower bound.
func (b *RangeTombstoneBuilder) First() []byte { return b.starts.at(0) }

// Reset empties b.
func (b *RangeTombstoneBuilder) Reset() {
	b.starts.reset()
	b.ends.reset()
	b.time = b.time[:0]
	b.skew = b.skew[:0]
	b.extents = b.extents[:0]
	b.owners = b.owners[:0]
}

// Encode appends the block to dst.
func (b *RangeTombstoneBuilder) Encode(dst []byte) []byte {
	b.w.reset()
	b.w.count(b.Len())
	b.w.putKeys(b.starts, nil)
	b.w.putTexts(b.ends, codedList{}, nil)
	putInts(&b.w, b.time)
	putInts(&b.w, b.skew)
	putInts(&b.w, b.extents)
	putInts(&b.w, b.owners)
	return b.w.finish(dst)
}

// RangeTombstones reads a block of range tombstones in place.
type RangeTombstones struct {
	Len int

	page                        page
	starts                      keys
	ends                        values
	time, skew, extents, owners ints
	lo, hi, scratch             []byte
}

// Open points b at a page and reports whether it is well formed.
func (b *RangeTombstones) Open(data []byte) bool {
	r := reader{bounds: b.page.bounds}
	if !r.open(data, 0) {
		return false
	}
	b.page.data = data
	b.Len = r.count(MaxRows)
	b.starts.read(&r, b.Len)
	b.ends.readTexts(&r, b.Len)
	b.time.read(&r, b.Len)
	b.skew.read(&r, b.Len)
	b.extents.read(&r, b.Len)
	b.owners.read(&r, b.Len)
	b.page.bounds = r.bounds
	return r.done() && b.Len > 0
}

// Search returns the first range tombstone that starts at or above key, or Len. It reports false
// if the block is malformed.
func (b *RangeTombstones) Search(key []byte) (int, bool) {
	i, _, ok := b.starts.search(&b.page, key, 0, b.Len, b.Len, &b.scratch)
	return i, ok
}

// At returns range tombstone i, whose bounds are valid until the next call, and whether it is
// well formed.
func (b *RangeTombstones) At(i int) (row.RangeTombstone, bool) {
	var ok bool
	owner := b.owners.at(b.page.data, i)
	extent := b.extents.at(b.page.data, i)
	b.lo, ok = b.starts.appendTo(b.lo[:0], &b.page, i)
	if !ok || owner > uint64(len(b.lo)) || extent > uint64(row.OfRoute) {
		return row.RangeTombstone{}, false
	}
	b.hi, ok = b.ends.appendText(append(b.hi[:0], b.lo[:owner]...), &b.page, i)
	tombstone := row.RangeTombstone{
		Range:     row.Range{Lo: b.lo, Hi: b.hi},
		Time:      int64(b.time.at(b.page.data, i)),
		Extent:    row.Extent(extent),
		PrefixLen: int(owner),
	}
	tombstone.Wall = tombstone.Time + int64(b.skew.at(b.page.data, i))
	return tombstone, ok && !tombstone.Empty()
}
