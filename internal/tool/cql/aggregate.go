package cql

import (
	"slices"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/cql/syntax"
	"github.com/ringstone/ringstone/internal/tool/literal"
	"github.com/ringstone/ringstone/keycodec"
)

// An accumulator computes an aggregate function. The value given to add may be null, and
// is valid only during the call.
type accumulator interface {
	add(keycodec.Value) error
	result() (keycodec.Value, error)
}

// aggregate feeds an accumulator with an expression's value for each row.
type aggregate struct {
	expression
	accumulator
}

func (a aggregate) addRow(cursor *engine.Cursor) error {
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
	if isAggregate(t) || t.Of != nil && hasAggregate(*t.Of) {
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
	if t.Text != "count" || t.Items.Len() != 1 {
		return false
	}
	kind := t.Items.First().Kind
	return kind == syntax.Star || kind == syntax.Integer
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
	if (t.Text == "min" || t.Text == "max") && hasDuration(e.typ) {
		return e, t.At.Errorf("durations have no order, so %s cannot take %s", describeTerm(t), errorType(e.typ))
	}
	switch t.Text {
	case "count":
		return c.aggregated(e, keycodec.Bigint, new(count)), nil
	case "min":
		return c.aggregated(e, e.typ, &minMax{wins: -1}), nil
	case "max":
		return c.aggregated(e, e.typ, &minMax{wins: +1}), nil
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
	return e, t.At.Errorf("%s takes a number, not %s", describeTerm(t), errorType(e.typ))
}

// aggregated registers a to be fed e's value for each row, and returns the expression for its result.
func (c *compiler) aggregated(e expression, typ keycodec.Type, a accumulator) expression {
	c.aggregates = append(c.aggregates, aggregate{expression: e, accumulator: a})
	return expression{typ: typ, evaluate: func(*engine.Cursor) (keycodec.Value, error) { return a.result() }}
}

// count counts the values that are not null.
type count int64

func (c *count) result() (keycodec.Value, error) { return bigint(int64(*c)), nil }

func (c *count) add(v keycodec.Value) error {
	if !v.IsNull() {
		*c++
	}
	return nil
}

// first keeps the first value that it is given.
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

// minMax keeps the smallest or the largest value.
type minMax struct {
	value keycodec.Value
	wins  int // the result of Compare at which a value replaces the one kept: -1 for min, +1 for max
}

func (e *minMax) result() (keycodec.Value, error) { return e.value, nil }

func (e *minMax) add(v keycodec.Value) error {
	if !v.IsNull() && (e.value.IsNull() || keycodec.Compare(v, e.value) == e.wins) {
		e.value = v.Clone()
	}
	return nil
}
