//go:build !purego

package bind

import (
	"time"
	"unsafe"

	"github.com/ringstone/ringstone/keycodec"
)

// An Address is where a struct lies. It saves GetFields both a type parameter and reflection.
type Address struct{ pointer unsafe.Pointer }

// AddressOf returns the Address of *v.
func AddressOf[T any](v *T) Address { return Address{unsafe.Pointer(v)} }

// GetFields sets values as [Access.Get] would for v, which must be of the type that g was made for, except
// that a static or counter field that is zero gives null. If it reports false, as it does for a nil g, the
// caller must use an Access. The values' bytes are those of the struct's strings and slices, or are
// appended to *buf.
func GetFields(g *Getter, v Address, values []keycodec.Value, buf *[]byte) bool {
	return g != nil && g.get(v.pointer, values, buf)
}

func (g *Getter) get(base unsafe.Pointer, values []keycodec.Value, buf *[]byte) bool {
	for i := range g.words {
		s := &g.words[i]
		values[s.index].SetWord(s.kind, *(*uint64)(unsafe.Add(base, s.offset)))
	}
	for i := range g.texts {
		s := &g.texts[i]
		if !s.setString(&values[s.index], *(*string)(unsafe.Add(base, s.offset))) {
			return false
		}
	}
	for i := range g.others {
		s := &g.others[i]
		v := &values[s.index]
		field := unsafe.Add(base, s.offset)
		if s.pointer {
			field = *(*unsafe.Pointer)(field)
		}
		if field != nil && !s.set(v, field, buf) {
			return false
		}
		if field == nil || s.zeroIsNull && v.Word() == 0 && len(v.Bytes()) == 0 {
			*v = keycodec.Value{}
		}
	}
	return true
}

// set sets v from a field, and reports whether it is valid as it is.
func (s *getStep) set(v *keycodec.Value, field unsafe.Pointer, buf *[]byte) bool {
	switch s.layout {
	case layoutString:
		return s.setString(v, *(*string)(field))
	case layoutBytes:
		return s.setBytes(v, *(*[]byte)(field))
	case layoutBool, layoutUint8:
		return s.setByte(v, *(*uint8)(field))
	case layoutInt:
		return s.setInt(v, int64(*(*int)(field)))
	case layoutInt8:
		return s.setInt(v, int64(*(*int8)(field)))
	case layoutInt16:
		return s.setInt(v, int64(*(*int16)(field)))
	case layoutInt32:
		return s.setInt(v, int64(*(*int32)(field)))
	case layoutInt64:
		return s.setInt(v, *(*int64)(field))
	case layoutUint16:
		return s.setInt(v, int64(*(*uint16)(field)))
	case layoutUint32:
		return s.setInt(v, int64(*(*uint32)(field)))
	case layoutUint64, layoutFloat64:
		v.SetWord(s.kind, *(*uint64)(field))
		return true
	case layoutFloat32:
		v.SetWord(s.kind, uint64(*(*uint32)(field)))
		return true
	case layoutTime:
		return s.setTime(v, *(*time.Time)(field), buf)
	case layoutUUID:
		*buf = append(*buf, (*[16]byte)(field)[:]...)
		*v = keycodec.FromBytes(s.kind, (*buf)[len(*buf)-16:])
		return v.Check() == nil
	}
	return false
}

func (s *getStep) setString(v *keycodec.Value, text string) bool {
	*v = keycodec.FromBytes(s.kind, unsafe.Slice(unsafe.StringData(text), len(text)))
	return v.Check() == nil
}

func (s *getStep) setBytes(v *keycodec.Value, b []byte) bool {
	*v = keycodec.FromBytes(s.kind, b)
	if b == nil && s.nullable {
		*v = keycodec.Value{}
	}
	return true
}

// setByte sets a boolean, whose byte is its word, or an integer.
func (s *getStep) setByte(v *keycodec.Value, b uint8) bool {
	return s.setInt(v, int64(b)) || s.layout == layoutBool
}

func (s *getStep) setInt(v *keycodec.Value, n int64) bool {
	v.SetWord(s.kind, uint64(n))
	return s.min <= n && n <= s.max
}

func (s *getStep) setTime(v *keycodec.Value, t time.Time, buf *[]byte) bool {
	const surelyInRange = 1 << 40 // seconds, either side of 1970
	seconds, nanoseconds := t.Unix(), int64(t.Nanosecond())
	if s.kind == keycodec.KindTimestamp && nanoseconds%1e6 == 0 && -surelyInRange < seconds && seconds < surelyInRange {
		v.SetWord(s.kind, uint64(seconds*1000+nanoseconds/1e6))
		return true
	}
	var err error
	*v, *buf, err = keycodec.AppendValue(*buf, s.kind, &t)
	return err == nil
}
