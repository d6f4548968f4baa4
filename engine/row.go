package engine

import (
	"fmt"
	"slices"
	"sync"

	"github.com/ringstone/ringstone/engine/internal/bind"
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

// structBuffer converts between a struct T and a Row. It is pooled, and access knows the addresses
// of value's fields, so a conversion is a copy and needs no reflection. If T is itself Row, the
// structBuffer is nil, and its methods still work.
type structBuffer[T any] struct {
	value  T
	access *bind.Access
	// holdsCallerValue is set while value is a copy of a caller's struct. It is cleared on release, so
	// that fields which are not columns cannot leak into a later read.
	holdsCallerValue bool

	// A scan fills structs a column at a time. Both are made by the first.
	structs []T
	filler  *bind.Filler
	shape   *bind.Struct
}

func newStructBufferPool[T any](shape *bind.Struct, columns []schema.Column) *sync.Pool {
	return &sync.Pool{New: func() any {
		buf := &structBuffer[T]{shape: shape}
		buf.access = bind.NewAccess(shape, &buf.value, columns)
		return buf
	}}
}

// getStructBuffer takes a buffer from the table's pool. The caller must release it.
func getStructBuffer[T any](bt *boundTable) *structBuffer[T] {
	if bt == nil || !bt.isStruct() {
		return nil
	}
	return bt.structBuffers.Get().(*structBuffer[T])
}

func (buf *structBuffer[T]) release(bt *boundTable) {
	if buf == nil {
		return
	}
	if buf.holdsCallerValue {
		buf.value = *new(T)
		buf.holdsCallerValue = false
	}
	bt.structBuffers.Put(buf)
}

// toValues sets w.values from v. Their bytes are valid until the next call.
func (buf *structBuffer[T]) toValues(w *workspace, v *T) error {
	if buf == nil {
		return w.setValuesFromRow(*any(v).(*Row))
	}
	buf.value = *v
	buf.holdsCallerValue = true
	return inTable(w.table.name, buf.access.Get(w.values))
}

// fromValues sets *v from values. It copies their bytes.
func (buf *structBuffer[T]) fromValues(w *workspace, values Row, v *T) error {
	if buf == nil {
		*any(v).(*Row) = values.Clone()
		return nil
	}
	if err := buf.access.Set(values); err != nil {
		return inTable(w.table.name, err)
	}
	*v = buf.value
	return nil
}

// fill returns the rows of w.vectors, with copies of their bytes. The slice is valid until the next
// call. With an error, it has the rows before the one that T cannot hold.
func (buf *structBuffer[T]) fill(w *workspace) ([]T, error) {
	if buf == nil {
		return any(w.cloneRows()).([]T), nil
	}
	if buf.filler == nil {
		buf.structs = make([]T, w.table.rowsPerDecode)
		buf.filler = bind.NewFiller(buf.shape, buf.structs, w.table.columns)
	}
	n, err := buf.filler.Fill(w.vectors, w.scan.count)
	return buf.structs[:n], inTable(w.table.name, err)
}

// cloneRows returns the rows of w.vectors, each with memory of its own.
func (w *workspace) cloneRows() []Row {
	rows := make([]Row, 0, w.scan.count)
	for values := range slices.Chunk(w.vectorsToRows(), len(w.values)) {
		rows = append(rows, values.Clone())
	}
	return rows
}

// each calls fn with each row of the scan in w.
func (buf *structBuffer[T]) each(w *workspace, fn func(T) error) error {
	for w.nextVectors(w.table.rowsPerDecode) {
		rows, misfit := buf.fill(w)
		for i := range rows {
			if err := fn(rows[i]); err != nil {
				return err
			}
		}
		if misfit != nil {
			return misfit
		}
	}
	return w.scan.err
}

// setValuesFromRow validates a caller's Row and copies it to w.values. Key columns are validated
// later, by the key codec.
func (w *workspace) setValuesFromRow(given Row) error {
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
			w.values[i], err = bt.columns[i].Type.ValueOf(v)
		default:
			err = v.Check()
		}
		if err != nil {
			return inColumn(bt.name, bt.columns[i].Name, err)
		}
	}
	return nil
}
