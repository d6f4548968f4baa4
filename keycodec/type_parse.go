package keycodec

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

const (
	// maxNesting is the most nested types that can lie one within another.
	maxNesting   = 32
	maxFields    = 4096
	maxDimension = 65535
	maxTypeLen   = 256 << 10
)

const tooDeep = "collections, structs and tuples are nested over 32 deep"

var (
	errTypeSyntax = errors.New("it is not like int, list<int>, set<int>, map<text, int>, frozen<list<int>>, " +
		"tuple<int, text>, vector<float, 3> or struct point<x int, y int>")
	errTypeTooLong = errors.New("spelled out, it takes over 256 KiB")
)

func parseTree(name string) (typeTree, error) {
	p := typeParser{scanner{text: name}}
	tree, err := p.parse(0, false)
	if err == nil && (!p.done() || strings.TrimLeft(name, spaces) != name) {
		err = errTypeSyntax
	}
	if err == nil && len(tree.canonicalName()) > maxTypeLen {
		err = errTypeTooLong
	}
	if err != nil {
		return typeTree{}, fmt.Errorf("%w: unknown type %.64q: %w", ErrBadValue, name, err)
	}
	return tree, nil
}

// A typeParser reads the name of a type.
type typeParser struct{ scanner }

func (p *typeParser) keyword() string { return strings.ToLower(p.word(`<>,"`)) }

// parse consumes a type that lies within depth others, of which one is frozen if frozen is set.
func (p *typeParser) parse(depth int, frozen bool) (typeTree, error) {
	keyword := p.keyword()
	if keyword != "frozen" {
		return p.parseRest(keyword, depth, frozen)
	}
	p.expectPunct("<")
	tree, err := p.parseRest(p.keyword(), depth, true)
	p.expectPunct(">")
	if err == nil && !tree.kind.IsNested() {
		err = errors.New("only a list, set or map, or a struct or tuple, can be frozen")
	}
	return tree, err
}

var nestedKinds = map[string]Kind{
	"list": KindList, "set": KindSet, "map": KindMap, "vector": KindVector, "tuple": KindTuple, "struct": KindStruct,
}

// parseRest consumes the rest of a type that begins with keyword.
func (p *typeParser) parseRest(keyword string, depth int, frozen bool) (typeTree, error) {
	kind, nested := nestedKinds[keyword]
	switch {
	case !nested:
		return scalarTree(Type(keyword), depth)
	case depth == maxNesting:
		return typeTree{}, errors.New(tooDeep)
	case kind == KindVector:
		return p.parseVector()
	}
	tree := typeTree{kind: kind, frozen: frozen || kind == KindTuple}
	if depth > 0 && !tree.frozen {
		return tree, fmt.Errorf("a %s within a collection must be frozen", kind)
	}
	if kind.HasFields() {
		return tree, p.parseFields(&tree, depth)
	}
	return tree, p.parseElements(&tree, depth)
}

func scalarTree(name Type, depth int) (typeTree, error) {
	if name == "varchar" {
		name = Text
	}
	tree := typeTree{kind: name.scalarKind(), counter: name == Counter}
	switch {
	case tree.kind == KindNull:
		return tree, errTypeSyntax
	case tree.counter && depth > 0:
		return tree, errors.New("a collection cannot hold counters, nor can a struct or a tuple")
	}
	return tree, nil
}

func (p *typeParser) parseVector() (typeTree, error) {
	p.expectPunct("<")
	p.require(p.keyword() == "float")
	p.expectPunct(",")
	p.skipSpace()
	dimension := p.number(1, 5, maxDimension)
	p.expectPunct(">")
	if p.failed || dimension == 0 {
		return typeTree{}, errors.New("a vector is like vector<float, 3>, and has from 1 to 65,535 floats")
	}
	return typeTree{kind: KindVector, parts: []typeTree{{kind: KindFloat}}, dimension: int(dimension)}, nil
}

// parseElements consumes the part of a collection's type that is in angle brackets.
func (p *typeParser) parseElements(tree *typeTree, depth int) error {
	marks := []string{"<"}
	if tree.kind == KindMap {
		marks = []string{"<", ","}
	}
	for _, mark := range marks {
		p.expectPunct(mark)
		part, err := p.parse(depth+1, tree.frozen)
		if err != nil {
			return err
		}
		tree.parts = append(tree.parts, part)
	}
	p.expectPunct(">")
	if tree.kind != KindList && tree.parts[0].hasDuration() {
		return errors.New("durations have no order, so they cannot be in a set or in the keys of a map")
	}
	return nil
}

// parseFields consumes what follows the word "tuple" or "struct".
func (p *typeParser) parseFields(tree *typeTree, depth int) error {
	if tree.kind == KindStruct {
		tree.name = p.identifier("<>,")
	}
	p.expectPunct("<")
	seen := map[string]bool{}
	for more := true; more; more = p.acceptPunct(",") {
		if len(tree.parts) == maxFields {
			return errors.New("a struct or a tuple has at most 4,096 fields")
		}
		var name string
		if tree.kind == KindStruct {
			name = p.identifier("<>,")
			if p.failed {
				return errTypeSyntax
			}
			if name == "" {
				return errors.New("a struct needs one or more fields, each with a name")
			}
			if seen[name] {
				return fmt.Errorf("the field %.64q is there twice", name)
			}
			seen[name] = true
		}
		part, err := p.parse(depth+1, true)
		if err != nil {
			return err
		}
		part.field = name
		tree.parts = append(tree.parts, part)
	}
	p.expectPunct(">")
	return nil
}

// identifier consumes a name: in double quotes, or else a word that ends before one of marks, which it
// lower-cases. It returns "" if there is none.
func (s *scanner) identifier(marks string) string {
	if s.acceptPunct(`"`) {
		name := s.quoted('"')
		s.require(utf8.ValidString(name))
		return name
	}
	name := strings.ToLower(s.word(marks + `"`))
	s.require(name == "" || isPlainName(name))
	return name
}
