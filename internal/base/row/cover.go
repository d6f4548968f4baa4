package row

import (
	"bytes"
	"slices"
)

// Cover tells which span is in force at each key, among those of several
// sources. The keys asked about must not go back against its direction.
type Cover struct {
	reverse bool
	heads   []rangeTombstoneHead
}

// rangeTombstoneHead is a source that may have spans left, and the next of them.
type rangeTombstoneHead struct {
	source         RangeTombstoneSource
	rangeTombstone RangeTombstone
	loaded         bool
}

// Reset empties c.
func (c *Cover) Reset(reverse bool) {
	clear(c.heads)
	c.reverse, c.heads = reverse, c.heads[:0]
}

// Add adds a source.
func (c *Cover) Add(s RangeTombstoneSource) { c.heads = append(c.heads, rangeTombstoneHead{source: s}) }

// Empty reports whether no span is left.
func (c *Cover) Empty() bool { return len(c.heads) == 0 }

// At returns the span in force, or nil, for the keys from edge up to until or,
// in reverse, from until up to edge. A nil until means that no span is left.
// Both are lent until the next call.
func (c *Cover) At(bound []byte) (winner *RangeTombstone, until []byte, err error) {
	// Multiplied by sign, a comparison says "further on" in either direction.
	sign := 1
	if c.reverse {
		sign = -1
	}
	for i := 0; i < len(c.heads); {
		h := &c.heads[i]
		if _, far := h.ends(c.reverse); !h.loaded || bytes.Compare(far, bound)*sign <= 0 {
			if h.rangeTombstone, h.loaded, err = h.source.Find(bound, c.reverse); err != nil {
				return nil, nil, err
			}
			if !h.loaded {
				c.heads = slices.Delete(c.heads, i, i+1)
				continue
			}
		}
		change, far := h.ends(c.reverse)
		if bytes.Compare(change, bound)*sign <= 0 {
			change = far
			if winner == nil || h.rangeTombstone.Beats(winner) {
				winner = &h.rangeTombstone
			}
		}
		if until == nil || bytes.Compare(change, until)*sign < 0 {
			until = change
		}
		i++
	}
	// No span that begins under such a one can change anything.
	if winner != nil && winner.Time == Forever {
		until = winner.Hi
		if c.reverse {
			until = winner.Lo
		}
	}
	return winner, until, nil
}

func (h *rangeTombstoneHead) ends(reverse bool) (near, far []byte) {
	if reverse {
		return h.rangeTombstone.Hi, h.rangeTombstone.Lo
	}
	return h.rangeTombstone.Lo, h.rangeTombstone.Hi
}

// Each calls fn, until it returns false, with what is in force within r: spans
// that do not overlap, in order, each lent for the call. c must go forward.
func (c *Cover) Each(r Range, fn func(RangeTombstone) bool) error {
	var held RangeTombstone // grows while the same delete stays in force
	holding := false
	for bound := bytes.Clone(r.Lo); bytes.Compare(bound, r.Hi) < 0; {
		s, until, err := c.At(bound)
		if err != nil {
			return err
		}
		if until == nil || bytes.Compare(until, r.Hi) > 0 {
			until = r.Hi
		}
		if holding && (s == nil || !s.continues(&held)) {
			holding = false
			if !fn(held) {
				return nil
			}
		}
		if s != nil {
			if !holding {
				bounds := Range{Lo: append(held.Lo[:0], bound...), Hi: held.Hi}
				held, holding = *s, true
				held.Range = bounds
			}
			held.Hi = append(held.Hi[:0], until...)
		}
		bound = append(bound[:0], until...)
	}
	if holding {
		fn(held)
	}
	return nil
}

func (s *RangeTombstone) continues(t *RangeTombstone) bool {
	return s.Time == t.Time && s.Wall == t.Wall && s.Extent == t.Extent && bytes.Equal(s.Lo[:s.Owner], t.Lo[:t.Owner])
}
