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
	// FillBrief is Fill for a brief batch: see row.Brief.
	FillBrief(batch *row.ColumnBatch, limit int, until []byte) (moved bool, err error)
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
	switch {
	case top.shortcuts == nil:
		return false, nil
	case c.Total != nil:
		return top.shortcuts.AddToTotal(c.Total, c.aloneUntil())
	case c.BriefRows > 0:
		top.at = 0
		return top.shortcuts.FillBrief(&top.batch, c.BriefRows, c.aloneUntil())
	}
	return false, nil
}

// aloneUntil returns the bound before which no other input and no range tombstone has a say in the first
// input's rows, or nil if none ever has.
func (c *Cursor) aloneUntil() []byte {
	if len(c.order) == 1 {
		return c.until
	}
	second := c.order[1]
	if c.until != nil && !c.precedes(second.key, c.until, second.loaded) {
		return c.until
	}
	if c.scan.Reverse && second.loaded {
		c.bound = row.AppendNext(c.bound[:0], second.key)
		return c.bound
	}
	if second.key == nil {
		return []byte{}
	}
	return second.key
}
