package bind

import (
	"database/sql/driver"
	"reflect"
	"strings"

	"github.com/ringstone/ringstone/keycodec"
)

// A wrapper is a kind of struct that is stored as its first field is, so that an sql.NullInt32 gets
// an int column and a uuid.NullUUID a uuid one. Their methods would give a bigint and text.
type wrapper struct {
	// hasValid says that the second field is Valid, which is false for null. Otherwise there is no second field.
	hasValid bool
}

var (
	nullWrapper      = &wrapper{hasValid: true}
	embeddingWrapper = &wrapper{}
)

// wrapperOf returns the kind of wrapper that t is, or nil.
func wrapperOf(t reflect.Type) *wrapper {
	switch {
	case t.Kind() != reflect.Struct:
		return nil
	case isNullWrapper(t):
		return nullWrapper
	case isEmbeddingWrapper(t):
		return embeddingWrapper
	}
	return nil
}

// isNullWrapper reports whether t is one of package sql's Null types, or follows their pattern:
//
//	type NullT struct { T T; Valid bool }
//
// Any other struct with a Valid field may have methods that do more than test it.
func isNullWrapper(t reflect.Type) bool {
	wrappedName, isNull := strings.CutPrefix(t.Name(), "Null")
	if !isNull || t.NumField() != 2 {
		return false
	}
	value := t.Field(0)
	valid := t.Field(1)
	followsPattern := value.Name == wrappedName && value.Type.Name() == wrappedName && implements[scanner](t)
	hasValid := valid.Name == "Valid" && valid.Type == reflect.TypeFor[bool]()
	return hasValid && value.IsExported() && (t.PkgPath() == "database/sql" || followsPattern)
}

// isEmbeddingWrapper reports whether t only embeds a type such as time.Time, whose text would not keep its order.
func isEmbeddingWrapper(t reflect.Type) bool {
	if t.NumField() != 1 {
		return false
	}
	f := t.Field(0)
	embedded := pointee(f.Type)
	return f.Anonymous && f.IsExported() && embedded.Kind() == reflect.Struct && shapeOf(embedded) != nil && !implements[driver.Valuer](t)
}

// valueType returns the type of the value that a t points to, wraps or is.
func valueType(t reflect.Type) reflect.Type {
	t = pointee(t)
	for depth := 0; wrapperOf(t) != nil && depth < maxTypeDepth; depth++ {
		t = pointee(t.Field(0).Type)
	}
	return t
}

// unwrap is valueType for a value, which may be in an interface. For null it returns the invalid Value.
func unwrap(v reflect.Value) reflect.Value {
	if v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	v = reflect.Indirect(v)
	if !v.IsValid() {
		return v
	}
	w := wrapperOf(v.Type())
	switch {
	case w == nil:
		return v
	case w.isNull(v):
		return reflect.Value{}
	}
	return unwrap(v.Field(0))
}

func (w *wrapper) isNull(v reflect.Value) bool { return w.hasValid && !v.Field(1).Bool() }

// wrapped is the target of a slot whose field is a wrapper.
type wrapped struct {
	*wrapper
	field  reflect.Value
	access Access // to the first field
	value  [1]keycodec.Value
}

func newWrapped(w *wrapper, field reflect.Value, column keycodec.Type, r rule, key bool) *wrapped {
	f := &wrapped{wrapper: w, field: field}
	f.access.add(slot{key: key, nullable: !w.hasValid && !key}, field.Field(0), column, r)
	return f
}

func (f *wrapped) get(s *slot) (keycodec.Value, error) {
	if f.isNull(f.field) {
		return keycodec.Value{}, nil
	}
	err := f.access.Get(f.value[:])
	if err == nil && f.hasValid && f.value[0].IsNull() && s.kind.IsNested() {
		err = errEmptyIsNull(s.kind, "a valid one would come back as not valid")
	}
	return f.value[0], err
}

func (f *wrapped) set(v keycodec.Value) error {
	if f.hasValid {
		f.field.Field(1).SetBool(!v.IsNull())
	}
	f.value[0] = v
	return f.access.Set(f.value[:])
}
