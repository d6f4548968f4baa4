package bind

import (
	"math/big"
	"net/netip"
	"reflect"
	"time"

	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/keycodec"
)

// A Getter is the quick way to read a struct for a put. It is compiled once for the struct's type, and
// reads each field in place, at its offset. It leaves to an Access the fields that need converting, and
// every value that is an error. It is immutable, and safe for concurrent use.
type Getter struct {
	// The commonest fields have loops of their own, in which there is nothing to decide. words are those whose
	// eight bytes are their values' words.
	words, texts []getStep
	others       []getStep
}

// getStep reads one field.
type getStep struct {
	index   int // of the field, and of its value
	offset  uintptr
	layout  fieldLayout
	kind    keycodec.Kind
	pointer bool // the field points to its value, and nil is null
	// zeroIsNull is set for a static or a counter that is not a pointer.
	zeroIsNull bool
	// nullable, min and max are as in slot.
	nullable bool
	min, max int64
}

// fieldLayout is the base type of a field.
type fieldLayout uint8

const (
	needsAccess fieldLayout = iota
	layoutString
	layoutBytes
	layoutBool
	layoutInt
	layoutInt8
	layoutInt16
	layoutInt32
	layoutInt64
	layoutUint8
	layoutUint16
	layoutUint32
	layoutUint64
	layoutFloat32
	layoutFloat64
	layoutTime
	layoutUUID
)

// zeroShowsInValue reports whether a field is zero exactly when its value has no bytes and a word of zero.
func (l fieldLayout) zeroShowsInValue() bool {
	return l == layoutString || layoutBool <= l && l <= layoutUint64
}

// NewGetter returns the Getter of the type that s describes, or nil if some field always needs an
// Access. Field i is bound to columns[i], which must have passed [Struct.Fits].
func NewGetter(s *Struct, t reflect.Type, columns []schema.Column) *Getter {
	access := NewAccess(s, reflect.New(t).Interface(), columns)
	g := new(Getter)
	for i := range access.slots {
		slot := &access.slots[i]
		step := getStep{
			index:    i,
			offset:   offsetOf(t, s.sources[i].index),
			layout:   slot.layout(),
			kind:     slot.kind,
			pointer:  slot.pointer.IsValid(),
			nullable: slot.nullable,
			min:      slot.min,
			max:      slot.max,
		}
		step.zeroIsNull = !step.pointer && (columns[i].Role == schema.Static || columns[i].Type == keycodec.Counter)
		if step.layout == needsAccess || step.zeroIsNull && !step.layout.zeroShowsInValue() {
			return nil
		}
		g.add(step)
	}
	return g
}

func (g *Getter) add(step getStep) {
	isBigint := step.layout == layoutInt64 && step.kind == keycodec.KindBigint
	switch {
	case step.pointer || step.zeroIsNull:
		g.others = append(g.others, step)
	case isBigint || step.layout == layoutUint64 || step.layout == layoutFloat64:
		g.words = append(g.words, step)
	case step.layout == layoutString:
		g.texts = append(g.texts, step)
	default:
		g.others = append(g.others, step)
	}
}

// offsetOf returns the offset of a field, which may lie within embedded structs.
func offsetOf(t reflect.Type, index []int) (offset uintptr) {
	for _, i := range index {
		field := t.Field(i)
		offset += field.Offset
		t = field.Type
	}
	return offset
}

func (s *slot) layout() fieldLayout {
	switch s.target.(type) {
	case *string:
		if isText(s.kind) {
			return layoutString
		}
	case *[]byte:
		return layoutBytes
	case *bool:
		return layoutBool
	case *int:
		return layoutInt
	case *int8:
		return layoutInt8
	case *int16:
		return layoutInt16
	case *int32:
		return layoutInt32
	case *int64:
		return layoutInt64
	case *uint8:
		return layoutUint8
	case *uint16:
		return layoutUint16
	case *uint32:
		return layoutUint32
	case *uint64:
		if s.kind == keycodec.KindUint64 {
			return layoutUint64
		}
	case *float32:
		return layoutFloat32
	case *float64:
		return layoutFloat64
	case *time.Time:
		return layoutTime
	case *[16]byte:
		return layoutUUID
	case *uint, *big.Int, *big.Float, *netip.Addr, *keycodec.CalendarDuration, compound:
	}
	return needsAccess
}
