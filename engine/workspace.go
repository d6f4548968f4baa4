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
type work struct {
	h    *handle
	plan *plan

	// values is one row, by place. A scan puts more rows in its spare capacity.
	values Row
	// key is an encoded key, of which split bytes are the partition key.
	key       []byte
	split     int
	keyValues []keycodec.Value
	// These hold the bytes of values that were converted or decoded.
	given, partitionBytes, clusteringBytes []byte

	body  []byte
	batch batch.Batch
	// large holds the bytes of both for a large write.
	large memory.Large
	// committed is set once a write that has no scope has been made in a transaction of its own.
	committed bool

	reader  read.Reader
	reading bool
	lease   read.Lease // of a Cursor
	query   read.Query
	scan    scanState
}

// keptBytes bounds the buffers that a pooled work holds on to.
const keptBytes = 1 << 20

func (h *handle) takeWork() *work {
	w, ok := h.db.works.Get().(*work)
	if !ok {
		w = new(work)
	}
	w.turnTo(h)
	return w
}

func (w *work) turnTo(h *handle) {
	w.given = w.given[:0]
	if w.h != h {
		w.h, w.values = h, slices.Grow(w.values[:0], len(h.columns))[:len(h.columns)]
	}
}

func (w *work) endRead() {
	if w.reading {
		w.reader.Close()
		w.reading = false
	}
}

func (w *work) release() {
	w.endRead()
	if w.large.Bytes != nil {
		w.body, w.batch = nil, batch.Batch{}
		w.large.Release()
	}
	if cap(w.body) > keptBytes {
		w.body = nil
	}
	w.h.db.works.Put(w)
}

// convert sets w.keyValues to the Go values of some key columns.
func (w *work) convert(columns []schema.Column, kinds []keycodec.Kind, given []any) error {
	w.keyValues = w.keyValues[:0]
	for i, v := range given {
		if w.h.mayMarshal(&columns[i]) {
			var err error
			if v, err = w.h.converter(&columns[i]).Key(v); err != nil {
				return w.h.badKeyValue(&columns[i], err)
			}
		}
		value, buf, err := keycodec.AppendValue(w.given, kinds[i], v)
		if err != nil {
			return w.h.badKeyValue(&columns[i], err)
		}
		w.keyValues = append(w.keyValues, value)
		w.given = buf
	}
	return nil
}

// badKeyValue is the error for a Go value that does not suit the key column c.
func (h *handle) badKeyValue(c *schema.Column, cause error) error {
	return inColumn(h.name, c.Name, fmt.Errorf("%w: %w", ErrBadKey, cause))
}

// wrongCount is the error for a key of too many or too few values.
func (h *handle) wrongCount(got int, what string, columns []schema.Column) error {
	return inTable(h.name, fmt.Errorf("%w: got %d values for the %s %q", ErrBadKey, got, what, namesOf(columns)))
}

// keyError names the table in an error of the codec.
func (h *handle) keyError(err error) error {
	if errors.Is(err, keycodec.ErrKeyTooLong) {
		err = fmt.Errorf("%w: %w", ErrLimit, err)
	}
	return inTable(h.name, err)
}

// locate sets w.key from the Go values of a whole partition key and, if whole, of the
// whole clustering key; otherwise of any prefix of it.
func (w *work) locate(given []any, whole bool) error {
	h := w.h
	if n := len(given); n > len(h.keyKinds) || n < len(h.key.Partition) || whole && n < len(h.keyKinds) {
		return h.wrongCount(n, "primary key", h.key.Key)
	}
	if err := w.convert(h.key.Key, h.keyKinds, given); err != nil {
		return err
	}
	return w.encodeKey(w.keyValues)
}

// locateRow sets w.key from w.values.
func (w *work) locateRow() error {
	if w.h.keyLeads {
		return w.encodeKey(w.values[:len(w.h.keyPlaces)])
	}
	w.keyValues = w.keyValues[:0]
	for i, place := range w.h.keyPlaces {
		if place < 0 {
			return inTable(w.h.name, fmt.Errorf("%w: the row lacks the key column %q", ErrBadKey, w.h.key.Key[i].Name))
		}
		w.keyValues = append(w.keyValues, w.values[place])
	}
	return w.encodeKey(w.keyValues)
}

func (w *work) encodeKey(values []keycodec.Value) error {
	t := w.h.key
	n := len(t.Partition)
	key, err := t.Codec.AppendPartition(w.key[:0], values[:n])
	w.split = len(key)
	if err == nil && len(values) > n {
		key, err = t.Codec.AppendClustering(key, 0, values[n:])
	}
	w.key = key
	if err != nil {
		return w.h.keyError(err)
	}
	return nil
}
