package keycodec

import (
	"fmt"
	"strings"
)

// parseLiteral reads the whole of text as the nested type t.
func (t *typeTree) parseLiteral(text string) (Value, error) {
	p := literalParser{scanner: scanner{text: text}}
	v, err := p.element(t)
	p.skipSpace()
	if err == nil && p.text != "" {
		err = t.badValue("text follows the closing bracket")
	}
	if err != nil {
		return Value{}, fmt.Errorf("%.64q, after %d bytes: %w", text, len(text)-len(p.text), err)
	}
	return v, nil
}

// quotedKinds are the kinds that CQL writes as strings.
const quotedKinds uint64 = 1<<KindASCII | 1<<KindText | 1<<KindInet |
	1<<KindTimestamp | 1<<KindInstant | 1<<KindDate | 1<<KindTime

func brackets(k Kind) (opening, closing string) {
	if k == KindList || k == KindVector {
		return "[", "]"
	}
	return "{", "}"
}

// appendLiteral appends a valid value as CQL writes it. t is its type, or nil if that is not known.
func appendLiteral(dst []byte, t *typeTree, v Value) []byte {
	switch {
	case v.kind.in(quotedKinds):
		dst = append(dst, '\'')
		dst = append(dst, strings.ReplaceAll(v.String(), "'", "''")...)
		return append(dst, '\'')
	case v.kind.in(elementKinds):
		return appendElements(dst, t, v)
	case v.kind.HasFields():
		return appendFields(dst, t, v)
	}
	return append(dst, v.String()...)
}

// partIfKnown is t.part, or nil if t is.
func partIfKnown(t *typeTree, i int) *typeTree {
	if t == nil {
		return nil
	}
	return t.part(i)
}

func appendElements(dst []byte, t *typeTree, v Value) []byte {
	opening, closing := brackets(v.kind)
	dst = append(dst, opening...)
	for r := v.reader(); r.more(); {
		first, second := r.entry()
		dst = appendLiteral(dst, partIfKnown(t, 0), first)
		if v.kind == KindMap {
			dst = appendLiteral(append(dst, ": "...), partIfKnown(t, 1), second)
		}
		if r.more() {
			dst = append(dst, ", "...)
		}
	}
	return append(dst, closing...)
}

func appendFields(dst []byte, t *typeTree, v Value) []byte {
	byName := t != nil && t.kind == KindStruct
	opening, closing := "(", ")"
	if byName {
		opening, closing = "{", "}"
	}
	dst = append(dst, opening...)
	r := v.fieldReader()
	for i := 0; r.more() || t != nil && i < len(t.parts); i++ {
		if i > 0 {
			dst = append(dst, ", "...)
		}
		if byName {
			dst = append(appendIdentifier(dst, t.parts[i].field), ": "...)
		}
		dst = appendLiteral(dst, partIfKnown(t, i), r.field())
	}
	return append(dst, closing...)
}

// A literalParser reads a nested value. It recurses over the type and not over the text,
// so the depth is bounded by maxNesting.
type literalParser struct {
	scanner
	buf []byte // the bytes of the single values read so far
}

func (p *literalParser) collection(t *typeTree) (Value, error) {
	opening, closing := brackets(t.kind)
	if !p.acceptPunct(opening) {
		return Value{}, t.badValue("want " + opening)
	}
	var elements []Value
	for i := 0; ; i++ {
		atValue := i%len(t.parts) == 1
		switch {
		case atValue && !p.acceptPunct(":"):
			return Value{}, t.badValue("want : after a key")
		case atValue:
		case p.acceptPunct(closing):
			if err := t.checkCount(len(elements)); err != nil {
				return Value{}, err
			}
			v, _ := t.collect(elements)
			return v, nil
		case i > 0 && !p.acceptPunct(","):
			return Value{}, t.badValue("want , or " + closing)
		}
		e, err := p.element(t.part(i))
		if err != nil {
			return Value{}, err
		}
		elements = append(elements, e)
	}
}

// fields reads a tuple or a struct by position, or a struct by name.
func (p *literalParser) fields(t *typeTree) (Value, error) {
	closing := ")"
	switch {
	case p.acceptPunct("("):
	case t.kind == KindTuple:
		return Value{}, t.badValue("want (")
	case p.acceptPunct("{"):
		closing = "}"
	default:
		return Value{}, t.badValue("want {")
	}
	fields := make([]Value, len(t.parts))
	seen := make([]bool, len(t.parts))
	for n := 0; !p.acceptPunct(closing); n++ {
		if n > 0 && !p.acceptPunct(",") {
			return Value{}, t.badValue("want , or " + closing)
		}
		i := n
		var err error
		if closing == "}" {
			i, err = p.fieldName(t, seen)
		} else {
			err = t.checkCount(n + 1)
		}
		if err != nil {
			return Value{}, err
		}
		if p.acceptNull() {
			continue
		}
		if fields[i], err = p.element(&t.parts[i]); err != nil {
			return Value{}, t.inElement(i, err)
		}
	}
	return t.joinFields(fields), nil
}

// fieldName reads a name and its colon, and returns that field's index, which it marks as seen.
func (p *literalParser) fieldName(t *typeTree, seen []bool) (int, error) {
	name := p.identifier(literalMarks)
	if p.failed || name == "" || !p.acceptPunct(":") {
		return 0, t.badValue("want a field's name and :")
	}
	i := t.fieldNamed(name)
	if i < 0 {
		return 0, t.noField(name)
	}
	if seen[i] {
		return 0, t.badValue(fmt.Sprintf("the field %.64q is there twice", name))
	}
	seen[i] = true
	return i, nil
}

func (p *literalParser) acceptNull() bool {
	after := p.scanner
	if !strings.EqualFold(after.word(literalMarks), "null") {
		return false
	}
	p.scanner = after
	return true
}

// literalMarks are the bytes that end a word of a literal.
const literalMarks = ",:[]{}()'"

func (p *literalParser) element(t *typeTree) (v Value, err error) {
	if t.kind.HasFields() {
		return p.fields(t)
	}
	if t.kind.IsNested() {
		return p.collection(t)
	}
	var text string
	if p.acceptPunct("'") {
		text = p.quoted('\'')
		if p.failed {
			return v, t.badValue("a quote is not closed")
		}
	} else {
		text = p.word(literalMarks)
		switch {
		case strings.EqualFold(text, "null"):
			return v, t.badValue(nullElement)
		case text == "":
			return v, t.badValue("want an element")
		case t.kind.in(quotedKinds):
			return v, t.badValue("it must stand in single quotes")
		}
	}
	v, p.buf, err = appendParsed(p.buf, t.kind, text)
	return v, err
}
