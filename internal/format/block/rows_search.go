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

// SearchClustering returns the first of rows [from, to) whose clustering key is at least key, or to.
func (b *Rows) SearchClustering(key []byte, from, to int) int {
	v := b.clustering
	if len(key) == 0 {
		return from
	}
	if v.prefixLen() > 0 && key[0] > byte(v.short.word>>56) { // as is the bound at a partition's end
		return to
	}
	i, _, ok := v.search(&b.page, key, from, to, b.Len, &b.scratch)
	b.Bad = b.Bad || !ok
	return i
}

// Find returns the row with the given keys, if the block has it, and prefetches its cells.
func (b *Rows) Find(partition, clustering []byte) (int, bool) {
	p, found := b.findPartition(partition, b.partitionCount() == b.Len)
	if !found {
		return 0, false
	}
	from, to := b.rowsOf(p)
	if len(clustering) == 0 && b.clustering.allEmpty() {
		return from, true
	}
	return b.findKey(b.clustering, clustering, from, to, b.Len, true)
}

// Prefetch prefetches what Find and the decoding of its row will read first, without waiting for it.
func (b *Rows) Prefetch(partition, clustering []byte) {
	v, key := &b.header.partitions, partition
	from, to := 0, b.Len
	if b.partitionCount() < b.Len {
		p, found := b.findPartition(partition, false)
		if !found {
			return
		}
		v, key = b.clustering, clustering
		from, to = b.rowsOf(p)
	}
	if head, ok := v.short.Head(key); ok && from < to {
		b.prefetchNumbers(v, v.guess(b.page.data, head, from, to, b.Len))
	}
}

// findPartition returns the partition with the given key, if the block has it. isRow is as for findKey.
func (b *Rows) findPartition(key []byte, isRow bool) (int, bool) {
	v := &b.header.partitions
	if v.shorts.always(0) && !v.long() { // the one partition is all prefix
		return 0, !b.Bad && bytes.Equal(v.prefix(b.page.data), key)
	}
	return b.findKey(v, key, 0, b.partitionCount(), b.partitionCount(), isRow)
}

// findKey returns the index of key among [from, to) of the n keys of v, if it is there.
//
// isRow says that the index is that of a row which will be read. Its cells lie in as many CPU cache
// lines as it has columns, so they are prefetched as soon as their place can be guessed: the
// misses then overlap with each other, and with those of the search.
func (b *Rows) findKey(v *keys, key []byte, from, to, n int, isRow bool) (int, bool) {
	data := b.page.data
	if from >= to {
		return 0, false
	}
	if head, ok := v.short.Head(key); ok {
		guess := v.guess(data, head, from, to, n)
		if isRow {
			b.prefetchNumbers(v, guess)
		}
		i, found := v.heads.find(data, head, from, to, guess)
		if !found {
			return 0, false
		}
		if isRow && b.header.holdsText {
			b.prefetchText(v, i)
		}
		if equal, ok := v.equal(&b.page, i, key, &b.scratch); equal && ok {
			return i, true
		}
	}
	i, equal, ok := v.search(&b.page, key, from, to, n, &b.scratch)
	b.Bad = b.Bad || !ok
	return i, equal
}

// maxPrefetchedColumns bounds the columns that are prefetched. A processor can wait for only a
// dozen or two of cache lines at once.
const maxPrefetchedColumns = 12

// prefetchNumbers prefetches element i of the packed vectors: those of the keys v, and of the cells.
func (b *Rows) prefetchNumbers(v *keys, i int) {
	var places [2 + maxPrefetchedColumns]uint32
	places[0] = v.heads.place(i)
	places[1] = v.rests.numbers.place(i)
	columns := b.columns[:min(len(b.columns), maxPrefetchedColumns)]
	for c := range columns {
		places[2+c] = columns[c].values.numbers.place(i)
	}
	simd.PrefetchAt(b.page.data, places[:2+len(columns)])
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
	token := row.Abbreviate(key)
	if b.Bad || token < b.header.firstToken {
		return 0
	}
	if token > b.header.lastToken {
		return b.Len
	}
	// No partition key is a prefix of another, so key can lie inside only the
	// last partition that is not above it.
	p, equal := b.searchPartitions(key)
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
		return b.SearchClustering(clustering, from, to)
	}
	return to
}

// Within returns the rows [from, to) whose keys lie in r. Both bounds of r must start with
// partition.
func (b *Rows) Within(partition []byte, r row.Range) (from, to int) {
	if b.Bad {
		return 0, 0
	}
	p, found := b.findPartition(partition, false)
	if !found {
		p, _ = b.searchPartitions(partition)
		if p < b.partitionCount() {
			from, _ = b.rowsOf(p)
			return from, from
		}
		return b.Len, b.Len
	}
	b.partition = append(b.partition[:0], partition...)
	b.cached = p
	from, to = b.rowsOf(p)
	from = b.SearchClustering(r.Lo[len(partition):], from, to)
	return from, b.SearchClustering(r.Hi[len(partition):], from, to)
}
