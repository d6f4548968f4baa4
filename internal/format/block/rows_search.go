package block

import (
	"bytes"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/simd"
)

// searchPartitions returns the first partition whose key is at least key, and whether it is equal.
func (b *Rows) searchPartitions(key []byte) (int, bool) {
	n := b.partitionCount()
	p, equal, ok := b.header.partitions.search(&b.page, key, 0, n, n, &b.scratch)
	b.Bad = b.Bad || !ok
	return p, equal
}

// searchClustering returns the first of rows [from, to) whose clustering key is at least key, or to.
func (b *Rows) searchClustering(key []byte, from, to int) int {
	if len(key) == 0 {
		return from
	}
	i, _, ok := b.header.clustering.search(&b.page, key, from, to, b.Len, &b.scratch)
	b.Bad = b.Bad || !ok
	return i
}

// Find returns the row with the given keys, if the block has it, and prefetches its cells.
func (b *Rows) Find(partition, clustering []byte) (int, bool) {
	if b.Bad {
		return 0, false
	}
	h := b.header
	if b.partitionCount() == b.Len {
		// Each partition has one row, so the partition key decides which.
		i, found := b.findRow(&h.partitions, partition, 0, b.Len)
		if !found {
			return 0, false
		}
		from, to := b.rowsOf(i)
		i, found, ok := h.clustering.search(&b.page, clustering, from, to, b.Len, &b.scratch)
		b.Bad = b.Bad || !ok
		return i, found
	}
	p, found := b.searchPartitions(partition)
	if !found {
		return 0, false
	}
	from, to := b.rowsOf(p)
	return b.findRow(&h.clustering, clustering, from, to)
}

// findRow is keys.search for a vector with a key for each row. A row's cells lie in as many CPU cache
// lines as it has columns, so they are prefetched as soon as their place can be guessed: the
// misses then overlap with each other, and with those of the search.
func (b *Rows) findRow(v *keys, key []byte, from, to int) (int, bool) {
	data := b.page.data
	head, suffix, order := CutPrefix(key, v.prefix.in(data))
	if order != 0 || from >= to {
		return 0, false
	}
	guess := v.guess(data, head, from, to, b.Len)
	b.prefetchNumbers(v, guess)
	i := v.heads.search(data, head, from, to, guess)
	if i == to {
		return 0, false
	}
	if b.header.holdsText {
		b.prefetchText(v, i)
	}
	i, found, ok := v.breakTie(&b.page, head, suffix, i, to, &b.scratch)
	b.Bad = b.Bad || !ok
	return i, found
}

// maxPrefetchedColumns bounds the columns that are prefetched. A processor can wait for only a
// dozen or two of cache lines at once.
const maxPrefetchedColumns = 12

// prefetchNumbers prefetches element i of the packed vectors: those of the keys v, and of the cells.
func (b *Rows) prefetchNumbers(v *keys, i int) {
	var room [3 + 2*maxPrefetchedColumns]uint32
	places := append(room[:0], v.heads.place(i), v.rests.numbers.place(i), b.header.time.place(i))
	columns := b.columns[:min(len(b.columns), maxPrefetchedColumns)]
	for c := range columns {
		values := &columns[c].values
		if values.encoding == Dictionary {
			places = append(places, values.codes.place(i), values.data.from)
		} else {
			places = append(places, values.numbers.place(i))
		}
	}
	simd.PrefetchAt(b.page.data, places)
}

// prefetchText prefetches the strings of row i, which takes their offsets: the rest of its key in v,
// and its cells.
func (b *Rows) prefetchText(v *keys, i int) {
	const lineSize = 64
	var room [1 + 2*maxPrefetchedColumns]uint32
	data := b.page.data
	places := room[:0]
	if v.rests.liesEndToEnd() {
		places = append(places, v.rests.data.from+uint32(v.rests.numbers.at(data, i)))
	}
	columns := b.columns[:min(len(b.columns), maxPrefetchedColumns)]
	for c := range columns {
		if values := &columns[c].values; values.liesEndToEnd() {
			start := values.data.from + uint32(values.numbers.at(data, i))
			places = append(places, start, start+lineSize-1)
		}
	}
	simd.PrefetchAt(data, places)
}

// Seek returns the first row whose key is at least key, or Len.
func (b *Rows) Seek(key []byte) int {
	if b.Bad {
		return 0
	}
	// No partition key is a prefix of another, so key can lie inside only the
	// last partition that is not above it.
	p, equal := b.searchPartitions(key)
	if p == b.partitionCount() && !bytes.HasPrefix(key, b.header.partitions.prefix.in(b.page.data)) {
		return b.Len
	}
	if !equal {
		p--
		if p < 0 {
			return 0
		}
	}
	from, to := b.rowsOf(p)
	if equal {
		return from
	}
	if clustering, inside := bytes.CutPrefix(key, b.partitionKey(p)); inside {
		return b.searchClustering(clustering, from, to)
	}
	return to
}

// Within returns the rows [from, to) whose keys lie in r. Both bounds of r must start with
// partition.
func (b *Rows) Within(partition []byte, r row.Range) (from, to int) {
	if b.Bad {
		return 0, 0
	}
	p, equal := b.searchPartitions(partition)
	if !equal {
		if p < b.partitionCount() {
			from, _ = b.rowsOf(p)
			return from, from
		}
		return b.Len, b.Len
	}
	b.partition = append(b.partition[:0], partition...)
	b.cached = p
	from, to = b.rowsOf(p)
	from = b.searchClustering(r.Lo[len(partition):], from, to)
	return from, b.searchClustering(r.Hi[len(partition):], from, to)
}
