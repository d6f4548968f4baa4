package bind

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"net/netip"
	"time"

	"github.com/ringstone/ringstone/keycodec"
)

// Get sets values[i] to the valid value of field i, for every field. The bytes
// are valid until the next Get, and may be the struct's own. Once its buffer has
// grown, Get allocates only for numbers beyond an int64, nested values, and
// marshaled and JSON fields.
//
// A nil pointer gives null. Outside keys so do a nil slice or map, the zero
// netip.Addr, a zero timeuuid, and "" for a column that is not text or ascii.
// A value that its column cannot hold is a [keycodec.ErrBadValue], and in a key
// a [keycodec.ErrBadKey] too.
func (a *Access) Get(values []keycodec.Value) error {
	a.buf = a.buf[:0]
	values = values[:len(a.slots)]
	for i := range a.slots {
		s := &a.slots[i]
		v := &values[i]
		if s.pointer.IsValid() {
			if s.pointer.IsNil() {
				*v = keycodec.Value{}
				continue
			}
			s.scratch.Set(s.pointer.Elem())
		}
		var err error
		switch p := s.target.(type) {
		case *string:
			err = a.getString(s, v, *p)
		case *[]byte:
			*v = keycodec.FromBytes(s.kind, *p)
			if *p == nil && s.nullable {
				*v = keycodec.Value{}
			}
		case *bool:
			*v = keycodec.FromWord(s.kind, 0)
			if *p {
				*v = keycodec.FromWord(s.kind, 1)
			}
		case *int:
			err = a.getInt(s, v, int64(*p))
		case *int8:
			err = a.getInt(s, v, int64(*p))
		case *int16:
			err = a.getInt(s, v, int64(*p))
		case *int32:
			err = a.getInt(s, v, int64(*p))
		case *int64:
			err = a.getInt(s, v, *p)
		case *uint8:
			err = a.getInt(s, v, int64(*p))
		case *uint16:
			err = a.getInt(s, v, int64(*p))
		case *uint32:
			err = a.getInt(s, v, int64(*p))
		case *uint:
			err = a.getUint(s, v, uint64(*p))
		case *uint64:
			err = a.getUint(s, v, *p)
		case *float32:
			*v = keycodec.FromWord(s.kind, uint64(math.Float32bits(*p)))
		case *float64:
			*v = keycodec.FromWord(s.kind, math.Float64bits(*p))
		case *time.Time, *big.Int, *keycodec.CalendarDuration:
			*v, a.buf, err = keycodec.AppendValue(a.buf, s.kind, p)
		case *[16]byte:
			err = s.getUUID(v, p)
		case *netip.Addr:
			err = a.getAddr(s, v, p)
		case *big.Float:
			*v, err = decimalOf(p)
		case compound:
			*v, err = s.getCompound(p)
		}
		if err != nil {
			if s.key && !errors.Is(err, keycodec.ErrBadKey) {
				err = fmt.Errorf("%w: %w", keycodec.ErrBadKey, err)
			}
			return s.wrap(err)
		}
	}
	return nil
}

func (a *Access) getString(s *slot, v *keycodec.Value, text string) (err error) {
	switch {
	case isText(s.kind):
		start := len(a.buf)
		a.buf = append(a.buf, text...)
		*v = keycodec.FromBytes(s.kind, a.buf[start:len(a.buf):len(a.buf)])
		return v.Check()
	case text == "" && s.nullable:
		*v = keycodec.Value{}
	default:
		*v, a.buf, err = keycodec.AppendValue(a.buf, s.kind, text)
	}
	return err
}

func (a *Access) getInt(s *slot, v *keycodec.Value, n int64) (err error) {
	if s.min <= n && n <= s.max {
		*v = keycodec.FromWord(s.kind, uint64(n))
		return nil
	}
	// A Duration converts to every integer kind, and to a time or a duration as well.
	*v, a.buf, err = keycodec.AppendValue(a.buf, s.kind, time.Duration(n))
	return err
}

func (a *Access) getUint(s *slot, v *keycodec.Value, n uint64) (err error) {
	if s.kind == keycodec.KindUint64 {
		*v = keycodec.FromWord(s.kind, n)
		return nil
	}
	*v, a.buf, err = keycodec.AppendValue(a.buf, s.kind, n)
	return err
}

func (s *slot) getUUID(v *keycodec.Value, id *[16]byte) error {
	if s.kind == keycodec.KindTimeUUID && s.nullable && *id == [16]byte{} {
		*v = keycodec.Value{}
		return nil
	}
	*v = keycodec.FromBytes(s.kind, id[:])
	return v.Check()
}

func (a *Access) getAddr(s *slot, v *keycodec.Value, addr *netip.Addr) (err error) {
	if !s.nullable && !addr.IsValid() {
		return fmt.Errorf("%w for inet: the zero netip.Addr", keycodec.ErrBadValue)
	}
	*v, a.buf, err = keycodec.AppendValue(a.buf, s.kind, addr)
	return err
}

func (s *slot) getCompound(c compound) (keycodec.Value, error) {
	v, err := c.get(s)
	switch {
	case err != nil || !s.kind.IsNested():
		return v, err
	case v.IsNull() && s.pointer.IsValid():
		return v, errEmptyIsNull(s.kind, "a pointer to one would come back nil")
	case s.key:
		v = v.Clone()
		if again, err := c.get(s); err != nil || again != v {
			return v, errUnsteady(s.field.Type())
		}
	}
	return v, nil
}

func errEmptyIsNull(k keycodec.Kind, effect string) error {
	return fmt.Errorf("%w: an empty %v is null, so %s; only a frozen column keeps it", keycodec.ErrBadValue, k, effect)
}
