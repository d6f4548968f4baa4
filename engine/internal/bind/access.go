package bind

import (
	"fmt"
	"math"
	"reflect"
	"time"

	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/keycodec"
)

// An Access moves values in and out of one struct. Like that struct, it is
// for one goroutine at a time.
type Access struct {
	slots    []slot
	pointers []int // the slots of pointer fields

	buf []byte // holds the bytes of the last Get
	// strings and blobs are the copies that the Set in progress has yet to make.
	strings []pending[string]
	blobs   []pending[[]byte]
}

// A slot is one field, resolved once so that each row can be read or written without reflection.
type slot struct {
	// target points to the field, as a pointer to its shape's base type, or is
	// its compound. For a pointer field it points to scratch,
	// which Get copies from the pointee and Set copies to a new one.
	target any
	kind   keycodec.Kind

	// nullable says that the zero value, if the column cannot hold it, means null.
	nullable bool
	// An integer from min to max is already a valid word of kind, and needs no conversion.
	min, max int64

	field            reflect.Value
	pointer, scratch reflect.Value // valid only for a pointer field

	name string // empty within a collection
	key  bool
}

// A compound converts a field that is not stored as its shape, or has none.
type compound interface {
	// get returns the value of the field of s. Its bytes are valid until the next get.
	get(s *slot) (keycodec.Value, error)
	// set sets the field from a value that is null or of its column's kind.
	set(v keycodec.Value) error
}

// A slot's target has no static type, so nothing else checks that these are compounds.
var _ = []compound{
	(*jsonField)(nil), (*wrapped)(nil), (*marshaled)(nil), (*record)(nil), (*collection)(nil), (*floatVector)(nil), (*byteArray)(nil),
}

// A nestedKey is the target of a key field whose column is nested. It refuses a stored key that the field cannot hold
// exactly, as when a struct lacks one of its fields. A write of the row that was read would go to another.
type nestedKey struct {
	compound
	slot slot // with that compound as its target
}

func (k *nestedKey) set(v keycodec.Value) error {
	if err := k.compound.set(v); err != nil || v.IsNull() {
		return err
	}
	held, err := k.get(&k.slot)
	if err == nil && keycodec.Compare(held, v) != 0 {
		return fmt.Errorf("%w: the key %.100v would be read as %.100v, which is that of another row; "+
			"a struct needs each stored field, as a pointer if it may be null", keycodec.ErrBadValue, v, held)
	}
	return err
}

// NewAccess returns the Access to the struct that ptr points to, which must be
// of the type that s describes. Field i is bound to columns[i],
// which must have passed [Struct.Fits].
func NewAccess(s *Struct, ptr any, columns []schema.Column) *Access {
	a := &Access{slots: make([]slot, 0, len(s.Fields))}
	root := reflect.ValueOf(ptr).Elem()
	for i := range s.sources {
		a.addField(s, i, root, columns[i])
	}
	return a
}

// addField adds the slot for field i of root, a struct that s describes.
func (a *Access) addField(s *Struct, i int, root reflect.Value, column schema.Column) {
	src := &s.sources[i]
	key := s.Fields[i].Role.isKey()
	field := root.FieldByIndex(src.index)
	if src.json {
		target := &jsonField{field: field}
		a.slots = append(a.slots, slot{name: src.name, field: field, kind: column.Type.Kind(), target: target})
		return
	}
	a.add(slot{name: src.name, key: key, nullable: !key}, field, column.Type, s.ruleFor(i, column))
}

// IsZero reports whether field i has its type's zero value. A pointer to a zero has not.
func (a *Access) IsZero(i int) bool { return a.slots[i].field.IsZero() }

// add completes s as the slot that binds an addressable field to a column.
func (a *Access) add(s slot, field reflect.Value, column keycodec.Type, r rule) {
	s.field = field
	s.kind = column.Kind()
	s.min, s.max = wordRange(s.kind)
	if field.Kind() == reflect.Pointer {
		s.pointer = field
		s.scratch = reflect.New(field.Type().Elem()).Elem()
		s.nullable = false
		field = s.scratch
		a.pointers = append(a.pointers, len(a.slots))
	}
	s.target = newTarget(field, column, r, s.key)
	if c, ok := s.target.(compound); ok && s.key && s.kind.IsNested() {
		s.target = &nestedKey{compound: c, slot: s}
	}
	a.slots = append(a.slots, s)
}

// newTarget returns a slot's target for a field that is not a pointer.
func newTarget(field reflect.Value, column keycodec.Type, r rule, key bool) any {
	t := field.Type()
	kind := column.Kind()
	if w := wrapperOf(t); w != nil {
		return newWrapped(w, field, column, r, key)
	}
	if m := r.marshalerFor(t, column); m != nil {
		return &marshaled{marshaler: m, field: field}
	}
	switch {
	case kind.HasFields():
		return newRecord(field, column)
	case kind == keycodec.KindVector && t.Elem() == reflect.TypeFor[float32]():
		return &floatVector{field: field, dimension: column.Dimension()}
	case kind.IsNested():
		return newCollection(field, column, r)
	case kind == keycodec.KindBlob && isByteArray(t):
		return &byteArray{field: field}
	}
	return field.Addr().Convert(reflect.PointerTo(shapeOf(t).base)).Interface()
}

// wordRange returns the int64s that are valid words of an integer kind. For
// any other kind the range is empty.
func wordRange(k keycodec.Kind) (minWord, maxWord int64) {
	switch k {
	case keycodec.KindTinyint:
		return math.MinInt8, math.MaxInt8
	case keycodec.KindSmallint:
		return math.MinInt16, math.MaxInt16
	case keycodec.KindInt:
		return math.MinInt32, math.MaxInt32
	case keycodec.KindBigint:
		return math.MinInt64, math.MaxInt64
	case keycodec.KindUint64:
		return 0, math.MaxInt64
	case keycodec.KindTime:
		return 0, int64(24*time.Hour - 1)
	}
	return 0, -1
}

// isText reports whether a string holds a value of kind k byte for byte, with no parsing.
func isText(k keycodec.Kind) bool {
	return k == keycodec.KindText || k == keycodec.KindASCII || k == keycodec.KindBlob
}

func (s *slot) wrap(err error) error {
	if s.name == "" {
		return err
	}
	return fmt.Errorf("field %s: %w", s.name, err)
}
