package block

import (
	"math"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/simd"
	"github.com/ringstone/ringstone/internal/base/total"
)

// CanTotal reports whether AddToTotal can serve a request for the block: all its rows are visible, and
// the columns that it names have no cell in a spill.
func (b *Rows) CanTotal(request *total.Request) bool {
	h := b.header
	if b.AllVisible(request.Horizon) {
		return true
	}
	const spills = row.Mixed | external
	if !h.flags.constant() || row.Flags(h.flags.base)&^(row.HasNull|spills) != row.Marked || h.leastExpiry != row.Forever {
		return false
	}
	// A row has one cell for a column, so if that is in the vector, the spill can stay unread.
	inVector := func(wanted row.Column) bool {
		stored := b.storedColumn(&wanted, 0)
		return wanted.ID == 0 || stored != nil && stored.states.always(uint8(row.Live))
	}
	all := inVector(request.Column)
	for _, r := range request.Where {
		all = all && inVector(r.Column)
	}
	return all
}

// AddToTotal adds rows [from, to) of a block that CanTotal to the request's total. No key is
// decoded, and numbers are compared and summed as they are stored.
func (b *Rows) AddToTotal(request *total.Request, from, to int) {
	var stored *column
	if request.Column.ID != 0 {
		stored = b.storedColumn(&request.Column, 0)
		if stored == nil {
			return // it is all null
		}
	}
	if b.addPacked(request, stored, from, to) {
		return
	}
	for ; from < to && !b.Bad; from += row.MaxRows {
		b.addSelected(request, stored, from, min(to-from, row.MaxRows))
	}
}

// addPacked is the fast path of AddToTotal, which unpacks nothing. It reports false, and adds
// nothing, if a column has nulls or raw floats, or a filter on another column keeps only some rows.
func (b *Rows) addPacked(request *total.Request, stored *column, from, to int) bool {
	lo, hi := int64(math.MinInt64), int64(math.MaxInt64)
	count := to - from
	for i := range request.Where {
		r := &request.Where[i]
		filtered := b.storedColumn(&r.Column, 0)
		if filtered == nil {
			return true // a null passes no filter
		}
		packed, ok := b.sortable(filtered, r.Order)
		if !ok {
			return false
		}
		least, greatest := filtered.values.storedRange(r)
		if filtered == stored {
			lo, hi = max(lo, least), min(hi, greatest)
			continue
		}
		count = simd.Summarize(&packed, from, to-from, least, greatest).Count
		if count == 0 {
			return true
		}
		onlyCounts := stored == nil && len(request.Where) == 1
		if count < to-from && !onlyCounts {
			return false
		}
	}
	if stored == nil {
		request.Count += int64(count)
		return true
	}
	packed, ok := b.sortable(stored, request.Order)
	if !ok || request.Order == total.Float { // its values are rounded after they are unscaled
		return false
	}
	summary := simd.Summarize(&packed, from, to-from, lo, hi)
	if stored.values.encoding == Scaled {
		request.AddScaled(summary, powersOfTen[stored.values.size])
	} else {
		request.AddRanks(summary)
	}
	return true
}

// sortable returns a column's numbers, if it has no null and they sort as its values do.
func (b *Rows) sortable(c *column, order total.Order) (simd.Packed, bool) {
	packed := c.values.numbers.packed(b.page.data)
	if order == total.Unsigned {
		packed.Base = uint64(order.Rank(packed.Base))
	}
	return packed, c.states.always(uint8(row.Live)) && order.IsFloat() == (c.values.encoding == Scaled)
}

// storedRange returns the least and the greatest of the numbers of a sortable vector that r keeps.
func (v *values) storedRange(r *total.Range) (least, greatest int64) {
	if v.encoding != Scaled {
		return r.Lo, r.Hi
	}
	scaled := &r.Scaled[v.size]
	if !scaled.Known {
		// Unscaling keeps order, so the bounds can be found by binary search.
		firstAbove := func(rank int64) int64 {
			lo, hi := int64(-maxScaled), int64(maxScaled+1)
			for lo < hi {
				middle := lo + (hi-lo)/2
				if r.Order.Rank(unscale(uint64(middle), powersOfTen[v.size], r.Column.Form)) > rank {
					hi = middle
				} else {
					lo = middle + 1
				}
			}
			return lo
		}
		scaled.Lo = firstAbove(max(r.Lo, math.MinInt64+1) - 1)
		scaled.Hi = firstAbove(r.Hi) - 1
		scaled.Known = true
	}
	return scaled.Lo, scaled.Hi
}

// addSelected is the general path of AddToTotal, for up to row.MaxRows rows.
func (b *Rows) addSelected(request *total.Request, stored *column, from, n int) {
	var selection [row.MaxRows]bool
	var stateRoom [row.MaxRows]row.State
	selected := selection[:n]
	for i := range selected {
		selected[i] = true
	}
	states := stateRoom[:n]
	words := b.numbers[:n]
	unpack := func(c *column, form row.Form) {
		unpackSmall(states, &c.states, &b.page, from, 1)
		c.values.unpackWords(words, b.page.data, from, 1, form)
	}
	for i := range request.Where {
		r := &request.Where[i]
		filtered := b.storedColumn(&r.Column, 0)
		if filtered == nil {
			return
		}
		unpack(filtered, r.Column.Form)
		r.Narrow(selected, states, words)
	}
	if stored != nil {
		unpack(stored, request.Column.Form)
	}
	for i, keep := range selected {
		if keep && stored == nil {
			request.Count++
		} else if keep && states[i] == row.Live {
			request.AddWord(words[i])
		}
	}
}

// Place returns where in the page the numbers of a column lie, as an offset and a size.
func (b *Rows) Place(wanted *row.Column) (offset, size int) {
	stored := b.storedColumn(wanted, 0)
	if stored == nil {
		return 0, 0
	}
	numbers := &stored.values.numbers
	return int(numbers.offset), int(numbers.place(b.Len) - numbers.offset)
}
