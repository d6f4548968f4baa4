package block

import (
	"slices"
	"sort"

	"github.com/ringstone/ringstone/internal/base/memory"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/wire"
)

// MaxRows is the most rows in a block.
const MaxRows = 4096

// A row's spill is a row-wise encoding of the cells that the column vectors cannot hold: those
// whose timestamp or TTL differs from the row's, and large values.

// external flags a row whose spill is stored outside the block, in a value page. It shares a
// byte with the flags of package row.
const external row.Flags = 1 << 4

// referring flags a row whose spill holds a reference to a large value.
const referring row.Flags = 1 << 5

// MinSpilledValue is the size from which a value is stored outside its block, so that reading its
// neighbours does not read it.
const MinSpilledValue = 4 << 10

// Builder buffers rows column by column, and encodes any range of them as a block. It holds many
// blocks' worth, so that the caller can cut blocks at partition boundaries and can train symbol
// tables before writing the first.
//
// Call Reset, then StartPartition and Add, then Encode and Drop. A Builder copies what it is
// given, and is not safe for concurrent use.
type Builder struct {
	layout *row.Layout

	partitions list
	starts     []int // the first row of each partition
	clustering list
	flags      []row.Flags
	time       []int64
	skew, ttl  []int64 // skew is the wall clock time minus the timestamp
	columns    []columnBuffer
	spills     list  // by row, up to the last row that has one
	weights    []int // weights[i] is the unencoded size of the rows before i

	partitionEncoder, clusteringEncoder *FSSTEncoder // nil without a symbol table

	// Scratch space.
	w           writer
	ends        []uint64
	strings     [][]byte
	spill, kept row.Row
	body        []byte
}

// columnBuffer is one column of a Builder. It uses either words or texts.
type columnBuffer struct {
	states  []row.State
	words   []uint64
	texts   list
	coded   codedList // of texts
	encoder *FSSTEncoder
}

// Reset empties b for rows of the given layout.
func (b *Builder) Reset(layout *row.Layout) {
	b.Drop(b.Len())
	b.partitions.reset()
	b.starts = b.starts[:0]
	b.layout = layout
	b.partitionEncoder = nil
	b.clusteringEncoder = nil
	b.columns = slices.Grow(b.columns[:0], len(layout.Columns))[:len(layout.Columns)]
	for c := range b.columns {
		b.columns[c].encoder = nil
	}
}

// Len returns the number of buffered rows.
func (b *Builder) Len() int { return len(b.flags) }

// Weight returns the unencoded size of rows [from, to).
func (b *Builder) Weight(from, to int) int {
	if from == to {
		return 0
	}
	return b.weights[to] - b.weights[from]
}

// Reach returns the greatest to for which Weight(from, to) is at most weight. The range holds at
// least one row and at most MaxRows.
func (b *Builder) Reach(from, weight int) int {
	n := min(b.Len()-from, MaxRows)
	return from + max(1, sort.SearchInts(b.weights[from+1:from+1+n], b.weights[from]+weight+1))
}

func (b *Builder) partitionOf(i int) int { return sort.SearchInts(b.starts, i+1) - 1 }

// Partition returns the key of row i's partition, and its buffered rows [from, to).
func (b *Builder) Partition(i int) (key []byte, from, to int) {
	p := b.partitionOf(i)
	to = b.Len()
	if p+1 < len(b.starts) {
		to = b.starts[p+1]
	}
	return b.partitions.at(p), b.starts[p], to
}

// Clustering returns row i's clustering key.
func (b *Builder) Clustering(i int) []byte { return b.clustering.at(i) }

// StartPartition begins the partition that the next rows belong to. A
// partition that gets no rows is not stored.
func (b *Builder) StartPartition(key []byte) { b.startPartitionAt(b.Len(), key) }

func (b *Builder) startPartitionAt(first int, key []byte) {
	if last := len(b.starts) - 1; last >= 0 && b.starts[last] == first {
		b.partitions.truncate(last)
		b.starts = b.starts[:last]
	}
	b.partitions.add(key)
	b.starts = append(b.starts, first)
}

// RegularEnd returns the first of rows [from, to) of batch that does not fit the column vectors without a
// spill, or has a value of at least the given size, or else to. That row must be added with AddIrregular.
func RegularEnd(batch *row.ColumnBatch, from, to, largeSize int) int {
	for i, flags := range batch.Flags[from:to] {
		if flags&row.Mixed != 0 {
			to = from + i
			break
		}
	}
	largeSize = min(largeSize, MinSpilledValue)
	for c, column := range batch.Layout.Columns {
		if column.Form != row.Bytes {
			continue
		}
		v := &batch.Vectors[c]
		for i, value := range v.Bytes[from:to] {
			if len(value) >= largeSize && v.States[from+i] == row.Live {
				to = from + i
				break
			}
		}
	}
	return to
}

