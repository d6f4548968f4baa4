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
// A field's tag is `ringstone:"name,option,..."`, or `ringstone:"-"` to skip
// it. The name defaults to the field's in snake_case. The options are
// partition, routing (which implies partition), clustering, desc, static, marshaled,
// raw and type=T, where T is one of:
//
//	Go type                      default    also
//	string                       text       ascii, decimal, uuid, timeuuid, inet
//	[]byte                       blob
//	bool                         boolean
//	int8                         tinyint    any integer type
//	int16, uint8                 smallint   any integer type
//	int32, uint16                int        any integer type
//	int, int64, uint32           bigint     any integer type
//	uint, uint64                 uint64     any integer type
//	*big.Int                     varint     any integer type
//	time.Duration                bigint     any integer type, time
//	float32                      float
//	float64                      double
//	time.Time                    instant    timestamp, date
//	[16]byte                     uuid       timeuuid
//	netip.Addr                   inet
//	[]T                          list<T>    set
//	map[K]struct{}               set<K>
//	map[K]V                      map<K, V>
//
// The integer types include counter. A named type binds as its underlying type
// does. Outside keys and collections so does a pointer, with nil for null.
//
// In a marshaled column, a named type goes through its Value and Scan methods, or
// else MarshalText and UnmarshalText. methods.go says which types do, marshaler.go
// calls them, and a [Converter] does the same for the arguments of a call.
package bind

import (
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
	Marshaled  bool // some part of the field goes through its methods to reach Type
}

// A Struct describes a struct type. It is immutable.
type Struct struct {
	Fields []Field // in field order, with embedded structs flattened

	sources []source // parallel to Fields
}

// A source is the Go side of a Field.
type source struct {
	name  string // such as Reading.Meta.Device
	index []int  // for reflect.Value.FieldByIndex
	typ   reflect.Type
	// anyElements is set by type=set, which does not say what the set holds.
	anyElements bool
	use         methodUse
}

// Describe returns the columns of the struct type t. Its errors wrap
// [errs.ErrSchema] and name the field. Whether the columns make a table,
// with a partition key and within the limits, is for the caller to judge.
func Describe(t reflect.Type) (*Struct, error) {
	if t == nil || t.Kind() != reflect.Struct {
		return nil, fmt.Errorf("%w: %v is not a struct", errs.ErrSchema, t)
	}
	name := t.Name()
	if name == "" {
		name = "struct"
	}
	s := new(Struct)
	if err := s.addFields(t, name, nil); err != nil {
		return nil, err
	}
	if len(s.Fields) == 0 {
		return nil, fmt.Errorf("%w: %v has no exported field to store", errs.ErrSchema, t)
	}
	return s, nil
}

const skipAdvice = "tag it `ringstone:\"-\"` to skip it"

// addFields adds the fields of t, which is the row's type or, if index is not empty, one
// that it embeds. The row's own unexported fields are skipped silently. Those of an embedded
// type are an error, because whoever embeds it may not know that they would be lost.
func (s *Struct) addFields(t reflect.Type, path string, index []int) error {
	for f := range t.Fields() {
		src := source{name: path + "." + f.Name, index: slices.Concat(index, f.Index), typ: f.Type}
		tag, tagged, err := lookupTag(f.Tag)
		embedsStruct := f.Anonymous && pointee(f.Type).Kind() == reflect.Struct && shapeOf(pointee(f.Type)) == nil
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
				"store that in exported fields, or tag this field or the embedded one `ringstone:\"-\"`", t))
		}
	}
	return nil
}

func (s *Struct) addField(src source, defaultName, tag string) error {
	field, err := parseTag(tag, defaultName)
	if err != nil {
		return err
	}
	src.use = field.use
	if err := src.chooseType(&field.Field); err != nil {
		return err
	}
	if i := slices.IndexFunc(s.Fields, func(f Field) bool { return f.Name == field.Name }); i >= 0 {
		return fmt.Errorf("column %q is also field %s", field.Name, s.sources[i].name)
	}
	s.Fields = append(s.Fields, field.Field)
	s.sources = append(s.sources, src)
	return nil
}

// chooseType checks or completes the Type of src's field, and sets Marshaled.
func (src *source) chooseType(field *Field) error {
	native, err := byKind.preferredType(src.typ)
	switch {
	case err != nil:
		return fmt.Errorf("%w; %s", err, skipAdvice)
	case field.Role.isKey() && src.typ.Kind() == reflect.Pointer && !isIndirect(src.typ):
		return errors.New("a key is never null, so it cannot be a pointer")
	}
	// allowed decides which column types the field may have, and preferring which it gets by default.
	allowed := byMethods
	collectionInKey := field.Role.isKey() && native.Kind().IsCollection()
	if src.use == neverMarshaled || collectionInKey {
		allowed = byKind
	}
	preferring := allowed
	if allowed == byMethods && field.Role.isKey() && src.use == followColumn {
		preferring = keyRule(src.typ)
	}
	switch {
	case !field.Explicit:
		field.Type, err = preferring.preferredType(src.typ)
	case field.Type == anySet && native.Kind().IsCollection() && native.Key() == "":
		src.anyElements = true
		element, _ := preferring.preferredName(goElementTypes(pointee(src.typ))[0], 1) // cannot fail, since native was found
		field.Type = keycodec.Type("set<" + element + ">")
	case !allowed.fits(src.typ, field.Type):
		err = fmt.Errorf("a %v cannot be stored as %s", src.typ, field.Type)
	}
	if err != nil {
		return err
	}
	field.Marshaled = allowed == byMethods && usesMethods(src.typ, field.Type)
	if src.use == alwaysMarshaled && !field.Marshaled {
		return fmt.Errorf("it is tagged marshaled, but a %v has no pair of methods that gives %s", src.typ, field.Type)
	}
	return nil
}

// refuse returns an [errs.ErrSchema] that names the field.
func (src *source) refuse(cause error) error {
	return fmt.Errorf("field %s: %w: %w", src.name, cause, errs.ErrSchema)
}
