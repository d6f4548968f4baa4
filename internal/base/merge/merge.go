// Package merge joins the sources of a table into one sequence in which each key
// stands once. Scans, flushes and compactions all read through it.
//
// It works in runs: it takes rows from the first source up to the next key of
// the second, so sources that do not interleave cost nothing for each row. A
// source is not read until its edge comes first, and one that a span wholly
// covers is skipped. It drops no cell but those that another version or a row
// tombstone beats: what spans and the clock hide is for its caller to judge.
//
// Start with Cursor.Next, then take.
package merge

import (
	"bytes"
	"context"
	"encoding/binary"
	"sort"

	"github.com/ringstone/ringstone/internal/base/row"
)

// Slice is rows [From, To) of a run, which the caller may change. All lie under a
// deletion stamped Cover, which is row.Never if no span covers them.
type Slice struct {
	Batch    *row.ColumnBatch
	From, To int
	Cover    int64
}

// Cursor merges sources. Its zero value is ready to Reset.
type Cursor struct {
	// RangeTombstones takes the spans of the sources, after Reset and before Next.
	RangeTombstones row.Cover
	// Crossed is the spans that the merge has come under since the caller last set its Count to zero.
	Crossed Crossed

	scan   *row.Scan
	sign   int // times a comparison of keys, it is negative for the one read first
	first  int // how many rows a source is first asked for
	inputs []*input
	used   int
	order  []*input // those with rows left, the first to be read first
	taken  bool     // the first has moved since order was sorted

	// cover is in force up to until, or to the end if that is nil.
	cover      int64
	until      []byte
	coverKnown bool

	scratch row.Row
	bound   []byte
}

// Crossed sums up some spans.
type Crossed struct {
	Count int
	// Keys holds them all, unless Count is zero.
	Keys row.Range
}

// Add counts one more.
func (c *Crossed) Add(keys row.Range) {
	if c.Count == 0 || bytes.Compare(keys.Lo, c.Keys.Lo) < 0 {
		c.Keys.Lo = append(c.Keys.Lo[:0], keys.Lo...)
	}
	if c.Count == 0 || bytes.Compare(keys.Hi, c.Keys.Hi) > 0 {
		c.Keys.Hi = append(c.Keys.Hi[:0], keys.Hi...)
	}
	c.Count++
}

// input is one source and its last run.
type input struct {
	source row.Source
	rank   int // settles ties: newer sources are added first
	batch  row.ColumnBatch
	at     int // the next row of run
	want   int
	// key is that row's key if loaded, and otherwise the source's edge. head is its
	// first bytes, inverted in reverse.
	key    []byte
	head   uint64
	loaded bool
}

// Reset closes the last sources and readies c for a scan, of which the caller
// expects to take the given number of rows.
func (c *Cursor) Reset(scan *row.Scan, expected int) {
	c.Close()
	c.RangeTombstones.Reset(scan.Reverse)
	c.scan = scan
	c.sign = 1
	c.first = min(max(expected, 1), row.MaxRows)
	c.Crossed.Count = 0
	c.taken, c.coverKnown = false, false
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
	in.at = 0
	in.batch.Len = 0
	in.want = c.first
	c.used++
	c.order = append(c.order, nil)
	copy(c.order[1:], c.order)
	c.order[0] = in
	c.sink(0)
}

// Close closes the sources.
func (c *Cursor) Close() {
	for _, in := range c.inputs[:c.used] {
		// A flush or a compaction keeps its cursor for good, and a value may be huge.
		in.source.Close()
		if c.scan.Once {
			in.batch.Forget()
			c.scratch = row.Row{}
		}
	}
	c.used, c.order = 0, c.order[:0]
}

// sink moves input i of the order, which has advanced, to its new place.
func (c *Cursor) sink(i int) {
	in, order := c.order[i], c.order
	if in.loaded = in.at < in.batch.Len; in.loaded {
		in.key = in.batch.Key(in.at)
	} else if bound, more := in.source.Bound(); more {
		in.key = bound
	} else {
		c.order = append(order[:i], order[i+1:]...)
		return
	}
	for in.head = c.headOf(in.key); i+1 < len(order) && c.before(order[i+1], in); i++ {
		order[i] = order[i+1]
	}
	order[i] = in
}

func (c *Cursor) headOf(key []byte) uint64 {
	var head uint64
	if len(key) >= 8 {
		head = binary.BigEndian.Uint64(key)
	} else {
		var padded [8]byte
		copy(padded[:], key)
		head = binary.BigEndian.Uint64(padded[:])
	}
	if c.sign < 0 {
		return ^head
	}
	return head
}