// Add appends rows [from, to) of batch, which must be regular. begins lists, in order, those of them at
// which it is to call StartPartition.
func (b *Builder) Add(batch *row.ColumnBatch, from, to int, begins ...int) {
	first := b.Len()
	// weights holds each new row's own weight, until they are summed.
	if len(b.weights) == 0 {
		b.weights = append(b.weights, 0)
	}
	b.weights = slices.Grow(b.weights, to-from)[:1+first+to-from]
	weights := b.weights[1+first:]
	b.strings = slices.Grow(b.strings[:0], to-from)[:to-from]
	for i := range weights {
		b.strings[i] = batch.Clustering(from + i)
		weights[i] = 8*(1+len(b.columns)) + len(b.strings[i])
	}
	b.clustering.addAll(b.strings)

	for _, i := range begins {
		b.startPartitionAt(first+i-from, batch.Partition(i))
	}
	for p := len(b.starts) - 1; p >= 0 && b.starts[p] >= first; p-- {
		weights[b.starts[p]-first] += len(b.partitions.at(p)) // a partition key counts once
	}

	b.flags = append(b.flags, batch.Flags[from:to]...)
	b.time = append(b.time, batch.Time[from:to]...)
	b.skew = append(b.skew, batch.Skew[from:to]...)
	b.ttl = append(b.ttl, batch.TTL[from:to]...)
	for c, column := range b.layout.Columns {
		p, v := &b.columns[c], &batch.Vectors[c]
		p.states = append(p.states, v.States[from:to]...)
		if column.Form != row.Bytes {
			p.words = append(p.words, v.Words[from:to]...)
			continue
		}
		texts := b.liveTexts(v, from, to)
		p.texts.addAll(texts)
		for i, text := range texts {
			weights[i] += len(text)
		}
		if batch.HasCoded {
			p.coded.addAll(first, v.Coded[from:to])
		}
	}
	sum := b.weights[first]
	for i, weight := range weights {
		sum += weight
		weights[i] = sum
	}
	clear(b.strings) // they point into the caller's memory
}

// liveTexts returns the values of rows [from, to) of a vector, with nil for each row that has none. They are
// valid until b.strings is next used.
func (b *Builder) liveTexts(v *row.Vector, from, to int) [][]byte {
	if row.AllLive(v.States[from:to]) {
		return v.Bytes[from:to]
	}
	for i, state := range v.States[from:to] {
		b.strings[i] = nil
		if state == row.Live {
			b.strings[i] = v.Bytes[from+i]
		}
	}
	return b.strings
}

// AddIrregular appends row i of batch, which it modifies, moving to a spill the cells that the
// vectors cannot hold. If the spill is large, store must write it elsewhere and return a
// reference to it.
func (b *Builder) AddIrregular(batch *row.ColumnBatch, i int, store func(spill []byte) []byte) {
	stamp := batch.Stamp(i)
	inVectors := func(c *row.Cell) bool {
		isLarge := c.State == row.Live && len(c.Bytes) >= MinSpilledValue
		return c.Shares(stamp) && !isLarge && !c.IsReference
	}
	b.spill.Set(batch.Row(i))
	b.kept.Set(&b.spill)
	b.spill.Filter(func(c *row.Cell) bool { return !inVectors(c) })
	b.kept.Filter(inVectors)
	batch.SetRow(i, &b.kept)
	batch.Time[i] = stamp.Time
	batch.Skew[i] = stamp.Wall - stamp.Time
	batch.TTL[i] = stamp.TTL
	batch.Flags[i] |= row.Mixed
	if b.spill.HasReference() {
		batch.Flags[i] |= referring
	}
	var body []byte
	if size := b.spill.MaxSize(); size >= memory.MinLarge {
		large := memory.NewLarge(size)
		defer large.Release()
		body = b.spill.Append(large.Bytes[:0], stamp)
	} else {
		b.body = b.spill.Append(b.body[:0], stamp)
		body = b.body
	}
	if len(body) >= MinSpilledValue {
		body = store(body)
		batch.Flags[i] |= external
	}
	b.padSpills()
	b.Add(batch, i, i+1)
	b.spills.add(body)
	b.weights[b.Len()] += len(body)
}

// padSpills gives an empty spill to each row that has none yet.
func (b *Builder) padSpills() {
	for b.spills.len() < b.Len() {
		b.spills.add(nil)
	}
}

