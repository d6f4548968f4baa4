package storetest

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/ringstone/ringstone/internal/base/keyframe"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/read"
	"github.com/ringstone/ringstone/internal/format/batch"
	"github.com/ringstone/ringstone/keycodec"
)

// Row is one row of a table.
type Row struct {
	Partition, Clustering int32
	Value                 int64
}

// PartitionLen is the length of a partition key: a token and an int.
const PartitionLen = keyframe.TokenLen + 4

// valueColumn is the id of the column that holds Row.Value.
const valueColumn = 3

// signBit is flipped in a stored int, so that the bytes sort as the numbers do.
const signBit = 1 << 31

// Key returns the stored key of a row.
func Key(partition, clustering int32) []byte {
	token, _ := keycodec.TokenOf(keycodec.FromWord(keycodec.KindInt, uint64(partition))) // every int is a valid key
	key := row.AppendToken(nil, token)
	key = binary.BigEndian.AppendUint32(key, uint32(partition)^signBit)
	key = append(key, keyframe.Separator)
	return binary.BigEndian.AppendUint32(key, uint32(clustering)^signBit)
}

// Partition returns the keys of a partition.
func Partition(partition int32) row.Range { return row.Under(Key(partition, 0)[:PartitionLen]) }

// Puts returns a batch that writes some rows at the commit's timestamp.
func Puts(t testing.TB, table uint32, rows ...Row) *batch.Batch {
	t.Helper()
	b := new(batch.Batch)
	for _, r := range rows {
		AddPut(t, b, table, r, row.Pending)
	}
	return b
}

// AddPut adds a write of a row. The stamp is row.Pending, or that with a TTL or a user timestamp.
func AddPut(t testing.TB, b *batch.Batch, table uint32, r Row, stamp row.Stamp) {
	t.Helper()
	body := row.AppendHead(nil, true, false, stamp, row.Pending)
	body = row.AppendWord(body, valueColumn, uint64(r.Value))
	Must(t, b.AddRow(table, row.Rows, Key(r.Partition, r.Clustering), PartitionLen, body, stamp.Time))
}

// DeleteRow returns a batch that deletes one row.
func DeleteRow(t testing.TB, table uint32, partition, clustering int32) *batch.Batch {
	t.Helper()
	b := new(batch.Batch)
	body := row.AppendHead(nil, false, true, row.Pending, row.Pending)
	Must(t, b.AddRow(table, row.Rows, Key(partition, clustering), PartitionLen, body, row.Pending.Time))
	return b
}

// DeletePartition returns a batch that deletes a partition with one range tombstone.
func DeletePartition(t testing.TB, table uint32, partition int32) *batch.Batch {
	t.Helper()
	b := new(batch.Batch)
	Must(t, b.AddRangeTombstone(table, row.RangeTombstone{
		Range:     Partition(partition),
		Time:      row.Pending.Time,
		Wall:      row.Pending.Wall,
		Extent:    row.OfPartition,
		PrefixLen: PartitionLen,
	}))
	return b
}

// Get returns the value of a row, if the open reader sees it.
func Get(t testing.TB, r *read.Reader, partition, clustering int32) (value int64, found bool) {
	t.Helper()
	rows, err := r.Get(row.Rows, Key(partition, clustering), PartitionLen)
	Must(t, err)
	if rows == nil {
		return 0, false
	}
	return decode(rows, 0).Value, true
}

// Scan returns the rows of a query, in the order in which the open reader gives them.
func Scan(t testing.TB, r *read.Reader, query read.Query) (rows []Row) {
	t.Helper()
	r.Scan(context.Background(), &query)
	for {
		more, err := r.Next()
		Must(t, err)
		if !more {
			return rows
		}
		for i := r.From; i < r.To; i++ {
			rows = append(rows, decode(r.Batch, i))
		}
	}
}

// Everything is the query of all of a table's rows.
func Everything() read.Query {
	return read.Query{Keys: row.Everything, Limit: read.Unlimited, PerPartition: read.Unlimited}
}

func decode(rows *row.ColumnBatch, i int) Row {
	key := rows.Key(i)
	return Row{
		Partition:  int32(binary.BigEndian.Uint32(key[keyframe.TokenLen:]) ^ signBit),
		Clustering: int32(binary.BigEndian.Uint32(key[PartitionLen+1:]) ^ signBit),
		Value:      int64(rows.Vectors[0].Words[i]),
	}
}

// Expect fails the test unless the table holds exactly the rows, which are in the order of
// their partition numbers and then of their clustering keys.
func (db *DB) Expect(table uint32, want ...Row) {
	db.t.Helper()
	var r read.Reader
	_, err := r.Open(db.Reads, table, nil, nil)
	Must(db.t, err)
	defer r.Close()
	got := Scan(db.t, &r, Everything())
	slices.SortStableFunc(got, func(a, b Row) int { return cmp.Compare(a.Partition, b.Partition) })
	if !slices.Equal(got, want) {
		db.t.Fatalf("table %d holds %v, want %v", table, got, want)
	}
}
