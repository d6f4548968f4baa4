package block

import (
	"encoding/binary"
	"slices"

	"github.com/ringstone/ringstone/internal/base/row"
)

// keyBytes is the size of keys at which a run is full, however few its rows.
const keyBytes = 64 << 10

// longestKey is above the length of any key within the limits, all escaped.
const longestKey = 320 << 10

// FillKeys gives an empty run the keys of up to n rows from the given one, going
// in direction dir, which is 1 or -1. It stops after a row whose spill lies
// outside the block, so that a run holds at most one.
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
		b.addLoneKeys(batch, from, n, dir)
		return
	}
	p := b.ends.search(uint64(from+1), 0, b.partitionCount)
	for i := from; batch.Len < n && len(batch.Keys) < keyBytes && !b.Bad; p += dir {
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
		count = min(count, n-batch.Len, 1+keyBytes/(1+len(partition)+len(b.clustering.prefix)))
		b.addKeys(batch, partition, i, count, dir)
		if i += count * dir; i >= lo && i < hi {
			return
		}
	}
}

// addLoneKeys is FillKeys for a block in which each partition has one row.
func (b *Rows) addLoneKeys(batch *row.ColumnBatch, from, n, dir int) {
	keys, v := batch.Keys, &b.clustering
	bare := len(v.prefix) == 0 && !v.long && v.shorts.constant() && v.shorts.base == 0
	var ok bool
	for ; batch.Len < n && len(keys) < keyBytes && !b.Bad; from += dir {
		start := len(keys)
		keys, ok = b.partitions.appendTo(keys, from)
		batch.Split[batch.Len] = uint32(len(keys) - start)
		if ok && !bare {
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
	split := uint32(len(partition))
	ends := batch.Ends[batch.Len+1:][:count]
	splits := batch.Split[batch.Len:][:count]
	batch.Len += count
	if shared := len(partition) + len(v.prefix); count > 1 && shared <= 32 && !v.long && v.shorts.constant() && v.shorts.base <= 8 {
		// The keys have one length: copy the shared part as a whole array.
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
			ends[k], splits[k] = uint32(at), split
		}
		batch.Keys = out[:at]
		return
	}
	for k := range ends {
		var ok bool
		start := len(keys)
		keys, ok = v.appendTo(append(keys, partition...), from+k*dir)
		ends[k], splits[k] = uint32(len(keys)), split
		if !ok || len(keys)-start > longestKey {
			b.Bad = true
			break
		}
	}
	batch.Keys = keys
}

// FillCells gives the run's rows, which start at the given one, their cells. If
// the last row's spill lies outside the block it returns the bytes by which to
// find it, and the caller must go on to Spill.
func (b *Rows) FillCells(batch *row.ColumnBatch, from, dir int) (elsewhere []byte) {
	b.needColumns()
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
	if b.Bad || b.flags.constant() && row.Flags(b.flags.base)&^row.HasNull == row.Marked {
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
		switch {
		case !ok || len(spill) == 0 || flags&external != 0 && i != n-1:
			b.Bad = true
		case flags&external != 0:
			elsewhere = spill
		default:
			b.Spill(batch, i, spill)
		}
	}
	return elsewhere
}

// Spill adds the cells of a spill to row i of run.
func (b *Rows) Spill(batch *row.ColumnBatch, i int, spill []byte) {
	if !b.spill.Decode(spill, batch.Stamp(i)) {
		b.Bad = true
		return
	}
	b.merged.Merge(batch.Row(i), &b.spill)
	batch.SetRow(i, &b.merged)
}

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
		if (v.encoding >= Plain) != (column.Form == row.Bytes) || v.states.mask > uint64(row.Expired) {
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