// Train chooses FSST symbol tables for the keys and text columns of a table, with the buffered rows
// as the sample. It returns their encoders in order of Slot.
func (b *Builder) Train(encoders *FSSTEncoders, table uint32) []*FSSTEncoder {
	var chosen []*FSSTEncoder
	var next int
	fit := func(column int64, sample list) *FSSTEncoder {
		encoder := encoders.forSample(&next, textColumn{table: table, column: column}, sample)
		if encoder != nil {
			encoder.Slot = uint8(len(chosen))
			chosen = append(chosen, encoder)
		}
		return encoder
	}
	// Only the rest of a key is compressed. About ten bytes go in the shared prefix and the head.
	rests := func(l list) (sample list) {
		for i := range l.len() {
			sample.add(l.at(i)[min(len(l.at(i)), 10):])
		}
		return sample
	}
	b.partitionEncoder = fit(partitionKeys, rests(b.partitions))
	b.clusteringEncoder = fit(clusteringKeys, rests(b.clustering))
	for c := range b.columns {
		b.columns[c].encoder = fit(int64(b.layout.Columns[c].ID), b.columns[c].texts)
	}
	return chosen
}

// Drop removes the first n rows. The partition last started stays open, even if
// all its rows go.
func (b *Builder) Drop(n int) {
	if n == 0 {
		return
	}
	gone := b.partitionOf(n)
	b.partitions.drop(gone)
	b.starts = dropFront(b.starts, gone)
	for p := range b.starts {
		b.starts[p] = max(b.starts[p]-n, 0)
	}
	b.clustering.drop(n)
	b.spills.drop(min(n, b.spills.len()))
	b.flags = dropFront(b.flags, n)
	b.time = dropFront(b.time, n)
	b.skew = dropFront(b.skew, n)
	b.ttl = dropFront(b.ttl, n)
	b.weights = dropFront(b.weights, n)
	if b.Len() == 0 {
		b.weights = b.weights[:0]
	}
	for i := len(b.weights) - 1; i >= 0; i-- {
		b.weights[i] -= b.weights[0]
	}
	for c, column := range b.layout.Columns {
		p := &b.columns[c]
		p.states = dropFront(p.states, n)
		if column.Form == row.Bytes {
			p.texts.drop(n)
			p.coded.drop(n)
		} else {
			p.words = dropFront(p.words, n)
		}
	}
}

// Encode appends rows [from, to) to dst as a block.
func (b *Builder) Encode(dst []byte, from, to int) []byte {
	w := &b.w
	w.reset()
	first := b.partitionOf(from)
	last := b.partitionOf(to - 1)
	w.count(to - from)
	w.count(last - first + 1)
	w.putKeys(b.partitions.slice(first, last+1), b.partitionEncoder)
	b.ends = b.ends[:0]
	for _, start := range b.starts[first+1 : last+1] {
		b.ends = append(b.ends, uint64(start-from))
	}
	b.ends = append(b.ends, uint64(to-from))
	putInts(w, b.ends)
	w.putKeys(b.clustering.slice(from, to), b.clusteringEncoder)

	var seen row.Flags
	for i := from; i < to; i++ {
		seen |= b.flags[i]
		if b.flags[i]&^row.Marked == 0 && b.ttl[i] == 0 {
			b.skew[i] = 0 // only tombstones and TTLs need the wall clock time, and zeros pack best
		}
	}
	putInts(w, b.flags[from:to])
	putInts(w, b.time[from:to])
	putInts(w, b.skew[from:to])
	putInts(w, b.ttl[from:to])
	w.head = wire.AppendBool(w.head, seen&row.Mixed != 0)
	if seen&row.Mixed != 0 {
		b.padSpills()
		w.putPlain(b.spills.slice(from, to))
	}
	for c, column := range b.layout.Columns {
		b.columns[c].encode(w, column, from, to)
	}
	return w.finish(dst)
}

// encode writes rows [from, to) of the column, or nothing if none of them has a cell.
func (c *columnBuffer) encode(w *writer, column row.Column, from, to int) {
	states := c.states[from:to]
	if !slices.ContainsFunc(states, func(s row.State) bool { return s != row.Absent }) {
		return
	}
	w.count(int(column.ID))
	putInts(w, states)
	if column.Form == row.Bytes {
		w.putTexts(c.texts.slice(from, to), c.coded.slice(from, to), c.encoder)
		return
	}
	// A null repeats its neighbour's value, so that it does not widen the bit packing.
	words := c.words[from:to]
	var filler uint64
	if i := slices.Index(states, row.Live); i >= 0 {
		filler = words[i]
	}
	for i, s := range states {
		if s != row.Live {
			words[i] = filler
		}
		filler = words[i]
	}
	if column.Form != row.Word {
		var exponent int
		var ok bool
		if w.scaled, exponent, ok = scaleFloats(w.scaled, words, column.Form); ok {
			w.head = append(w.head, byte(Scaled), byte(exponent))
			putInts(w, w.scaled)
			return
		}
	}
	w.byte(byte(Packed))
	putInts(w, words)
}