// before reports whether a must be dealt with before b. Going forward a source
// may have a row at its edge, so the edge comes first; in reverse it has none.
func (c *Cursor) before(a, b *input) bool {
	if a.head != b.head {
		return a.head < b.head
	}
	if order := bytes.Compare(a.key, b.key) * c.sign; order != 0 {
		return order < 0
	}
	if a.loaded != b.loaded {
		return a.loaded == c.scan.Reverse
	}
	return a.rank < b.rank
}

// Next returns the next rows, lent until the next call, or an empty Slice at the
// end.
func (c *Cursor) Next(ctx context.Context) (Slice, error) {
	if c.taken {
		c.taken = false
		c.sink(0)
	}
	for len(c.order) > 0 {
		top := c.order[0]
		if err := c.findCover(top); err != nil {
			return Slice{}, err
		}
		if top.loaded {
			from := top.at
			top.at = c.take(top)
			c.taken = true
			return Slice{Batch: &top.batch, From: from, To: top.at, Cover: c.cover}, nil
		}
		if err := c.load(ctx, top); err != nil {
			return Slice{}, err
		}
		c.sink(0)
	}
	return Slice{}, nil
}

// afterSkip is how many rows a source is asked for after a span. Another often follows.
const afterSkip = 4

func (c *Cursor) load(ctx context.Context, in *input) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if c.cover != row.Never && in.source.Skip(c.until, c.cover) {
		in.want = min(in.want, afterSkip)
		return nil
	}
	want := in.want
	in.at, in.want = 0, min(2*want, row.MaxRows)
	return in.source.Fill(&in.batch, want)
}

// findCover finds the deletion in force at an input's key.
func (c *Cursor) findCover(in *input) error {
	if c.coverKnown && (c.until == nil || c.within(in.key, c.until, in.loaded)) {
		return nil
	}
	bound := in.key
	if c.scan.Reverse && in.loaded && !c.RangeTombstones.Empty() {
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

// within reports whether a row's key, or else an edge, comes before a bound.
func (c *Cursor) within(key, bound []byte, isRow bool) bool {
	order := bytes.Compare(key, bound) * c.sign
	return order < 0 || order == 0 && isRow && c.scan.Reverse
}

// take returns the end of the first input's rows that can be handed out, having
// merged any other versions into the first of them.
func (c *Cursor) take(top *input) int {
	end := top.batch.Len
	if len(c.order) > 1 {
		tied := false
		for len(c.order) > 1 && c.order[1].loaded && c.order[1].head == top.head && bytes.Equal(c.order[1].key, top.key) {
			other := c.order[1]
			top.batch.Absorb(top.at, &other.batch, other.at, &c.scratch)
			other.at, tied = other.at+1, true
			c.sink(1)
		}
		// A tie is handed out alone: the others' bytes are lent only until they load.
		if end == top.at+1 || tied || c.headOf(top.batch.Key(top.at+1)) > c.order[1].head {
			return top.at + 1
		}
		second := c.order[1]
		end = c.reach(top, top.at+1, end, second.key, !second.loaded)
	}
	if c.until != nil {
		end = c.reach(top, top.at+1, end, c.until, true)
	}
	return end
}

// reach returns the first of an input's rows [from, to) that does not come before
// a bound or, if it is not a bound, another row's key.
func (c *Cursor) reach(in *input, from, to int, key []byte, isBound bool) int {
	if from == to || !c.within(in.batch.Key(from), key, isBound) {
		return from
	}
	if c.within(in.batch.Key(to-1), key, isBound) {
		return to
	}
	return from + 1 + sort.Search(to-from-2, func(i int) bool { return !c.within(in.batch.Key(from+1+i), key, isBound) })
}

// SkipTo passes over the rows that come before a bound, which ends the loan of
// the last Slice.
func (c *Cursor) SkipTo(bound []byte) {
	if c.taken {
		c.taken = false
		c.sink(0)
	}
	for len(c.order) > 0 && c.within(c.order[0].key, bound, c.order[0].loaded) {
		if in := c.order[0]; in.loaded {
			in.at = c.reach(in, in.at, in.batch.Len, bound, true)
		} else {
			in.source.Skip(bound, row.Forever)
			in.want = c.first
		}
		c.sink(0)
	}
}
