package model

import (
	"slices"
	"strings"
)

// NamedType returns the named type that has the given name, or nil.
func (db DB) NamedType(name string) *Type {
	for _, t := range db.Types {
		if t.Name == name {
			return t
		}
	}
	return nil
}

// WithNamedType adds a struct, whose name is not taken, to the named types.
func (db DB) WithNamedType(t Type) DB {
	t.Unfrozen = false
	db.Types = append(slices.Clone(db.Types), &t)
	slices.SortFunc(db.Types, func(a, b *Type) int { return strings.Compare(a.Name, b.Name) })
	return db
}

// WithField adds a field to a named type, and to each struct of the same name and fields in any type or column.
func (db DB) WithField(typeName, field string, of *Type) DB {
	named := db.NamedType(typeName)
	db.Types = slices.Clone(db.Types)
	for i, t := range db.Types {
		db.Types[i] = t.withFieldIn(named, field, of)
	}
	for _, t := range db.Tables {
		for _, c := range t.Columns {
			t = t.WithType(c.Name, c.Type.withFieldIn(named, field, of))
		}
		db = db.With(t)
	}
	return db
}

func (t *Type) withFieldIn(named *Type, field string, of *Type) *Type {
	if t.spelling == named.spelling {
		return t.WithField(field, of)
	}
	var parts []*Type
	for _, part := range t.Parts {
		parts = append(parts, part.withFieldIn(named, field, of))
	}
	if slices.Equal(parts, t.Parts) {
		return t
	}
	return t.WithParts(parts...)
}
