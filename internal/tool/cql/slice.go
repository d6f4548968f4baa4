package cql

import (
	"slices"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/keycodec"
)

// bound is one end of a range of clustering values. With no values it is open.
type bound struct {
	values    tuple
	inclusive bool
}

func boundOf(r *relation) bound {
	if r == nil {
		return bound{}
	}
	return bound{values: r.choices.at(0), inclusive: r.isInclusive()}
}

func (b bound) isOpen() bool { return len(b.values) == 0 }

// rest returns the bound on the remaining columns, for the rows whose first column equals
// b's first value. It also reports whether any such row can be within b.
func (b bound) rest() (_ bound, admitsAny bool) {
	return bound{values: b.values[1:], inclusive: b.inclusive}, len(b.values) > 1 || b.inclusive
}

// first returns the bound on the first column alone, leaving out the rows that rest covers.
func (b bound) first() bound {
	if len(b.values) <= 1 {
		return b
	}
	return bound{values: b.values[:1]}
}

// slice is consecutive rows: those with a prefix, and whose next column lies between two
// bounds of at most one value.
type slice struct {
	prefix       tuple
	lower, upper bound
}

// appendBetween appends the rows after a prefix that lie between two tuples, in the table's order.
//
// Tuples compare by their values from the left, whatever the columns' directions, so such
// rows need not be consecutive. (a, b) > (1, 2) is the rows with a = 1 and b > 2, and
// those with a > 1; if a is descending and b is not, other rows lie between the two.
func (t *table) appendBetween(dst []slice, prefix tuple, lower, upper bound) []slice {
	if len(lower.values) <= 1 && len(upper.values) <= 1 {
		return append(dst, slice{prefix: prefix, lower: lower, upper: upper})
	}
	under := func(b bound) tuple { return slices.Concat(prefix, b.values[:1]) }
	if !lower.isOpen() && !upper.isOpen() {
		lowerRest, lowerAdmits := lower.rest()
		upperRest, upperAdmits := upper.rest()
		order := keycodec.Compare(lower.values[0], upper.values[0])
		if order == 0 && lowerAdmits && upperAdmits {
			return t.appendBetween(dst, under(lower), lowerRest, upperRest)
		}
		if order >= 0 {
			return dst
		}
	}
	var low, high []slice
	if len(lower.values) > 1 {
		rest, _ := lower.rest()
		low = t.appendBetween(nil, under(lower), rest, bound{})
	}
	if len(upper.values) > 1 {
		rest, _ := upper.rest()
		high = t.appendBetween(nil, under(upper), bound{}, rest)
	}
	if t.clustering[len(prefix)].Descending {
		low, high = high, low
	}
	dst = append(dst, low...)
	dst = append(dst, slice{prefix: prefix, lower: lower.first(), upper: upper.first()})
	return append(dst, high...)
}

// of returns the slice of one partition.
func (s slice) of(partition engine.Partition[engine.Row]) engine.Slice[engine.Row] {
	q := partition.Prefix(s.prefix.arguments()...)
	if !s.lower.isOpen() && s.lower.inclusive {
		q = q.GE(s.lower.values[0])
	} else if !s.lower.isOpen() {
		q = q.GT(s.lower.values[0])
	}
	if !s.upper.isOpen() && s.upper.inclusive {
		q = q.LE(s.upper.values[0])
	} else if !s.upper.isOpen() {
		q = q.LT(s.upper.values[0])
	}
	return q
}
