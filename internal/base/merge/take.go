package merge

import (
	"sort"

	"github.com/ringstone/ringstone/internal/base/row"
)

// take merges the other inputs' versions of top's next row into that row. It returns the end, at
// most limit, of the rows of top that can be returned together: those before the next input's key,
// and under the same range tombstone.
func (c *Cursor) take(top *input, limit int) int {
	end := limit
	if len(c.order) > 1 {
		// A merged row is taken alone, since it shares bytes of other inputs that are valid only until
		// those load again.
		if c.mergeVersions(top) {
			return top.at + 1
		}
		end = c.endBefore(top, end, c.order[1])
	}
	if c.until != nil {
		end = c.searchBatch(top, top.at+1, end, c.until, true)
	}
	return end
}

// mergeVersions merges into top's next row those of other inputs that have its key, and reports
// whether there were any.
func (c *Cursor) mergeVersions(top *input) (merged bool) {
	for len(c.order) > 1 && c.order[1].hasRowAt(top) {
		other := c.order[1]
		if c.scan.KeepReferences && tiesOnReference(top, other) {
			c.TiedOnReference = true
		}
		top.batch.MergeRow(top.at, &other.batch, other.at, &c.scratch)
		other.at++
		merged = true
		c.reposition(1)
	}
	return merged
}

// tiesOnReference is row.TiesOnReference for the next rows of two inputs.
func tiesOnReference(a, b *input) bool {
	mayHaveReference := (a.batch.Flags[a.at]|b.batch.Flags[b.at])&row.Mixed != 0
	return mayHaveReference && row.TiesOnReference(a.batch.Row(a.at), b.batch.Row(b.at))
}

// endBefore returns the first row of top after its next one that does not come before second's key,
// or limit.
func (c *Cursor) endBefore(top *input, limit int, second *input) int {
	// Where partitions are small, tokens decide within a few rows.
	const fewRows = 8
	end := top.at + 1
	for ; end < min(limit, top.at+fewRows); end++ {
		prefix := c.prefixOf(top.batch.Key(end))
		if prefix > second.prefix {
			return end
		}
		if prefix == second.prefix {
			break
		}
	}
	return c.searchBatch(top, end, limit, second.key, !second.loaded)
}

// searchBatch returns the first of an input's rows [from, to) that does not come before key, or to.
// key is a bound if isBound is set, and otherwise another row's key.
func (c *Cursor) searchBatch(in *input, from, to int, key []byte, isBound bool) int {
	if from == to || c.precedes(in.batch.Key(to-1), key, isBound) {
		return to
	}
	// Gallop, since the answer is mostly near.
	stride := 4
	for ; from+stride < to && c.precedes(in.batch.Key(from+stride-1), key, isBound); stride *= 2 {
		from += stride
	}
	n := min(stride, to-from) - 1
	return from + sort.Search(n, func(i int) bool { return !c.precedes(in.batch.Key(from+i), key, isBound) })
}

// minUngathered is the fewest rows of one input that are returned where they lie, while others follow
// closely. Every slice has a cost to the caller, which for fewer exceeds that of copying them.
const minUngathered = 16

// gather copies into one batch top's rows from from up to top.at, and then the rows of any input, for
// as long as none must be loaded and the same range tombstone is in force.
func (c *Cursor) gather(top *input, from int) Slice {
	out := &c.gathered
	out.Reset(c.scan.Layout)
	room := c.scan.Layout.Rows()
	mayOmit := false
	for {
		deleted := top.at == from+1 && top.batch.Flags[from]&(row.RowDeleted|row.Mixed) == row.RowDeleted
		if !deleted || !mayOmit {
			out.AppendRows(&top.batch, from, top.at)
		}
		mayOmit = c.OmitDeleted && !deleted
		c.reposition(0)
		if len(c.order) == 0 || out.Len == room {
			break
		}
		top = c.order[0]
		if !top.loaded || !c.coverHolds(top) {
			break
		}
		from = top.at
		top.at = c.take(top, min(top.batch.Len, from+room-out.Len))
	}
	return Slice{Batch: out, To: out.Len, Cover: c.cover}
}
