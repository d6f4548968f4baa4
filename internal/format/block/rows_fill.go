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

// FillKeys decodes into an empty batch the keys of up to n rows, starting at row from and moving
// in direction dir, 1 or -1. It stops after a row whose spill is outside the block, so that a
// batch has at most one.
func (b *Rows) FillKeys(batch *row.ColumnBatch, from, n, dir int) {
	if b.Bad {
		return
	}
	if b.spilled {
		for k := range n {
			if row.Flags(b.flags.at(from+k*dir))&external != 0 {
				n = k + 1
				break
			}
		}
	}
	if b.partitionCount == b.Len {
		b.addSingleRowKeys(batch, from, n, dir)
		return
	}
	p := b.ends.search(uint64(from+1), 0, b.partitionCount)
	for i := from; batch.Len < n && len(batch.Keys) < maxBatchKeyBytes && !b.Bad; p += dir {
		if p < 0 || p >= b.partitionCount {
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
		partition := b.partitionKey(p)
		count = min(count, n-batch.Len, 1+maxBatchKeyBytes/(1+len(partition)+len(b.clustering.prefix)))
		b.addKeys(batch, partition, i, count, dir)
		i += count * dir
		if i >= lo && i < hi {
			return // the batch filled up inside this partition
		}
	}
}

// addSingleRowKeys is FillKeys for a block in which each partition has one row.
func (b *Rows) addSingleRowKeys(batch *row.ColumnBatch, from, n, dir int) {
	keys, v := batch.Keys, &b.clustering
	noClustering := len(v.prefix) == 0 && !v.long && v.shorts.constant() && v.shorts.base == 0
	var ok bool
	for ; batch.Len < n && len(keys) < maxBatchKeyBytes && !b.Bad; from += dir {
		start := len(keys)
		keys, ok = b.partitions.appendTo(keys, from)
		batch.PartitionLen[batch.Len] = uint32(len(keys) - start)
		if ok && !noClustering {
			keys, ok = v.appendTo(keys, from)
		}
		batch.Len++
		batch.Ends[batch.Len] = uint32(len(keys))
		b.Bad = !ok
	}
	batch.Keys = keys
}

// addKeys appends the keys of count rows of one partition.
func (b *Rows) addKeys(batch *row.ColumnBatch, partition []byte, from, count, dir int) {
	v := &b.clustering
	keys := batch.Keys
	partitionLen := uint32(len(partition))
	ends := batch.Ends[batch.Len+1:][:count]
	splits := batch.PartitionLen[batch.Len:][:count]
	batch.Len += count
	shared := len(partition) + len(v.prefix)
	sameLength := !v.long && v.shorts.constant() && v.shorts.base <= 8
	if count > 1 && shared <= 32 && sameLength {
		// Fast path: write each key as a fixed 32-byte copy and an 8-byte head. The next key overwrites
		// the excess.
		var start [32]byte
		copy(start[copy(start[:], partition):], v.prefix)
		size, at := shared+int(v.shorts.base), len(keys)
		keys = slices.Grow(keys, count*size+40)
		out := keys[:cap(keys)]
		heads := b.numbers[:len(ends)]
		unpack(heads, &v.heads, from, dir)
		for k, head := range heads {
			key := (*[40]byte)(out[at:])
			*(*[32]byte)(key[:]) = start
			binary.BigEndian.PutUint64(key[shared:], head)
			at += size
			ends[k], splits[k] = uint32(at), partitionLen
		}
		batch.Keys = out[:at]
		return
	}
	for k := range ends {
		var ok bool
		start := len(keys)
		keys, ok = v.appendTo(append(keys, partition...), from+k*dir)
		ends[k], splits[k] = uint32(len(keys)), partitionLen
		if !ok || len(keys)-start > maxKeySize {
			b.Bad = true
			break
		}
	}
	batch.Keys = keys
}

// FillCells decodes the cells for the keys already in batch, with the same from and dir as
// FillKeys. If the last row's spill is outside the block, it returns the reference to it. The
// caller must then read the spill and pass it to Spill.
func (b *Rows) FillCells(batch *row.ColumnBatch, from, dir int) (spillRef []byte) {
	b.ensureColumns()
	n := batch.Len
	if b.Bad || n == 0 {
		return nil
	}
	unpack(batch.Flags[:n], &b.flags, from, dir)
	unpack(batch.Time[:n], &b.time, from, dir)
	unpack(batch.Skew[:n], &b.skew, from, dir)
	unpack(batch.TTL[:n], &b.ttl, from, dir)
	batch.Plain = b.ttl.constant() && b.ttl.base == 0
	b.fillVectors(batch, from, dir)
	onlyMarkers := b.flags.constant() && row.Flags(b.flags.base)&^row.HasNull == row.Marked
	if b.Bad || onlyMarkers {
		return nil
	}
	for i, flags := range batch.Flags[:n] {
		batch.Flags[i] &= row.Marked | row.RowDeleted | row.HasNull
		batch.Plain = batch.Plain && flags&^row.HasNull == row.Marked
		if flags&row.Mixed == 0 {
			continue
		}
		var spill []byte
		ok := b.spilled
		if ok {
			spill, ok = b.spills.stored(from + i*dir)
		}
		misplaced := flags&external != 0 && i != n-1 // FillKeys ends a batch at such a row
		switch {
		case !ok || len(spill) == 0 || misplaced:
			b.Bad = true
		case flags&external != 0:
			spillRef = spill
		default:
			b.Spill(batch, i, spill)
		}
	}
	return spillRef
}

// Spill merges the cells of a spill into row i of batch.
func (b *Rows) Spill(batch *row.ColumnBatch, i int, spill []byte) {
	if !b.spill.Decode(spill, batch.Stamp(i)) {
		b.Bad = true
		return
	}
	b.merged.Merge(batch.Row(i), &b.spill)
	batch.SetRow(i, &b.merged)
}

// fillVectors decodes each column of the batch's layout. One that the block lacks has no cells.
func (b *Rows) fillVectors(batch *row.ColumnBatch, from, dir int) {
	n, stored := batch.Len, b.columns
	for c, column := range batch.Layout.Columns {
		out := &batch.Vectors[c]
		for len(stored) > 0 && stored[0].id < column.ID {
			stored = stored[1:]
		}
		if len(stored) == 0 || stored[0].id != column.ID {
			clear(out.States[:n])
			continue
		}
		v := &stored[0]
		storedAsBytes := v.encoding >= Plain
		if storedAsBytes != (column.Form == row.Bytes) || v.states.mask > uint64(row.Expired) {
			b.Bad = true
			return
		}
		unpack(out.States[:n], &v.states, from, dir)
		if column.Form == row.Bytes {
			var ok bool
			batch.Buffer, ok = v.texts.unpack(out.Bytes[:n], batch.Buffer, from, dir, b.numbers[:])
			b.Bad = b.Bad || !ok
			continue
		}
		words := out.Words[:n]
		unpack(words, &v.words, from, dir)
		if v.encoding == Scaled {
			power := powersOfTen[v.exponent]
			for i, word := range words {
				words[i] = unscale(word, power, column.Form)
			}
		}
	}
}
