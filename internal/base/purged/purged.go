// Package purged records where a table's tombstones have been purged by compaction. A write that
// arrives later with an older user timestamp should have been hidden by such a tombstone, so it
// must be refused. Otherwise a deleted row would come back.
//
// The record has a bounded size. It identifies tokens by their first 32 bits, and joins
// neighbouring intervals when it is full. So it may refuse a write needlessly, but never accepts
// one wrongly.
//
// Start with Map.
package purged

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"sort"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/wire"
)

// Slot is the first four bytes of a key, which are a part of its token.
type Slot uint32

// SlotOf returns the slot of a key or a bound.
func SlotOf(key []byte) Slot {
	var b [4]byte
	copy(b[:], key)
	return Slot(binary.BigEndian.Uint32(b[:]))
}

// Interval says that, somewhere in the slots from First to Last, a tombstone or an expired
// cell may have been purged whose timestamp was at most Time.
type Interval struct {
	First, Last Slot
	Time        int64
}

// Over returns the interval of the slots that keys touch.
func Over(keys row.Range, time int64) Interval {
	return Interval{First: SlotOf(keys.Lo), Last: SlotOf(keys.Hi), Time: time}
}

// Exact reports whether s is of one slot, and so most likely of one route.
func (s Interval) Exact() bool { return s.First == s.Last }

// Keys returns the keys in s.
func (s Interval) Keys() row.Range {
	keys := row.Range{Lo: binary.BigEndian.AppendUint32(nil, uint32(s.First)), Hi: row.Everything.Hi}
	if s.Last < math.MaxUint32 {
		keys.Hi = binary.BigEndian.AppendUint32(nil, uint32(s.Last+1))
	}
	return keys
}

// Map is intervals that do not overlap, in order. It is immutable.
type Map []Interval

// maxIntervals bounds the length of a Map, which is written in every manifest.
const maxIntervals = 64

// At returns the newest timestamp that may have been purged at a key, or row.Never.
func (m Map) At(key []byte) int64 {
	slot := SlotOf(key)
	i := sort.Search(len(m), func(i int) bool { return m[i].Last >= slot })
	if i < len(m) && m[i].First <= slot {
		return m[i].Time
	}
	return row.Never
}

// Newest returns the newest timestamp that may have been purged anywhere, or row.Never.
func (m Map) Newest() int64 {
	newest := row.Never
	for _, s := range m {
		newest = max(newest, s.Time)
	}
	return newest
}

// With returns m with more intervals, which may overlap and be in any order.
func (m Map) With(more ...Interval) Map {
	if len(more) == 0 {
		return m
	}
	all := slices.Concat(m, more)
	slices.SortFunc(all, func(a, b Interval) int { return cmp.Compare(a.First, b.First) })
	// Overlapping intervals are joined, and then those across the narrowest gaps.
	all = all.joined(func(a, b Interval) bool { return b.First <= a.Last })
	if len(all) <= maxIntervals {
		return all
	}
	gaps := make([]Slot, len(all)-1)
	for i := range gaps {
		gaps[i] = all[i+1].First - all[i].Last
	}
	slices.Sort(gaps)
	maxJoinedGap := gaps[len(all)-maxIntervals-1]
	all = all.joined(func(a, b Interval) bool { return b.First-a.Last <= maxJoinedGap })
	return slices.Clone(all) // frees the spare capacity
}

// joined merges, in place, each pair of neighbours for which join returns true.
func (m Map) joined(join func(a, b Interval) bool) Map {
	kept := m[:1]
	for _, s := range m[1:] {
		last := &kept[len(kept)-1]
		if join(*last, s) {
			last.Last = max(last.Last, s.Last)
			last.Time = max(last.Time, s.Time)
		} else {
			kept = append(kept, s)
		}
	}
	return kept
}

// Within returns the part of m that some ranges of keys touch. They must be in order.
func (m Map) Within(ranges []row.Range) Map {
	var parts []Interval
	for _, keys := range ranges {
		area := Over(keys, row.Never)
		for _, s := range m {
			s.First = max(s.First, area.First)
			s.Last = min(s.Last, area.Last)
			if s.First <= s.Last {
				parts = append(parts, s)
			}
		}
	}
	return Map(nil).With(parts...)
}

// Without returns m less the slots that keys touch.
func (m Map) Without(keys row.Range) Map {
	area := Over(keys, row.Never)
	var parts []Interval
	for _, s := range m {
		if s.First < area.First {
			parts = append(parts, Interval{First: s.First, Last: min(s.Last, area.First-1), Time: s.Time})
		}
		if s.Last > area.Last {
			parts = append(parts, Interval{First: max(s.First, area.Last+1), Last: s.Last, Time: s.Time})
		}
	}
	return Map(nil).With(parts...)
}

// Append appends m as manifests and parcels store it.
func (m Map) Append(dst []byte) []byte {
	dst = wire.AppendCount(dst, len(m))
	for _, s := range m {
		dst = binary.AppendUvarint(dst, uint64(s.First))
		dst = binary.AppendUvarint(dst, uint64(s.Last-s.First))
		dst = binary.AppendVarint(dst, s.Time)
	}
	return dst
}

// Read reads what Append wrote, and marks in as failed unless that is a valid Map.
func Read(in *wire.Reader) (m Map) {
	for i := range in.Upto(maxIntervals) {
		first := in.Uvarint()
		width := in.Uvarint()
		tooHigh := first > math.MaxUint32 || width > math.MaxUint32-first
		outOfOrder := i > 0 && Slot(first) <= m[i-1].Last
		if tooHigh || outOfOrder {
			in.Fail()
			return nil
		}
		m = append(m, Interval{First: Slot(first), Last: Slot(first + width), Time: in.Varint()})
	}
	return m
}
