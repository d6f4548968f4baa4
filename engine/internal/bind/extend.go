package bind

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/ringstone/ringstone/keycodec"
)

// Extend returns a stored column's type, with the fields appended that the structs within field i have
// gained. Unless allowNew is set, it refuses a struct that also lacks some stored field, as one does after a
// rename. Whatever does not match in other ways is left as it is, for [Struct.Fits] to report.
func (s *Struct) Extend(i int, column keycodec.Type, allowNew bool) (keycodec.Type, error) {
	return extender{inKey: s.Fields[i].Role.isKey(), allowNew: allowNew}.field(s, i, column)
}

// An extender appends new fields to the structs within one column's type.
type extender struct{ inKey, allowNew bool }

func (e extender) field(s *Struct, i int, stored keycodec.Type) (keycodec.Type, error) {
	field := &s.Fields[i]
	src := &s.sources[i]
	if src.json {
		return stored, nil
	}
	extended, err := e.extend(src.typ, stored)
	if err != nil {
		return "", src.refuse(err)
	}
	spelledOut := field.Explicit && src.openKind == keycodec.KindNull
	if extended != stored && spelledOut && field.Type.Extends(stored) {
		return field.Type, nil // which says what types the new fields have
	}
	return extended, nil
}

func (e extender) extend(t reflect.Type, stored keycodec.Type) (extended keycodec.Type, err error) {
	t = valueType(t)
	switch kind := stored.Kind(); {
	case kind.IsCollection():
		extended, err = e.extendElements(t, stored)
	case kind.HasFields() && hasMembers(t):
		extended, err = e.extendFields(t, stored)
	default:
		return stored, nil
	}
	if err != nil || stored.Frozen() {
		return frozen(extended), err
	}
	return unfrozen(extended), nil
}

func unfrozen(t keycodec.Type) keycodec.Type {
	if inner, ok := strings.CutPrefix(string(t), "frozen<"); ok {
		return keycodec.Type(strings.TrimSuffix(inner, ">"))
	}
	return t
}

func (e extender) extendElements(t reflect.Type, stored keycodec.Type) (_ keycodec.Type, err error) {
	parts := columnElementTypes(stored)
	elements := goElementTypes(t)
	if len(elements) != len(parts) {
		return stored, nil
	}
	for i, element := range elements {
		if parts[i], err = e.extend(element, parts[i]); err != nil {
			return "", err
		}
	}
	return nestedType(stored.Kind(), parts...)
}

func (e extender) extendFields(t reflect.Type, stored keycodec.Type) (keycodec.Type, error) {
	members, err := chooser{inKey: e.inKey}.membersOf(t)
	if err != nil {
		return "", err
	}
	fields := stored.Fields()
	isTuple := stored.Kind() == keycodec.KindTuple
	if isTuple && len(fields) != len(members.Fields) {
		return stored, nil
	}
	var added []keycodec.Field
	for i, member := range members.Fields {
		position := i
		if !isTuple {
			position = fieldNamed(fields, member.Name)
		}
		if position >= 0 {
			fields[position].Type, err = e.field(members, i, fields[position].Type)
		} else {
			added = append(added, keycodec.Field{Name: member.Name, Type: member.Type})
			err = e.checkNewField(&members.sources[i])
		}
		if err != nil {
			return "", err
		}
	}
	if isTuple {
		return nestedType(keycodec.KindTuple, fieldTypes(fields)...)
	}
	if lacking := members.lacks(fields); len(added) > 0 && len(lacking) > 0 && !e.allowNew {
		return "", fmt.Errorf("%v adds %q and lacks %q; after a rename, keep the old name in the field's tag, "+
			"and otherwise give OpenTable AllowNewColumns()", t, added[0].Name, lacking)
	}
	return keycodec.StructOf(stored.Name(), append(fields, added...)...)
}

// checkNewField refuses a field that would put the stored keys out of reach. They have null for it.
func (e extender) checkNewField(src *source) error {
	k := src.typ.Kind()
	canBeNull := k == reflect.Pointer || k == reflect.Slice || k == reflect.Map || wrapperOf(src.typ) == nullWrapper
	if e.inKey && !canBeNull {
		return src.refuse(fmt.Errorf("it is new in a key, where the stored rows have null for it, "+
			"and no %v could name them; make it a pointer", src.typ))
	}
	return nil
}

// lacks returns the names of the stored fields that s has no field for.
func (s *Struct) lacks(stored []keycodec.Field) (names []string) {
	for _, field := range stored {
		if !slices.ContainsFunc(s.Fields, func(f Field) bool { return f.Name == field.Name }) {
			names = append(names, field.Name)
		}
	}
	return names
}
