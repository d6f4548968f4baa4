package engine

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/keycodec"
)

// convertKeyArgs converts the caller's Go values for some key columns into w.keyValues.
func (w *workspace) convertKeyArgs(columns []schema.Column, kinds []keycodec.Kind, given []any) error {
	w.keyValues = w.keyValues[:0]
	for i, v := range given {
		v, err := w.table.converter(&columns[i]).Key(v)
		if err != nil {
			return w.table.badKeyValue(&columns[i], err)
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

// keyError adds the table's name to an error of the key codec. It returns nil for nil.
func (bt *boundTable) keyError(err error) error {
	if errors.Is(err, keycodec.ErrKeyTooLong) {
		err = fmt.Errorf("%w: %w", ErrLimit, err)
	}
	return inTable(bt.name, err)
}

// keyExtent says how much of the primary key the caller's arguments must give.
type keyExtent bool

const (
	fullKey   keyExtent = true  // every key column
	keyPrefix keyExtent = false // the partition key, and any prefix of the clustering key
)

// encodeKeyArgs encodes the caller's Go values for the key columns into w.key.
func (w *workspace) encodeKeyArgs(args []any, extent keyExtent) error {
	bt := w.table
	minArgs := len(bt.keySchema.Partition)
	if extent == fullKey {
		minArgs = len(bt.keyKinds)
	}
	if len(args) < minArgs || len(args) > len(bt.keyKinds) {
		return bt.wrongCount(len(args), "primary key", bt.keySchema.Key)
	}
	if w.takePlainKeyArgs(args) && w.encodeKey(w.keyValues) == nil {
		return nil
	}
	if err := w.convertKeyArgs(bt.keySchema.Key, bt.keyKinds, args); err != nil {
		return err
	}
	return w.encodeKey(w.keyValues)
}

// takePlainKeyArgs is the fast path of convertKeyArgs, for Go values that are already in the form of their
// columns. It reports whether all were, and leaves it to the key codec to check them.
func (w *workspace) takePlainKeyArgs(args []any) bool {
	bt := w.table
	if bt.convertsKey {
		return false
	}
	kinds := bt.keyKinds[:len(args)]
	w.keyValues = slices.Grow(w.keyValues[:0], len(args))[:len(args)]
	for i, arg := range args {
		kind := kinds[i]
		var value keycodec.Value
		switch x := arg.(type) {
		case string:
			start := len(w.argBytes)
			w.argBytes = append(w.argBytes, x...)
			value = keycodec.FromBytes(keycodec.KindText, w.argBytes[start:])
		case int64:
			value = integerOf(kind, x)
		case int32:
			value = integerOf(kind, int64(x))
		case int:
			value = integerOf(kind, int64(x))
		case keycodec.Value:
			value = x
		default:
			value, w.argBytes, _ = keycodec.AppendValue(w.argBytes, kind, arg) // null if it fails
		}
		if value.Kind() != kind {
			return false
		}
		w.keyValues[i] = value
	}
	return true
}

// integerOf returns n as a value of the given kind if that is an integer's, and otherwise null.
func integerOf(kind keycodec.Kind, n int64) keycodec.Value {
	if kind < keycodec.KindTinyint || kind > keycodec.KindBigint {
		return keycodec.Value{}
	}
	return keycodec.FromWord(kind, uint64(n))
}

// encodeRowKey encodes the key columns of w.values into w.key.
func (w *workspace) encodeRowKey() error {
	key, complete := w.rowKeyValues()
	if !complete {
		return inTable(w.table.name, fmt.Errorf("%w: the row lacks the key column %q", ErrBadKey, w.table.keySchema.Key[len(key)].Name))
	}
	return w.encodeKey(key)
}

// rowKeyValues returns the key columns of w.values, up to any that the caller's rows lack.
func (w *workspace) rowKeyValues() (key []keycodec.Value, complete bool) {
	if w.table.keyFirst {
		return w.values[:len(w.table.keyIndexes)], true
	}
	return w.gatherKeyValues()
}

func (w *workspace) gatherKeyValues() (key []keycodec.Value, complete bool) {
	w.keyValues = w.keyValues[:0]
	for _, index := range w.table.keyIndexes {
		if index < 0 {
			return w.keyValues, false
		}
		w.keyValues = append(w.keyValues, w.values[index])
	}
	return w.keyValues, true
}

// encodeKey sets w.key and w.partitionLen from a partition key followed by any clustering values.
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
