package data

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"sort"
	"strings"
	"time"
)

// TTL is the lifetime of a [Feed] row: long enough that none expires during a run.
const TTL = 24 * time.Hour

// A Set is one table's rows and the order in which they arrive. It is safe for concurrent use.
type Set struct {
	Shape      Shape
	Partitions int
	Rows       int
	Batch      int  // rows in each commit of a load
	NameLen    int  // the length of every Row.Name, or 0 if it varies
	Appends    bool // a partition's rows arrive in rising order of their clustering column
	// Overwrites is how often a workload that overwrites the set writes each row again; see [Set.Version].
	Overwrites int

	starts  []int32 // rows before each partition, and Rows last; nil if all partitions are one size
	fill    func(r *Row, partition, i int)
	absent  func(r *Row, partition int)
	arrival iter.Seq2[int, int]
	version func(int) *Set
}

// New returns the named set with about scale times its usual number of rows.
func New(name string, scale float64) (*Set, error) {
	n := func(full int) int { return max(2, int(float64(full)*scale)) }
	switch name {
	case "sensor":
		return sensor(Sensor, n(10_000), 400), nil
	case "puts":
		return sensor(Sensor, n(10_000), 250), nil
	case "growth":
		return sensor(Sensor, n(10_000), 4_000), nil
	case "feed":
		return sensor(Feed, n(4_000), 400), nil
	case "profile":
		return Profiles(n(1_500_000), 0), nil
	case "overwrite":
		return Profiles(n(400_000), 0), nil
	case "chat":
		return chat(n(20_000), n(2_000_000)), nil
	case "wide":
		return wide(16, n(62_500)), nil
	case "queue":
		return sequential(1, n(500_000), 32, 100), nil
	case "blob":
		return blobs(n(250), 0), nil
	case "archive":
		return sequential(n(2_048), 1_024, 1<<10, 100), nil
	case "source":
		return source(scale)
	}
	return nil, fmt.Errorf("no data set is named %q", name)
}

// Fill makes r the i-th row to arrive in a partition. Partitions go on past their last row,
// except in [Profile] sets, which go on past their last partition.
func (s *Set) Fill(r *Row, partition, i int) {
	r.Partition = partition
	s.fill(r, partition, i)
}

// Version returns the same keys with other values, in random order. Version 0 is the set itself,
// and the last is Overwrites.
func (s *Set) Version(version int) *Set { return s.version(version) }

// FillAbsentPartition gives r a key that lies among the set's keys, in a partition that the set lacks.
// [Lines] sets have none.
func (s *Set) FillAbsentPartition(r *Row, partition, i int) {
	s.fill(r, partition, i)
	s.absent(r, partition)
}

// FillAbsentRow gives r a key next to a row's, in the same partition. The set must be "wide", whose keys are even.
func (s *Set) FillAbsentRow(r *Row, partition, i int) {
	s.fill(r, partition, i)
	r.Clustering++
}

// Arrival yields the arguments to [Set.Fill] of every row, in the order of a load.
func (s *Set) Arrival() iter.Seq2[int, int] { return s.arrival }

// InKeyOrder yields the same as [Set.Arrival], sorted by partition key and, if Appends, in clustering order.
func (s *Set) InKeyOrder(yield func(int, int) bool) {
	type key struct {
		name      string
		channel   int64
		partition int // the buckets of a channel rise with it
	}
	var r Row
	keys := make([]key, s.Partitions)
	for p := range keys {
		s.fill(&r, p, 0)
		keys[p] = key{name: strings.Clone(r.Name), channel: r.Channel, partition: p}
	}
	slices.SortFunc(keys, func(a, b key) int {
		return cmp.Or(strings.Compare(a.name, b.name), cmp.Compare(a.channel, b.channel), a.partition-b.partition)
	})
	for _, k := range keys {
		size := s.Size(k.partition)
		for i := range size {
			if s.Shape.Descending() {
				i = size - 1 - i
			}
			if !yield(k.partition, i) {
				return
			}
		}
	}
}

// Size returns the number of rows in a partition.
func (s *Set) Size(partition int) int {
	if s.starts == nil {
		return s.Rows / s.Partitions
	}
	return int(s.starts[partition+1] - s.starts[partition])
}

// Locate maps each n below Rows to a different row.
func (s *Set) Locate(n int) (partition, i int) {
	if s.starts == nil {
		return n % s.Partitions, n / s.Partitions
	}
	partition = sort.Search(s.Partitions, func(p int) bool { return int(s.starts[p+1]) > n })
	return partition, n - int(s.starts[partition])
}

// Total returns the unordered tally of every stride-th partition, from the first.
func (s *Set) Total(stride int) (t Tally) {
	var r Row
	for p := 0; p < s.Partitions; p += stride {
		for i := range s.Size(p) {
			s.fill(&r, p, i)
			t.Add(s.Shape.Digest(&r))
		}
	}
	return t.Unordered()
}

// RawBytes estimates the size of all columns of all rows, uncompressed, from a sample.
func (s *Set) RawBytes() int64 {
	const samples = 1_000
	numbers := [...]int{Sensor: 28, Feed: 28, Profile: 4, Chat: 28, Lines: 8}[s.Shape]
	var r Row
	var total int64
	for n := range samples {
		p, i := s.Locate(below(hash(n, 0), s.Rows))
		s.fill(&r, p, i)
		total += int64(numbers + len(r.Name) + len(r.Label) + len(r.Text))
	}
	return total * int64(s.Rows) / samples
}

// acrossPartitions gives each partition a row in turn.
func (s *Set) acrossPartitions(yield func(int, int) bool) {
	for i := range s.Size(0) {
		for p := range s.Partitions {
			if !yield(p, i) {
				return
			}
		}
	}
}

// byPartition finishes each partition before it starts the next.
func (s *Set) byPartition(yield func(int, int) bool) {
	for p := range s.Partitions {
		for i := range s.Size(p) {
			if !yield(p, i) {
				return
			}
		}
	}
}
