package parse

import (
	"bytes"
	"fmt"
	"regexp"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/ringstone/ringstone/keycodec"
)

// collection reads a CQL literal or JSON. The two differ only in their quotes, and in a
// set's brackets. The column's type leads, so it goes no deeper than a type can.
func (p *Parser) collection(text []byte) (keycodec.Value, error) {
	s := scanner{rest: text}
	v, err := p.bracketed(&s)
	if err == nil && !s.done() {
		return keycodec.Value{}, p.refuse("text follows the closing bracket")
	}
	return v, err
}

func (p *Parser) bracketed(s *scanner) (keycodec.Value, error) {
	end := byte('}')
	if p.key == nil && s.accept('[') {
		end = ']'
	} else if !s.accept('{') {
		return keycodec.Value{}, p.refuse("it must stand in brackets, as in CQL or JSON")
	}
	var elements []keycodec.Value
	for s.skipSpace(); !s.accept(end); s.skipSpace() {
		for _, part := range [...]*Parser{p.key, p.elem} {
			if part == nil {
				continue
			}
			v, err := part.element(s)
			if err != nil {
				return v, err
			}
			elements = append(elements, v)
			s.skipSpace()
			if part == p.key && !s.accept(':') {
				return v, p.refuse("a colon must follow each key")
			}
		}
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

// element reads one part of a collection, and returns a value with bytes of its own.
func (p *Parser) element(s *scanner) (v keycodec.Value, err error) {
	s.skipSpace()
	var text []byte
	switch rest := s.rest; {
	case len(rest) == 0:
		return v, p.refuse("the collection is never closed")
	case (rest[0] == '[' || rest[0] == '{') && p.kind.IsCollection():
		return p.bracketed(s)
	case rest[0] == '"' || rest[0] == '[' || rest[0] == '{': // JSON within a list<text> is text
		if text, err = s.json(); err != nil {
			return v, p.refuse(err.Error())
		}
	case rest[0] == '\'':
		text = s.singleQuoted()
		if s.failed {
			return v, p.refuse("a quote is never closed")
		}
	default:
		n := bytes.IndexAny(rest, ",:]}")
		if n < 0 {
			n = len(rest)
		}
		if p.kind == keycodec.KindTime { // cqlsh does not quote 12:30:00, whose colons end no key
			n = max(n, len(bareTime.Find(rest)))
		}
		text = bytes.TrimSpace(rest[:n])
		s.rest = rest[n:]
		if len(text) == 0 || isAmong(text, "null", "None") {
			return v, p.refuse(nullElement)
		}
	}
	if v, err = p.ParseLiteral(text); err != nil {
		return v, fmt.Errorf("element %.64q: %w", text, err)
	} else if v.IsNull() {
		return v, p.refuse(nullElement)
	}
	return v.Clone(), nil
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

// singleQuoted consumes a string of CQL, in which a quote is written twice.
func (s *scanner) singleQuoted() (text []byte) {
	for s.accept('\''); ; text = append(text, '\'') {
		part, rest, closed := bytes.Cut(s.rest, []byte("'"))
		s.require(closed)
		text = append(text, part...)
		s.rest = rest
		if !s.accept('\'') {
			return text
		}
	}
}
