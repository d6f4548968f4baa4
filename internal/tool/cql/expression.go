package cql

import (
	"slices"
	"strings"
	"time"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/cql/syntax"
	"github.com/ringstone/ringstone/keycodec"
)

// An expression is a compiled term. The value that it gives may be valid only until the cursor moves.
type expression struct {
	typ      keycodec.Type
	evaluate func(*engine.Cursor) (keycodec.Value, error)
}

func constant(typ keycodec.Type, v keycodec.Value) expression {
	return expression{typ: typ, evaluate: func(*engine.Cursor) (keycodec.Value, error) { return v, nil }}
}

// then returns the expression that applies fn to e's value, unless that is null.
func (e expression) then(typ keycodec.Type, fn func(keycodec.Value) (keycodec.Value, error)) expression {
	return expression{typ: typ, evaluate: func(c *engine.Cursor) (keycodec.Value, error) {
		v, err := e.evaluate(c)
		if err != nil || v.IsNull() {
			return v, err
		}
		return fn(v)
	}}
}

// compiler turns terms into expressions.
type compiler struct {
	*Session
	// table is nil where there is no row, and so no term may name a column.
	table *table
	used  []*column
	// If aggregating is set, the expressions are of all the rows together, and are
	// evaluated without a cursor once aggregates have seen each row.
	aggregating bool
	aggregates  []aggregate
}

var constantTypes = map[syntax.Kind]keycodec.Type{
	syntax.String: keycodec.Text, syntax.Integer: keycodec.Varint, syntax.Float: keycodec.Double,
	syntax.Boolean: keycodec.Boolean, syntax.UUID: keycodec.UUID, syntax.Blob: keycodec.Blob, syntax.Null: keycodec.Text,
	syntax.Duration: keycodec.Duration,
}

func (c *compiler) compile(t syntax.Term) (expression, error) {
	if typ, ok := constantTypes[t.Kind]; ok {
		return c.compileAs(t, typ)
	}
	switch t.Kind {
	case syntax.Column:
		column, err := c.column(t)
		if err != nil {
			return expression{}, err
		}
		return c.columnValue(column), nil
	case syntax.Element, syntax.Field:
		return c.partValue(t)
	case syntax.Call:
		return c.call(t)
	}
	return expression{}, t.At.Errorf("expected a column, a function or a single value, found %s", describeTerm(t))
}

// compileAs is compile where a constant is known to be of the given type.
func (c *compiler) compileAs(t syntax.Term, typ keycodec.Type) (expression, error) {
	if _, isLiteral := valueKinds[t.Kind]; !isLiteral && t.Kind != syntax.Null {
		return c.compile(t)
	}
	v, err := c.value(t, typ)
	return constant(typ, v), err
}

func (c *compiler) column(t syntax.Term) (*column, error) {
	if c.table == nil {
		return nil, t.At.Errorf("expected a value, found %s", describeTerm(t))
	}
	return c.table.column(t.At, t.Text)
}

// ofRow finishes an expression that reads a column. In a query with aggregates it gives the
// first row's value, as in Cassandra.
func (c *compiler) ofRow(column *column, e expression) expression {
	c.table.fetch(column)
	c.used = append(c.used, column)
	if c.aggregating {
		return c.aggregated(e, e.typ, new(first))
	}
	return e
}

func (c *compiler) columnValue(column *column) expression {
	return c.ofRow(column, expression{typ: column.Type, evaluate: func(cursor *engine.Cursor) (keycodec.Value, error) {
		return cursor.Row()[column.index], nil
	}})
}

// partValue compiles an element or a field.
func (c *compiler) partValue(t syntax.Term) (expression, error) {
	whole, err := c.compile(*t.Of)
	if err != nil {
		return expression{}, err
	}
	p, err := c.part(t, whole.typ)
	return whole.then(p.typ, func(v keycodec.Value) (keycodec.Value, error) { return p.of(v), nil }), err
}

