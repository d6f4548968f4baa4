package merge

import (
	"bytes"

	"github.com/ringstone/ringstone/internal/base/total"
)

// Totaler is a row.Source that can add rows to a total without decoding them.
type Totaler interface {
	// AddToTotal consumes as many of the next rows of a forward scan as it can add cheaply, of those
	// below until. A nil until is above all. It reports whether the source's bound has moved.
	AddToTotal(request *total.Request, until []byte) (moved bool, err error)
}

// addToTotal lets the first input add to c.Total its rows up to where another input or a range
// tombstone may have a say. It reports whether the input's bound has moved.
func (c *Cursor) addToTotal(top *input) (bool, error) {
	totaler, ok := top.source.(Totaler)
	if !ok {
		return false, nil
	}
	until := c.until
	if len(c.order) > 1 && (until == nil || bytes.Compare(c.order[1].key, until) < 0) {
		until = c.order[1].key
		if until == nil {
			until = []byte{}
		}
	}
	return totaler.AddToTotal(c.Total, until)
}
