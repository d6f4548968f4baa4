package store

import (
	"bytes"
	"cmp"
	"slices"
	"sort"

	"github.com/ringstone/ringstone/internal/base/row"
)

// keySet is ranges of keys in any tables: what a transaction has read, or what a drop
// watches. The zero value is empty. It must be normalized before it is searched.
type keySet struct {
	ranges []tableRange
	// normal is how many ranges there were when the set was last normalized.
	normal int
}

type tableRange struct {
	table uint32
	keys  row.Range
}

// add adds keys, and keeps their bytes. Memory grows with the distinct ranges, however
// often each is added.
func (s *keySet) add(table uint32, keys row.Range) {
	const least = 1024
	if keys.Empty() {
		return
	}
	s.ranges = append(s.ranges, tableRange{table, keys})
	if len(s.ranges) >= max(2*s.normal, least) {
		s.normalize()
	}
}

// normalize sorts the ranges, and joins those that overlap.
func (s *keySet) normalize() {
	slices.SortFunc(s.ranges, func(a, b tableRange) int {
		return cmp.Or(cmp.Compare(a.table, b.table), bytes.Compare(a.keys.Lo, b.keys.Lo))
	})
	joined := s.ranges[:0]
	for _, r := range s.ranges {
		last := len(joined) - 1
		switch {
		case last < 0 || joined[last].table != r.table || bytes.Compare(joined[last].keys.Hi, r.keys.Lo) < 0:
			joined = append(joined, r)
		case bytes.Compare(joined[last].keys.Hi, r.keys.Hi) < 0:
			joined[last].keys.Hi = r.keys.Hi
		}
	}
	clear(s.ranges[len(joined):])
	s.ranges, s.normal = joined, len(joined)
}

// tableRanges is the part of a normalized keySet that is of one table.
type tableRanges []tableRange

// byTable yields each table's id and ranges.
func (s *keySet) byTable(yield func(uint32, tableRanges) bool) {
	for rest := s.ranges; len(rest) > 0; {
		table := rest[0].table
		end := sort.Search(len(rest), func(i int) bool { return rest[i].table != table })
		if !yield(table, rest[:end]) {
			return
		}
		rest = rest[end:]
	}
}

// overlap reports whether any of the ranges shares a key with keys.
func (ranges tableRanges) overlap(keys row.Range) bool {
	i := sort.Search(len(ranges), func(i int) bool { return bytes.Compare(ranges[i].keys.Hi, keys.Lo) > 0 })
	return i < len(ranges) && ranges[i].keys.Overlaps(keys)
}
