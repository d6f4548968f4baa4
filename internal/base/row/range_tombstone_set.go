package row

import (
	"bytes"
	"sort"
)

// RangeTombstoneList is range tombstones that are sorted and do not overlap.
type RangeTombstoneList struct{ RangeTombstones []RangeTombstone }

// Find implements RangeTombstoneSource.
func (l *RangeTombstoneList) Find(bound []byte, reverse bool) (RangeTombstone, bool, error) {
	s := l.RangeTombstones
	var i int
	if reverse {
		i = sort.Search(len(s), func(i int) bool { return bytes.Compare(s[i].Lo, bound) >= 0 }) - 1
	} else {
		i = sort.Search(len(s), func(i int) bool { return bytes.Compare(s[i].Hi, bound) > 0 })
	}
	if i < 0 || i == len(s) {
		return RangeTombstone{}, false, nil
	}
	return s[i], true, nil
}

// RangeTombstoneSet is an immutable set of range tombstones, which may overlap. It is a small LSM
// tree of its own: a few lists, each under half the size of the one before, merged as they grow. So
// adding n range tombstones takes O(n log n) time however they overlap.
type RangeTombstoneSet []*RangeTombstoneList

// With returns the set with s added. It keeps s's bounds.
func (set RangeTombstoneSet) With(tombstone RangeTombstone) RangeTombstoneSet {
	list := &RangeTombstoneList{RangeTombstones: []RangeTombstone{tombstone}}
	n := len(set)
	for ; n > 0 && len(set[n-1].RangeTombstones) <= 2*len(list.RangeTombstones); n-- {
		list = overlay(set[n-1].RangeTombstones, list.RangeTombstones)
	}
	return append(set[:n:n], list)
}

// AddTo adds the set's lists to c as sources.
func (set RangeTombstoneSet) AddTo(c *Cover) {
	for _, list := range set {
		c.Add(list)
	}
}

// overlay merges two lists into one, in which each key is under the range tombstone that wins
// there. The result shares the bytes of their bounds.
func overlay(a, b []RangeTombstone) *RangeTombstoneList {
	out := make([]RangeTombstone, 0, len(a)+len(b))
	var done []byte // everything below it is already in out
	for len(a) > 0 || len(b) > 0 {
		// Make a the list whose first range tombstone comes into force next.
		bIsNext := len(b) > 0 && (len(a) == 0 || startsBefore(&b[0], &a[0], done))
		if bIsNext {
			a, b = b, a
		}
		tombstone := a[0]
		if bytes.Compare(tombstone.Lo, done) < 0 {
			tombstone.Lo = done
		}
		// End s where one of b beats it, and discard those of b that s wholly hides.
		for len(b) > 0 && bytes.Compare(b[0].Lo, tombstone.Hi) < 0 {
			if b[0].Beats(&tombstone) {
				tombstone.Hi = b[0].Lo
			} else if bytes.Compare(b[0].Hi, tombstone.Hi) <= 0 {
				b = b[1:]
				continue
			}
			break
		}
		out = append(out, tombstone)
		done = tombstone.Hi
		if bytes.Equal(a[0].Hi, done) {
			a = a[1:]
		}
	}
	return &RangeTombstoneList{RangeTombstones: out}
}

// startsBefore reports whether s is in force before t is, from done onwards.
func startsBefore(tombstone, t *RangeTombstone, done []byte) bool {
	c := bytes.Compare(tombstone.Lo, t.Lo)
	bothStarted := bytes.Compare(tombstone.Lo, done) <= 0 && bytes.Compare(t.Lo, done) <= 0
	if c == 0 || bothStarted {
		return tombstone.Beats(t)
	}
	return c < 0
}
