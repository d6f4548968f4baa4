// Package usertype finds and replaces the structs within types. The catalog and CQL share it,
// so that they agree on what uses a named type. It knows nothing of a database. Start with [Set].
package usertype

import (
	"maps"
	"slices"
	"strings"

	"github.com/ringstone/ringstone/keycodec"
)

// A Set is named types, by name. Each is a frozen struct of that name. Once shared it is never
// changed in place.
//
// Nothing refers to an entry, since every type spells its structs out. A struct is a use of a named
// type if it is equal to it, frozen or not. Any other struct stands alone, whatever its name.
type Set map[string]keycodec.Type

// Includes reports whether t is one of the types, frozen or not.
func (types Set) Includes(t keycodec.Type) bool {
	return t.Kind() == keycodec.KindStruct && types[t.Name()] == Freeze(t)
}

// FirstIn returns the name of one of the types that t is or holds, or "" if there is none.
func (types Set) FirstIn(t keycodec.Type) string {
	structs := Structs(t)
	if i := slices.IndexFunc(structs, types.Includes); i >= 0 {
		return structs[i].Name()
	}
	return ""
}

// Names returns the types' names, in order.
func (types Set) Names() []string { return slices.Sorted(maps.Keys(types)) }

// Clone returns a copy that can be changed, even of nil.
func (types Set) Clone() Set {
	clone := make(Set, len(types))
	maps.Copy(clone, types)
	return clone
}

// Freeze returns a collection or struct as frozen.
func Freeze(t keycodec.Type) keycodec.Type {
	if strings.HasPrefix(string(t), "frozen<") {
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

// Parts returns the types that lie directly within t: those of its fields, or of its keys and elements.
func Parts(t keycodec.Type) (parts []keycodec.Type) {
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

// Structs returns the structs that the given types are or hold, as frozen. Each comes once, after
// those within it.
func Structs(types ...keycodec.Type) (structs []keycodec.Type) {
	seen := map[keycodec.Type]bool{}
	var visit func([]keycodec.Type)
	visit = func(types []keycodec.Type) {
		for _, t := range types {
			frozen := Freeze(t)
			if seen[frozen] {
				continue
			}
			seen[frozen] = true
			kind := t.Kind()
			visit(Parts(t))
			if kind == keycodec.KindStruct {
				structs = append(structs, frozen)
			}
		}
	}
	visit(types)
	return structs
}
