package engine

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ringstone/ringstone/engine/internal/bind"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/db/read"
	"github.com/ringstone/ringstone/keycodec"
)

// Where returns a query that keeps only the rows that meet a condition, as in Where("age", ">=", 18).
// The operator is one of "=", "!=", "<", "<=", ">" and ">=". A null meets no condition. Each call adds a
// condition, and limits count only the rows that meet them all.
//
// The column may be any of the table's but a collection. Values sort as in a key, so -0.0 is less than 0.0,
// NaN is greater than every number, and a marshaled value sorts by its stored form. As with the bounds
// of a [Slice], value need not be one that the column can hold.
//
// Where filters rows as they are read, and does not find them. To read less, narrow the query
// with [Table.Partition] and its bounds.
//
//go:noinline
func (q Query[T]) Where(column, operator string, value any) Query[T] {
	return Query[T]{q.query.withCondition(column, operator, value)}
}

// operators gives the comparisons that each operator of Where accepts.
var operators = map[string]read.Condition{
	"=":  {Equal: true},
	"!=": {Less: true, Greater: true},
	"<":  {Less: true},
	"<=": {Less: true, Equal: true},
	">":  {Greater: true},
	">=": {Greater: true, Equal: true},
}

func (q *query) withCondition(column, operator string, value any) *query {
	q = q.clone()
	if q.err != nil {
		return q
	}
	var condition read.Condition
	condition, q.err = q.newCondition(column, operator, value)
	q.where = append(slices.Clip(q.where), condition)
	return q
}

var errNullCondition = errors.New("no value compares with null")

func (st scopedTable) newCondition(column, operator string, value any) (condition read.Condition, err error) {
	condition, ok := operators[operator]
	if !ok {
		return condition, fmt.Errorf("%w: Where takes one of = != < <= > >=, and not %.20q", ErrInvalid, operator)
	}
	if condition.Column, err = st.columnNamed(column); err != nil {
		return condition, err
	}
	kind := condition.Column.Type.Kind()
	if kind.IsCollection() {
		return condition, inColumn(st.name, column, fmt.Errorf("%w: Where cannot compare a %v", ErrInvalid, kind))
	}
	w := st.getWorkspace()
	defer w.release()
	nearest, side, err := w.convertBound(&condition.Column, kind, value)
	if err == nil && nearest.IsNull() {
		err = fmt.Errorf("%w: %w", ErrBadValue, errNullCondition)
	}
	if err != nil {
		return condition, inColumn(st.name, column, err)
	}
	condition.Value = nearest.Clone()
	if nearest.Kind() != kind { // bytes that are not valid text, but sort among it
		condition.Value = keycodec.FromBytes(kind, condition.Value.Bytes())
	}
	// A value that equals the nearest one lies on the other side of the value that was given.
	switch side {
	case bind.Below:
		condition.Equal = condition.Greater
	case bind.Above:
		condition.Equal = condition.Less
	}
	return condition, nil
}

// filtersStatics reports whether some condition of q is on a static column.
func (q *query) filtersStatics() bool {
	for i := range q.where {
		if q.where[i].Column.Role == schema.Static {
			return true
		}
	}
	return false
}

// checkConditions fails if a column that q's conditions name has been dropped from t.
func (q *query) checkConditions(t *schema.Table) error {
	for i := range q.where {
		c := &q.where[i].Column
		if !c.Role.IsKey() && c.ID <= t.LastColumn && t.Layouts[c.Section()].Index(c.ID) < 0 {
			return q.droppedColumn(c.Name)
		}
	}
	return nil
}
