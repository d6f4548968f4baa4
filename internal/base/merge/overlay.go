package merge

import (
	"bytes"
	"math"

	"github.com/ringstone/ringstone/internal/base/keyframe"
)

// An overlay is the merge of a brief batch of one input, the base, with a few newer rows of another that
// replace or delete whole rows. That is what scattered overwrites leave, and merged row by row they would
// make the base's scan three times as slow. It takes keys that are numbers: see row.Scan.KeyWords.

const (
	// maxOverlaid is the most newer rows that an overlay takes.
	maxOverlaid = 24
	// minOverlayRows is the fewest rows that the caller must have room for.
	minOverlayRows = 2 * maxOverlaid
)

// tryOverlay takes the next rows of the first input together with those of the second, if that is an overlay.
// The merged rows are then in c.overlay, and c.overlaid is set unless all were deleted. It reports whether
// the first input's bound has moved.
func (c *Cursor) tryOverlay(base *input) (moved bool, err error) {
	room := min(c.BriefRows, c.scan.Layout.Rows())
	if !c.scan.KeyWords || room < minOverlayRows || len(c.order) < 2 || base.muchDeleted {
		return false, nil
	}
	newer := c.order[1]
	if !newer.loaded || !bytes.HasPrefix(base.key, newer.batch.Partition(newer.at)) {
		return false, nil
	}
	end := newer.batch.PartitionEnd(newer.at, min(newer.batch.Len, newer.at+maxOverlaid+1))
	to := newer.batch.ReplacingEnd(newer.at, min(end, newer.at+maxOverlaid), base.shortcuts.Newest(), c.scan.Horizon)
	if to == newer.at {
		return false, nil
	}
	base.at = 0
	moved, err = base.shortcuts.FillBrief(&base.batch, 1, room-(to-newer.at), c.overlayUntil(newer, to, end))
	if err != nil || base.batch.Len == 0 {
		return moved, err
	}
	order := c.scan.KeyFlip
	if c.scan.Reverse {
		order ^= math.MaxUint64
	}
	base.at = base.batch.Len
	newer.at = c.overlay.Merge(&base.batch, &newer.batch, newer.at, to, c.scan.KeyFlip, order)
	c.reposition(1)
	c.overlaid = c.overlay.Batch.Len > 0
	// The caller must see long stretches of deleted rows, so that it can remember them.
	base.muchDeleted = c.overlay.Batch.Len < base.batch.Len-maxOverlaid/2 && c.overlay.Batch.Len < base.batch.Len/2
	return true, nil
}

// overlayUntil returns the bound before which the base's rows meet no others than the second input's rows
// up to to. The rows of that input's partition go on at least to end.
func (c *Cursor) overlayUntil(newer *input, to, end int) []byte {
	until := c.overlayBound[:0]
	switch reverse := c.scan.Reverse; {
	case to < end: // up to the row that is not taken
		until = append(until, newer.batch.Key(to)...)
		if reverse {
			until = append(until, 0)
		}
	case to == newer.batch.Len: // up to and including the last row that is loaded
		until = append(until, newer.batch.Key(to-1)...)
		if !reverse {
			until = append(until, 0)
		}
	default: // to the end of the partition
		until = append(until, newer.batch.Partition(newer.at)...)
		if !reverse {
			until = append(until, keyframe.AfterAll)
		}
	}
	c.overlayBound = until
	if others := c.untilInput(2); others != nil && c.precedes(others, until, false) {
		return others
	}
	return until
}
