package engine

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/keycodec"
)

// scanState is a work's place in a scan. Rows are turned into values a stretch at a
// time, column by column, and lie end to end from the start of w.values.
type scanState struct {
	// rows is the values that are ready, from the current row on. next is the row of the
	// reader's run that follows them.
	rows Row
	next int
	// shared is how many rows of w.values have the partition's key and static values.
	prefilled int
	// bare is set if the stretch shows only its partition.
	partitionOnly, distinct bool
	err                     error
}

// maxDecodedValues bounds the values that are ready at once, so that they stay in the
// processor's cache.
const maxDecodedValues = 384

// next moves to the next row, and reports whether there is one.
func (w *workspace) next() bool {
	if s := &w.scan; len(s.rows) > len(w.values) {
		s.rows = s.rows[len(w.values):]
		return true
	}
	return w.decodeBatch()
}

// row returns the current row, and current its index in the reader's run.
func (w *workspace) row() Row        { return w.scan.rows[:len(w.values)] }
func (w *workspace) batchIndex() int { return w.scan.next - len(w.scan.rows)/len(w.values) }

// decodeBatch makes the next rows ready, and reports whether there are any.
func (w *workspace) decodeBatch() (more bool) {
	s := &w.scan
	r := &w.reader
	width := len(w.values)
	if s.next >= r.To {
		if more, s.err = r.Next(); !more {
			return false
		}
		s.next = r.From
		s.partitionOnly = s.distinct || r.Batch == nil
		if r.Entered {
			s.prefilled = 1
			s.err = w.decodePartitionKey(r.Partition)
			if w.query.Statics {
				w.decodeCells(row.Statics, r.Static, 0, 1)
			}
		}
	}
	from, n := s.next, r.To-s.next
	if n > 1 {
		n = min(n, maxDecodedValues/width+1)
		w.values = slices.Grow(w.values, (n-1)*width)
		for all := w.values[:n*width]; s.prefilled < n && !w.query.Lone; s.prefilled = min(2*s.prefilled, n) {
			copy(all[s.prefilled*width:], all[:s.prefilled*width])
		}
	}
	s.rows, s.next = w.values[:n*width], from+n
	if s.partitionOnly {
		w.clearRowColumns()
	} else if w.decodeCells(row.Rows, r.Batch, from, n); w.query.Lone {
		s.err = w.decodePartitionKeys(r.Batch, from, n)
	} else if len(w.table.keySchema.Clustering) > 0 && s.err == nil {
		s.err = w.decodeClusteringKeys(r.Batch, from, n)
	}
	return s.err == nil
}

func (w *workspace) clearRowColumns() {
	w.decodeCells(row.Rows, nil, 0, 1)
	for _, index := range w.table.keyIndexes[len(w.table.keySchema.Partition):] {
		if index >= 0 {
			w.values[index] = keycodec.Value{}
		}
	}
}

// decodeCells sets n rows of w.values from those of a run. A nil run has only nulls.
func (w *workspace) decodeCells(section row.Section, batch *row.ColumnBatch, from, n int) {
	width := len(w.values)
	slots := w.plan.slots[section]
	values := w.values[:n*width]
	for k := range slots {
		s := &slots[k]
		if batch == nil {
			values[s.index] = keycodec.Value{}
			continue
		}
		v := &batch.Vectors[s.vector]
		at := s.index
		kind := s.kind
		states := v.States[from : from+n]
		if s.isWord {
			for i, word := range v.Words[from:][:len(states)] {
				values[at] = keycodec.FromWord(kind, word)
				if states[i] != row.Live {
					values[at] = keycodec.Value{}
				}
				at += width
			}
			continue
		}
		for i, b := range v.Bytes[from:][:len(states)] {
			values[at] = keycodec.FromBytes(kind, b)
			if states[i] != row.Live {
				values[at] = keycodec.Value{}
			}
			at += width
		}
	}
}

func (w *workspace) decodeClusteringKeys(batch *row.ColumnBatch, from, n int) error {
	width, wide := len(w.values), w.table.int64Key
	values := w.values[:n*width]
	if keys, at := batch.Keys, wide.index; wide.kind != keycodec.KindNull && len(batch.Clustering(from)) == 9 {
		for _, end := range batch.Ends[from+1:][:n] {
			values[at] = keycodec.FromWord(wide.kind, binary.BigEndian.Uint64(keys[end-8:end])^wide.flip)
			at += width
		}
		return nil
	}
	w.clusteringBytes = w.clusteringBytes[:0]
	for i := range n {
		if err := w.decodeClusteringKey(values[i*width:], batch.Clustering(from+i)); err != nil {
			return err
		}
	}
	return nil
}

// setKeyColumns puts w.keyValues, which begin at the given key column, in their places in a row.
func (w *workspace) setKeyColumns(values Row, first int) {
	for i, index := range w.table.keyIndexes[first:][:len(w.keyValues)] {
		if index >= 0 {
			values[index] = w.keyValues[i]
		}
	}
}

func (w *workspace) decodePartitionKey(key []byte) (err error) {
	w.keyValues, w.partitionBytes, _, err = w.table.keySchema.Codec.DecodePartition(w.keyValues[:0], w.partitionBytes[:0], key)
	if err != nil {
		return w.badStoredKey(key)
	}
	w.setKeyColumns(w.values, 0)
	return nil
}

// decodePartitionKeys is for rows that are each a partition.
func (w *workspace) decodePartitionKeys(batch *row.ColumnBatch, from, n int) (err error) {
	width, codec := len(w.values), w.table.keySchema.Codec
	values := w.values[:n*width]
	w.partitionBytes = w.partitionBytes[:0]
	for i := range n {
		key := batch.Partition(from + i)
		if w.keyValues, w.partitionBytes, _, err = codec.DecodePartition(w.keyValues[:0], w.partitionBytes, key); err != nil {
			return w.badStoredKey(key)
		}
		w.setKeyColumns(values[i*width:], 0)
	}
	return nil
}

// decodeClusteringKey adds to w.clusteringBytes, which the caller empties.
func (w *workspace) decodeClusteringKey(values Row, key []byte) (err error) {
	t := w.table.keySchema
	w.keyValues, w.clusteringBytes, _, err = t.Codec.DecodeClustering(w.keyValues[:0], w.clusteringBytes, key)
	if err != nil || len(w.keyValues) != len(t.Clustering) {
		return w.badStoredKey(key)
	}
	w.setKeyColumns(values, len(t.Partition))
	return nil
}

func (w *workspace) badStoredKey(key []byte) error {
	return inTable(w.table.name, fmt.Errorf("stored key %.64x does not fit the schema: %w", key, ErrCorrupt))
}
