package row

import (
	"bytes"
	"sort"
)

// SpanList is sorted spans that do not overlap.
type SpanList struct{ Spans []Span }

// Find implements SpanSource.
func (l *SpanList) Find(edge []byte, reverse bool) (Span, bool, error) {
	s := l.Spans
	var i int
	if reverse {
		i = sort.Search(len(s), func(i int) bool { return bytes.Compare(s[i].Lo, edge) >= 0 }) - 1
	} else {
		i = sort.Search(len(s), func(i int) bool { return bytes.Compare(s[i].Hi, edge) > 0 })
	}
	if i < 0 || i == len(s) {
		return Span{}, false, nil
	}
	return s[i], true, nil
}

// SpanSet is an immutable set of spans: a few lists, each under half the size
// of the one before. However n spans overlap, adding them takes n log n time.
type SpanSet []*SpanList

// With returns the set with s added. It keeps s's bounds.
func (set SpanSet) With(s Span) SpanSet {
	list := &SpanList{Spans: []Span{s}}
	n := len(set)
	for ; n > 0 && len(set[n-1].Spans) <= 2*len(list.Spans); n-- {
		list = overlay(set[n-1].Spans, list.Spans)
	}
	return append(set[:n:n], list)
}

// AddTo makes the set's spans a part of c.
func (set SpanSet) AddTo(c *Cover) {
	for _, list := range set {
		c.Add(list)
	}
}

// overlay returns what is in force of two lists, sharing their bounds.
func overlay(a, b []Span) *SpanList {
	out := make([]Span, 0, len(a)+len(b))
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
		if out, done = append(out, s), s.Hi; bytes.Equal(a[0].Hi, done) {
			a = a[1:]
		}
	}
	return &SpanList{Spans: out}
}

// startsBefore reports whether s is in force before t is, from done onwards.
func startsBefore(s, t *Span, done []byte) bool {
	c := bytes.Compare(s.Lo, t.Lo)
	if c == 0 || bytes.Compare(s.Lo, done) <= 0 && bytes.Compare(t.Lo, done) <= 0 {
		return s.Beats(t)
	}
	return c < 0
}
