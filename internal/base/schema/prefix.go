package schema

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ringstone/ringstone/internal/base/keyframe"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/keycodec"
)

// blobCodec encodes bounds. It has an ascending and a descending clustering column of type blob.
// Ascii, text and blob are encoded alike, and as a blob a bound may hold any bytes.
var blobCodec, _ = keycodec.NewCodec( // cannot fail for these columns
	[]keycodec.Column{{Kind: keycodec.KindBlob}},
	[]keycodec.Column{{Kind: keycodec.KindBlob}, {Kind: keycodec.KindBlob, Descending: true}})

// BeginsWith returns the keys that extend stem, a key up to the clustering column c,
// with a value that begins with prefix. The prefix may end inside a character. It fails
// with ErrBadKey unless c is ascii, text or blob, or with ErrKeyTooLong.
func (c *Column) BeginsWith(stem []byte, prefix string) (row.Range, error) {
	if c.Type != keycodec.ASCII && c.Type != keycodec.Text && c.Type != keycodec.Blob {
		return row.Range{}, fmt.Errorf("column %q: %w: begins-with needs ascii, text or blob, not %v", c.Name, keycodec.ErrBadKey, c.Type)
	}
	value := []byte(prefix)
	first, err := c.Bound(stem, value)
	if err != nil {
		return row.Range{}, err
	}
	// The values wanted run from prefix up to its successor, the least value
	// after all that begin with it. A prefix of only 0xFF bytes has none.
	for len(value) > 0 && value[len(value)-1] == 0xFF {
		value = value[:len(value)-1]
	}
	if len(value) == 0 {
		if c.Descending {
			return row.Range{Lo: append(slices.Clip(stem), keyframe.Separator), Hi: append(first, keyframe.AfterAll)}, nil
		}
		return row.Range{Lo: first, Hi: append(slices.Clip(stem), keyframe.AfterAll)}, nil
	}
	value[len(value)-1]++
	successor, err := c.Bound(stem, value)
	if c.Descending {
		return row.Range{Lo: append(successor, keyframe.AfterAll), Hi: append(first, keyframe.AfterAll)}, err
	}
	return row.Range{Lo: first, Hi: successor}, err
}

// Bound returns a copy of stem, extended by c's component for the bytes of value, which
// need not be valid in c. c is a clustering column of type ascii, text or blob.
func (c *Column) Bound(stem, value []byte) ([]byte, error) {
	const marks = 3 // a separator, a terminator and AfterAll
	position := 0
	if c.Descending {
		position = 1
	}
	key := append(make([]byte, 0, len(stem)+len(value)+marks), stem...)
	key, err := blobCodec.AppendClustering(key, position, []keycodec.Value{keycodec.FromBytes(keycodec.KindBlob, value)})
	if err != nil {
		return nil, fmt.Errorf("column %q: %w", c.Name, errors.Unwrap(err)) // names c, and not blobCodec's column
	}
	return key, nil
}
