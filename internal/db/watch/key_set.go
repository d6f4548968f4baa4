package watch

import (
	"bytes"
	"cmp"
	"slices"
	"sort"

	"github.com/ringstone/ringstone/internal/base/row"
)

// KeySet is a set of key ranges, in any tables, such as a transaction's read set. The zero value
// is empty. Call Normalize before ByTable. It is not safe for concurrent use.
type KeySet struct {
	ranges []TableRange
	// normalized is how many ranges there were when the set was last normalized.
	normalized int
}

// TableRange is a range of keys in one table.
type TableRange struct {
	Table uint32
	Keys  row.Range
}

// Add adds a range, and retains its bytes. It normalizes the set whenever that doubles, so memory
// grows only with the number of distinct ranges.
func (s *KeySet) Add(table uint32, keys row.Range) {
	const minRanges = 1024
	if keys.Empty() {
		return
	}
	s.ranges = append(s.ranges, TableRange{Table: table, Keys: keys})
	if len(s.ranges) >= max(2*s.normalized, minRanges) {
		s.Normalize()
	}
}

// Empty reports whether the set has no key.
func (s *KeySet) Empty() bool { return len(s.ranges) == 0 }

// Normalize sorts the ranges, and joins those that overlap.
func (s *KeySet) Normalize() {
	slices.SortFunc(s.ranges, func(a, b TableRange) int {
		return cmp.Or(cmp.Compare(a.Table, b.Table), bytes.Compare(a.Keys.Lo, b.Keys.Lo))
	})
	joined := s.ranges[:0]
	for _, r := range s.ranges {
		last := len(joined) - 1
		switch {
		case last < 0 || joined[last].Table != r.Table || bytes.Compare(joined[last].Keys.Hi, r.Keys.Lo) < 0:
			joined = append(joined, r)
		case bytes.Compare(joined[last].Keys.Hi, r.Keys.Hi) < 0:
			joined[last].Keys.Hi = r.Keys.Hi
		}
	}
	clear(s.ranges[len(joined):])
	s.ranges = joined
	s.normalized = len(joined)
}

// TableRanges is one table's ranges in a normalized KeySet, sorted and disjoint.
type TableRanges []TableRange

// ByTable yields each table's id and ranges.
func (s *KeySet) ByTable(yield func(uint32, TableRanges) bool) {
	for rest := s.ranges; len(rest) > 0; {
		table := rest[0].Table
		end := sort.Search(len(rest), func(i int) bool { return rest[i].Table != table })
		if !yield(table, rest[:end]) {
			return
		}
		rest = rest[end:]
	}
}

// Overlap reports whether any of the ranges shares a key with keys.
func (ranges TableRanges) Overlap(keys row.Range) bool {
	i := sort.Search(len(ranges), func(i int) bool { return bytes.Compare(ranges[i].Keys.Hi, keys.Lo) > 0 })
	return i < len(ranges) && ranges[i].Keys.Overlaps(keys)
}
