package schema

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/wire"
	"github.com/ringstone/ringstone/keycodec"
)

// NamedTypes is a database's user-defined types, by name. Each is a frozen struct of that name.
// Once shared it is never changed in place.
//
// Nothing refers to an entry, since every type spells its structs out. A struct is a use of a named
// type if it is equal to it, frozen or not. Any other struct stands alone, whatever its name.
type NamedTypes map[string]keycodec.Type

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

// includes reports whether t is one of the types, frozen or not.
func (types NamedTypes) includes(t keycodec.Type) bool {
	return t.Kind() == keycodec.KindStruct && types[t.Name()] == Freeze(t)
}

// FirstIn returns the name of one of the types that t is or holds, or "" if there is none.
func (types NamedTypes) FirstIn(t keycodec.Type) string {
	structs := Structs(t)
	if i := slices.IndexFunc(structs, types.includes); i >= 0 {
		return structs[i].Name()
	}
	return ""
}

// Names returns the types' names, in order.
func (types NamedTypes) Names() []string { return slices.Sorted(maps.Keys(types)) }

// Clone returns a copy that can be changed, even of nil.
func (types NamedTypes) Clone() NamedTypes {
	clone := make(NamedTypes, len(types))
	maps.Copy(clone, types)
	return clone
}

// Append appends the types as the manifest stores them.
func (types NamedTypes) Append(dst []byte) []byte {
	dst = wire.AppendCount(dst, len(types))
	for _, name := range types.Names() {
		dst = wire.AppendBytes(dst, []byte(types[name]))
	}
	return dst
}

// ReadNamedTypes reads what NamedTypes.Append wrote. Unless that is one or more valid types, it marks in as failed.
func ReadNamedTypes(in *wire.Reader) NamedTypes {
	types := NamedTypes{}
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

// Freeze returns a collection or struct as frozen.
func Freeze(t keycodec.Type) keycodec.Type {
	if t.Frozen() {
		return t
	}
	return "frozen<" + t + ">"
}

// Unfreeze is the reverse of Freeze. What lies within t stays frozen.
func Unfreeze(t keycodec.Type) keycodec.Type {
	if inner, frozen := strings.CutPrefix(string(t), "frozen<"); frozen {
		return keycodec.Type(strings.TrimSuffix(inner, ">"))
	}
	return t
}

// partsOf returns the types that lie directly within t: those of its fields, or of its keys and elements.
func partsOf(t keycodec.Type) (parts []keycodec.Type) {
	if key := t.Key(); key != "" {
		parts = append(parts, key)
	}
	if element := t.Elem(); element != "" {
		parts = append(parts, element)
	}
	for _, field := range t.Fields() {
		parts = append(parts, field.Type)
	}
	return parts
}

// Structs returns the structs in t, as frozen, with t itself if it is one. Each comes after those within it.
func Structs(t keycodec.Type) (structs []keycodec.Type) {
	for _, part := range partsOf(t) {
		structs = append(structs, Structs(part)...)
	}
	if t.Kind() == keycodec.KindStruct {
		structs = append(structs, Freeze(t))
	}
	return structs
}

// ReplaceStruct returns t with the frozen struct from changed into to, at every depth. It fails
// with ErrSchema if the result is not a valid type.
func ReplaceStruct(t, from, to keycodec.Type) (keycodec.Type, error) {
	if !slices.Contains(Structs(t), from) {
		return t, nil
	}
	replaced := to
	if Freeze(t) != from {
		parts := partsOf(t)
		var err error
		for i, part := range parts {
			if parts[i], err = ReplaceStruct(part, from, to); err != nil {
				return "", err
			}
		}
		if replaced, err = frozenWithParts(t, parts); err != nil {
			return "", fmt.Errorf("%w: %w", errs.ErrSchema, err)
		}
	}
	if !t.Frozen() {
		return Unfreeze(replaced), nil
	}
	return replaced, nil
}

// frozenWithParts returns a collection, tuple or struct as frozen, and with other parts.
func frozenWithParts(t keycodec.Type, parts []keycodec.Type) (keycodec.Type, error) {
	if t.Kind() == keycodec.KindStruct {
		fields := t.Fields()
		for i := range fields {
			fields[i].Type = parts[i]
		}
		return keycodec.StructOf(t.Name(), fields...)
	}
	names := make([]string, len(parts))
	for i, part := range parts {
		names[i] = string(part)
	}
	return keycodec.ParseType(fmt.Sprintf("frozen<%s<%s>>", t.Kind(), strings.Join(names, ", ")))
}
