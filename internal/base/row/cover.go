package row

import (
	"bytes"
	"slices"
)

// Cover tells which span is in force at each key, among those of several
// sources. The keys asked about must not go back against its direction.
type Cover struct {
	reverse bool
	heads   []spanHead
}

// spanHead is a source that may have spans left, and the next of them.
type spanHead struct {
	source SpanSource
	span   Span
	loaded bool
}

// Reset empties c.
func (c *Cover) Reset(reverse bool) {
	clear(c.heads)
	c.reverse, c.heads = reverse, c.heads[:0]
}

// Add adds a source.
func (c *Cover) Add(s SpanSource) { c.heads = append(c.heads, spanHead{source: s}) }

// Empty reports whether no span is left.
func (c *Cover) Empty() bool { return len(c.heads) == 0 }

// At returns the span in force, or nil, for the keys from edge up to until or,
// in reverse, from until up to edge. A nil until means that no span is left.
// Both are lent until the next call.
func (c *Cover) At(edge []byte) (winner *Span, until []byte, err error) {
	// Multiplied by sign, a comparison says "further on" in either direction.
	sign := 1
	if c.reverse {
		sign = -1
	}
	for i := 0; i < len(c.heads); {
		h := &c.heads[i]
		if _, far := h.ends(c.reverse); !h.loaded || bytes.Compare(far, edge)*sign <= 0 {
			if h.span, h.loaded, err = h.source.Find(edge, c.reverse); err != nil {
				return nil, nil, err
			}
			if !h.loaded {
				c.heads = slices.Delete(c.heads, i, i+1)
				continue
			}
		}
		change, far := h.ends(c.reverse)
		if bytes.Compare(change, edge)*sign <= 0 {
			if change = far; winner == nil || h.span.Beats(winner) {
				winner = &h.span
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

func (h *spanHead) ends(reverse bool) (near, far []byte) {
	if reverse {
		return h.span.Hi, h.span.Lo
	}
	return h.span.Lo, h.span.Hi
}

// Each calls fn, until it returns false, with what is in force within r: spans
// that do not overlap, in order, each lent for the call. c must go forward.
func (c *Cover) Each(r Range, fn func(Span) bool) error {
	var held Span // grows while the same delete stays in force
	holding := false
	for edge := bytes.Clone(r.Lo); bytes.Compare(edge, r.Hi) < 0; {
		s, until, err := c.At(edge)
		if err != nil {
			return err
		}
		if until == nil || bytes.Compare(until, r.Hi) > 0 {
			until = r.Hi
		}
		if holding && (s == nil || !s.continues(&held)) {
			if holding = false; !fn(held) {
				return nil
			}
		}
		if s != nil {
			if !holding {
				bounds := Range{Lo: append(held.Lo[:0], edge...), Hi: held.Hi}
				held, holding = *s, true
				held.Range = bounds
			}
			held.Hi = append(held.Hi[:0], until...)
		}
		edge = append(edge[:0], until...)
	}
	if holding {
		fn(held)
	}
	return nil
}

func (s *Span) continues(t *Span) bool {
	return s.Time == t.Time && s.Wall == t.Wall && s.Extent == t.Extent && bytes.Equal(s.Lo[:s.Owner], t.Lo[:t.Owner])
}
