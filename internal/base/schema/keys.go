package schema

import (
	"bytes"

	"github.com/ringstone/ringstone/keycodec"
)

// KeyChecker vets keys more closely than a read has time to. It decodes them and encodes
// them again, which tests the token, the values and the limits all at once. Decoding alone
// would pass a row that no read of its key finds. The zero value is ready.
type KeyChecker struct {
	values     []keycodec.Value
	buf, again []byte
}

// IsRoute reports whether key is a route of t, under its own token.
func (c *KeyChecker) IsRoute(t *Table, key []byte) bool { return c.isPartitionOf(t.Codec.Route(), key) }

// IsPartition reports whether key is a partition key of t, under its own token.
func (c *KeyChecker) IsPartition(t *Table, key []byte) bool { return c.isPartitionOf(t.Codec, key) }

func (c *KeyChecker) isPartitionOf(codec *keycodec.Codec, key []byte) bool {
	var err error
	if c.values, c.buf, _, err = codec.DecodePartition(c.values[:0], c.buf[:0], key); err == nil {
		c.again, err = codec.AppendPartition(c.again[:0], c.values)
	}
	return err == nil && bytes.Equal(c.again, key)
}

// IsClustering reports whether key is a whole clustering key of t.
func (c *KeyChecker) IsClustering(t *Table, key []byte) bool {
	var err error
	if c.values, c.buf, _, err = t.Codec.DecodeClustering(c.values[:0], c.buf[:0], key); err == nil {
		c.again, err = t.Codec.AppendClustering(c.again[:0], 0, c.values)
	}
	return err == nil && len(c.values) == len(t.Clustering) && bytes.Equal(c.again, key)
}
