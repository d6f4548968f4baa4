package engine

import (
	"reflect"
	"slices"
	"sync"

	"github.com/ringstone/ringstone/engine/internal/bind"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/keycodec"
)

// A row of type T passes between a generic shell and the untyped core through one of these
// functions, which the shell supplies. The pointer that it is given is valid only during the call.
// The shell does the copying, so that its own T stays on the stack.
type (
	// A rowLoader copies the caller's row to a *T.
	rowLoader func(to any)
	// A rowReceiver is given a *T.
	rowReceiver func(row any)
	// A rowsReceiver is given a *[]T, with one or more rows of a scan. An error ends the scan.
	rowsReceiver func(rows any) error
)

// callEach calls fn with each of the rows that a rowsReceiver was given.
//
//go:noinline
func callEach[T any](fn func(T) error, rows any) error {
	typed := *rows.(*[]T)
	for i := range typed {
		if err := fn(typed[i]); err != nil {
			return err
		}
	}
	return nil
}

// structBuffer converts between a struct T and a Row. It is pooled, and access knows the addresses
// of value's fields, so a conversion is a copy and needs no reflection. If T is itself Row, the
// structBuffer is nil, and its methods still work.
type structBuffer struct {
	of     *structType
	value  any // a *T
	access *bind.Access
	// holdsCallerValue is set while value is a copy of a caller's struct. It is cleared on release, so
	// that fields which are not columns cannot leak into a later read.
	holdsCallerValue bool

	// A scan fills structs a column at a time. These are made by the first.
	filler      *bind.Filler
	filled      any           // a *[]T, of the structs that were filled last
	filledSlice reflect.Value // what filled points to
}

// structType is a struct type, bound to columns. It must not point to the table or lie within it,
// since it holds a pool: see idleWorkspaces.
type structType struct {
	goType reflect.Type
	shape  *bind.Struct
	// columns and kinds have one element for each field.
	columns []schema.Column
	kinds   []keycodec.Kind
	// rowsPerFill is how many structs a buffer has room for.
	rowsPerFill int
	buffers     sync.Pool
}

// bindStruct makes the rows of a new boundTable structs of the given type.
func (bt *boundTable) bindStruct(goType reflect.Type, shape *bind.Struct) {
	bt.bindConverters(shape)
	bt.getter = bind.NewGetter(shape, goType, bt.columns)
	bt.rowsPerDecode = min(bt.rowsPerDecode, maxDecodedBytes/int(goType.Size())+1)
	bt.structs = &structType{goType: goType, shape: shape, columns: bt.columns, kinds: bt.kinds, rowsPerFill: bt.rowsPerDecode}
}

// rowType returns T.
func (bt *boundTable) rowType() reflect.Type {
	if bt.isStruct() {
		return bt.structs.goType
	}
	return reflect.TypeFor[Row]()
}

// getStructBuffer takes a buffer from the table's pool. The caller must release it.
func (bt *boundTable) getStructBuffer() *structBuffer {
	if !bt.isStruct() {
		return nil
	}
	t := bt.structs
	if buf, ok := t.buffers.Get().(*structBuffer); ok {
		return buf
	}
	value := reflect.New(t.goType).Interface()
	return &structBuffer{of: t, value: value, access: bind.NewAccess(t.shape, value, t.columns)}
}

// bufferForReads returns a buffer of w's table, which stays with w until that reads another table. It
// saves most reads a second trip to a pool. It must not be given a caller's row.
func (w *workspace) bufferForReads() *structBuffer {
	if w.structs == nil || w.structs.of != w.table.structs {
		w.structs.release()
		w.structs = w.table.getStructBuffer()
	}
	return w.structs
}

func (buf *structBuffer) release() {
	if buf == nil {
		return
	}
	if buf.holdsCallerValue {
		reflect.ValueOf(buf.value).Elem().SetZero()
		buf.holdsCallerValue = false
	}
	buf.of.buffers.Put(buf)
}

// toValues sets w.values from the caller's row. Their bytes are valid until the next call.
func (buf *structBuffer) toValues(w *workspace, load rowLoader) error {
	if buf == nil {
		return w.loadRow(load)
	}
	load(buf.value)
	buf.holdsCallerValue = true
	return inTable(w.table.name, buf.access.Get(w.values))
}

// fromValues gives receive the row in w.values, with copies of its bytes.
func (buf *structBuffer) fromValues(w *workspace, receive rowReceiver) error {
	if buf == nil {
		w.callerRow = w.values.Clone()
		receive(&w.callerRow)
		w.callerRow = nil
		return nil
	}
	if err := buf.access.Set(w.values); err != nil {
		return inTable(w.table.name, err)
	}
	receive(buf.value)
	return nil
}

// each gives receive the next rows of the scan in w, up to limit, and returns their number.
func (buf *structBuffer) each(w *workspace, limit int, receive rowsReceiver) (count int, _ error) {
	for count < limit && w.nextVectors(min(w.table.rowsPerDecode, limit-count)) {
		if err := buf.fromVectors(w, receive); err != nil {
			return count, err
		}
		count += w.scan.count
	}
	return count, w.scan.err
}

// fromVectors gives receive the rows of w.vectors, with copies of their bytes. If T cannot hold
// one, it gives those before it and fails.
func (buf *structBuffer) fromVectors(w *workspace, receive rowsReceiver) error {
	if buf == nil {
		return w.giveClonedRows(receive)
	}
	if buf.filler == nil {
		buf.makeFiller()
	}
	n, misfit := buf.filler.Fill(buf.vectorsOfFields(w), w.scan.count)
	if n > 0 {
		buf.filledSlice.SetLen(n)
		if err := receive(buf.filled); err != nil {
			return err
		}
	}
	return inTable(w.table.name, misfit)
}

// vectorsOfFields returns a vector for each of T's fields. That of a field which is not selected is null.
func (buf *structBuffer) vectorsOfFields(w *workspace) []bind.Vector {
	if w.table.selectedFields == nil {
		return w.vectors
	}
	w.fieldVectors = w.fieldVectors[:0]
	for _, kind := range buf.of.kinds {
		w.fieldVectors = append(w.fieldVectors, bind.Vector{Kind: kind, Repeated: true})
	}
	for i, field := range w.table.selectedFields {
		w.fieldVectors[field] = w.vectors[i]
	}
	return w.fieldVectors
}

func (buf *structBuffer) makeFiller() {
	t := buf.of
	structs := reflect.MakeSlice(reflect.SliceOf(t.goType), t.rowsPerFill, t.rowsPerFill)
	buf.filler = bind.NewFiller(t.shape, structs.Interface(), t.columns)
	filled := reflect.New(structs.Type())
	buf.filled = filled.Interface()
	buf.filledSlice = filled.Elem()
	buf.filledSlice.Set(structs)
}

// giveClonedRows gives receive the rows of w.vectors, each with memory of its own.
func (w *workspace) giveClonedRows(receive rowsReceiver) error {
	w.callerRows = w.callerRows[:0]
	for values := range slices.Chunk(w.vectorsToRows(), len(w.values)) {
		w.callerRows = append(w.callerRows, values.Clone())
	}
	defer clear(w.callerRows)
	return receive(&w.callerRows)
}
