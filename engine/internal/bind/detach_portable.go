//go:build purego

package bind

import "reflect"

// detach returns an addressable copy of given, which is not nil. It makes given escape, so a read
// allocates to box its key.
func detach(given any) (reflect.Value, error) {
	v := reflect.ValueOf(given)
	clone := reflect.New(v.Type()).Elem()
	clone.Set(v)
	return clone, nil
}
