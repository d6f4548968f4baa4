package keycodec

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
)

// Decode returns the values of a key that [Codec.Encode] made, in memory of
// their own. A decimal comes back at the smallest scale of 0 or more that holds
// it, and every NaN as the canonical one. Any other bytes are an [ErrBadKey].
func (c *Codec) Decode(key []byte) ([]Value, error) {
	key = bytes.Clone(key)
	values, buf, n, err := c.DecodePartition(nil, nil, key)
	if err == nil {
		values, _, _, err = c.DecodeClustering(values, buf, key[n:])
	}
	if err != nil {
		return nil, err
	}
	// Encoding the values again verifies the token, the length and the text.
	again, err := c.Encode(values...)
	switch {
	case errors.Is(err, ErrKeyTooLong):
		return nil, fmt.Errorf("%w: %w", ErrBadKey, err)
	case err != nil:
		return nil, err
	case !bytes.Equal(again, key):
		return nil, fmt.Errorf("%w: it has the wrong token, or bytes after its last value", ErrBadKey)
	}
	return values, nil
}

// DecodePartition decodes the partition key that key begins with. It appends
// its values to values, in declared order, and returns as n the length of the
// token and partition key. The bytes of a value are part of key where they can
// be, and otherwise are appended to buf.
//
// Unlike [Codec.Decode] it does not verify the token, the key's length, ascii or
// UTF-8. Other bad bytes are an [ErrBadKey], with values and buf as they were.
func (c *Codec) DecodePartition(values []Value, buf, key []byte) (newValues []Value, newBuf []byte, n int, err error) {
	if c.isZero() {
		return values, buf, 0, errNoCodec
	}
	// Fast path: one string column, with no separator before it and no escape in it.
	kind := c.partition[0].Kind
	oneString := len(c.partition) == 1 && kind.in(stringKinds)
	if oneString && keyToken(key) != MaxToken && len(key) > tokenLen {
		end := tokenLen + unescapedPrefixLen(key[tokenLen:])
		if end < len(key) && key[end] == terminator {
			return append(values, FromBytes(kind, key[tokenLen:end])), buf, end + 1, nil
		}
	}
	vals := slices.Grow(values, len(c.partition))[:len(values)+len(c.partition)]
	extended := buf
	end := tokenLen
	token := keyToken(key)
	for n, i := range c.order {
		col := &c.partition[i]
		var start int
		start, end = col.locate(key, end, needsSeparator(n, token))
		ok := start < end
		if ok {
			vals[len(values)+i], extended, ok = decodeComponent(extended, col.Kind, key[start:end], 0)
		}
		if !ok {
			return values, buf, 0, col.malformed()
		}
	}
	return vals, extended, end, nil
}

// DecodeClustering is like [Codec.DecodePartition] for the bytes that follow a
// partition key. It decodes as many clustering columns as are there, from the
// first, and returns what follows them as rest. A component that is cut short
// is an error.
func (c *Codec) DecodeClustering(values []Value, buf, clustering []byte) (newValues []Value, newBuf, rest []byte, err error) {
	if c == nil {
		return values, buf, clustering, errNoCodec
	}
	newValues = values
	newBuf = buf
	rest = clustering
	for i := 0; i < len(c.clustering) && len(rest) > 1 && rest[0] == separator; i++ {
		col := &c.clustering[i]
		end := 1 + componentLen(col.Kind, rest[1:], col.mask())
		var v Value
		ok := end > 1
		if ok {
			v, newBuf, ok = decodeComponent(newBuf, col.Kind, rest[1:end], col.mask())
		}
		if !ok {
			return values, buf, clustering, col.malformed()
		}
		newValues = append(newValues, v)
		rest = rest[end:]
	}
	return newValues, newBuf, rest, nil
}

// RouteLen returns the length of the token and routing key that key begins
// with, or 0 if it holds no whole one. It measures the components and does not
// check their values.
func (c *Codec) RouteLen(key []byte) int {
	if c.isZero() {
		return 0
	}
	start := 0
	end := tokenLen
	token := keyToken(key)
	for i := range c.route.partition {
		start, end = c.route.partition[i].locate(key, end, needsSeparator(i, token))
		if start == end {
			return 0
		}
	}
	return end
}

// locate returns the bounds of the partition column's component at offset at
// of key, after its separator if it has one. They are equal if it is not there.
func (c *Column) locate(key []byte, at int, separated bool) (start, end int) {
	if at >= len(key) {
		return at, at
	}
	if separated {
		if key[at] != separator {
			return at, at
		}
		at++
	}
	return at, at + componentLen(c.Kind, key[at:], 0)
}

func (c *Column) malformed() error {
	return c.wrap(fmt.Errorf("%w: malformed %v component", ErrBadKey, c.Kind))
}
