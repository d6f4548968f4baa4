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
// The column may be any of the table's. Each call adds a condition, and limits count only the rows
// that meet them all. The operators are:
//
//	= != < <= > >=   compare the column with value
//	contains         a list or set has value as an element, or a map has it as a value
//	contains key     a map has value as a key
//
// Where(column, "=", nil) keeps the rows in which the column is null, and "!=" the others. A null
// meets no other condition. With those two operators a nil []byte is null too, as it is in a field.
//
// Values sort as in a key, so -0.0 is less than 0.0, NaN is greater than every number, and a
// marshaled value sorts by its stored form. As with the bounds of a [Slice], a value that is
// compared with a column of single values need not be one that the column can hold.
//
// Conditions on the first clustering column narrow what is read of each partition, as do those on
// the next if the ones before it have "=". So Scan().Where("at", ">=", start) reads a clustering range
// across all partitions, and seeks past the rest. Other conditions filter rows as they are read.
//
//go:noinline
func (q Query[T]) Where(column, operator string, value any) Query[T] {
	return Query[T]{q.query.withCondition(column, operator, value)}
}

// operators gives what each operator of Where accepts.
var operators = map[string]read.Condition{
	"=":  {Equal: true},
	"!=": {Less: true, Greater: true},
	"<":  {Less: true},
	"<=": {Less: true, Equal: true},
	">":  {Greater: true},
	">=": {Greater: true, Equal: true},

	"contains":     {Within: elementOrKey},
	"contains key": {Within: elementOrKey},
}

func elementOrKey(element, _ keycodec.Value) keycodec.Value { return element }

func mapValue(_, value keycodec.Value) keycodec.Value { return value }

func (q *query) withCondition(column, operator string, value any) *query {
	q = q.clone()
	if q.err != nil {
		return q
	}
	var condition read.Condition
	condition, q.err = q.newCondition(column, operator, value)
	q.where = append(slices.Clip(q.where), condition)
	if q.err == nil && condition.Column.Role == schema.Clustering {
		q.clustering = clusteringRange(q.keySchema, q.where)
	}
	return q
}

var errNullCondition = errors.New(`only "=" and "!=" compare with null`)

// newCondition returns the condition of a call of Where or If.
func (st scopedTable) newCondition(column, operator string, value any) (condition read.Condition, err error) {
	condition, ok := operators[operator]
	if !ok {
		return condition, fmt.Errorf(`%w: the operators are = != < <= > >= "contains" and "contains key", and not %.20q`,
			ErrInvalid, operator)
	}
	if condition.Column, err = st.columnNamed(column); err != nil {
		return condition, err
	}
	kind := condition.Column.Type.Kind()
	ordered := condition.Less != condition.Greater
	needsValue := ordered || condition.Within != nil
	switch {
	case condition.Within != nil:
		err = st.setElement(&condition, operator, value)
	case ordered && kind == keycodec.KindDuration:
		err = fmt.Errorf("%w: durations have no order", ErrInvalid)
	case kind.IsNested():
		condition.Value, err = st.converter(&condition.Column).ValueOf(value)
	case !ordered && !condition.Column.Role.IsKey() && st.converter(&condition.Column).IsNullBytes(value):
		// condition.Value stays null.
	default:
		err = st.setNearest(&condition, value)
	}
	if err == nil && needsValue && condition.Value.IsNull() {
		err = fmt.Errorf("%w: %w", ErrBadValue, errNullCondition)
	}
	if err != nil {
		return condition, inColumn(st.name, column, err)
	}
	condition.Value = condition.Value.Clone()
	return condition, nil
}

// setElement completes a condition whose operator is "contains" or "contains key".
func (bt *boundTable) setElement(condition *read.Condition, operator string, value any) (err error) {
	collection := condition.Column.Type
	isMap := collection.Kind() == keycodec.KindMap
	wantsKey := operator == "contains key"
	if !collection.Kind().IsCollection() || wantsKey && !isMap {
		return fmt.Errorf("%w: %q does not apply to the type %s", ErrInvalid, operator, collection)
	}
	converters := bt.converter(&condition.Column).ElementConverters()
	converter := converters[0]
	if isMap && !wantsKey {
		converter = converters[1]
		condition.Within = mapValue
	}
	condition.Value, err = converter.ValueOf(value)
	return err
}

// setNearest completes a comparison with a single value, which the column need not be able to hold.
func (bt *boundTable) setNearest(condition *read.Condition, value any) error {
	w := bt.getWorkspace()
	defer w.release()
	kind := condition.Column.Type.Kind()
	nearest, side, err := w.convertBound(&condition.Column, kind, value)
	if err != nil || nearest.IsNull() {
		return err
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
	return nil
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

// checkConditions fails if a column that the conditions name has been dropped from t.
func (bt *boundTable) checkConditions(conditions []read.Condition, t *schema.Table) error {
	for i := range conditions {
		c := &conditions[i].Column
		if !c.Role.IsKey() && c.ID <= t.LastColumn && t.Layouts[c.Section()].Index(c.ID) < 0 {
			return bt.droppedColumn(c.Name)
		}
	}
	return nil
}
