package cql

import (
	"sort"

	"github.com/ringstone/ringstone/keycodec"
)

// choices is the right side of a relation: tuples of one width, in one flat slice because IN may list millions.
type choices struct {
	width  int
	values []keycodec.Value
}

func (c *choices) at(i int) tuple {
	end := (i + 1) * c.width
	return c.values[end-c.width : end : end]
}

func (c *choices) Len() int { return len(c.values) / c.width }

func (c *choices) Less(i, j int) bool { return compareTuples(c.at(i), c.at(j)) < 0 }

func (c *choices) Swap(i, j int) {
	a := c.at(i)
	b := c.at(j)
	for k := range a {
		a[k], b[k] = b[k], a[k]
	}
}

// sortDistinct sorts the tuples, and keeps one of each.
func (c *choices) sortDistinct() {
	sort.Sort(c)
	kept := 0
	for i := range c.Len() {
		if kept == 0 || c.Less(kept-1, i) {
			copy(c.at(kept), c.at(i))
			kept++
		}
	}
	c.values = c.values[:kept*c.width]
}

// contains reports whether t is among the tuples, which must be sorted.
func (c *choices) contains(t tuple) bool {
	_, found := sort.Find(c.Len(), func(i int) int { return compareTuples(t, c.at(i)) })
	return found
}
