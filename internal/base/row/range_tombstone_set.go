package row

import (
	"bytes"
	"sort"
)

// RangeTombstoneList is sorted spans that do not overlap.
type RangeTombstoneList struct{ RangeTombstones []RangeTombstone }

// Find implements SpanSource.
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

// RangeTombstoneSet is an immutable set of spans: a few lists, each under half the size
// of the one before. However n spans overlap, adding them takes n log n time.
type RangeTombstoneSet []*RangeTombstoneList

// With returns the set with s added. It keeps s's bounds.
func (set RangeTombstoneSet) With(s RangeTombstone) RangeTombstoneSet {
	list := &RangeTombstoneList{RangeTombstones: []RangeTombstone{s}}
	n := len(set)
	for ; n > 0 && len(set[n-1].RangeTombstones) <= 2*len(list.RangeTombstones); n-- {
		list = overlay(set[n-1].RangeTombstones, list.RangeTombstones)
	}
	return append(set[:n:n], list)
}

// AddTo makes the set's spans a part of c.
func (set RangeTombstoneSet) AddTo(c *Cover) {
	for _, list := range set {
		c.Add(list)
	}
}

// overlay returns what is in force of two lists, sharing their bounds.
func overlay(a, b []RangeTombstone) *RangeTombstoneList {
	out := make([]RangeTombstone, 0, len(a)+len(b))
	var done []byte // everything below it has been settled
	for len(a) > 0 || len(b) > 0 {
		if len(a) == 0 || len(b) > 0 && startsBefore(&b[0], &a[0], done) {
			a, b = b, a
		}
		s := a[0]
		if bytes.Compare(s.Lo, done) < 0 {
			s.Lo = done
		}
		for len(b) > 0 && bytes.Compare(b[0].Lo, s.Hi) < 0 {
			if b[0].Beats(&s) {
				s.Hi = b[0].Lo
			} else if bytes.Compare(b[0].Hi, s.Hi) <= 0 {
				b = b[1:]
				continue
			}
			break
		}
		out = append(out, s)
		done = s.Hi
		if bytes.Equal(a[0].Hi, done) {
			a = a[1:]
		}
	}
	return &RangeTombstoneList{RangeTombstones: out}
}

// startsBefore reports whether s is in force before t is, from done onwards.
func startsBefore(s, t *RangeTombstone, done []byte) bool {
	c := bytes.Compare(s.Lo, t.Lo)
	if c == 0 || bytes.Compare(s.Lo, done) <= 0 && bytes.Compare(t.Lo, done) <= 0 {
		return s.Beats(t)
	}
	return c < 0
}
