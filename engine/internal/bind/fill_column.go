package bind

import (
	"reflect"
	"slices"
	"time"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/keycodec"
)

// A typedColumn fills one field of many structs through pointers of the field's own type.
type typedColumn interface {
	// resolve finds the field at index in those of the first n structs that it has not yet seen.
	resolve(structs reflect.Value, index []int, n int)
	// fill sets the field in the first n structs, of which there is at least one. It
	// gives up and returns false if a value is bad, and leaves it to the slow path to say which and why.
	fill(v *Vector, n int) bool
}

// newTypedColumn returns the fast path for the one field of single, or nil if there is none.
func newTypedColumn(single *Access) typedColumn {
	kind := single.slots[0].kind
	switch single.slots[0].target.(type) {
	case *string:
		if isText(kind) {
			return columnOf(single, new(textCache).fill)
		}
	case *[]byte:
		return columnOf(single, fillBlobs)
	case *bool:
		return columnOf(single, fillBools)
	case *int:
		return integerColumn[int](single)
	case *int8:
		return integerColumn[int8](single)
	case *int16:
		return integerColumn[int16](single)
	case *int32:
		return integerColumn[int32](single)
	case *int64:
		return integerColumn[int64](single)
	case *uint:
		return integerColumn[uint](single)
	case *uint8:
		return integerColumn[uint8](single)
	case *uint16:
		return integerColumn[uint16](single)
	case *uint32:
		return integerColumn[uint32](single)
	case *uint64:
		return integerColumn[uint64](single)
	case *float32:
		return columnOf(single, fillFloats)
	case *float64:
		return columnOf(single, fillDoubles)
	case *time.Time:
		return timeColumn(single)
	case *[16]byte:
		return columnOf(single, fillUUIDs)
	}
	return nil
}

func integerColumn[T integer](single *Access) typedColumn {
	kind := single.slots[0].kind
	switch {
	case !kind.IsWord():
		return nil
	case holdsEveryWord[T](kind):
		return columnOf(single, fillIntegers[T])
	}
	return columnOf(single, fillCheckedIntegers[T])
}

func timeColumn(single *Access) typedColumn {
	switch single.slots[0].kind {
	case keycodec.KindTimestamp:
		return columnOf(single, fillTimestamps)
	case keycodec.KindDate:
		return columnOf(single, fillDates)
	}
	return columnOf(single, fillInstants)
}

// columnOf returns the typedColumn for a field that is a T or points to one. A pointer
// to a named type has none, since Go cannot convert its address to a **T.
func columnOf[T any](single *Access, loop fillLoop[T]) typedColumn {
	s := &single.slots[0]
	c := converter[T]{single: single, kind: s.kind, loop: loop}
	switch {
	case !s.pointer.IsValid():
		return &valueColumn[T]{converter: c}
	case s.scratch.Type() == reflect.TypeFor[T]():
		return &pointerColumn[T]{converter: c}
	}
	return nil
}

// appendAddresses extends fields to the addresses of the field at index in the first n structs.
func appendAddresses[T any](fields []*T, structs reflect.Value, index []int, n int) []*T {
	fields = slices.Grow(fields, n-len(fields))
	for i := len(fields); i < n; i++ {
		address := structs.Index(i).FieldByIndex(index).Addr()
		field, ok := address.Interface().(*T)
		if !ok { // a named type
			field = address.Convert(reflect.TypeFor[*T]()).Interface().(*T)
		}
		fields = append(fields, field)
	}
	return fields
}

// A converter turns the values of a vector that are not null into Ts.
type converter[T any] struct {
	single *Access
	kind   keycodec.Kind
	loop   fillLoop[T]
	// The loops know nothing of nulls. Where there are some, the other rows are
	// gathered in live, and the places for their values in targets.
	live    Vector
	targets []*T
}

// convert sets the elements of to from the rows of v, among its first n, that are not null.
func (c *converter[T]) convert(to []*T, v *Vector, n int) bool {
	switch {
	case len(to) == 0:
		return true
	case v.Repeated:
		return c.repeat(to, v.Value)
	case v.Kind != c.kind:
		return false
	case len(to) == n:
		return c.loop(to, v)
	}
	c.live.gather(v, n)
	return c.convertLive(to)
}

func (c *converter[T]) convertLive(to []*T) bool {
	ok := c.loop(to, &c.live)
	c.live.release()
	return ok
}

// repeat sets every element of to from one value.
func (c *converter[T]) repeat(to []*T, v keycodec.Value) bool {
	target := c.single.slots[0].target
	_, isBlob := target.(*[]byte)
	if isBlob && v.Kind() == c.kind { // the one T that can be changed in place, so each row needs a copy
		for range to {
			c.live.Bytes = append(c.live.Bytes, v.Bytes())
		}
		return c.convertLive(to)
	}
	// Set does not copy text that the spare struct holds from the last call.
	if err := c.single.Set([]keycodec.Value{v}); err != nil {
		return false
	}
	setAll(to, *target.(*T))
	return true
}

func setAll[T any](to []*T, value T) {
	for _, p := range to {
		*p = value
	}
}

// clearNulls sets the fields of v's null rows to zero, and returns the others. It may use room for them.
func clearNulls[T any](fields []*T, v *Vector, room *[]*T) []*T {
	var zero T
	if v.Repeated && v.Value.IsNull() {
		setAll(fields, zero)
		return nil
	}
	if v.Repeated || v.States == nil {
		return fields
	}
	live := (*room)[:0]
	for i, state := range v.States[:len(fields)] {
		if state == row.Live {
			live = append(live, fields[i])
		} else {
			*fields[i] = zero
		}
	}
	*room = live
	return live
}

// A valueColumn is the typedColumn of a field whose underlying type is T.
type valueColumn[T any] struct {
	converter[T]
	fields []*T // one in each struct
}

func (c *valueColumn[T]) resolve(structs reflect.Value, index []int, n int) {
	c.fields = appendAddresses(c.fields, structs, index, n)
}

func (c *valueColumn[T]) fill(v *Vector, n int) bool {
	if !v.Repeated && v.States == nil && v.Kind == c.kind { // the usual case, in one call
		return c.loop(c.fields[:n], v)
	}
	live := clearNulls(c.fields[:n], v, &c.targets)
	return c.convert(live, v, n)
}

// A pointerColumn is the typedColumn of a field of type *T.
type pointerColumn[T any] struct {
	converter[T]
	fields     []**T // one in each struct
	liveFields []**T // room for clearNulls
}

func (c *pointerColumn[T]) resolve(structs reflect.Value, index []int, n int) {
	c.fields = appendAddresses(c.fields, structs, index, n)
}

func (c *pointerColumn[T]) fill(v *Vector, n int) bool {
	live := clearNulls(c.fields[:n], v, &c.liveFields)
	pointees := make([]T, len(live))
	targets := slices.Grow(c.targets[:0], len(live))[:len(live)]
	for i, field := range live {
		*field = &pointees[i]
		targets[i] = &pointees[i]
	}
	c.targets = targets
	return c.convert(targets, v, n)
}
