package keycodec

import (
	"errors"
	"fmt"
	"strings"
)

// A Type is the name of a column's type, as a schema stores it: one of the
// constants below, or a collection as [ParseType] spells it, such as
// "list<int>" or "map<text, frozen<set<int>>>".
//
// A collection has no null elements. One that is not frozen is null when it is
// empty, as in Cassandra; a frozen one can be either. One that lies within
// another is always frozen. No key is a collection or a counter.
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
)

// maxNesting is the most collections that can lie one within another.
const maxNesting = 32

const tooDeep = "collections are nested over 32 deep"

// ParseType returns the type that name spells as CQL does, in any case and with
// any spaces between its parts; "varchar" is [Text]. An unknown name, a counter
// in a collection, a collection within another that is not frozen, and nesting
// over 32 deep are each an [ErrBadValue].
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

// Elem returns the type of a list's or set's elements or of a map's values, and
// "" for any other type.
func (t Type) Elem() Type {
	if tree, _ := t.tree(); len(tree.parts) > 0 {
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

// Frozen reports whether t is a frozen collection.
func (t Type) Frozen() bool {
	tree, _ := t.tree()
	return tree.frozen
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

// A typeTree is a parsed Type.
type typeTree struct {
	kind            Kind
	frozen, counter bool
	// parts is the type of a list's or set's elements, or those of a map's keys
	// and values.
	parts []typeTree
}

// tree parses t. With an error it returns the zero tree.
func (t Type) tree() (typeTree, error) {
	tree, err := parseTree(string(t))
	if err == nil && tree.canonicalName() != t {
		return typeTree{}, fmt.Errorf("%w: type %.64q is not as ParseType spells it", ErrBadValue, t)
	}
	return tree, err
}

// part returns the type of element i, where a map's keys and values alternate.
func (t *typeTree) part(i int) *typeTree { return &t.parts[i%len(t.parts)] }

func (t *typeTree) canonicalName() Type {
	var short [64]byte
	return Type(t.appendName(short[:0]))
}

func (t *typeTree) appendName(dst []byte) []byte {
	if t.counter {
		return append(dst, Counter...)
	}
	if t.frozen {
		dst = append(dst, "frozen<"...)
	}
	dst = append(dst, traits[t.kind].typ...)
	for i := range t.parts {
		dst = append(dst, [...]string{"<", ", "}[i]...)
		dst = t.parts[i].appendName(dst)
	}
	if len(t.parts) > 0 {
		dst = append(dst, '>')
	}
	if t.frozen {
		dst = append(dst, '>')
	}
	return dst
}

var errTypeSyntax = errors.New("it is not like int, list<int>, set<int>, map<text, int> or frozen<list<int>>")

func parseTree(name string) (typeTree, error) {
	s := scanner{text: strings.ToLower(name)}
	tree, err := s.typeTree(0, false)
	if err == nil && (!s.done() || strings.TrimLeft(name, spaces) != name) {
		err = errTypeSyntax
	}
	if err != nil {
		return typeTree{}, fmt.Errorf("%w: unknown type %.64q: %w", ErrBadValue, name, err)
	}
	return tree, nil
}

// typeTree consumes a type that lies within depth collections, of which one is
// frozen if frozen is set.
func (s *scanner) typeTree(depth int, frozen bool) (typeTree, error) {
	name := s.word("<>,")
	if name != "frozen" {
		return s.namedTree(name, depth, frozen)
	}
	s.expectPunct("<")
	tree, err := s.namedTree(s.word("<>,"), depth, true)
	s.expectPunct(">")
	if err == nil && !tree.kind.IsCollection() {
		err = errors.New("only a list, set or map can be frozen")
	}
	return tree, err
}

// namedTree consumes the rest of a type that begins with name.
func (s *scanner) namedTree(name string, depth int, frozen bool) (tree typeTree, err error) {
	switch name {
	case "list":
		tree = typeTree{kind: KindList, parts: make([]typeTree, 1)}
	case "set":
		tree = typeTree{kind: KindSet, parts: make([]typeTree, 1)}
	case "map":
		tree = typeTree{kind: KindMap, parts: make([]typeTree, 2)}
	case "varchar":
		return typeTree{kind: KindText}, nil
	default:
		tree = typeTree{kind: Type(name).scalarKind(), counter: Type(name) == Counter}
		if tree.kind == KindNull {
			err = errTypeSyntax
		} else if tree.counter && depth > 0 {
			err = errors.New("a collection cannot hold counters")
		}
		return tree, err
	}
	if depth == maxNesting {
		return tree, errors.New(tooDeep)
	}
	tree.frozen = frozen
	if depth > 0 && !frozen {
		return tree, fmt.Errorf("a %s within a collection must be frozen", name)
	}
	for i := range tree.parts {
		s.expectPunct([...]string{"<", ","}[i])
		if tree.parts[i], err = s.typeTree(depth+1, frozen); err != nil {
			return tree, err
		}
	}
	s.expectPunct(">")
	return tree, nil
}
