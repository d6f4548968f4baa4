package cql

import (
	"maps"
	"slices"

	"github.com/ringstone/ringstone/keycodec"
)

// typeSet is named types, as [engine.DB.Types] gives them, by name.
type typeSet map[string]keycodec.Type

func (types typeSet) names() []string { return slices.Sorted(maps.Keys(types)) }

// includes reports whether t is a use of one of the types, as [engine.DB.CreateType] defines that.
func (types typeSet) includes(t keycodec.Type) bool { return types[t.Name()] == frozen(t) }

// firstIn returns the name of one of the types that t is or holds, or "" if there is none.
func (types typeSet) firstIn(t keycodec.Type) string {
	for _, found := range structsIn(t) {
		if types.includes(found) {
			return found.Name()
		}
	}
	return ""
}

func frozen(t keycodec.Type) keycodec.Type {
	if t.Frozen() {
		return t
	}
	return "frozen<" + t + ">"
}

// partTypes returns the types of t's keys and elements, or of its fields.
func partTypes(t keycodec.Type) []keycodec.Type {
	parts := []keycodec.Type{t.Key(), t.Elem()}
	for _, field := range t.Fields() {
		parts = append(parts, field.Type)
	}
	return slices.DeleteFunc(parts, func(part keycodec.Type) bool { return part == "" })
}

// structsIn returns the structs that t is or holds, as frozen. Each comes after those within it.
func structsIn(t keycodec.Type) (structs []keycodec.Type) {
	for _, part := range partTypes(t) {
		structs = append(structs, structsIn(part)...)
	}
	if t.Kind() == keycodec.KindStruct {
		structs = append(structs, frozen(t))
	}
	return structs
}
