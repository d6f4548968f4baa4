//go:build !purego

package bind

import (
	"fmt"
	"reflect"
	"unsafe"

	"github.com/ringstone/ringstone/keycodec"
)

// detach returns a shallow copy of given, which is not nil, on the heap. To take given itself apart by reflection, or
// to call its methods, would make it escape, and every read of any table would then allocate to box its key.
//
// So the compiler is told that what given refers to escapes, and not that given's own memory does: its box, or the
// variable or map that it points to. That memory may be on the caller's stack. It is copied here, and no
// pointer to it is ever stored on the heap. So if given is a struct that is only a pointer, the copy has another pointer.
func detach(given any) (reflect.Value, error) {
	if text, ok := given.(string); ok {
		// The compiler tracks a parameter as a whole, so this makes the contents of every type escape.
		clone := new(string)
		*clone = text
		return reflect.ValueOf(clone).Elem(), nil
	}
	var hidden any
	*(*[2]uintptr)(unsafe.Pointer(&hidden)) = *(*[2]uintptr)(unsafe.Pointer(&given))
	v := reflect.ValueOf(hidden)
	clone := reflect.New(v.Type())
	word := soleWord(v)
	if !word.IsValid() {
		clone.Elem().Set(v)
		return clone.Elem(), nil
	}
	cloneWord := reflect.NewAt(word.Type(), clone.UnsafePointer()).Elem()
	switch {
	case word.IsNil():
	case word.Kind() == reflect.Pointer:
		target := word.Type().Elem()
		cloneWord.Set(reflect.New(target))
		cloneWord.Elem().Set(reflect.NewAt(target, word.UnsafePointer()).Elem())
	case word.Kind() != reflect.Map || !word.CanInterface() || !copyMap(cloneWord, word):
		return reflect.Value{}, fmt.Errorf("%w: this %v must be given by pointer", keycodec.ErrBadValue, clone.Type().Elem())
	}
	return clone.Elem(), nil
}

// soleWord returns the pointer, map, channel or function that is all there is of v, or else the invalid Value. An
// interface holds such a word itself, and has no box for it.
func soleWord(v reflect.Value) reflect.Value {
	if v.Type().Size() != unsafe.Sizeof(uintptr(0)) {
		return reflect.Value{}
	}
	switch v.Kind() {
	case reflect.Pointer, reflect.Map, reflect.Chan, reflect.Func, reflect.UnsafePointer:
		return v
	case reflect.Array:
		return soleWord(v.Index(0))
	case reflect.Struct:
		for i := range v.NumField() {
			if word := soleWord(v.Field(i)); word.IsValid() {
				return word
			}
		}
	}
	return reflect.Value{}
}

// copyMap sets to to a copy of from. It fails if a key cannot be looked up, as NaN cannot. A
// MapIter could find it, but may be on the heap.
func copyMap(to, from reflect.Value) bool {
	to.Set(reflect.MakeMapWithSize(from.Type(), from.Len()))
	for _, key := range from.MapKeys() {
		to.SetMapIndex(key, from.MapIndex(key))
	}
	return to.Len() == from.Len()
}
