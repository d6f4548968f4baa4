// Package merge is the merging iterator. It joins the sources of a table, which are memtables and
// sorted runs of files, into one sequence in which each key appears once, with its versions
// reconciled. Scans, flushes and compactions all read through it.
//
// It differs from LevelDB's merging iterator in three ways:
//
//   - It returns slices of column batches. It takes rows from the first source up to the next key
//     of the second, so sources that do not interleave cost nothing per row. Where they do, it
//     gathers their rows into a batch of its own.
//   - It is lazy. A source is not read until its bound comes first, and rows that a range tombstone
//     is known to hide are skipped unread.
//   - It reconciles versions cell by cell, and does not just pick the newest.
//
// Of the rows that it reads, it drops only the cells that lose to another version or to a row
// tombstone. The caller applies range tombstones and expiry, using Slice.Cover.
//
// Start with Cursor.Next, then take.go and cover.go. shortcuts.go and overlay.go only make reads
// quicker, and can be read last.
package merge

import (
	"bytes"
	"context"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/total"
)

// Slice is the rows [From, To) of a column batch, which the caller may modify. Cover is the
// timestamp of the range tombstone that covers them all, or row.Never.
type Slice struct {
	Batch    *row.ColumnBatch
	From, To int
	Cover    int64
}

// Cursor merges sources. Call Reset, then Add for each source, then Next until it returns an empty
// Slice. The zero value is ready to Reset. It is not safe for concurrent use.
type Cursor struct {
	// RangeTombstones takes the sources' range tombstones, after Reset and before Next.
	RangeTombstones row.Cover
	// Crossed sums up the range tombstones met since the caller last set its Count to zero.
	Crossed Crossed
	// OmitDeleted, set after Reset, lets Next leave out some of the rows that a row tombstone deletes.
	// It never leaves out two in a row, so a caller still sees where they are many.
	OmitDeleted bool
	// Total, set after Reset of a forward scan, is offered the rows that only one source has. Next does
	// not return those that are added to it.
	Total *total.Request
	// BriefRows, if it is not zero, lets Next return a brief batch of up to that many rows, whole.
	BriefRows int
	// Bypass, if it is set after Reset, is offered each source whose next rows, up to the bound until, need
	// no merging. It may take some of them from the source itself, and reports whether it has. Next does not
	// return those. A nil until comes after all.
	Bypass func(source Shortcuts, until []byte) (moved bool, err error)
	// TiedOnReference is set once a scan that keeps references has met versions of a cell that only their
	// values can rank. The rows of that call of Next, and of later ones, may be wrong.
	TiedOnReference bool

	scan      *row.Scan
	sign      int // 1 going forward and -1 in reverse; key comparisons are multiplied by it
	firstFill int // how many rows a source is first asked for

	inputs []*input // inputs[:used] are open, and the rest are kept for reuse
	used   int
	// order is the inputs that have rows left, sorted by their next keys. There are few,
	// so it is a sorted slice and not a heap.
	order    []*input
	topMoved bool // order[0] has advanced, and must be repositioned

	// If coverKnown, cover is the timestamp of the range tombstone in force up to until,
	// or to the end if until is nil.
	cover      int64
	until      []byte
	coverKnown bool

	overlay      row.Overlay
	overlaid     bool // overlay has rows to return
	overlayBound []byte

	gathered row.ColumnBatch
	scratch  row.Row
	bound    []byte // scratch space for a bound just above a key
}

// input is one source and the last column batch that it returned.
type input struct {
	source      row.Source
	shortcuts   Shortcuts // the source, if it has them
	rank        int       // breaks ties between equal keys: newer sources are added first
	batch       row.ColumnBatch
	at          int  // the index of the next row in batch
	fillSize    int  // how many rows to ask for next; it doubles with each read
	muchDeleted bool // it is no use as the base of an overlay

	loaded bool   // batch has a row at the index at
	key    []byte // that row's key if loaded, and otherwise the source's bound
	prefix uint64 // prefixOf(key), which decides most comparisons
}

// hasRowAt reports whether in's next row is loaded and has the same key as other's.
func (in *input) hasRowAt(other *input) bool {
	return in.loaded && in.prefix == other.prefix && bytes.Equal(in.key, other.key)
}

// Reset closes the last sources and readies c for a scan, of which the caller
// expects to take the given number of rows.
func (c *Cursor) Reset(scan *row.Scan, expected int) {
	c.Close()
	c.RangeTombstones.Reset(scan.Reverse)
	c.scan = scan
	c.sign = 1
	c.firstFill = min(max(expected, 1), row.MaxRows)
	c.Crossed.Count = 0
	c.OmitDeleted = false
	c.Total = nil
	c.BriefRows = 0
	c.Bypass = nil
	c.TiedOnReference = false
	c.topMoved = false
	c.coverKnown = false
	if scan.Reverse {
		c.sign = -1
	}
}

// Add adds an open source, which c will close.
func (c *Cursor) Add(s row.Source) {
	if c.used == len(c.inputs) {
		c.inputs = append(c.inputs, &input{rank: c.used})
	}
	in := c.inputs[c.used]
	in.source = s
	in.shortcuts = nil
	in.muchDeleted = false
	in.at = 0
	in.batch.Len = 0
	in.fillSize = c.firstFill
	c.used++
	c.order = append(c.order, nil)
	for i := len(c.order) - 1; i > 0; i-- {
		c.order[i] = c.order[i-1]
	}
	c.order[0] = in
	c.reposition(0)
}