func (c *compiler) call(t syntax.Term) (expression, error) {
	// Cassandra 5 spells toDate as to_date, and so on.
	name := strings.ReplaceAll(t.Text, "_", "")
	if name == "token" {
		return c.token(t)
	}
	if generator, ok := generators[name]; ok {
		if t.Items.Len() > 0 {
			return expression{}, t.At.Errorf("%s takes no argument", describeTerm(t))
		}
		return expression{typ: generator.typ, evaluate: func(*engine.Cursor) (keycodec.Value, error) { return generator.make(c.Session) }}, nil
	}
	conversion, converts := conversions[name]
	switch {
	case !converts && !isAggregate(t) && name != "writetime" && name != "ttl":
		return expression{}, t.At.Errorf("the function %s is not supported", errorName(t.Text))
	case t.Items.Len() != 1:
		return expression{}, t.At.Errorf("%s takes one argument", describeTerm(t))
	case converts:
		return c.convert(t, conversion)
	case isAggregate(t):
		return c.aggregate(t)
	}
	return c.cellInfo(t, name == "ttl")
}

func (c *compiler) token(t syntax.Term) (expression, error) {
	table := c.table
	if table == nil {
		return expression{}, t.At.Errorf("token() can only be selected, or compared with token()")
	}
	if t.Items.Len() != len(table.routing) {
		return expression{}, table.tokenError(t)
	}
	arguments := make([]expression, t.Items.Len())
	values := make(tuple, t.Items.Len())
	for i, item := range t.Items.All {
		var err error
		if arguments[i], err = c.compileAs(item, table.routing[i].Type); err != nil {
			return expression{}, err
		}
		if arguments[i].typ.Kind() != table.routing[i].Type.Kind() {
			return expression{}, table.tokenError(t)
		}
	}
	return expression{typ: keycodec.Bigint, evaluate: func(cursor *engine.Cursor) (_ keycodec.Value, err error) {
		for i, argument := range arguments {
			if values[i], err = argument.evaluate(cursor); err != nil || values[i].IsNull() {
				return keycodec.Value{}, err
			}
		}
		token, err := keycodec.TokenOf(values...)
		return bigint(int64(token)), t.At.Wrap(err)
	}}, nil
}

func (t *table) tokenError(call syntax.Term) error {
	return call.At.Errorf("token() takes the routing key of table %s, which is (%s)", errorTableName(t.name), errorColumnList(t.routing))
}

func bigint(n int64) keycodec.Value { return keycodec.FromWord(keycodec.KindBigint, uint64(n)) }

// cellInfo compiles writetime() or ttl().
func (c *compiler) cellInfo(t syntax.Term, ttl bool) (expression, error) {
	argument := t.Items.First()
	if argument.Kind != syntax.Column {
		return expression{}, argument.At.Errorf("%s takes a column, not %s", describeTerm(t), describeTerm(argument))
	}
	column, err := c.column(argument)
	if err != nil {
		return expression{}, err
	}
	if column.isKey() {
		return expression{}, argument.At.Errorf("%s is in the primary key, and so has no %s", column, describeTerm(t))
	}
	now := c.clock()
	return c.ofRow(column, expression{typ: keycodec.Bigint, evaluate: func(cursor *engine.Cursor) (keycodec.Value, error) {
		switch info, ok := cursor.Info(column.index); {
		case ok && !ttl:
			return bigint(info.Written.UnixMicro()), nil
		case ok && !info.Expires.IsZero():
			// Rounded up, since to write the value again with a TTL of 0 would keep it for ever.
			remaining := info.Expires.Sub(now)
			return bigint(max(1, int64((remaining+time.Second-1)/time.Second))), nil
		}
		return keycodec.Value{}, nil
	}}), nil
}

// label returns the name of the result's column that selects t.
func label(t syntax.Term) string {
	items := make([]string, t.Items.Len())
	for i, item := range t.Items.All {
		items[i] = label(item)
	}
	switch inner := strings.Join(items, ", "); {
	case t.Kind == syntax.String:
		return "'" + strings.ReplaceAll(t.Text, "'", "''") + "'"
	case t.Kind == syntax.Element:
		return label(*t.Of) + "[" + inner + "]"
	case t.Kind == syntax.Field:
		return label(*t.Of) + "." + t.Text
	case t.Kind == syntax.Call && countsRows(t):
		return "count"
	case t.Kind == syntax.Call:
		return t.Text + "(" + inner + ")"
	case t.Kind == syntax.Tuple:
		return "(" + inner + ")"
	case t.Kind == syntax.List:
		return "[" + inner + "]"
	case t.Kind == syntax.Set:
		return "{" + inner + "}"
	case t.Kind == syntax.Map:
		var pairs []string
		for pair := range slices.Chunk(items, 2) {
			pairs = append(pairs, strings.Join(pair, ": "))
		}
		return "{" + strings.Join(pairs, ", ") + "}"
	}
	return t.Text
}
