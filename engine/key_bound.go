package engine

import (
	"bytes"
	"errors"

	"github.com/ringstone/ringstone/engine/internal/bind"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/keycodec"
)

// boundary is the place of a bound among a table's keys. A bound need not be a value that
// its column can hold, and then it lies between keys.
type keyBound struct {
	// keys are those that begin with the bound or, unless side is Equal, with its neighbour.
	keys row.Range
	// side is where the bound lies beside keys, in storage order.
	side bind.Side
}

// equal returns the keys that equal the bound. If there can be none, it is an empty range
// at the bound's place.
func (b keyBound) equal() row.Range {
	switch b.side {
	case bind.Below:
		return row.Range{Lo: b.keys.Lo, Hi: b.keys.Lo}
	case bind.Above:
		return row.Range{Lo: b.keys.Hi, Hi: b.keys.Hi}
	}
	return b.keys
}

// startKey returns the bound as a query's after, which a read in either direction skips
// along with every key that begins with it.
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

// keyBoundOf places a bound, which is prefix and then values for the clustering columns
// from first on. The values after one that its column cannot hold are only checked, since
// no row gets as far as comparing with them.
func (bt *boundTable) keyBoundOf(prefix []byte, first int, given []any) (keyBound, error) {
	t := bt.keySchema
	if first+len(given) > len(t.Clustering) {
		return keyBound{}, bt.wrongCount(first+len(given), "clustering key", t.Clustering)
	}
	w := bt.getWorkspace()
	defer w.release()
	w.keyValues = w.keyValues[:0]
	var side bind.Side
	var column *schema.Column // that of the last value which counts
	exact := true
	for i, v := range given {
		kind := bt.keyKinds[len(t.Partition)+first+i]
		value, valueSide, err := w.convertBound(&t.Clustering[first+i], kind, v)
		if err != nil {
			return keyBound{}, err
		}
		if exact {
			w.keyValues = append(w.keyValues, value)
			column, side = &t.Clustering[first+i], valueSide
			exact = side == bind.Equal && value.Kind() == kind
		}
	}
	if err := w.encodeBound(prefix, first, !exact && side == bind.Equal); err != nil {
		return keyBound{}, bt.keyError(err)
	}
	if !exact && column.Descending {
		side = -side
	}
	return keyBound{keys: row.Under(w.key), side: side}, nil
}

var errNullBound = errors.New("a key cannot be null")

// convertBound returns a bound as a value of its column, or else as [bind.Nearest] does.
func (w *workspace) convertBound(c *schema.Column, kind keycodec.Kind, bound any) (keycodec.Value, bind.Side, error) {
	if w.table.mayMarshal(c) {
		var err error
		if bound, err = w.table.converter(c).Bound(bound); err != nil {
			return keycodec.Value{}, bind.Equal, w.table.badKeyValue(c, err)
		}
	}
	value, buf, err := keycodec.AppendValue(w.argBytes, kind, bound)
	w.argBytes = buf
	side := bind.Equal
	if err != nil {
		value, side = bind.Nearest(kind, bound)
	} else if value.IsNull() {
		err = errNullBound
	}
	if value.IsNull() {
		return value, side, w.table.badKeyValue(c, err)
	}
	return value, side, nil
}

// encodeBound sets w.key to prefix and then w.keyValues, which are for the clustering columns
// from first on. With endsInBytes, the last is a blob that stands for text.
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
