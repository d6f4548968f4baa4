package batch

import (
	"bytes"
	"encoding/binary"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/keycodec"
)

// PutEncoder encodes puts straight into a batch, with no copy of the key or the body on the way. It is
// compiled once for a table and a set of its columns. It is immutable, and safe for concurrent use.
type PutEncoder struct {
	// Body encodes the cells.
	Body  *row.BodyEncoder
	table *schema.Table
}

// NewPutEncoder returns the encoder of puts that write some regular columns, which must be in order of ID.
func NewPutEncoder(table *schema.Table, columns []row.Output) *PutEncoder {
	return &PutEncoder{Body: row.NewBodyEncoder(columns), table: table}
}

const (
	// maxDirectSize bounds the values of a put that AddPut takes, and so the bytes that fillLength may move.
	maxDirectSize = 8 << 10
	// roomForPut exceeds what such a put can add to a batch, with the longest keys and the most columns.
	roomForPut = 1 << 20
)

// AddPut is AddRow for a put with a row marker, at the commit's timestamp. key has the values of the key
// columns, and values those that e.Body takes. It reports false, and adds nothing, if the key is not valid or
// the row or the batch is large.
func (b *Batch) AddPut(e *PutEncoder, key, values []keycodec.Value, ttl int64) bool {
	valueSize := e.Body.ValueSize(values)
	if valueSize > maxDirectSize || len(b.data) > MaxBatch-roomForPut {
		return false
	}
	table := e.table
	tagAt := len(b.data)
	data := append(b.data, 0)
	if table.ID != b.table {
		data[tagAt] = opNewTable
		data = binary.AppendUvarint(data, uint64(table.ID))
	}

	// Each field follows a byte for its length, which is filled in after it.
	lengthAt := len(data)
	data, err := table.Codec.AppendPartition(append(data, 0), key[:len(table.Partition)])
	if err != nil {
		return false
	}
	partitionLen := len(data) - lengthAt - 1
	samePartition := table.ID == b.table && b.isLastPartition(data[lengthAt+1:])
	if samePartition {
		data[tagAt] = opSamePartition
		data = data[:lengthAt]
	} else {
		data = fillLength(data, lengthAt)
	}

	partitionEnd := len(data)
	data = append(data, 0)
	if clustering := key[len(table.Partition):]; len(clustering) > 0 {
		if data, err = table.Codec.AppendClustering(data, 0, clustering); err != nil {
			return false
		}
		data = fillLength(data, partitionEnd)
	}

	lengthAt = len(data)
	data = row.AppendPutHead(append(data, 0), ttl)
	b.data = fillLength(e.Body.Append(data, values, valueSize), lengthAt)
	b.rows++
	if !samePartition {
		b.partition = b.data[partitionEnd-partitionLen : partitionEnd]
	}
	if table.ID != b.table || b.hadUserTimestamp {
		b.noteUse(table.ID, false)
	}
	return true
}

// isLastPartition reports whether key is that of the last operation's partition. Their tokens mostly tell.
func (b *Batch) isLastPartition(key []byte) bool {
	return len(key) == len(b.partition) && key[0] == b.partition[0] && bytes.Equal(key, b.partition)
}

// fillLength sets the byte at an offset of data to the length of all that follows it, as a uvarint.
func fillLength(data []byte, at int) []byte {
	if length := len(data) - at - 1; length < 0x80 {
		data[at] = byte(length)
		return data
	}
	return fillLongLength(data, at)
}

func fillLongLength(data []byte, at int) []byte {
	var room [binary.MaxVarintLen64]byte
	length := binary.AppendUvarint(room[:0], uint64(len(data)-at-1))
	data = append(data, length[1:]...)
	copy(data[at+len(length):], data[at+1:])
	copy(data[at:], length)
	return data
}
