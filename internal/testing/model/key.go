package model

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Values are those of a partition key or a clustering key, and then nulls.
type Values [3]Value

// List returns the values before the first null.
func (v *Values) List() []Value {
	n := 0
	for n < len(v) && v[n].Valid {
		n++
	}
	return v[:n]
}

func (v Values) String() string { return fmt.Sprint(v.List()) }

// Key names a row or, with fewer clustering values, the rows that begin so. The caller
// works out the token.
type Key struct {
	Token                 int64
	Partition, Clustering Values
}

func (k Key) partition() Key { return Key{Token: k.Token, Partition: k.Partition} }

// order is the order in which a table's keys are stored.
type order struct {
	partition, clustering []Column
}

func (t Table) order() order {
	return order{partition: t.Having(PartitionKey), clustering: t.Having(ClusteringKey)}
}

// compareBy compares the routing columns, or else the other partition columns.
func (o order) compareBy(routing bool, a, b *Key) int {
	for i, c := range o.partition {
		if c.Routing == routing && a.Partition[i] != b.Partition[i] {
			return a.Partition[i].Compare(b.Partition[i])
		}
	}
	return 0
}

// compare orders two keys as they are stored. It ignores the clustering values that either lacks.
func (o order) compare(a, b *Key) int {
	if a.Token != b.Token {
		return cmp.Compare(a.Token, b.Token)
	}
	if a.Partition != b.Partition {
		return cmp.Or(o.compareBy(true, a, b), o.compareBy(false, a, b))
	}
	for i, c := range o.clustering {
		x, y := a.Clustering[i], b.Clustering[i]
		if c.Descending {
			x, y = y, x
		}
		if n := x.Compare(y); n != 0 && x.Valid && y.Valid {
			return n
		}
	}
	return 0
}

// Extent is how much of a table a Selection holds.
type Extent uint8

// The extents.
const (
	Everything Extent = iota
	Tokens            // after From and up to To, around the ring
	Route             // the partitions with Key's routing values; the table must mark those columns
	Partition         // Key's partition
	Slice             // the rows that begin with Key and whose next column is within Bounds
)

// Bound is a test of a value. Op is one of < <= > >= and "begins".
type Bound struct {
	Op    string
	Value Value
}

func (b Bound) admits(v Value) bool {
	n := v.Compare(b.Value)
	switch b.Op {
	case "<":
		return n < 0
	case "<=":
		return n <= 0
	case ">":
		return n > 0
	case ">=":
		return n >= 0
	}
	return strings.HasPrefix(v.Text, b.Value.Text)
}

// Selection is some rows and, unless it is a Slice, their partitions' static cells.
type Selection struct {
	Extent   Extent
	Key      Key
	Bounds   []Bound
	From, To int64
}

// contains reports whether s selects the row at k or, if static, the static cells of its partition.
func (s *Selection) contains(o order, k *Key, static bool) bool {
	switch s.Extent {
	case Tokens:
		if s.From < s.To {
			return s.From < k.Token && k.Token <= s.To
		}
		return s.From < k.Token || k.Token <= s.To
	case Route:
		return o.compareBy(true, &s.Key, k) == 0
	case Partition:
		return s.Key.Partition == k.Partition
	case Slice:
		prefix := s.Key.Clustering.List()
		if static || !slices.Equal(prefix, k.Clustering[:len(prefix)]) || s.Key.Partition != k.Partition {
			return false
		}
		for _, b := range s.Bounds {
			if !b.admits(k.Clustering[len(prefix)]) {
				return false
			}
		}
	}
	return true
}
