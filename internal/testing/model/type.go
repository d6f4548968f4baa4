package model

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Kind is a family of types.
type Kind uint8

// The kinds, with the numbers that docs/format gives them.
const (
	KindText     Kind = 2
	KindBlob     Kind = 3
	KindInt      Kind = 7
	KindBigint   Kind = 8
	KindFloat    Kind = 11
	KindList     Kind = 21
	KindSet      Kind = 22
	KindMap      Kind = 23
	KindTuple    Kind = 24
	KindStruct   Kind = 25
	KindDuration Kind = 26
	KindVector   Kind = 27
)

// Type is the type of a column, or of a part of its values. It is never changed.
type Type struct {
	Kind Kind
	// Parts are the types of a value's parts, in turn and then from the first again. A list or a set has one,
	// a map two, and any other nested type one for each part of its values.
	Parts []*Type
	// Name is a struct's name, which may be empty, and Fields names its parts.
	Name   string
	Fields []string
	// Unfrozen marks a collection or a struct whose empty value is null.
	Unfrozen bool

	spelling string // apart from whether it is frozen
}

// The types that take no parameters. The parts of a duration are its months, days and nanoseconds.
var (
	TextType     = &Type{Kind: KindText, spelling: "text"}
	BlobType     = &Type{Kind: KindBlob, spelling: "blob"}
	IntType      = &Type{Kind: KindInt, spelling: "int"}
	BigintType   = &Type{Kind: KindBigint, spelling: "bigint"}
	FloatType    = &Type{Kind: KindFloat, spelling: "float"}
	DurationType = &Type{Kind: KindDuration, spelling: "duration", Parts: []*Type{IntType, IntType, BigintType}}
)

// ListOf returns a frozen list.
func ListOf(element *Type) *Type { return Type{Kind: KindList}.WithParts(element) }

// SetOf returns a frozen set.
func SetOf(element *Type) *Type { return Type{Kind: KindSet}.WithParts(element) }

// MapOf returns a frozen map.
func MapOf(key, value *Type) *Type { return Type{Kind: KindMap}.WithParts(key, value) }

// TupleOf returns a tuple.
func TupleOf(fields ...*Type) *Type { return Type{Kind: KindTuple}.WithParts(fields...) }

// VectorOf returns a vector of n floats.
func VectorOf(n int) *Type {
	return Type{Kind: KindVector}.WithParts(slices.Repeat([]*Type{FloatType}, n)...)
}

// StructOf returns a frozen struct with one field, to which WithField adds. Names must need no quotes.
func StructOf(name, field string, of *Type) *Type {
	return Type{Kind: KindStruct, Name: name}.WithField(field, of)
}

// WithField returns a struct with one more field.
func (t Type) WithField(name string, of *Type) *Type {
	t.Fields = append(slices.Clip(t.Fields), name)
	return t.WithParts(append(slices.Clip(t.Parts), of)...)
}

// Thawed returns a collection or a struct that is not frozen.
func (t Type) Thawed() *Type {
	t.Unfrozen = true
	return &t
}

// WithParts returns a nested type with other parts.
func (t Type) WithParts(parts ...*Type) *Type {
	t.Parts = parts
	var spelled []string
	for i, part := range parts {
		spelled = append(spelled, part.String())
		if t.Kind == KindStruct {
			spelled[i] = t.Fields[i] + " " + spelled[i]
		}
	}
	word := map[Kind]string{KindList: "list", KindSet: "set", KindMap: "map", KindTuple: "tuple", KindStruct: "struct"}[t.Kind]
	t.spelling = strings.TrimSpace(word+" "+t.Name) + "<" + strings.Join(spelled, ", ") + ">"
	if t.Kind == KindVector {
		t.spelling = fmt.Sprintf("vector<float, %d>", len(parts))
	}
	return &t
}

// String spells t as a schema does.
func (t *Type) String() string {
	if (t.IsCollection() || t.HasFields()) && !t.Unfrozen {
		return "frozen<" + t.spelling + ">"
	}
	return t.spelling
}

// IsNested reports whether t's values have parts.
func (t *Type) IsNested() bool { return t.Parts != nil }

// IsCollection reports whether t is a list, a set or a map.
func (t *Type) IsCollection() bool {
	return t.Kind == KindList || t.Kind == KindSet || t.Kind == KindMap
}

// HasFields reports whether t is a struct or a tuple, whose parts may be null.
func (t *Type) HasFields() bool { return t.Kind == KindStruct || t.Kind == KindTuple }

// Part returns the type of part i of a value.
func (t *Type) Part(i int) *Type { return t.Parts[i%len(t.Parts)] }

// Extends reports whether t is old, with any fields added after the last of its structs'.
func (t *Type) Extends(old *Type) bool {
	if t.Kind != old.Kind || t.Unfrozen != old.Unfrozen || len(t.Fields) < len(old.Fields) {
		return false
	}
	parts := t.Parts
	if t.Kind == KindStruct {
		parts = parts[:len(old.Parts)]
	}
	return slices.Equal(t.Fields[:len(old.Fields)], old.Fields) && slices.EqualFunc(parts, old.Parts, (*Type).Extends)
}

// Of returns the value of the nested type t that is made of parts. A set or a map is sorted, and keeps the
// last of equal keys. Null fields at the end are left out, so adding a field to a type changes no value.
func (t *Type) Of(parts ...Value) Value {
	if t.Kind == KindSet || t.Kind == KindMap {
		entries := map[Value][]Value{}
		for entry := range slices.Chunk(parts, len(t.Parts)) {
			entries[entry[0]] = entry
		}
		parts = nil
		for _, key := range slices.SortedFunc(maps.Keys(entries), Value.Compare) {
			parts = append(parts, entries[key]...)
		}
	}
	for len(parts) > 0 && !parts[len(parts)-1].Valid {
		parts = parts[:len(parts)-1]
	}
	if len(parts) == 0 && t.Unfrozen {
		return Value{}
	}
	return Nested(parts...)
}

// Stored returns the bytes that docs/format/rows.md gives a value that is not null. They break a tie of timestamps.
func (t *Type) Stored(v Value) (b []byte) {
	switch t.Kind {
	case KindText, KindBlob:
		return []byte(v.Text)
	case KindInt, KindFloat:
		return binary.BigEndian.AppendUint32(nil, uint32(v.Int))
	case KindBigint:
		return binary.BigEndian.AppendUint64(nil, uint64(v.Int))
	case KindList, KindSet, KindMap:
		for _, part := range t.Parts {
			b = append(b, byte(part.Kind))
		}
	}
	for i, part := range v.Parts() {
		if !part.Valid {
			b = append(b, 0)
			continue
		}
		kind := t.Part(i).Kind
		if t.HasFields() {
			b = append(b, byte(kind))
		}
		stored := t.Part(i).Stored(part)
		if !slices.Contains([]Kind{KindInt, KindBigint, KindFloat, KindDuration}, kind) {
			b = binary.AppendUvarint(b, uint64(len(stored)))
		}
		b = append(b, stored...)
	}
	return b
}
