package cql

import (
	"fmt"
	"slices"

	"github.com/ringstone/ringstone/internal/tool/cql/syntax"
	"github.com/ringstone/ringstone/keycodec"
)

// scope is how much of a table's partition key a WHERE clause names.
type scope uint8

const (
	scopePartitions scope = iota // all of it
	scopeRoutes                  // the routing columns, and not all the others
	scopeRing                    // less
)

// plan is the keys that a WHERE clause touches, and what is left to test on their rows.
type plan struct {
	scope scope
	// keys are of partitions or routes, in the order of their values. A plan of the ring
	// has one, which is empty, unless no token can match.
	keys []tuple
	// low and high are the first and last tokens wanted.
	low, high keycodec.Token
	// slices are those of each partition, in the table's order.
	slices []slice
	// sliced is set if any clustering column is restricted by them.
	sliced bool
	// depth is how many clustering columns are given by = or IN.
	depth   int
	filters []*relation
}

// maxKeys bounds the combinations that the IN lists of one statement make.
const maxKeys = 1 << 20

var errTooManyKeys = fmt.Errorf("the IN lists make over %d combinations", maxKeys)

func newPlan(t *table, where []*relation) (*plan, error) {
	p := &plan{low: keycodec.MinToken, high: keycodec.MaxToken, slices: []slice{{}}}
	for _, r := range where {
		if r.token {
			p.narrowTokens(r)
		} else {
			p.filters = append(p.filters, r)
		}
	}
	if err := p.findKeys(t); err != nil {
		return nil, err
	}
	if p.scope == scopePartitions {
		if err := p.findSlices(t); err != nil {
			return nil, err
		}
	}
	if p.low != keycodec.MinToken || p.high != keycodec.MaxToken {
		p.keys = slices.DeleteFunc(p.keys, func(key tuple) bool { return !p.wantsToken(t, key) })
	}
	return p, nil
}

// narrowTokens applies a relation on token() to p.low and p.high.
func (p *plan) narrowTokens(r *relation) {
	token := keycodec.Token(r.choices.at(0)[0].Int64())
	switch {
	case r.operator == syntax.Greater && token == keycodec.MaxToken, r.operator == syntax.Less && token == keycodec.MinToken:
		// No token can match.
		p.low = keycodec.MaxToken
		p.high = keycodec.MinToken
	case r.operator == syntax.Greater:
		token++
	case r.operator == syntax.Less:
		token--
	}
	if !r.isUpper() {
		p.low = max(p.low, token)
	}
	if !r.isLower() {
		p.high = min(p.high, token)
	}
}

func (p *plan) wantsToken(t *table, key tuple) bool {
	if p.scope == scopeRing {
		return p.low <= p.high
	}
	if p.scope == scopePartitions {
		key = tuple(nil).pick([]keycodec.Value(key), t.routing)
	}
	// A key without a token is kept, for the engine to say what is wrong with it.
	token, err := keycodec.TokenOf(key...)
	inRange := p.low <= token && token <= p.high
	return err != nil || inRange
}

// find returns the index in p.filters of a relation that begins with the whole of c and
// passes the test, or -1.
func (p *plan) find(c *column, test func(*relation) bool) int {
	return slices.IndexFunc(p.filters, func(r *relation) bool { return r.columns[0] == c && r.path == nil && test(r) })
}

// take is find, but removes the relation and returns it, or nil.
func (p *plan) take(c *column, test func(*relation) bool) *relation {
	i := p.find(c, test)
	if i < 0 {
		return nil
	}
	r := p.filters[i]
	p.filters = slices.Delete(p.filters, i, i+1)
	return r
}

// unrestricted returns those of the columns whose values no = or IN among the filters gives.
func (p *plan) unrestricted(columns []*column) []*column {
	return slices.DeleteFunc(slices.Clone(columns), func(c *column) bool { return p.find(c, (*relation).isChoice) >= 0 })
}

// findKeys sets p.scope and p.keys from the relations on the partition key, and removes those from p.filters.
func (p *plan) findKeys(t *table) (err error) {
	columns := t.partition
	if len(p.unrestricted(t.routing)) > 0 {
		p.scope = scopeRing
		columns = nil
	} else if len(p.unrestricted(t.partition)) > 0 {
		p.scope = scopeRoutes
		columns = t.routing
	}
	p.keys = []tuple{nil}
	for i := 0; i < len(columns) && err == nil; i++ {
		p.keys, err = extend(p.keys, p.take(columns[i], (*relation).isChoice), 1)
	}
	return err
}

// extend returns each prefix followed by each of r's choices. Each of those will be used
// the given number of times.
func extend(prefixes []tuple, r *relation, uses int) ([]tuple, error) {
	if int64(len(prefixes))*int64(r.choices.Len())*int64(max(uses, 1)) > maxKeys {
		return nil, r.at.Wrap(errTooManyKeys)
	}
	longer := make([]tuple, 0, len(prefixes)*r.choices.Len())
	for _, prefix := range prefixes {
		for i := range r.choices.Len() {
			key := r.choices.at(i)
			if len(prefix) > 0 {
				key = slices.Concat(prefix, key)
			}
			longer = append(longer, key)
		}
	}
	return longer, nil
}

// findSlices uses the relations that name the first clustering columns, and then a lower
// and an upper bound on the next.
func (p *plan) findSlices(t *table) (err error) {
	prefixes := []tuple{nil}
	before := len(p.filters)
	var lower, upper bound
	for p.depth < len(t.clustering) {
		c := t.clustering[p.depth]
		r := p.take(c, (*relation).isChoice)
		if r == nil {
			lower = boundOf(p.take(c, (*relation).isLower))
			upper = boundOf(p.take(c, (*relation).isUpper))
			break
		}
		if prefixes, err = extend(prefixes, r, len(p.keys)); err != nil {
			return err
		}
		p.depth += len(r.columns)
	}
	slices.SortFunc(prefixes, t.compareClustering)
	p.slices = make([]slice, 0, len(prefixes))
	p.sliced = len(p.filters) < before
	for _, prefix := range prefixes {
		p.slices = t.appendBetween(p.slices, prefix, lower, upper)
	}
	return nil
}

// whyFiltered says why the plan has filters, at the first of them.
func (p *plan) whyFiltered(t *table) (syntax.Pos, string) {
	r := p.filters[0]
	c := r.columns[0]
	switch {
	case !c.isKey():
		return r.at, fmt.Sprintf("%s is not in the primary key", c)
	case r.path != nil, r.operator == syntax.Contains, r.operator == syntax.ContainsKey:
		return r.at, fmt.Sprintf("a test of a part of %s names no range of keys", c)
	case p.scope != scopePartitions:
		return r.at, fmt.Sprintf("%s is restricted, but not all of the partition key (%s) is given by = or IN", c, errorColumnList(t.partition))
	case r.operator == syntax.NotEqual:
		return r.at, "!= names no range of keys"
	}
	if c.index > len(t.partition)+p.depth {
		return r.at, fmt.Sprintf("%s is restricted, but not all the clustering columns before it are given by = or IN", c)
	}
	return r.at, fmt.Sprintf("%s is restricted more than once", c)
}
