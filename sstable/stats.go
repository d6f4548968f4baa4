package sstable

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/wire"
)

// Stats describe a file, so that reads and compaction can judge it unread.
type Stats struct {
	// Keys holds every key and span of the file, and Clustering the clustering
	// key of every row.
	Keys, Clustering row.Range

	// Entries and Bytes measure each stream.
	Entries, Bytes       [Streams]int64
	Partitions           int64 // that have rows
	routeRangeTombstones int64 // spans that delete a route
	// Tombstones counts the rows and static rows that hold no value.
	Tombstones int64
	// Hides is about how many bytes of other files the spans covered when written,
	// and the row tombstones that lay over large rows.
	Hides int64

	// MinTime and MaxTime bound every timestamp, and MinLive those of values and
	// markers, which are all that a tombstone elsewhere has to hide.
	MinTime, MaxTime, MinLive int64
	// Expiring is set if some value has a TTL.
	Expiring bool
	// Deaths[i] is about when (i+1)/16 of the entries are tombstones or expired.
	// Deadline is exactly when all are. Either may be row.Forever.
	Deaths   [16]int64
	Deadline int64
	// Swept is the time up to which the file's writer looked for dead data.
	Swept int64

	// RowFilter is set if the filter knows every row.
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

const largestKept = 5

// Largest sorts partitions by falling size and returns the first few.
func Largest(all []Partition) []Partition {
	slices.SortStableFunc(all, func(a, b Partition) int { return cmp.Compare(b.Bytes, a.Bytes) })
	return all[:min(len(all), largestKept)]
}

// numbers lists the fields that are stored as varints, in their stored order.
func (s *Stats) numbers() []*int64 {
	var fields []*int64
	for i := range Streams {
		fields = append(fields, &s.Entries[i], &s.Bytes[i])
	}
	fields = append(fields, &s.Partitions, &s.routeRangeTombstones, &s.Tombstones, &s.Hides,
		&s.MinTime, &s.MaxTime, &s.MinLive, &s.Deadline, &s.Swept)
	for i := range s.Deaths {
		fields = append(fields, &s.Deaths[i])
	}
	return fields
}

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
	dst = wire.AppendBool(wire.AppendBool(dst, s.Expiring), s.RowFilter)
	dst = wire.AppendCount(append(dst, s.Sketch[:]...), len(s.Largest))
	for _, p := range s.Largest {
		dst = binary.AppendVarint(binary.AppendVarint(wire.AppendBytes(dst, p.Key), p.Rows), p.Bytes)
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
	for range in.Upto(largestKept) {
		s.Largest = append(s.Largest, Partition{Key: bytes.Clone(in.Bytes()), Rows: in.Varint(), Bytes: in.Varint()})
	}
	if s.Keys.Empty() {
		in.Fail()
	}
}
