package engine

import (
	"fmt"

	"github.com/ringstone/ringstone/internal/base/row"
)

// This file decodes the one row of a get into workspace.values. scan.go does the same for many.

// decodeRow sets all of w.values from an encoded key and the batch that lookUpRow returned.
func (w *workspace) decodeRow(batch *row.ColumnBatch, key []byte, partitionLen int) error {
	if err := w.decodeKey(key, partitionLen); err != nil {
		return err
	}
	partition := key[:partitionLen]
	w.decodeCells(row.Rows, batch)
	if len(w.plan.projections[row.Statics].Outputs) == 0 {
		return nil
	}
	static, err := w.reader.Get(row.Statics, partition, len(partition))
	w.decodeCells(row.Statics, static)
	return err
}

// decodeCells sets the regular or static columns of w.values from the first row of batch.
func (w *workspace) decodeCells(section row.Section, batch *row.ColumnBatch) {
	outputs := w.plan.projections[section].Outputs
	for i := range outputs {
		w.values[outputs[i].Index] = outputs[i].First(batch)
	}
}

// setKeyColumns copies w.keyValues into w.values. They are the key columns from first on.
func (w *workspace) setKeyColumns(first int) {
	for i, index := range w.table.keyIndexes[first:][:len(w.keyValues)] {
		if index >= 0 {
			w.values[index] = w.keyValues[i]
		}
	}
}

// decodeKey sets the key columns of w.values.
func (w *workspace) decodeKey(key []byte, partitionLen int) error {
	if err := w.decodePartitionKey(key); err != nil {
		return err
	}
	return w.decodeClusteringKey(key[partitionLen:])
}

// decodePartitionKey sets the partition columns of w.values.
func (w *workspace) decodePartitionKey(key []byte) error {
	w.partitionBytes = w.partitionBytes[:0]
	err := w.splitPartitionKey(key)
	w.setKeyColumns(0)
	return err
}

// decodeClusteringKey sets the clustering columns of w.values.
func (w *workspace) decodeClusteringKey(key []byte) error {
	w.clusteringBytes = w.clusteringBytes[:0]
	err := w.splitClusteringKey(key)
	w.setKeyColumns(len(w.table.keySchema.Partition))
	return err
}

// splitPartitionKey sets w.keyValues to the partition columns of a key. It appends to w.partitionBytes.
func (w *workspace) splitPartitionKey(key []byte) (err error) {
	w.keyValues, w.partitionBytes, _, err = w.table.keySchema.Codec.DecodePartition(w.keyValues[:0], w.partitionBytes, key)
	if err != nil {
		return w.badStoredKey(key)
	}
	return nil
}

// splitClusteringKey sets w.keyValues to the columns of a clustering key. It appends to w.clusteringBytes.
func (w *workspace) splitClusteringKey(key []byte) (err error) {
	t := w.table.keySchema
	w.keyValues, w.clusteringBytes, _, err = t.Codec.DecodeClustering(w.keyValues[:0], w.clusteringBytes, key)
	if err != nil || len(w.keyValues) != len(t.Clustering) {
		return w.badStoredKey(key)
	}
	return nil
}

func (w *workspace) badStoredKey(key []byte) error {
	return inTable(w.table.name, fmt.Errorf("stored key %.64x does not fit the schema: %w", key, ErrCorrupt))
}