// Close closes the sources.
func (c *Cursor) Close() {
	for _, in := range c.inputs[:c.used] {
		in.source.Close()
		if c.scan.BypassCache {
			// Flushes and compactions reuse their cursors indefinitely, which must not keep a huge value alive.
			in.batch.Forget()
			c.gathered.Forget()
			c.scratch = row.Row{}
		}
	}
	c.used = 0
	c.order = c.order[:0]
}

// reposition moves order[i], which has advanced, to its sorted position, or removes it if it is
// exhausted.
func (c *Cursor) reposition(i int) {
	order := c.order
	in := order[i]
	in.loaded = in.at < in.batch.Len
	if in.loaded {
		in.key = in.batch.Key(in.at)
	} else if bound, more := in.source.Bound(); more {
		in.key = bound
	} else {
		c.order = append(order[:i], order[i+1:]...)
		return
	}
	in.prefix = c.prefixOf(in.key)
	for ; i+1 < len(order) && c.before(order[i+1], in); i++ {
		order[i] = order[i+1]
	}
	order[i] = in
}

// prefixOf returns a key's first eight bytes as a number, inverted in reverse so that the smaller
// is always read first (Pebble's abbreviated key).
func (c *Cursor) prefixOf(key []byte) uint64 {
	if c.sign < 0 {
		return ^row.Abbreviate(key)
	}
	return row.Abbreviate(key)
}

// before reports whether a comes before b in the order. Where a row's key equals another source's
// bound, that source must be read first going forward, since it may have a row there. In reverse it
// cannot.
func (c *Cursor) before(a, b *input) bool {
	if a.prefix != b.prefix {
		return a.prefix < b.prefix
	}
	if order := bytes.Compare(a.key, b.key) * c.sign; order != 0 {
		return order < 0
	}
	if a.loaded != b.loaded {
		return a.loaded == c.scan.Reverse
	}
	return a.rank < b.rank
}

// Next returns the next rows, or an empty Slice at the end. They are valid until the next call.
func (c *Cursor) Next(ctx context.Context) (Slice, error) {
	if c.topMoved {
		c.topMoved = false
		c.reposition(0)
	}
	for len(c.order) > 0 {
		top := c.order[0]
		if err := c.findCover(top); err != nil {
			return Slice{}, err
		}
		if top.loaded {
			from := top.at
			top.at = c.take(top, top.batch.Len)
			if len(c.order) > 1 && top.at-from < minUngathered && top.at < top.batch.Len {
				return c.gather(top, from), nil
			}
			c.topMoved = true
			return Slice{Batch: &top.batch, From: from, To: top.at, Cover: c.cover}, nil
		}
		if err := c.load(ctx, top); err != nil {
			return Slice{}, err
		}
		if c.overlaid {
			c.overlaid = false
			c.topMoved = true
			return Slice{Batch: &c.overlay.Batch, To: c.overlay.Batch.Len, Cover: row.Never}, nil
		}
		if top.at < top.batch.Len && top.batch.Brief != nil {
			top.at = top.batch.Len
			c.topMoved = true
			return Slice{Batch: &top.batch, To: top.at, Cover: row.Never}, nil
		}
		c.reposition(0)
	}
	return Slice{}, nil
}

// rowsAfterSkip is how many rows a source is asked for after it has skipped some, or added them to a
// total. It is small because more such rows often follow.
const rowsAfterSkip = 4

// load advances an input that has no row loaded. It skips what the range tombstone in force is
// known to hide, or else reads the next column batch.
func (c *Cursor) load(ctx context.Context, in *input) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if c.cover != row.Never && in.source.Skip(c.until, c.cover) {
		in.fillSize = min(in.fillSize, rowsAfterSkip)
		return nil
	}
	if c.cover == row.Never {
		if moved, err := c.takeShortcut(in); moved || err != nil {
			return err
		}
	}
	fillSize := in.fillSize
	in.at = 0
	in.fillSize = min(2*fillSize, row.MaxRows)
	return in.source.Fill(&in.batch, fillSize)
}

// precedes reports whether key comes before bound in the direction of the scan. key is a row's if
// isRow is set, and otherwise a source's bound.
func (c *Cursor) precedes(key, bound []byte, isRow bool) bool {
	order := bytes.Compare(key, bound) * c.sign
	if order != 0 {
		return order < 0
	}
	// A row that equals a bound is above it, and so comes first only in reverse.
	return isRow && c.scan.Reverse
}

// SkipTo skips the rows that come before a bound. It invalidates the last Slice.
func (c *Cursor) SkipTo(bound []byte) {
	if c.topMoved {
		c.topMoved = false
		c.reposition(0)
	}
	for len(c.order) > 0 && c.precedes(c.order[0].key, bound, c.order[0].loaded) {
		in := c.order[0]
		if in.loaded {
			in.at = c.searchBatch(in, in.at, in.batch.Len, bound, true)
		} else {
			in.source.Skip(bound, row.Forever)
			in.fillSize = c.firstFill
		}
		c.reposition(0)
	}
}
