package block

import (
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/keycodec"
)

// Most rows are visible and have one version, and a reader wants only their values. These calls decode
// no more than that. They cannot serve every row, and FillKeys and FillCells then take over.

// ReadValues sets the outputs of a get from row i, and reports whether that settles them. It does
// if the row plainly is visible, and plainly hides all of any other version. Bytes point into the page,
// or are appended to *buf.
func (b *Rows) ReadValues(i int, get *row.Get, buf *[]byte) bool {
	h := b.header
	data := b.page.data
	if !b.AllVisible(get.Horizon) && !b.rowIsPlain(i, get) {
		return false
	}
	if h.leastTime <= get.Newest && int64(h.time.at(data, i)) <= get.Newest {
		return false
	}
	for rest := b.readWords(i, get.Outputs, get.Values); len(rest) > 0; rest = b.readWords(i, rest[1:], get.Values) {
		state := b.readValue(i, &rest[0], &get.Values[rest[0].Index], buf)
		if state == row.Absent && get.Newest != row.Never {
			return false // an older version may have the cell
		}
	}
	return true
}

// readWords is the fast path of readValue, for numbers in columns that have no nulls and are where the layout
// has them. It takes outputs for as long as they are such, and returns the rest.
func (b *Rows) readWords(i int, outputs []row.Output, values []keycodec.Value) []row.Output {
	data, columns := b.page.data, b.columns
	for k := range outputs {
		out := &outputs[k]
		if uint(out.Vector) >= uint(len(columns)) {
			return outputs[k:]
		}
		c := &columns[out.Vector]
		if c.id != out.ID || !c.fullOfWords || out.Form == row.Bytes {
			return outputs[k:]
		}
		word := c.values.numbers.at(data, i)
		if c.values.encoding == Scaled {
			word = unscale(word, powersOfTen[c.values.size], out.Form)
		}
		values[out.Index].SetWord(out.Kind, word)
	}
	return nil
}

// readValue sets *value to one column of row i, and returns the cell's state.
func (b *Rows) readValue(i int, out *row.Output, value *keycodec.Value, buf *[]byte) row.State {
	stored := b.storedColumn(&out.Column, out.Vector)
	state := row.Absent
	if stored != nil {
		state = row.State(stored.states.at(b.page.data, i))
	}
	switch {
	case state != row.Live:
		*value = keycodec.Value{}
	case out.Form != row.Bytes:
		value.SetWord(out.Kind, stored.values.word(b.page.data, i, out.Form))
	default:
		text, ok := stored.values.text(&b.page, i, buf)
		b.Bad = b.Bad || !ok
		*value = keycodec.FromBytes(out.Kind, text)
	}
	return state
}

// rowIsPlain is AllVisible for row i alone. A static row needs no marker, since only its values matter.
func (b *Rows) rowIsPlain(i int, get *row.Get) bool {
	h := b.header
	data := b.page.data
	flags := b.flagsOf(i)
	if get.Section == row.Statics {
		flags |= row.Marked
	}
	ttl := int64(b.extras.ttl.at(data, i))
	if ttl == 0 {
		return flags&^row.HasNull == row.Marked
	}
	return flags == row.Marked && int64(h.time.at(data, i)+b.extras.skew.at(data, i))+ttl > get.Horizon
}

// RowsPerPartition returns the mean number of rows that a partition has in the block.
func (b *Rows) RowsPerPartition() int { return b.Len / b.partitionCount() }

// FillBrief makes an empty batch a brief one of up to n rows, from row from in direction dir, and no
// further than their partition goes. The block must be AllVisible, and have that many rows. If the
// scan has a Partition, they must all be of that.
func (b *Rows) FillBrief(batch *row.ColumnBatch, from, n, dir int, scan *row.Scan) {
	partition := scan.Partition
	if partition == nil {
		p := b.partitionOf(from)
		lo, hi := b.rowsOf(min(p, b.partitionCount()-1))
		if from < lo || from >= hi {
			b.Bad = true
			return
		}
		if dir > 0 {
			n = min(n, hi-from)
		} else {
			n = min(n, from-lo+1)
		}
		partition = b.partitionKey(p)
	}
	if v := b.clustering; scan.KeyWords && v.areWords() {
		b.prefetchNumbers(v, from)
		b.fillKeyWords(batch, partition, from, n, dir, scan.KeyFlip)
	} else {
		b.FillKeys(batch, from, n, dir)
	}
	b.briefFrom = from
	b.briefDir = dir
	batch.Brief = b
	if !b.Bad {
		b.fillColumns(batch, from, dir)
	}
}

// wordKeySize is that of a clustering key which is a separator and one 64-bit integer.
const wordKeySize = 1 + 8

// areWords reports whether every key is one byte that all share, and eight more.
func (v *keys) areWords() bool {
	return !v.long() && v.shorts.constant() && v.shorts.base > 0 && v.shorts.base <= 8 && v.prefixLen()+int(v.shorts.base) == wordKeySize
}

// fillKeyWords is FillKeys for a brief batch whose clustering keys areWords.
func (b *Rows) fillKeyWords(batch *row.ColumnBatch, partition []byte, from, n, dir int, flip uint64) {
	v := b.clustering
	words := batch.UseKeyWords(n)
	v.heads.unpack(words, b.page.data, from, dir)
	high := v.short.word<<8 ^ flip
	shift := 8 * uint(v.prefixLen()-1) & 63
	for i, head := range words {
		words[i] = head>>shift ^ high
	}
	batch.SetEndKeys(partition, byte(v.short.word>>56), flip)
}

// FillStamps implements row.Brief.
func (b *Rows) FillStamps(batch *row.ColumnBatch) { b.fillStamps(batch, b.briefFrom, b.briefDir) }
