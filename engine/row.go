package engine

import (
	"fmt"
	"slices"

	"github.com/ringstone/ringstone/engine/internal/bind"
	"github.com/ringstone/ringstone/keycodec"
)

// Row is a row as values, in the order of its table's [Table.Columns].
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

// record converts between a T and values. For a struct it is a pooled one whose
// fields' addresses are known, so that a conversion needs no reflection. For a Row
// it is nil.
type record[T any] struct {
	value  T
	access *bind.Access
	// given is set while value is a caller's, whose unbound fields must not leak.
	given bool
}

func takeRecord[T any](h *handle) *record[T] {
	if h == nil || !h.isStruct() {
		return nil
	}
	return h.records.Get().(*record[T])
}

func (r *record[T]) release(h *handle) {
	if r == nil {
		return
	}
	if r.given {
		r.value, r.given = *new(T), false
	}
	h.records.Put(r)
}

// toValues sets w.values from v. Their bytes are lent until the next call.
func (r *record[T]) toValues(w *work, v *T) error {
	if r == nil {
		return w.adopt(*any(v).(*Row))
	}
	r.value, r.given = *v, true
	return inTable(w.h.name, r.access.Get(w.values))
}

// fromValues sets *v from values, with which it then shares nothing.
func (r *record[T]) fromValues(w *work, values Row, v *T) error {
	if r == nil {
		*any(v).(*Row) = values.Clone()
		return nil
	}
	if err := r.access.Set(values); err != nil {
		return inTable(w.h.name, err)
	}
	*v = r.value
	return nil
}

// adopt checks a caller's row and makes it w.values. The key is left to the codec.
func (w *work) adopt(given Row) error {
	h := w.h
	if len(given) != len(h.columns) {
		return inTable(h.name, fmt.Errorf("%w: got %d values for the columns %q", ErrSchema, len(given), namesOf(h.columns)))
	}
	copy(w.values, given)
	kinds := h.kinds[:len(given)]
	for i, v := range given {
		if v.IsNull() || h.columns[i].Role.IsKey() {
			continue
		}
		var err error
		switch {
		case v.Kind() != kinds[i]:
			err = fmt.Errorf("%w: got %v, want %s", ErrBadValue, v.Kind(), h.columns[i].Type)
		case v.Kind().IsCollection():
			w.values[i], err = h.columns[i].Type.ValueOf(v)
		default:
			err = v.Check()
		}
		if err != nil {
			return inColumn(h.name, h.columns[i].Name, err)
		}
	}
	return nil
}
