package engine

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/keycodec"
)

// scanState is the progress of a scan. The reader returns a column batch at a time. Its rows are
// decoded column by column into w.values, where they lie end to end.
type scanState struct {
	// rows holds the decoded values of the current row and of those after it.
	rows Row
	// next is the index, in the reader's batch, of the first row that is not yet decoded.
	next int
	// prefilled is how many rows of w.values already hold the partition's key and static values.
	prefilled int
	// partitionOnly is set if the current result has only a partition key and static values.
	partitionOnly bool
	// distinct is set by Query.Partitions.
	distinct bool
	err      error
}

// maxDecodedValues limits how many values are decoded at once, so that they stay in the CPU cache.
const maxDecodedValues = 384

// next moves to the next row, and reports whether there is one.
func (w *workspace) next() bool {
	if s := &w.scan; len(s.rows) > len(w.values) {
		s.rows = s.rows[len(w.values):]
		return true
	}
	return w.decodeBatch()
}

// row returns the current row.
func (w *workspace) row() Row { return w.scan.rows[:len(w.values)] }

// batchIndex returns the index of the current row in the reader's batch.
func (w *workspace) batchIndex() int { return w.scan.next - len(w.scan.rows)/len(w.values) }

// decodeBatch decodes the next rows into w.scan.rows, and reports whether there are any.
func (w *workspace) decodeBatch() (more bool) {
	s := &w.scan
	r := &w.reader
	width := len(w.values)
	if s.next >= r.To {
		more, s.err = r.Next()
		if !more {
			return false
		}
		s.next = r.From
		s.partitionOnly = s.distinct || r.Batch == nil
		if r.NewPartition {
			s.prefilled = 1
			s.err = w.decodePartitionKey(r.Partition)
			if w.query.Statics {
				w.decodeCells(row.Statics, r.Static, 0, 1)
			}
		}
	}
	from := s.next
	n := r.To - from
	if n > 1 {
		n = min(n, maxDecodedValues/width+1)
		w.values = slices.Grow(w.values, (n-1)*width)
		// Copy the partition's key and static values to every row, doubling each time.
		all := w.values[:n*width]
		for s.prefilled < n && !w.query.RowPerPartition {
			copy(all[s.prefilled*width:], all[:s.prefilled*width])
			s.prefilled = min(2*s.prefilled, n)
		}
	}
	s.rows = w.values[:n*width]
	s.next = from + n
	if s.partitionOnly {
		w.clearRowColumns()
		return s.err == nil
	}
	w.decodeCells(row.Rows, r.Batch, from, n)
	if w.query.RowPerPartition {
		s.err = w.decodePartitionKeys(r.Batch, from, n)
	} else if len(w.table.keySchema.Clustering) > 0 && s.err == nil {
		s.err = w.decodeClusteringKeys(r.Batch, from, n)
	}
	return s.err == nil
}

// clearRowColumns sets the clustering and regular columns of w.values to null.
func (w *workspace) clearRowColumns() {
	w.decodeCells(row.Rows, nil, 0, 1)
	for _, index := range w.table.keyIndexes[len(w.table.keySchema.Partition):] {
		if index >= 0 {
			w.values[index] = keycodec.Value{}
		}
	}
}

// decodeCells sets the regular or static columns of n rows of w.values, from the batch's rows that
// start at from. A nil batch stands for one row of nulls.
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

// decodeClusteringKeys sets the clustering columns of n rows of w.values.
func (w *workspace) decodeClusteringKeys(batch *row.ColumnBatch, from, n int) error {
	const int64KeyLen = 9 // a separator and eight bytes
	width := len(w.values)
	key := w.table.int64Key
	values := w.values[:n*width]
	if key.kind != keycodec.KindNull && len(batch.Clustering(from)) == int64KeyLen {
		keys := batch.Keys
		at := key.index
		for _, end := range batch.Ends[from+1:][:n] {
			values[at] = keycodec.FromWord(key.kind, binary.BigEndian.Uint64(keys[end-8:end])^key.flip)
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

// setKeyColumns copies w.keyValues into a row. They are the key columns from first on.
func (w *workspace) setKeyColumns(values Row, first int) {
	for i, index := range w.table.keyIndexes[first:][:len(w.keyValues)] {
		if index >= 0 {
			values[index] = w.keyValues[i]
		}
	}
}

// decodePartitionKey sets the partition columns of the first row of w.values.
func (w *workspace) decodePartitionKey(key []byte) (err error) {
	w.keyValues, w.partitionBytes, _, err = w.table.keySchema.Codec.DecodePartition(w.keyValues[:0], w.partitionBytes[:0], key)
	if err != nil {
		return w.badStoredKey(key)
	}
	w.setKeyColumns(w.values, 0)
	return nil
}

// decodePartitionKeys sets the partition columns of n rows of w.values, in a table where each row
// is a partition.
func (w *workspace) decodePartitionKeys(batch *row.ColumnBatch, from, n int) (err error) {
	width := len(w.values)
	codec := w.table.keySchema.Codec
	values := w.values[:n*width]
	w.partitionBytes = w.partitionBytes[:0]
	for i := range n {
		key := batch.Partition(from + i)
		w.keyValues, w.partitionBytes, _, err = codec.DecodePartition(w.keyValues[:0], w.partitionBytes, key)
		if err != nil {
			return w.badStoredKey(key)
		}
		w.setKeyColumns(values[i*width:], 0)
	}
	return nil
}

// decodeClusteringKey sets the clustering columns of one row. It appends to w.clusteringBytes,
// which the caller must reset.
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
