// Package bind maps the fields of a Go struct to columns, and moves values
// between the two.
//
// Start with [Describe], which reads a struct type once, and then [Access],
// which reads and writes one struct of that type row after row. Nothing is
// rounded or cut on the way in or out: a value that does not fit is an error.
// Null reads as a field's zero value, and a zero value that its column cannot
// hold is written as null, so a struct that was read can be written back.
//
// A scan uses a [Filler], which sets many structs a column at a time, each column
// from a [Vector]. An everyday field is filled by a typed loop (fill_loops.go) over
// pointers that reflection found once (fill_column.go). Any other field, and any
// column with a bad value, goes value by value through [Access.Set], so the two
// give the same errors.
//
// The comment of package engine has the tags, and the column types that each Go type may
// have. tag.go parses the former, choose.go picks a new column's type, fit.go checks a stored
// one, and extend.go adds a nested struct's new fields to it.
//
// A field is bound in the first of these ways that applies:
//
//	json.go         it is tagged json
//	wrapper.go      its type only wraps a value, as sql.NullString does
//	marshaler.go    its type has methods that suit the column; methods.go says which do
//	record.go       the column is a struct or a tuple
//	collection.go   the column is a collection; array.go has vectors and byte arrays
//	shape.go        its underlying type is that of a single value
//
// A [Converter] does the same for the arguments of a call.
package bind

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/keycodec"
)

// A Role is the part that a column plays in its table.
type Role uint8

// The roles.
const (
	Regular Role = iota
	Partition
	Clustering
	Static
)

func (r Role) isKey() bool { return r == Partition || r == Clustering }

// A Field is the column that one struct field asks for, if there is none yet.
type Field struct {
	Name       string
	Type       keycodec.Type
	Explicit   bool // Type was given by type=
	Role       Role
	Routing    bool
	Descending bool
	Marshaled  bool // Type holds what some methods make, where it could hold the values themselves
}

// A Struct describes a struct type. It is immutable.
type Struct struct {
	Fields []Field // in field order, with embedded structs flattened

	sources []source // parallel to Fields
	nested  bool     // Fields are those of a stored struct or tuple, and not columns
}

// A source is the Go side of a Field.
type source struct {
	name  string // such as Reading.Meta.Device
	index []int  // for reflect.Value.FieldByIndex
	typ   reflect.Type
	conversion
}

// Describe returns the columns of the struct type t. Its errors wrap
// [errs.ErrSchema] and name the field. Whether the columns make a table,
// with a partition key and within the limits, is for the caller to judge.
func Describe(t reflect.Type) (*Struct, error) {
	if t == nil || t.Kind() != reflect.Struct {
		return nil, fmt.Errorf("%w: %v is not a struct", errs.ErrSchema, t)
	}
	return describe(t, chooser{})
}

// describe is Describe for a row or, if c is within any, for a nested struct.
func describe(t reflect.Type, c chooser) (*Struct, error) {
	s := &Struct{nested: len(c.within) > 0}
	if err := s.addFields(t, cmp.Or(t.Name(), "struct"), nil); err != nil {
		return nil, err
	}
	for i := range s.Fields {
		if err := s.chooseType(i, c); err != nil {
			return nil, s.sources[i].refuse(err)
		}
	}
	if len(s.Fields) == 0 {
		return nil, fmt.Errorf("%w: %v has no exported field to store", errs.ErrSchema, t)
	}
	return s, nil
}

const skipAdvice = "tag it `ringstone:\"-\"` to skip it"

// addFields adds the fields of t, which is the type that s describes or, if index is not empty, one
// that it embeds. A row's own unexported fields are skipped silently. Those of an embedded or
// nested type are an error, because whoever uses it may not know that they would be lost.
func (s *Struct) addFields(t reflect.Type, path string, index []int) error {
	for f := range t.Fields() {
		src := source{name: path + "." + f.Name, index: slices.Concat(index, f.Index), typ: f.Type}
		tag, tagged, err := lookupTag(f.Tag)
		embedsStruct := f.Anonymous && hasMembers(pointee(f.Type))
		switch {
		case err != nil:
			return src.refuse(err)
		case tag == "-":
		case embedsStruct && f.Type.Kind() == reflect.Pointer:
			return src.refuse(errors.New("embed the struct itself, not a pointer to it"))
		case embedsStruct && tagged:
			return src.refuse(errors.New("an embedded struct takes no tag; tag its fields"))
		case embedsStruct:
			if err := s.addFields(f.Type, src.name, src.index); err != nil {
				return err
			}
		case f.IsExported():
			if err := s.addField(src, snakeCase(f.Name), tag); err != nil {
				return src.refuse(err)
			}
		case tagged:
			return src.refuse(errors.New("it has a tag but is not exported"))
		case f.Name == "_" || f.Type.Size() == 0: // it has no state to lose
		case f.Anonymous:
			return src.refuse(fmt.Errorf("the embedded type is not exported, so its value would be lost; "+
				"give the field an exported name, or %s", skipAdvice))
		case len(index) > 0:
			return src.refuse(fmt.Errorf("it is not exported, so the embedded %v would lose its value; "+
				"name the embedded field, or tag it or this one `ringstone:\"-\"`", t))
		case s.nested:
			return src.refuse(fmt.Errorf("it is not exported, so a %v would lose its value; export it, %s, "+
				"or give the type MarshalText and UnmarshalText methods", t, skipAdvice))
		}
	}
	return nil
}

func (s *Struct) addField(src source, defaultName, tag string) error {
	field, err := parseTag(tag, defaultName)
	if err != nil {
		return err
	}
	if s.nested && field.Role != Regular {
		return errors.New("a field of a nested struct cannot be a key or static; embed the struct to make columns of its fields")
	}
	src.conversion = field.conversion
	if i := slices.IndexFunc(s.Fields, func(f Field) bool { return f.Name == field.Name }); i >= 0 {
		return fmt.Errorf("column %q is also field %s", field.Name, s.sources[i].name)
	}
	s.Fields = append(s.Fields, field.Field)
	s.sources = append(s.sources, src)
	return nil
}

// refuse returns an [errs.ErrSchema] that names the field.
func (src *source) refuse(cause error) error {
	if errors.Is(cause, errs.ErrSchema) { // from a field of a nested struct
		return fmt.Errorf("field %s: %w", src.name, cause)
	}
	return fmt.Errorf("field %s: %w: %w", src.name, cause, errs.ErrSchema)
}
