package schema

import (
	"fmt"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/usertype"
	"github.com/ringstone/ringstone/internal/base/wire"
	"github.com/ringstone/ringstone/keycodec"
)

// CheckNamedType fails with ErrSchema or ErrLimit unless t can be a named type.
func CheckNamedType(t keycodec.Type) error {
	switch t.Kind() {
	case keycodec.KindNull:
		return fmt.Errorf("%w: %w", errs.ErrSchema, invalidTypeError(t))
	case keycodec.KindStruct:
		return checkName(t.Name())
	}
	return fmt.Errorf("%w: a named type is a struct, and not %.100s", errs.ErrSchema, t)
}

// AppendNamedTypes appends types as the manifest stores them.
func AppendNamedTypes(dst []byte, types usertype.Set) []byte {
	dst = wire.AppendCount(dst, len(types))
	for _, name := range types.Names() {
		dst = wire.AppendBytes(dst, []byte(types[name]))
	}
	return dst
}

// ReadNamedTypes reads what AppendNamedTypes wrote. Unless that is one or more valid types, it marks in as failed.
func ReadNamedTypes(in *wire.Reader) usertype.Set {
	types := usertype.Set{}
	last := ""
	for n := in.Count(); n > 0 && !in.Failed(); n-- {
		t := keycodec.Type(in.Bytes())
		if CheckNamedType(t) != nil || !t.Frozen() || t.Name() <= last {
			in.Fail()
			break
		}
		last = t.Name()
		types[last] = t
	}
	if len(types) == 0 {
		in.Fail()
	}
	return types
}
