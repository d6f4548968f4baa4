package engine

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/ringstone/ringstone/internal/base/keyframe"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/keycodec"
)

// keyBuffer backs the vector of a key column. Those of other columns point into a column batch.
type keyBuffer struct {
	words [row.MaxRows]uint64
	bytes [row.MaxRows][]byte
}

// keyVector points the vector of key column k, which the table is bound to, at its buffer, and
// returns that.
func (w *workspace) keyVector(k int) *keyBuffer {
	for len(w.keyBuffers) <= k {
		w.keyBuffers = append(w.keyBuffers, nil)
	}
	if w.keyBuffers[k] == nil {
		w.keyBuffers[k] = new(keyBuffer)
	}
	buffer := w.keyBuffers[k]
	v := &w.vectors[w.table.keyIndexes[k]]
	v.Repeated = false
	v.States = nil
	v.Words = buffer.words[:]
	v.Bytes = buffer.bytes[:]
	return buffer
}

// useKeyBuffers calls keyVector for those of key columns [from, to) that the table is bound to.
func (w *workspace) useKeyBuffers(from, to int) {
	for k := from; k < to; k++ {
		if w.table.keyIndexes[k] >= 0 {
			w.keyVector(k)
		}
	}
}

// storeKeyValues copies w.keyValues, which are the key columns from first on, to row i of their buffers.
func (w *workspace) storeKeyValues(first, i int) {
	for k, value := range w.keyValues {
		if w.table.keyIndexes[first+k] >= 0 {
			buffer := w.keyBuffers[first+k]
			buffer.words[i] = value.Word()
			buffer.bytes[i] = value.Bytes()
		}
	}
}

// decodePartitionKeys sets the vectors of the partition columns, in a table where each row is a partition.
func (w *workspace) decodePartitionKeys(batch *row.ColumnBatch, from, n int) error {
	w.useKeyBuffers(0, len(w.table.keySchema.Partition))
	w.partitionBytes = w.partitionBytes[:0]
	var plainKeys [][]byte
	if kinds := w.table.keyKinds; len(kinds) == 1 && isString(kinds[0]) {
		plainKeys = w.keyBuffers[0].bytes[:n]
	}
	for i := range n {
		key := batch.Partition(from + i)
		if plainKeys != nil {
			if text, ok := keyframe.PlainString(key); ok {
				plainKeys[i] = text
				continue
			}
		}
		if err := w.splitPartitionKey(key); err != nil {
			return err
		}
		w.storeKeyValues(0, i)
	}
	return nil
}

// isString reports whether a key stores values of kind k as escaped bytes.
func isString(k keycodec.Kind) bool {
	return k == keycodec.KindText || k == keycodec.KindASCII || k == keycodec.KindBlob
}

// decodeClusteringKeys sets the vectors of the clustering columns.
func (w *workspace) decodeClusteringKeys(batch *row.ColumnBatch, from, n int) error {
	if len(batch.KeyWords) > 0 {
		v := &w.vectors[w.table.keyIndexes[len(w.table.keyIndexes)-1]]
		v.Repeated = false
		v.States = nil
		v.Words = batch.KeyWords[from:]
		return nil
	}
	w.clusteringBytes = w.clusteringBytes[:0]
	if key := w.table.fixedKey; key.size != 0 && len(batch.Clustering(from)) == key.size {
		w.decodeFixedKeys(batch.Keys, batch.Ends[from+1:][:n])
		return nil
	}
	first := len(w.table.keySchema.Partition)
	w.useKeyBuffers(first, len(w.table.keyIndexes))
	for i := range n {
		if err := w.splitClusteringKey(batch.Clustering(from + i)); err != nil {
			return err
		}
		w.storeKeyValues(first, i)
	}
	return nil
}

// fixedKey describes the most common clustering keys, a single 64-bit integer or instant, for which
// scans have a fast path. It is zero for any other key.
type fixedKey struct {
	size int    // of the encoded key
	flip uint64 // the bits in which each of its words differs from the value's
}

const (
	integerKeySize = 1 + 8 // a separator, and the value
	instantSize    = 12
)

// fixedKeyOf returns the fixedKey of a table.
func fixedKeyOf(t *schema.Table) fixedKey {
	if len(t.Clustering) != 1 {
		return fixedKey{}
	}
	switch kind := t.Clustering[0].Type.Kind(); kind {
	case keycodec.KindBigint, keycodec.KindTimestamp, keycodec.KindUint64:
		// The encoding of zero shows which bits the codec flips, for the sign and the sort order.
		zero, err := t.Codec.AppendClustering(nil, 0, []keycodec.Value{keycodec.FromWord(kind, 0)})
		if err == nil {
			return fixedKey{size: integerKeySize, flip: binary.BigEndian.Uint64(zero[1:])}
		}
	case keycodec.KindInstant:
		if t.Clustering[0].Descending {
			return fixedKey{size: 1 + instantSize, flip: math.MaxUint64}
		}
		return fixedKey{size: 1 + instantSize}
	}
	return fixedKey{}
}

// decodeFixedKeys is decodeClusteringKeys for a table that has a fixedKey. ends are where the keys end.
func (w *workspace) decodeFixedKeys(keys []byte, ends []uint32) {
	flip := w.table.fixedKey.flip
	buffer := w.keyVector(len(w.table.keyIndexes) - 1)
	if w.table.fixedKey.size == integerKeySize {
		words := buffer.words[:len(ends)]
		for i, end := range ends {
			words[i] = binary.BigEndian.Uint64(keys[end-8:end]) ^ flip
		}
		return
	}
	w.clusteringBytes = slices.Grow(w.clusteringBytes, instantSize*len(ends))
	for i, end := range ends {
		stored := keys[end-instantSize : end]
		instant := w.clusteringBytes[i*instantSize : (i+1)*instantSize]
		binary.BigEndian.PutUint64(instant, binary.BigEndian.Uint64(stored)^flip)
		binary.BigEndian.PutUint32(instant[8:], binary.BigEndian.Uint32(stored[8:])^uint32(flip))
		buffer.bytes[i] = instant
	}
}
