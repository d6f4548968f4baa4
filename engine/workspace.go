package engine

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ringstone/ringstone/internal/base/memory"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/db/read"
	"github.com/ringstone/ringstone/internal/format/batch"
	"github.com/ringstone/ringstone/keycodec"
)

// work is the memory that one call needs. It is pooled, so that calls need not allocate.
type workspace struct {
	table *boundTable
	plan  *columnPlan

	// values is one row, by place. A scan puts more rows in its spare capacity.
	values Row
	// key is an encoded key, of which split bytes are the partition key.
	key          []byte
	partitionLen int
	keyValues    []keycodec.Value
	// These hold the bytes of values that were converted or decoded.
	argBytes, partitionBytes, clusteringBytes []byte

	body  []byte
	batch batch.Batch
	// large holds the bytes of both for a large write.
	large memory.Large
	// committed is set once a write that has no scope has been made in a transaction of its own.
	committedInTx bool

	reader  read.Reader
	reading bool
	lease   read.Lease // of a Cursor
	query   read.Query
	scan    scanState
}

// maxPooledBytes bounds the buffers that a pooled work holds on to.
const maxPooledBytes = 1 << 20

func (bt *boundTable) getWorkspace() *workspace {
	w, ok := bt.db.workspaces.Get().(*workspace)
	if !ok {
		w = new(workspace)
	}
	w.bindTo(bt)
	return w
}

func (w *workspace) bindTo(bt *boundTable) {
	w.argBytes = w.argBytes[:0]
	if w.table != bt {
		w.table, w.values = bt, slices.Grow(w.values[:0], len(bt.columns))[:len(bt.columns)]
	}
}

func (w *workspace) endRead() {
	if w.reading {
		w.reader.Close()
		w.reading = false
	}
}

func (w *workspace) release() {
	w.endRead()
	if w.large.Bytes != nil {
		w.body, w.batch = nil, batch.Batch{}
		w.large.Release()
	}
	if cap(w.body) > maxPooledBytes {
		w.body = nil
	}
	w.table.db.workspaces.Put(w)
}

// convert sets w.keyValues to the Go values of some key columns.
func (w *workspace) convertKeyArgs(columns []schema.Column, kinds []keycodec.Kind, given []any) error {
	w.keyValues = w.keyValues[:0]
	for i, v := range given {
		if w.table.mayMarshal(&columns[i]) {
			var err error
			if v, err = w.table.converter(&columns[i]).Key(v); err != nil {
				return w.table.badKeyValue(&columns[i], err)
			}
		}
		value, buf, err := keycodec.AppendValue(w.argBytes, kinds[i], v)
		if err != nil {
			return w.table.badKeyValue(&columns[i], err)
		}
		w.keyValues = append(w.keyValues, value)
		w.argBytes = buf
	}
	return nil
}

// badKeyValue is the error for a Go value that does not suit the key column c.
func (bt *boundTable) badKeyValue(c *schema.Column, cause error) error {
	return inColumn(bt.name, c.Name, fmt.Errorf("%w: %w", ErrBadKey, cause))
}

// wrongCount is the error for a key of too many or too few values.
func (bt *boundTable) wrongCount(got int, what string, columns []schema.Column) error {
	return inTable(bt.name, fmt.Errorf("%w: got %d values for the %s %q", ErrBadKey, got, what, namesOf(columns)))
}

// keyError names the table in an error of the codec.
func (bt *boundTable) keyError(err error) error {
	if errors.Is(err, keycodec.ErrKeyTooLong) {
		err = fmt.Errorf("%w: %w", ErrLimit, err)
	}
	return inTable(bt.name, err)
}

// locate sets w.key from the Go values of a whole partition key and, if whole, of the
// whole clustering key; otherwise of any prefix of it.
func (w *workspace) encodeKeyArgs(given []any, whole bool) error {
	bt := w.table
	if n := len(given); n > len(bt.keyKinds) || n < len(bt.keySchema.Partition) || whole && n < len(bt.keyKinds) {
		return bt.wrongCount(n, "primary key", bt.keySchema.Key)
	}
	if err := w.convertKeyArgs(bt.keySchema.Key, bt.keyKinds, given); err != nil {
		return err
	}
	return w.encodeKey(w.keyValues)
}

// encodeRowKey sets w.key from w.values.
func (w *workspace) encodeRowKey() error {
	if w.table.keyFirst {
		return w.encodeKey(w.values[:len(w.table.keyIndexes)])
	}
	w.keyValues = w.keyValues[:0]
	for i, index := range w.table.keyIndexes {
		if index < 0 {
			return inTable(w.table.name, fmt.Errorf("%w: the row lacks the key column %q", ErrBadKey, w.table.keySchema.Key[i].Name))
		}
		w.keyValues = append(w.keyValues, w.values[index])
	}
	return w.encodeKey(w.keyValues)
}

func (w *workspace) encodeKey(values []keycodec.Value) error {
	t := w.table.keySchema
	n := len(t.Partition)
	key, err := t.Codec.AppendPartition(w.key[:0], values[:n])
	w.partitionLen = len(key)
	if err == nil && len(values) > n {
		key, err = t.Codec.AppendClustering(key, 0, values[n:])
	}
	w.key = key
	if err != nil {
		return w.table.keyError(err)
	}
	return nil
}
