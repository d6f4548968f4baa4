package merge

import (
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/total"
)

// Shortcuts is a source that has quicker ways to deliver rows which need no merging. Each method takes
// some of its next rows, from those before the bound until. A nil until comes after all. Each reports
// whether the source's bound has moved, which it may also do without taking a row. If it has not, the
// merge goes on to Fill.
type Shortcuts interface {
	row.Source
	// Newest bounds the timestamps of the rows that FillBrief would take next.
	Newest() int64
	// FillBrief is Fill for a brief batch: see row.Brief. It takes no rows if it cannot take the fewest that
	// are worthwhile, unless they are all that are left of a block.
	FillBrief(batch *row.ColumnBatch, fewest, limit int, until []byte) (moved bool, err error)
	// AddToTotal adds rows of a forward scan to a total, without decoding them.
	AddToTotal(request *total.Request, until []byte) (moved bool, err error)
}

// AddWithShortcuts is Add for a source that has them.
func (c *Cursor) AddWithShortcuts(s Shortcuts) {
	c.Add(s)
	c.inputs[c.used-1].shortcuts = s
}

// takeShortcut lets the first input, which has no row loaded and none hidden, take a shortcut if the
// caller allows one. It reports whether the input's bound has moved.
func (c *Cursor) takeShortcut(top *input) (bool, error) {
	if top.shortcuts == nil {
		return false, nil
	}
	if c.Bypass != nil {
		return c.Bypass(top.shortcuts, c.untilInput(1))
	}
	if c.Total != nil {
		if moved, err := top.shortcuts.AddToTotal(c.Total, c.untilInput(1)); moved || err != nil {
			top.fillSize = min(top.fillSize, rowsAfterSkip)
			return moved, err
		}
	}
	if moved, err := c.tryOverlay(top); moved || err != nil || c.Total != nil || c.BriefRows == 0 {
		return moved, err
	}
	top.at = 0
	return top.shortcuts.FillBrief(&top.batch, min(minUngathered, c.BriefRows), c.BriefRows, c.untilInput(1))
}

// untilInput returns the bound before which no range tombstone, and no input from the given one in the order
// on, has a say in any row. It is nil if none ever has.
func (c *Cursor) untilInput(i int) []byte {
	if i == len(c.order) {
		return c.until
	}
	in := c.order[i]
	if c.until != nil && !c.precedes(in.key, c.until, in.loaded) {
		return c.until
	}
	if c.scan.Reverse && in.loaded {
		c.bound = row.AppendNext(c.bound[:0], in.key)
		return c.bound
	}
	if in.key == nil {
		return []byte{}
	}
	return in.key
}
