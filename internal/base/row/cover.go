package row

import (
	"bytes"
	"slices"
)

// Cover merges the range tombstones of several sources, and tells which one is in force at each
// key. It is an iterator: the keys asked about must only advance in its direction.
type Cover struct {
	reverse bool
	heads   []rangeTombstoneHead
}

// rangeTombstoneHead is a source that may have range tombstones left, and the next of them.
type rangeTombstoneHead struct {
	source         RangeTombstoneSource
	rangeTombstone RangeTombstone
	loaded         bool
}

// Reset empties c.
func (c *Cover) Reset(reverse bool) {
	clear(c.heads)
	c.reverse = reverse
	c.heads = c.heads[:0]
}

// Add adds a source.
func (c *Cover) Add(s RangeTombstoneSource) { c.heads = append(c.heads, rangeTombstoneHead{source: s}) }

// Empty reports whether no range tombstone is left.
func (c *Cover) Empty() bool { return len(c.heads) == 0 }

// At returns the range tombstone in force at bound, or nil, and the bound until which that answer
// holds: for the keys in [bound, until) going forward, and in [until, bound) in reverse. A nil
// until means that no range tombstone is left. Both results are valid until the next call.
func (c *Cover) At(bound []byte) (winner *RangeTombstone, until []byte, err error) {
	// Multiplied by sign, a comparison says "further on" in either direction.
	sign := 1
	if c.reverse {
		sign = -1
	}
	for i := 0; i < len(c.heads); {
		h := &c.heads[i]
		// Load the next range tombstone of a source whose last one has been passed.
		if _, far := h.ends(c.reverse); !h.loaded || bytes.Compare(far, bound)*sign <= 0 {
			if h.rangeTombstone, h.loaded, err = h.source.Find(bound, c.reverse); err != nil {
				return nil, nil, err
			}
			if !h.loaded {
				c.heads = slices.Delete(c.heads, i, i+1)
				continue
			}
		}
		// This source next changes the answer where its range tombstone starts or, if it has started, ends.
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
	// Nothing beats a range tombstone stamped Forever, so the answer holds to its end.
	if winner != nil && winner.Time == Forever {
		until = winner.Hi
		if c.reverse {
			until = winner.Lo
		}
	}
	return winner, until, nil
}

// ends returns the bounds of the head's range tombstone in the order in which a scan meets them.
func (h *rangeTombstoneHead) ends(reverse bool) (near, far []byte) {
	if reverse {
		return h.rangeTombstone.Hi, h.rangeTombstone.Lo
	}
	return h.rangeTombstone.Lo, h.rangeTombstone.Hi
}

// Each calls fn, until it returns false, with the range tombstones in force within r, in order and
// cut so that they do not overlap. Each is valid only during the call. c must go forward.
func (c *Cover) Each(r Range, fn func(RangeTombstone) bool) error {
	var held RangeTombstone // grows while the same delete stays in force
	holding := false
	for bound := bytes.Clone(r.Lo); bytes.Compare(bound, r.Hi) < 0; {
		tombstone, until, err := c.At(bound)
		if err != nil {
			return err
		}
		if until == nil || bytes.Compare(until, r.Hi) > 0 {
			until = r.Hi
		}
		if holding && (tombstone == nil || !tombstone.continues(&held)) {
			holding = false
			if !fn(held) {
				return nil
			}
		}
		if tombstone != nil {
			if !holding {
				bounds := Range{Lo: append(held.Lo[:0], bound...), Hi: held.Hi}
				held = *tombstone
				holding = true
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

// continues reports whether s and t are fragments of the same delete.
func (tombstone *RangeTombstone) continues(t *RangeTombstone) bool {
	return tombstone.Time == t.Time && tombstone.Wall == t.Wall && tombstone.Extent == t.Extent && bytes.Equal(tombstone.Lo[:tombstone.PrefixLen], t.Lo[:t.PrefixLen])
}
