package engine

import (
	"fmt"
	"slices"

	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/keycodec"
)

// A Row holds a row's values, in the order of [Table.Columns].
type Row []keycodec.Value

// Clone returns a row that shares no memory with r.
func (r Row) Clone() Row {
	size := 0
	for i := range r {
		size += len(r[i].Bytes())
	}
	clone := slices.Clone(r)
	buf := make([]byte, 0, size)
	for i, v := range r {
		if !v.IsNull() && !v.Kind().IsWord() {
			at := len(buf)
			buf = append(buf, v.Bytes()...)
			clone[i] = keycodec.FromBytes(v.Kind(), buf[at:len(buf):len(buf)])
		}
	}
	return clone
}

// loadRow validates a caller's Row and copies it to w.values. Key columns are validated
// later, by the key codec.
func (w *workspace) loadRow(load rowLoader) error {
	load(&w.callerRow)
	given := w.callerRow
	w.callerRow = nil
	bt := w.table
	if len(given) != len(bt.columns) {
		return inTable(bt.name, fmt.Errorf("%w: got %d values for the columns %q", ErrSchema, len(given), namesOf(bt.columns)))
	}
	copy(w.values, given)
	kinds := bt.kinds[:len(given)]
	for i, v := range given {
		if v.IsNull() || bt.columns[i].Role.IsKey() {
			continue
		}
		var err error
		switch {
		case v.Kind() != kinds[i]:
			err = fmt.Errorf("%w: got %v, want %s", ErrBadValue, v.Kind(), bt.columns[i].Type)
		case v.Kind().IsNested():
			w.values[i], err = bt.checkNested(&bt.columns[i], v)
		default:
			err = v.Check()
		}
		if err != nil {
			return inColumn(bt.name, bt.columns[i].Name, err)
		}
	}
	return nil
}

// checkNested returns v as column c stores it. v may have fields that were added to c after it was
// bound, since reads give those too.
func (bt *boundTable) checkNested(c *schema.Column, v keycodec.Value) (keycodec.Value, error) {
	stored, misfit := c.Type.ValueOf(v)
	if misfit == nil {
		return stored, nil
	}
	if plan, err := bt.currentPlan(); err == nil {
		current, _ := plan.schema.ColumnWithID(c.ID) // a plan has every bound column
		return current.Type.ValueOf(v)
	}
	return stored, misfit
}
