package row

import (
	"encoding/binary"
	"slices"
)

// Brief is the source of a brief batch, which has no more than a query returns. Its rows are of one
// partition, are known to be visible, and have no version in any other source, so nothing has to be
// merged or resolved. That saves most of the work of decoding them:
//
//   - Flags and stamps are not set until FillIn, nor are the states of a vector that has NoNulls.
//   - If KeyWords is not empty, it has each row's clustering key as a number: see Scan.KeyWords. Only
//     the first and the last row then have a Key.
type Brief interface {
	// FillStamps sets the flags and stamps of the last brief batch that the source filled.
	FillStamps(*ColumnBatch)
}

// FillIn sets the flags, stamps and states of b, if it is brief.
func (b *ColumnBatch) FillIn() {
	if b.Brief == nil {
		return
	}
	b.Brief.FillStamps(b)
	b.Brief = nil
	for c := range b.Vectors {
		b.Vectors[c].fillStates(b.Len)
	}
}

// fillStates sets the n states that NoNulls stands for, if it is set.
func (v *Vector) fillStates(n int) {
	for i := 0; i < n && v.NoNulls; i++ {
		v.States[i] = Live
	}
}

// UseKeyWords gives an empty batch n rows, and returns its KeyWords. The caller must set those, and
// then call SetEndKeys.
func (b *ColumnBatch) UseKeyWords(n int) []uint64 {
	b.Len = n
	b.KeyWords = slices.Grow(b.KeyWords, n)[:n]
	return b.KeyWords
}

// SetEndKeys sets the keys of the first and the last row from their KeyWords. Each clustering key is
// the separator, and then the word with the bits of flip inverted.
func (b *ColumnBatch) SetEndKeys(partition []byte, separator byte, flip uint64) {
	last := b.Len - 1
	keys := append(append(b.Keys, partition...), separator)
	keys = binary.BigEndian.AppendUint64(keys, b.KeyWords[0]^flip)
	size := len(keys)
	b.Ends[1] = uint32(size)
	b.PartitionLen[0] = uint32(len(partition))
	if last > 0 {
		keys = append(keys, keys...)
		binary.BigEndian.PutUint64(keys[2*size-8:], b.KeyWords[last]^flip)
		b.Ends[last] = uint32(size)
		b.Ends[last+1] = uint32(2 * size)
		b.PartitionLen[last] = uint32(len(partition))
	}
	b.Keys = keys
}
