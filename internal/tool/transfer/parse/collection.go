package parse

import (
	"bytes"
	"fmt"
	"regexp"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/ringstone/ringstone/internal/tool/literal"
	"github.com/ringstone/ringstone/keycodec"
)

// scanner is the part of a nested value's text that has not been read.
type scanner struct {
	rest   []byte
	isJSON bool // it is known not to be CQL
}

// accept consumes white space, and then c if that is next.
func (s *scanner) accept(c byte) (found bool) {
	s.skipSpace()
	s.rest, found = bytes.CutPrefix(s.rest, []byte{c})
	return found
}

func (s *scanner) skipSpace() { s.rest = bytes.TrimLeftFunc(s.rest, unicode.IsSpace) }

// nested reads a CQL literal or JSON. The two differ only in their quotes, and in some
// brackets. It follows the column's type, which so bounds its recursion.
func (p *Parser) nested(s scanner) (keycodec.Value, error) {
	v, err := p.bracketed(&s)
	if err == nil && len(s.rest) > 0 {
		return keycodec.Value{}, p.refuse("text follows the closing bracket")
	}
	return v, err
}

func (p *Parser) bracketed(s *scanner) (keycodec.Value, error) {
	if p.kind.HasFields() {
		return p.structOrTuple(s)
	}
	return p.collection(s)
}

// collection reads a list, set, map or vector.
func (p *Parser) collection(s *scanner) (keycodec.Value, error) {
	end := byte('}')
	if p.key == nil && s.accept('[') {
		end = ']'
	} else if !s.accept('{') {
		return keycodec.Value{}, p.refuse("it must stand in brackets, as in CQL or JSON")
	}
	var elements []keycodec.Value
	for !s.accept(end) {
		if p.key != nil {
			key, err := p.key.element(s)
			if err != nil {
				return key, err
			}
			if !s.accept(':') {
				return key, p.refuse("a colon must follow each key")
			}
			elements = append(elements, key)
		}
		v, err := p.elem.element(s)
		if err != nil {
			return v, err
		}
		elements = append(elements, v)
		if !s.accept(',') && !bytes.HasPrefix(s.rest, []byte{end}) {
			return keycodec.Value{}, p.refuse(fmt.Sprintf("a comma or %c must follow each element", end))
		}
	}
	v, err := p.typ.Collect(elements)
	if p.key != nil && err == nil {
		kept := 0
		for range v.Elements() {
			kept += 2
		}
		if kept < len(elements) {
			return v, p.refuse("it has a key twice, and one value would be dropped")
		}
	}
	return v, err
}

// element reads one part of a collection, which cannot be null.
func (p *Parser) element(s *scanner) (keycodec.Value, error) {
	v, err := p.part(s, ",:]}", "element")
	if err == nil && v.IsNull() {
		return v, p.refuse(nullElement)
	}
	return v, err
}

// part reads an element or a field, as noun says, and returns a value with bytes of its own. A
// bare word ends before one of stops.
func (p *Parser) part(s *scanner, stops, noun string) (v keycodec.Value, err error) {
	s.skipSpace()
	var text []byte
	switch rest := s.rest; {
	case len(rest) == 0:
		return v, p.refuse("a bracket is never closed")
	case (rest[0] == '[' || rest[0] == '{' || rest[0] == '(') && p.kind.IsNested():
		return p.bracketed(s)
	case rest[0] == '"' || rest[0] == '[' || rest[0] == '{': // JSON within a list<text> is text
		if text, err = s.json(); err != nil {
			return v, p.refuse(err.Error())
		}
	case rest[0] == '\'':
		var closed bool
		if text, closed = s.quoted('\''); !closed {
			return v, p.refuse("a quote is never closed")
		}
	default:
		text = s.until(stops)
		if p.kind == keycodec.KindTime { // cqlsh does not quote 12:30:00, whose colons end no key
			if clock := bareTime.Find(rest); len(clock) > len(text) {
				text = clock
				s.rest = rest[len(clock):]
			}
		}
		if len(text) == 0 || isAmong(text, "null", "None") {
			return v, nil
		}
	}
	parse := p.ParseLiteral
	if literal.IsNumber(p.kind) && bytes.ContainsRune(text, ',') { // no number of JSON or CQL has one
		parse = p.Parse
	}
	if v, err = parse(text); err != nil {
		return v, fmt.Errorf("%s %.64q: %w", noun, text, err)
	}
	return v.Clone(), nil
}

// until consumes a bare word, which ends before one of stops.
func (s *scanner) until(stops string) []byte {
	n := bytes.IndexAny(s.rest, stops)
	if n < 0 {
		n = len(s.rest)
	}
	word := bytes.TrimSpace(s.rest[:n])
	s.rest = s.rest[n:]
	return word
}

var bareTime = regexp.MustCompile(`^\d+:\d\d:\d\d(\.\d+)?`)

const nullElement = "a collection cannot hold null"

// json consumes a value of JSON, and returns it as it stands, or the text of a string.
func (s *scanner) json() ([]byte, error) {
	value, err := jsontext.NewDecoder(bytes.NewBuffer(s.rest), jsontext.AllowDuplicateNames(true)).ReadValue()
	if err != nil {
		return nil, err
	}
	s.rest = s.rest[len(value):]
	if value.Kind() == '"' {
		return jsontext.AppendUnquote(nil, value)
	}
	return value, nil
}

// quoted consumes a string or a name of CQL, in which the quote is written twice.
func (s *scanner) quoted(mark byte) (text []byte, closed bool) {
	quote := []byte{mark}
	for {
		var part []byte
		part, s.rest, closed = bytes.Cut(s.rest[1:], quote)
		text = append(text, part...)
		if !bytes.HasPrefix(s.rest, quote) {
			return text, closed
		}
		text = append(text, quote...)
	}
}
