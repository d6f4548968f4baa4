package schema

import (
	"bytes"

	"github.com/ringstone/ringstone/internal/base/keyframe"
	"github.com/ringstone/ringstone/keycodec"
)

// KeyChecker validates untrusted keys fully. It decodes a key and encodes it again, which checks
// the token, the values and the limits at once. Decoding alone would accept a key with a wrong
// token, whose row no read could find. The zero value is ready.
type KeyChecker struct {
	values         []keycodec.Value
	buf, reencoded []byte
}

// IsRoute reports whether key is a route of t, under its own token.
func (c *KeyChecker) IsRoute(t *Table, key []byte) bool { return c.isPartitionOf(t.Codec.Route(), key) }

// IsPartition reports whether key is a partition key of t, under its own token.
func (c *KeyChecker) IsPartition(t *Table, key []byte) bool { return c.isPartitionOf(t.Codec, key) }

func (c *KeyChecker) isPartitionOf(codec *keycodec.Codec, key []byte) bool {
	return c.reencode(codec, key) && bytes.Equal(c.reencoded, key)
}

// SetToken gives key its own token, and reports whether it is then a partition key of t.
func (c *KeyChecker) SetToken(t *Table, key []byte) bool {
	if !c.reencode(t.Codec, key) {
		return false
	}
	copy(key, c.reencoded[:keyframe.TokenLen])
	return bytes.Equal(c.reencoded, key)
}

// reencode sets c.reencoded to the partition key that has the values in key, and reports whether there is one.
func (c *KeyChecker) reencode(codec *keycodec.Codec, key []byte) bool {
	var err error
	c.values, c.buf, _, err = codec.DecodePartition(c.values[:0], c.buf[:0], key)
	if err != nil {
		return false
	}
	c.reencoded, err = codec.AppendPartition(c.reencoded[:0], c.values)
	return err == nil
}

// IsClustering reports whether key is a whole clustering key of t.
func (c *KeyChecker) IsClustering(t *Table, key []byte) bool {
	var err error
	c.values, c.buf, _, err = t.Codec.DecodeClustering(c.values[:0], c.buf[:0], key)
	if err != nil {
		return false
	}
	c.reencoded, err = t.Codec.AppendClustering(c.reencoded[:0], 0, c.values)
	return err == nil && len(c.values) == len(t.Clustering) && bytes.Equal(c.reencoded, key)
}
