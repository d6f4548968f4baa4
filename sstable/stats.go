package sstable

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/wire"
)

// Stats summarises a file, so that reads can skip it and compaction can rank it without I/O.
type Stats struct {
	// Keys bounds every key and range tombstone of the file, and Clustering the clustering key of
	// every row.
	Keys, Clustering row.Range

	// Entries and Bytes measure each stream.
	Entries, Bytes       [Streams]int64
	Partitions           int64 // partitions that have rows
	routeRangeTombstones int64 // range tombstones that delete a route
	// Tombstones counts the rows and static rows that hold no value.
	Tombstones int64
	// ShadowedBytes estimates the bytes of other files that this file's tombstones shadowed when it was
	// written. It counts range tombstones, and row tombstones over large rows.
	ShadowedBytes int64

	// MinTime and MaxTime bound every timestamp. MinValueTime is the least timestamp of a value or row
	// marker: an older tombstone in another file shadows nothing here.
	MinTime, MaxTime, MinValueTime int64
	// Expiring is set if some value has a TTL.
	Expiring bool
	// ExpiryQuantiles[i] estimates the time by which (i+1)/16 of the entries are tombstones or expired.
	// AllDeadAt is the exact time by which all are. Either may be row.Forever.
	ExpiryQuantiles [16]int64
	AllDeadAt       int64
	// PurgedAt is the time up to which the file's writer looked for data to purge.
	PurgedAt int64

	// RowFilter is set if the filter has an entry for each row, and not only each partition.
	RowFilter bool
	// Sketch counts the distinct keys of rows and static rows.
	Sketch Sketch
	// Largest lists the largest partitions that have a row index.
	Largest []Partition
}

// Partition is the size of one partition.
type Partition struct {
	Key         []byte
	Rows, Bytes int64
}

const maxLargest = 5

// Largest sorts partitions by descending size, in place, and returns the first few.
func Largest(all []Partition) []Partition {
	slices.SortStableFunc(all, func(a, b Partition) int { return cmp.Compare(b.Bytes, a.Bytes) })
	return all[:min(len(all), maxLargest)]
}

// numbers lists the fields that are stored as varints, in their stored order.
func (s *Stats) numbers() []*int64 {
	var fields []*int64
	for i := range Streams {
		fields = append(fields, &s.Entries[i], &s.Bytes[i])
	}
	fields = append(fields, &s.Partitions, &s.routeRangeTombstones, &s.Tombstones, &s.ShadowedBytes,
		&s.MinTime, &s.MaxTime, &s.MinValueTime, &s.AllDeadAt, &s.PurgedAt)
	for i := range s.ExpiryQuantiles {
		fields = append(fields, &s.ExpiryQuantiles[i])
	}
	return fields
}

// bounds lists the fields that are stored as byte strings, in their stored order.
func (s *Stats) bounds() []*[]byte {
	return []*[]byte{&s.Keys.Lo, &s.Keys.Hi, &s.Clustering.Lo, &s.Clustering.Hi}
}

func (s *Stats) append(dst []byte) []byte {
	for _, bound := range s.bounds() {
		dst = wire.AppendBytes(dst, *bound)
	}
	for _, n := range s.numbers() {
		dst = binary.AppendVarint(dst, *n)
	}
	dst = wire.AppendBool(dst, s.Expiring)
	dst = wire.AppendBool(dst, s.RowFilter)
	dst = append(dst, s.Sketch[:]...)
	dst = wire.AppendCount(dst, len(s.Largest))
	for _, p := range s.Largest {
		dst = wire.AppendBytes(dst, p.Key)
		dst = binary.AppendVarint(dst, p.Rows)
		dst = binary.AppendVarint(dst, p.Bytes)
	}
	return dst
}

func (s *Stats) read(in *wire.Reader) {
	for _, bound := range s.bounds() {
		*bound = bytes.Clone(in.Bytes())
	}
	for _, n := range s.numbers() {
		*n = in.Varint()
	}
	s.Expiring = in.Bool()
	s.RowFilter = in.Bool()
	copy(s.Sketch[:], in.Take(len(s.Sketch)))
	for range in.Upto(maxLargest) {
		s.Largest = append(s.Largest, Partition{Key: bytes.Clone(in.Bytes()), Rows: in.Varint(), Bytes: in.Varint()})
	}
	if s.Keys.Empty() {
		in.Fail()
	}
}
