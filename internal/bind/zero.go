package bind

import "reflect"

// IsZero reports whether field i has its type's zero value. A pointer to a zero has not.
func (a *Access) IsZero(i int) bool {
	s := &a.slots[i]
	if s.pointer.IsValid() {
		return s.pointer.IsNil()
	}
	return reflect.ValueOf(s.target).Elem().IsZero()
}
