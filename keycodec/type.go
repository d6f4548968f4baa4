package keycodec

import "fmt"

// A Type is the name of a column's type, as a schema stores it: one of the
// constants below, or a nested type as [ParseType] spells it:
//
//	list<int>
//	map<text, frozen<set<int>>>
//	vector<float, 3>
//	frozen<tuple<int, text>>
//	frozen<struct address<street text, "ZIP" int>>
//
// A collection is a list, set or map. It has no null elements. One that is not
// frozen is null when it is empty, as in Cassandra; a frozen one can be either.
//
// A struct is Cassandra's user-defined type, with its fields spelled out. The
// fields of a struct or a tuple may be null. A struct that is not frozen is null
// when they all are.
//
// Whatever lies within another type is frozen, and so is every tuple.
type Type string

// The types of single values. All are Cassandra's except Uint64 and Instant,
// which hold every Go uint64 and every [time.Time] to the nanosecond. The
// values of a Counter have [KindBigint].
const (
	ASCII     Type = "ascii"
	Text      Type = "text"
	Blob      Type = "blob"
	Boolean   Type = "boolean"
	Tinyint   Type = "tinyint"
	Smallint  Type = "smallint"
	Int       Type = "int"
	Bigint    Type = "bigint"
	Varint    Type = "varint"
	Decimal   Type = "decimal"
	Float     Type = "float"
	Double    Type = "double"
	Timestamp Type = "timestamp"
	Date      Type = "date"
	Time      Type = "time"
	UUID      Type = "uuid"
	TimeUUID  Type = "timeuuid"
	Inet      Type = "inet"
	Uint64    Type = "uint64"
	Instant   Type = "instant"
	Counter   Type = "counter"
	Duration  Type = "duration"
)

// ParseType returns the type that name spells as CQL does, in any case and with
// any spaces between its parts; "varchar" is [Text]. In a struct, a name keeps its
// case only in double quotes, and the struct's own name may be left out.
//
// These are each an [ErrBadValue]: an unknown name; a counter within another type;
// a duration within a set or a map's key; a collection or struct within a collection,
// unless it is frozen; nesting over 32 deep; over 4,096 fields in a struct or
// a tuple; a vector of over 65,535 floats; and a name of over 256 KiB.
func ParseType(name string) (Type, error) {
	tree, err := parseTree(name)
	if err != nil {
		return "", err
	}
	return tree.canonicalName(), nil
}

// Kind returns the kind of t's values, or KindNull if t is not a type as
// [ParseType] spells it.
func (t Type) Kind() Kind {
	if k := t.scalarKind(); k != KindNull {
		return k
	}
	tree, _ := t.tree()
	return tree.kind
}

// Elem returns the type of the elements of a list, set or vector, or of a map's
// values, and "" for any other type.
func (t Type) Elem() Type {
	if tree, _ := t.tree(); tree.kind.in(elementKinds) {
		return tree.parts[len(tree.parts)-1].canonicalName()
	}
	return ""
}

// Key returns the type of a map's keys, and "" for any other type.
func (t Type) Key() Type {
	if tree, _ := t.tree(); tree.kind == KindMap {
		return tree.parts[0].canonicalName()
	}
	return ""
}

// Dimension returns how many floats a vector has, and 0 for any other type.
func (t Type) Dimension() int {
	tree, _ := t.tree()
	return tree.dimension
}

// Frozen reports whether t is a tuple, or a frozen collection or struct.
func (t Type) Frozen() bool {
	tree, _ := t.tree()
	return tree.frozen
}

// CanBeKey reports whether a column of the primary key can have type t. That is so unless t is
// a counter, a collection or struct that is not frozen, or has a duration, which has no order.
func (t Type) CanBeKey() bool {
	tree, err := t.tree()
	return err == nil && !tree.counter && !tree.isUnfrozen() && !tree.hasDuration()
}

// A Field is one field of a struct or a tuple.
type Field struct {
	Name string // empty in a tuple
	Type Type   // frozen, if it can be
}

// StructOf returns the frozen struct with the given name, which may be empty, and
// fields, whose types it freezes. It fails as [ParseType] does, and if there is no
// field, or their names are not distinct, UTF-8 and not empty.
func StructOf(name string, fields ...Field) (Type, error) {
	text := appendIdentifier([]byte("frozen<struct "), name)
	text = append(text, '<')
	for i, field := range fields {
		if _, err := field.Type.tree(); err != nil {
			return "", fmt.Errorf("field %.64q: %w", field.Name, err)
		}
		if i > 0 {
			text = append(text, ',')
		}
		text = appendQuoted(text, field.Name)
		text = append(text, field.Type...)
		if len(text) > maxTypeLen+4*maxFields { // the quotes may go
			return "", fmt.Errorf("%w: struct %.64q: %w", ErrBadValue, name, errTypeTooLong)
		}
	}
	return ParseType(string(text) + ">>")
}

// Name returns a struct's name, and "" for any other type.
func (t Type) Name() string {
	tree, _ := t.tree()
	return tree.name
}

// Fields returns the fields of a struct or a tuple, and nil for any other type.
func (t Type) Fields() []Field {
	tree, _ := t.tree()
	if !tree.kind.HasFields() {
		return nil
	}
	fields := make([]Field, len(tree.parts))
	for i := range fields {
		fields[i] = Field{Name: tree.parts[i].field, Type: tree.parts[i].canonicalName()}
	}
	return fields
}

// Extends reports whether every value of type old is one of type t too, with the same
// meaning. That is so if they differ only in the names of structs, and in fields that t has
// after the last of a struct's, at any depth.
func (t Type) Extends(old Type) bool {
	tree, err := t.tree()
	oldTree, oldErr := old.tree()
	return err == nil && oldErr == nil && tree.extends(oldTree)
}

// scalarKind returns KindNull unless t is one of the constants.
func (t Type) scalarKind() Kind {
	for k := KindNull + 1; k < kindCount; k++ {
		if traits[k].typ == t && k.isScalar() {
			return k
		}
	}
	if t == Counter {
		return KindBigint
	}
	return KindNull
}
