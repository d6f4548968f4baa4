package parse

import (
	"bytes"
	"fmt"
	"regexp"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/ringstone/ringstone/keycodec"
)

// scanner is the part of a collection's text that has not been read.
type scanner struct{ rest []byte }

// accept consumes white space, and then c if that is next.
func (s *scanner) accept(c byte) (found bool) {
	s.rest, found = bytes.CutPrefix(bytes.TrimLeft(s.rest, asciiSpace), []byte{c})
	return found
}

const asciiSpace = " \t\n\v\f\r"

// collection reads a CQL literal or JSON. The two differ only in their quotes, and in a
// set's brackets. It follows the column's type, which so bounds its recursion.
func (p *Parser) collection(text []byte) (keycodec.Value, error) {
	s := scanner{rest: text}
	v, err := p.bracketed(&s)
	if err == nil && len(s.rest) > 0 {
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

// element reads one part of a collection, and returns a value with bytes of its own.
func (p *Parser) element(s *scanner) (v keycodec.Value, err error) {
	s.rest = bytes.TrimLeft(s.rest, asciiSpace)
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
		var closed bool
		if text, closed = s.singleQuoted(); !closed {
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
	}
	if v.IsNull() {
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
func (s *scanner) singleQuoted() (text []byte, closed bool) {
	quote := []byte("'")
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
