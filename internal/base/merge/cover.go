package merge

import (
	"bytes"

	"github.com/ringstone/ringstone/internal/base/row"
)

// This file follows the range tombstone in force as the merge advances.

// coverHolds reports whether cover is known to be in force at an input's key.
func (c *Cursor) coverHolds(in *input) bool {
	return c.coverKnown && (c.until == nil || c.precedes(in.key, c.until, in.loaded))
}

// findCover updates cover and until for an input's key.
func (c *Cursor) findCover(in *input) error {
	if c.coverHolds(in) {
		return nil
	}
	bound := in.key
	if c.scan.Reverse && in.loaded && !c.RangeTombstones.Empty() {
		// In reverse, At answers for the keys below a bound, so ask just above the row.
		c.bound = row.AppendNext(c.bound[:0], bound)
		bound = c.bound
	}
	tombstone, until, err := c.RangeTombstones.At(bound)
	c.cover = row.Never
	c.until = until
	c.coverKnown = err == nil
	if tombstone != nil {
		c.cover = tombstone.Time
		c.Crossed.Add(tombstone.Range)
	}
	return err
}

// Crossed sums up the range tombstones that a merge has met.
type Crossed struct {
	Count int
	// Keys is a range that contains them all, unless Count is zero.
	Keys row.Range
}

// Add counts a range tombstone over keys.
func (c *Crossed) Add(keys row.Range) {
	if c.Count == 0 || bytes.Compare(keys.Lo, c.Keys.Lo) < 0 {
		c.Keys.Lo = append(c.Keys.Lo[:0], keys.Lo...)
	}
	if c.Count == 0 || bytes.Compare(keys.Hi, c.Keys.Hi) > 0 {
		c.Keys.Hi = append(c.Keys.Hi[:0], keys.Hi...)
	}
	c.Count++
}
