package bind

import (
	"fmt"
	"math"
	"math/big"
	"net/netip"
	"reflect"
	"strings"
	"time"

	"github.com/ringstone/ringstone/keycodec"
)

// A pending is a copy put off until all of a row's can share one allocation.
type pending[T any] struct {
	to   *T
	from []byte
}

// Set sets every field i from values[i], which is null or of the field's kind.
// Null gives the zero value. Set keeps no bytes of values and writes through no
// pointer, slice or map that the struct held, so earlier copies of it stay as they were.
//
// A row's text takes one allocation, or none if the fields already hold it,
// and its blobs one more. Pointers, collections, and strings that must be
// formatted take their own. A value that its field cannot hold is a
// [keycodec.ErrBadValue], after which the struct is only partly set.
func (a *Access) Set(values []keycodec.Value) error {
	a.strings = a.strings[:0]
	a.blobs = a.blobs[:0]
	values = values[:len(a.slots)]
	for i := range a.slots {
		s := &a.slots[i]
		v := &values[i]
		if v.Kind() != s.kind && !v.IsNull() {
			return s.wrap(fmt.Errorf("%w: got %v, want %v", keycodec.ErrBadValue, v.Kind(), s.kind))
		}
		var err error
		switch p := s.target.(type) {
		case *string:
			if !isText(s.kind) && !v.IsNull() {
				*p = v.String()
				err = v.Check()
			} else if *p != string(v.Bytes()) {
				a.strings = append(a.strings, pending[string]{to: p, from: v.Bytes()})
			}
		case *[]byte:
			*p = nil
			if !v.IsNull() {
				a.blobs = append(a.blobs, pending[[]byte]{to: p, from: v.Bytes()})
			}
		case *bool:
			*p = v.Bool()
		case *int:
			err = setInteger(p, v)
		case *int8:
			err = setInteger(p, v)
		case *int16:
			err = setInteger(p, v)
		case *int32:
			err = setInteger(p, v)
		case *int64:
			switch s.kind {
			case keycodec.KindBigint: // the commonest integer needs no check
				*p = int64(v.Word())
			case keycodec.KindDuration:
				err = setDuration(p, v)
			default:
				err = setInteger(p, v)
			}
		case *uint:
			err = setInteger(p, v)
		case *uint8:
			err = setInteger(p, v)
		case *uint16:
			err = setInteger(p, v)
		case *uint32:
			err = setInteger(p, v)
		case *uint64:
			err = setInteger(p, v)
		case *big.Int:
			*p = *bigInteger(v)
			err = v.Check()
		case *float32:
			*p = math.Float32frombits(uint32(v.Word()))
		case *float64:
			*p = math.Float64frombits(v.Word())
		case *time.Time:
			*p = v.Time()
			if p.IsZero() {
				err = v.Check()
			}
		case *[16]byte:
			var id [16]byte // a value from Get may share the bytes of *p
			copy(id[:], v.Bytes())
			err = v.Check()
			*p = id
		case *netip.Addr:
			*p, _ = netip.AddrFromSlice(v.Bytes())
			err = v.Check()
		case *big.Float:
			err = setBigFloat(p, v)
		case *keycodec.CalendarDuration:
			*p = v.Duration()
			err = v.Check()
		case compound:
			err = p.set(*v)
		}
		if err != nil {
			return s.wrap(err)
		}
	}
	if len(a.strings) > 0 {
		copyStrings(a.strings)
	}
	if len(a.blobs) > 0 {
		copyBlobs(a.blobs)
	}
	for _, i := range a.pointers {
		a.slots[i].setPointer(values[i].IsNull())
	}
	return nil
}

func totalLen[T any](copies []pending[T]) (n int) {
	for _, c := range copies {
		n += len(c.from)
	}
	return n
}

func copyStrings(copies []pending[string]) {
	var all strings.Builder
	all.Grow(totalLen(copies))
	for i, c := range copies {
		start := all.Len()
		all.Write(c.from)
		*c.to = all.String()[start:]
		copies[i].from = nil // do not keep the caller's buffer alive
	}
}

func copyBlobs(copies []pending[[]byte]) {
	all := make([]byte, totalLen(copies))
	for i, c := range copies {
		n := copy(all, c.from)
		*c.to = all[:n:n]
		all = all[n:]
		copies[i].from = nil // do not keep the caller's buffer alive
	}
}

// setPointer sets a pointer field to nil, or to a new copy of scratch.
func (s *slot) setPointer(null bool) {
	if null {
		s.pointer.SetZero()
		return
	}
	fresh := reflect.New(s.scratch.Type())
	fresh.Elem().Set(s.scratch)
	s.pointer.Set(fresh)
}

type integer interface {
	int | int8 | int16 | int32 | int64 | uint | uint8 | uint16 | uint32 | uint64
}

func isNegativeWord(k keycodec.Kind, word uint64) bool {
	return int64(word) < 0 && k != keycodec.KindUint64
}

// fitsInteger reports whether a T can hold the number that has that sign and those low 64 bits.
func fitsInteger[T integer](word uint64, negative bool) bool {
	n := T(word)
	return uint64(n) == word && (n < 0) == negative
}

// setInteger stores a value of any integer kind in *p, or fails if T cannot hold it.
func setInteger[T integer](p *T, v *keycodec.Value) error {
	word := v.Word()
	fits := true
	negative := isNegativeWord(v.Kind(), word)
	if v.Kind() == keycodec.KindVarint {
		if err := v.Check(); err != nil {
			return err
		}
		b := v.Bytes()
		negative = b[0] >= 0x80
		isLargeUint64 := len(b) == 9 && b[0] == 0
		fits = len(b) <= 8 || isLargeUint64
		word = uint64(int8(b[0]))
		for _, c := range b[1:] {
			word = word<<8 | uint64(c)
		}
	}
	n := T(word)
	if !fits || !fitsInteger[T](word, negative) {
		return fmt.Errorf("%w: the stored %v %.40s does not fit %T", keycodec.ErrBadValue, v.Kind(), v.String(), n)
	}
	*p = n
	return nil
}

// setDuration stores a duration in *p as nanoseconds. Months and days have no fixed number of them.
func setDuration(p *int64, v *keycodec.Value) error {
	d := v.Duration()
	if d.Months != 0 || d.Days != 0 {
		return fmt.Errorf("%w: the stored duration %v has months or days, which need a keycodec.CalendarDuration",
			keycodec.ErrBadValue, v.String())
	}
	*p = d.Nanoseconds
	return v.Check()
}

// bigInteger returns a value of an integer kind in fresh memory, or 0 if it is
// null or invalid.
func bigInteger(v *keycodec.Value) *big.Int {
	switch n := v.Any().(type) {
	case *big.Int:
		return n
	case uint64:
		return new(big.Int).SetUint64(n)
	}
	return big.NewInt(v.Int64())
}
