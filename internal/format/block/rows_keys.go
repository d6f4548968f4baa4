package block

import (
	"encoding/binary"
	"slices"

	"github.com/ringstone/ringstone/internal/base/row"
)

// maxBatchKeyBytes is the size of keys at which a batch is full, however few its rows.
const maxBatchKeyBytes = 64 << 10

// maxKeySize exceeds the length of any legal key, even with every byte escaped.
const maxKeySize = 320 << 10

// maxShortPrefix is the longest prefix of keys that is copied as one fixed-size block.
const maxShortPrefix = 32

// FillKeys decodes into an empty batch the keys of up to n rows, starting at row from and moving
// in direction dir, 1 or -1. It stops after a row whose spill is outside the block or holds
// references, so that a batch has at most one.
func (b *Rows) FillKeys(batch *row.ColumnBatch, from, n, dir int) {
	if b.Bad || n == 0 {
		return
	}
	if b.spilled() {
		for k := range n {
			if b.flagsOf(from+k*dir)&(external|referring) != 0 {
				n = k + 1
				break
			}
		}
	}
	clustering := b.clustering
	if clustering.allEmpty() && b.partitionCount() == b.Len {
		b.addPartitionKeys(batch, from, n, dir)
		return
	}
	b.prefetchNumbers(clustering, from)
	heads := b.numbers[:n]
	clustering.heads.unpack(heads, b.page.data, from, dir)
	p := b.partitionOf(from)
	for i := from; batch.Len < n && len(batch.Keys) < maxBatchKeyBytes && !b.Bad; p += dir {
		if p < 0 || p >= b.partitionCount() {
			b.Bad = true
			return
		}
		lo, hi := b.rowsOf(p)
		if i < lo || i >= hi {
			b.Bad = true
			return
		}
		count := hi - i
		if dir < 0 {
			count = i - lo + 1
		}
		count = min(count, n-batch.Len)
		partition := b.partitionKey(p)
		if b.hasShortKeys(partition) {
			b.addShortKeys(batch, partition, heads[batch.Len:][:count])
		} else {
			count = b.addKeys(batch, partition, i, count, dir)
		}
		i += count * dir
		if i >= lo && i < hi {
			return // the batch filled up inside this partition
		}
	}
}

// hasShortKeys reports whether a partition's keys are a short prefix and a head, and of one length.
func (b *Rows) hasShortKeys(partition []byte) bool {
	v := b.clustering
	return !v.long() && v.shorts.constant() && v.shorts.base <= 8 && len(partition)+v.prefixLen() <= maxShortPrefix
}

// addShortKeys appends a key for each clustering head, in a partition that hasShortKeys. Each is a
// copy of fixed size and an 8-byte head, whose excess the next key overwrites.
func (b *Rows) addShortKeys(batch *row.ColumnBatch, partition []byte, heads []uint64) {
	v := b.clustering
	var prefix [maxShortPrefix]byte
	shared := copy(prefix[:], partition)
	shared += copy(prefix[shared:], v.prefix(b.page.data))
	size := shared + int(v.shorts.base)
	at := len(batch.Keys)
	keys := slices.Grow(batch.Keys, len(heads)*size+maxShortPrefix+8)
	keys = keys[:cap(keys)]
	ends := batch.Ends[batch.Len+1:][:len(heads)]
	partitionLens := batch.PartitionLen[batch.Len:][:len(heads)]
	for k, head := range heads {
		key := (*[maxShortPrefix + 8]byte)(keys[at:])
		*(*[maxShortPrefix]byte)(key[:]) = prefix
		binary.BigEndian.PutUint64(key[shared:], head)
		at += size
		ends[k] = uint32(at)
		partitionLens[k] = uint32(len(partition))
	}
	batch.Keys = keys[:at]
	batch.Len += len(heads)
}

// addKeys appends the keys of up to count rows of one partition, and returns how many.
func (b *Rows) addKeys(batch *row.ColumnBatch, partition []byte, from, count, dir int) (added int) {
	for ; added < count && len(batch.Keys) < maxBatchKeyBytes && !b.Bad; added++ {
		keys, ok := b.clustering.appendTo(append(batch.Keys, partition...), &b.page, from+added*dir)
		b.Bad = !ok || len(keys)-len(batch.Keys) > maxKeySize
		batch.Keys = keys
		batch.PartitionLen[batch.Len] = uint32(len(partition))
		batch.Len++
		batch.Ends[batch.Len] = uint32(len(keys))
	}
	return added
}

// addPartitionKeys is FillKeys for a block in which each row is a partition with no clustering key.
func (b *Rows) addPartitionKeys(batch *row.ColumnBatch, from, n, dir int) {
	v := &b.header.partitions
	data := b.page.data
	b.rests = slices.Grow(b.rests[:0], n)[:n]
	b.scratch = b.scratch[:0]
	if !v.long() {
		clear(b.rests)
	} else if !v.rests.unpackTexts(b.rests, &b.page, from, dir, &b.scratch) {
		b.Bad = true
		return
	}
	heads := b.numbers[:n]
	v.heads.unpack(heads, data, from, dir)
	if v.prefixLen() <= 8 && v.shorts.always(8) {
		b.addWholeHeads(batch, heads)
		return
	}
	for k := 0; k < n && len(batch.Keys) < maxBatchKeyBytes && !b.Bad; k++ {
		short := int(v.shorts.at(data, from+k*dir))
		b.Bad = short > 8
		keys := append(batch.Keys, v.prefix(data)...)
		keys = binary.BigEndian.AppendUint64(keys, heads[k])[:len(keys)+min(short, 8)]
		keys = append(keys, b.rests[k]...)
		batch.PartitionLen[k] = uint32(len(keys) - len(batch.Keys))
		batch.Ends[k+1] = uint32(len(keys))
		batch.Keys = keys
		batch.Len++
	}
}

// addWholeHeads is the end of addPartitionKeys for the usual keys: a short prefix, all eight bytes of a
// head, and the rest in b.rests.
func (b *Rows) addWholeHeads(batch *row.ColumnBatch, heads []uint64) {
	v := &b.header.partitions
	prefix, prefixLen := v.short.word, v.prefixLen()&15
	size := 0
	n := 0
	for ; n < len(heads) && size < maxBatchKeyBytes; n++ {
		keyLen := prefixLen + 8 + len(b.rests[n])
		size += keyLen
		batch.PartitionLen[n] = uint32(keyLen)
		batch.Ends[n+1] = uint32(size)
	}
	const slack = 24 // for the fixed stores of the last key
	keys := slices.Grow(batch.Keys, size+slack)[:size+slack]
	at := 0
	for k, rest := range b.rests[:n] {
		start := (*[slack]byte)(keys[at:])
		binary.BigEndian.PutUint64(start[:], prefix)
		binary.BigEndian.PutUint64(start[prefixLen:], heads[k])
		at += prefixLen + 8
		at += copy(keys[at:], rest)
	}
	batch.Keys = keys[:size]
	batch.Len = n
}
