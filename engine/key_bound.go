package engine

import (
	"bytes"
	"errors"

	"github.com/ringstone/ringstone/engine/internal/bind"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/keycodec"
)

// keyBound is the position of a query's bound among a table's keys. A bound need not be a value
// that its column can hold, such as 300 for a tinyint. It then lies between keys.
type keyBound struct {
	// keys are those that begin with the bound or, unless side is Equal, with the nearest value that
	// the column can hold.
	keys row.Range
	// side is where the bound lies relative to keys, in storage order.
	side bind.Side
}

// equal returns the keys that equal the bound. If there can be none, it is an empty range
// at the bound's position.
func (b keyBound) equal() row.Range {
	switch b.side {
	case bind.Below:
		return row.Range{Lo: b.keys.Lo, Hi: b.keys.Lo}
	case bind.Above:
		return row.Range{Lo: b.keys.Hi, Hi: b.keys.Hi}
	}
	return b.keys
}

// startKey returns the bound as a value for query.after. A scan in either direction skips that key
// and every key that begins with it.
func (b keyBound) startKey() []byte {
	// Only a column of fixed width has a side, so no key begins with the end of a range.
	switch b.side {
	case bind.Below:
		return row.Under(predecessor(b.keys.Lo)).Hi
	case bind.Above:
		return b.keys.Hi
	}
	return b.keys.Lo
}

// predecessor returns the greatest string of key's length that is less than key. It
// changes no byte before key's last separator, which is not zero.
func predecessor(key []byte) []byte {
	key = bytes.Clone(key)
	for i := len(key) - 1; i >= 0; i-- {
		key[i]--
		if key[i] != 0xFF {
			break
		}
	}
	return key
}

// keyBoundOf locates the bound that consists of prefix followed by values for the clustering
// columns from first on. If a column cannot hold its value, no row can equal it, so the later
// values are validated but otherwise ignored.
func (bt *boundTable) keyBoundOf(prefix []byte, first int, given []any) (keyBound, error) {
	t := bt.keySchema
	if first+len(given) > len(t.Clustering) {
		return keyBound{}, bt.wrongCount(first+len(given), "clustering key", t.Clustering)
	}
	w := bt.getWorkspace()
	defer w.release()
	w.keyValues = w.keyValues[:0]
	var side bind.Side
	var column *schema.Column // of the last value that is not ignored
	exact := true
	for i, v := range given {
		kind := bt.keyKinds[len(t.Partition)+first+i]
		value, valueSide, err := w.convertBound(&t.Clustering[first+i], kind, v)
		if err != nil {
			return keyBound{}, bt.badKeyValue(&t.Clustering[first+i], err)
		}
		if value.IsNull() {
			return keyBound{}, bt.badKeyValue(&t.Clustering[first+i], errNullBound)
		}
		if exact {
			w.keyValues = append(w.keyValues, value)
			column = &t.Clustering[first+i]
			side = valueSide
			exact = side == bind.Equal && value.Kind() == kind
		}
	}
	endsInBytes := !exact && side == bind.Equal
	if err := w.encodeBound(prefix, first, endsInBytes); err != nil {
		return keyBound{}, bt.keyError(err)
	}
	if !exact && column.Descending {
		side = -side
	}
	return keyBound{keys: row.Under(w.key), side: side}, nil
}

var errNullBound = errors.New("a key cannot be null")

// convertBound converts a bound to a value of its column. If the column cannot hold it, it returns
// the nearest value and the side of it that the bound lies on; see bind.Nearest.
func (w *workspace) convertBound(c *schema.Column, kind keycodec.Kind, bound any) (keycodec.Value, bind.Side, error) {
	bound, err := w.table.converter(c).Bound(bound)
	if err != nil {
		return keycodec.Value{}, bind.Equal, err
	}
	value, buf, err := keycodec.AppendValue(w.argBytes, kind, bound)
	w.argBytes = buf
	if err == nil {
		return value, bind.Equal, nil
	}
	value, side := bind.Nearest(kind, bound)
	if value.IsNull() {
		return value, side, err
	}
	return value, side, nil
}

// encodeBound sets w.key to prefix followed by w.keyValues, which are for the clustering columns
// from first on. If endsInBytes is set, the last value is a blob that its text column cannot hold.
func (w *workspace) encodeBound(prefix []byte, first int, endsInBytes bool) (err error) {
	t := w.table.keySchema
	valid := len(w.keyValues)
	if endsInBytes {
		valid--
	}
	w.key, err = t.Codec.AppendClustering(append(w.key[:0], prefix...), first, w.keyValues[:valid])
	if err == nil && endsInBytes {
		w.key, err = t.Clustering[first+valid].Bound(w.key, w.keyValues[valid].Bytes())
	}
	return err
}
