package bind

import (
	"fmt"
	"reflect"
	"sync"

	"github.com/ringstone/ringstone/keycodec"
)

// A holder is a variable that is bound to a column's type, so that an argument can be converted as a field is.
type holder struct {
	variable reflect.Value
	access   Access
	pool     *sync.Pool
}

type holderKey struct {
	typ    reflect.Type
	column keycodec.Type
	rule   rule
}

var holderPools sync.Map // from holderKey to a *sync.Pool of *holder

// getHolder returns a holder of a t, which the caller must release, or an error if a t does not fit the column.
func getHolder(t reflect.Type, column keycodec.Type, r rule) (*holder, error) {
	key := holderKey{typ: t, column: column, rule: r}
	if pool, ok := holderPools.Load(key); ok {
		return pool.(*sync.Pool).Get().(*holder), nil
	}
	if !r.fits(t, column) {
		return nil, fmt.Errorf("%w for %.100s: got Go type %v", keycodec.ErrBadValue, column, t)
	}
	if err := checkMembers(t, column, (*Struct).Fits); err != nil {
		return nil, fmt.Errorf("%w: %w", keycodec.ErrBadValue, err)
	}
	pool := new(sync.Pool)
	pool.New = func() any {
		h := &holder{variable: reflect.New(t).Elem(), pool: pool}
		h.access.add(slot{}, h.variable, column, r)
		return h
	}
	holderPools.Store(key, pool)
	return pool.Get().(*holder), nil
}

func (h *holder) release() {
	h.variable.SetZero()
	h.pool.Put(h)
}

// convert returns the value that stands for v, in memory of its own.
func (h *holder) convert(v reflect.Value) (keycodec.Value, error) {
	h.variable.Set(v)
	var value [1]keycodec.Value
	err := h.access.Get(value[:])
	return value[0].Clone(), err
}
