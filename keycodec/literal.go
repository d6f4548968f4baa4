package keycodec

import (
	"fmt"
	"strings"
)

// parseLiteral reads the whole of text as the collection t.
func (t *typeTree) parseLiteral(text string) (Value, error) {
	p := literalParser{scanner: scanner{text: text}}
	v, err := p.collection(t)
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
	if k == KindList {
		return "[", "]"
	}
	return "{", "}"
}

// appendLiteral appends a valid value as CQL writes it.
func appendLiteral(dst []byte, v Value) []byte {
	if v.kind.in(quotedKinds) {
		dst = append(dst, '\'')
		dst = append(dst, strings.ReplaceAll(v.String(), "'", "''")...)
		return append(dst, '\'')
	}
	if !v.kind.IsCollection() {
		return append(dst, v.String()...)
	}
	opening, closing := brackets(v.kind)
	dst = append(dst, opening...)
	for r := v.reader(); r.more(); {
		first, second := r.entry()
		dst = appendLiteral(dst, first)
		if v.kind == KindMap {
			dst = appendLiteral(append(dst, ": "...), second)
		}
		if r.more() {
			dst = append(dst, ", "...)
		}
	}
	return append(dst, closing...)
}

// A literalParser reads a collection. It recurses over the type and not over the text,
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

func (p *literalParser) element(t *typeTree) (v Value, err error) {
	if t.kind.IsCollection() {
		return p.collection(t)
	}
	var text string
	if p.acceptPunct("'") {
		text = p.quoted()
		if p.failed {
			return v, t.badValue("a quote is not closed")
		}
	} else {
		text = p.word(",:[]{}'")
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
