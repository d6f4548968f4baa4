package cql

import (
	"slices"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/cql/syntax"
	"github.com/ringstone/ringstone/internal/tool/literal"
	"github.com/ringstone/ringstone/keycodec"
)

// accumulator makes one value of many. Its add is lent its value, which may be null.
type accumulator interface {
	add(keycodec.Value) error
	result() (keycodec.Value, error)
}

// aggregate feeds an accumulator with an expression's value for each row.
type aggregate struct {
	expression
	accumulator
}

func (a aggregate) see(cursor *engine.Cursor) error {
	v, err := a.evaluate(cursor)
	if err != nil {
		return err
	}
	return a.add(v)
}

func isAggregate(t syntax.Term) bool {
	return t.Kind == syntax.Call && slices.Contains([]string{"count", "min", "max", "sum", "avg"}, t.Text)
}

func hasAggregate(t syntax.Term) bool {
	if isAggregate(t) {
		return true
	}
	for _, item := range t.Items.All {
		if hasAggregate(item) {
			return true
		}
	}
	return false
}

// countsRows reports whether t is count(*) or count(1).
func countsRows(t syntax.Term) bool {
	return t.Text == "count" && t.Items.Len() == 1 && (t.Items.First().Kind == syntax.Star || t.Items.First().Kind == syntax.Integer)
}

func (c *compiler) aggregate(t syntax.Term) (expression, error) {
	if !c.aggregating {
		return expression{}, t.At.Errorf("%s can only be selected, and not within another aggregate", describeTerm(t))
	}
	if countsRows(t) {
		return c.aggregated(constant(keycodec.Bigint, bigint(1)), keycodec.Bigint, new(count)), nil
	}
	c.aggregating = false
	e, err := c.compile(t.Items.First())
	c.aggregating = true
	if err != nil {
		return e, err
	}
	switch t.Text {
	case "count":
		return c.aggregated(e, keycodec.Bigint, new(count)), nil
	case "min":
		return c.aggregated(e, e.typ, &extreme{wins: -1}), nil
	case "max":
		return c.aggregated(e, e.typ, &extreme{wins: +1}), nil
	}
	average := t.Text == "avg"
	switch kind := e.typ.Kind(); {
	case literal.IsFloat(kind):
		return c.aggregated(e, e.typ, &floatSum{kind: kind, average: average}), nil
	case kind == keycodec.KindDecimal:
		return c.aggregated(e, e.typ, &exactSum{kind: kind, average: average}), nil
	case literal.IsInteger(kind):
		return c.aggregated(e, keycodec.Varint, &exactSum{kind: keycodec.KindVarint, average: average}), nil
	}
	return e, t.At.Errorf("%s takes a number, not %s", describeTerm(t), e.typ)
}

// aggregated returns the expression, of the given type, for what a makes of e's values.
func (c *compiler) aggregated(e expression, typ keycodec.Type, a accumulator) expression {
	c.aggregates = append(c.aggregates, aggregate{e, a})
	return expression{typ, func(*engine.Cursor) (keycodec.Value, error) { return a.result() }}
}

type count int64

func (c *count) result() (keycodec.Value, error) { return bigint(int64(*c)), nil }

func (c *count) add(v keycodec.Value) error {
	if !v.IsNull() {
		*c++
	}
	return nil
}

type first struct {
	value keycodec.Value
	seen  bool
}

func (f *first) result() (keycodec.Value, error) { return f.value, nil }

func (f *first) add(v keycodec.Value) error {
	if !f.seen {
		f.value = v.Clone()
		f.seen = true
	}
	return nil
}

type extreme struct {
	value keycodec.Value
	wins  int // how a new extreme compares with the old
}

func (e *extreme) result() (keycodec.Value, error) { return e.value, nil }

func (e *extreme) add(v keycodec.Value) error {
	if !v.IsNull() && (e.value.IsNull() || keycodec.Compare(v, e.value) == e.wins) {
		e.value = v.Clone()
	}
	return nil
}
