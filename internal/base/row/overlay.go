package row

import (
	"encoding/binary"

	"github.com/ringstone/ringstone/internal/base/keyframe"
)

// ReplacingEnd returns the first of rows [from, to) that does not plainly replace or delete all of any version
// whose timestamps are at most newest, or to. A row that replaces one must be visible beyond horizon.
func (b *ColumnBatch) ReplacingEnd(from, to int, newest, horizon int64) int {
	for i := from; i < to; i++ {
		flags := b.Flags[i]
		if flags == RowDeleted && b.Time[i] > newest {
			continue
		}
		visible := flags&^HasNull == Marked && b.TTL[i] == 0 || flags == Marked && b.Stamp(i).Expiry() > horizon
		if !visible || !b.Complete(i, newest) {
			return i
		}
	}
	return to
}

// Overlay merges a brief batch with some newer rows of its partition, into another brief batch. All their
// clustering keys must be single numbers. The zero value is ready.
type Overlay struct {
	// Batch is the result. It shares the values of both inputs, and is valid while they are.
	Batch ColumnBatch

	base, newer *ColumnBatch
	// Row i of Batch is row picks[i] of base, unless one of patches says otherwise.
	picks   []uint8
	patches []patch
	room    [MaxRows]uint8 // backs picks
	aligned bool           // no row is added or deleted, so picks[i] may as well be i
}

// patch says that a row of the result is one of the newer rows.
type patch struct{ to, from uint8 }

// Merge sets o.Batch from base and from those of newer's rows [from, to) that do not come after all of base's.
// It returns the end of those. ReplacingEnd must have passed them, and all the rows together must fit a batch.
//
// A key's word is its eight bytes with the bits of flip inverted, and with those of order inverted, words ascend.
func (o *Overlay) Merge(base, newer *ColumnBatch, from, to int, flip, order uint64) int {
	o.base = base
	o.newer = newer
	if len(base.KeyWords) == 0 {
		for i := range base.Len {
			base.KeyWords = append(base.KeyWords, base.keyWord(i, flip))
		}
	}
	end := o.pick(from, to, flip, order)
	out := &o.Batch
	out.Reset(base.Layout)
	if len(o.picks) == 0 {
		return end
	}
	words := out.UseKeyWords(len(o.picks))
	gather(o, words, base.KeyWords)
	for _, p := range o.patches {
		words[p.to] = newer.keyWord(int(p.from), flip)
	}
	out.SetEndKeys(newer.Partition(from), keyframe.Separator, flip)
	out.Brief = o
	for c, column := range base.Layout.Columns {
		o.mergeStates(c)
		switch {
		case column.Form == Bytes:
			mergeVector(o, out.Vectors[c].Bytes, base.Vectors[c].Bytes, newer.Vectors[c].Bytes)
		case !column.Unread:
			mergeVector(o, out.Vectors[c].Words, base.Vectors[c].Words, newer.Vectors[c].Words)
		}
	}
	return end
}

// keyWord returns the last eight bytes of row i's key, with the bits of flip inverted.
func (b *ColumnBatch) keyWord(i int, flip uint64) uint64 {
	key := b.Key(i)
	if len(key) < 8 {
		return 0 // only in a corrupt file
	}
	return binary.BigEndian.Uint64(key[len(key)-8:]) ^ flip
}

// pick sets o.picks and o.patches, and returns the end of the newer rows that it has taken.
func (o *Overlay) pick(from, to int, flip, order uint64) int {
	words := o.base.KeyWords
	last := words[len(words)-1] ^ order
	picks := o.room[:0]
	o.patches = o.patches[:0]
	o.aligned = true
	i := 0
	for ; from < to; from++ {
		key := o.newer.keyWord(from, flip) ^ order
		if key > last {
			break
		}
		for ; i < len(words) && words[i]^order < key; i++ {
			picks = append(picks, uint8(i))
		}
		exists := i < len(words) && words[i]^order == key
		stays := o.newer.Flags[from] != RowDeleted
		o.aligned = o.aligned && exists == stays
		if exists {
			i++
		}
		if stays {
			o.patches = append(o.patches, patch{to: uint8(len(picks)), from: uint8(from)})
			picks = append(picks, 0)
		}
	}
	for ; i < len(words); i++ {
		picks = append(picks, uint8(i))
	}
	o.picks = picks
	return from
}

// mergeStates sets the states of one column of the result, or else its NoNulls.
func (o *Overlay) mergeStates(c int) {
	out := &o.Batch.Vectors[c]
	old := &o.base.Vectors[c]
	added := &o.newer.Vectors[c]
	out.NoNulls = old.NoNulls
	for _, p := range o.patches {
		out.NoNulls = out.NoNulls && added.States[p.from] == Live
	}
	if !out.NoNulls {
		old.fillStates(o.base.Len)
		mergeVector(o, out.States, old.States, added.States)
	}
}

// FillStamps implements Brief.
func (o *Overlay) FillStamps(out *ColumnBatch) {
	o.base.FillIn()
	mergeVector(o, out.Flags, o.base.Flags, o.newer.Flags)
	mergeVector(o, out.Time, o.base.Time, o.newer.Time)
	mergeVector(o, out.Skew, o.base.Skew, o.newer.Skew)
	mergeVector(o, out.TTL, o.base.TTL, o.newer.TTL)
}

// mergeVector sets one vector of the result from those of the two inputs.
func mergeVector[E any](o *Overlay, out, base, newer []E) {
	gather(o, out, base)
	for _, p := range o.patches {
		out[p.to] = newer[p.from]
	}
}

// gather sets one vector of the result from that of the base.
func gather[E any](o *Overlay, out, in []E) {
	out = out[:len(o.picks)]
	if o.aligned {
		copy(out, in)
		return
	}
	for i, pick := range o.picks {
		out[i] = in[pick]
	}
}
