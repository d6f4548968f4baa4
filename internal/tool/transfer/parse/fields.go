package parse

import (
	"bytes"
	"fmt"

	"github.com/ringstone/ringstone/internal/tool/literal"
	"github.com/ringstone/ringstone/keycodec"
)

// structOrTuple reads a struct by name, as in {a: 1} or {"a": 1}, or either kind by position,
// as in (1, 2). A tuple may also be an array. Fields that are left out are null.
func (p *Parser) structOrTuple(s *scanner) (keycodec.Value, error) {
	var end byte
	switch {
	case s.accept('('):
		end = ')'
	case p.kind == keycodec.KindTuple && s.accept('['):
		end = ']'
	case p.kind == keycodec.KindTuple:
		return keycodec.Value{}, p.refuse("it must be like (1, 2) or [1, 2]")
	case s.accept('{'):
		end = '}'
	default:
		return keycodec.Value{}, p.refuse(`it must be like {name: 1} or {"name": 1}`)
	}
	var values []keycodec.Value
	seen := make([]bool, len(p.fields))
	for count := 0; !s.accept(end); count++ {
		i := count
		var err error
		if end == '}' {
			i, err = p.fieldName(s)
		}
		switch {
		case err != nil:
			return keycodec.Value{}, err
		case i == len(p.fields):
			return keycodec.Value{}, p.refuse("it has more values than the type has fields")
		case seen[i]:
			return keycodec.Value{}, p.refuse(fmt.Sprintf("it has %s twice, and one value would be dropped", p.describeField(i)))
		}
		seen[i] = true
		values = literal.Padded(values, i+1)
		if values[i], err = p.fields[i].field(s, end); err != nil {
			return keycodec.Value{}, fmt.Errorf("%s: %w", p.describeField(i), err)
		}
		if !s.accept(',') && !bytes.HasPrefix(s.rest, []byte{end}) {
			return keycodec.Value{}, p.refuse(fmt.Sprintf("a comma or %c must follow %s", end, p.describeField(i)))
		}
	}
	return p.typ.Collect(values)
}

// field reads the value of one field, in a struct or a tuple that closes with end.
func (p *Parser) field(s *scanner, end byte) (keycodec.Value, error) {
	s.skipSpace()
	afterMarker, found := bytes.CutPrefix(s.rest, []byte(p.options.NullField))
	if found && len(afterMarker) > 0 && (afterMarker[0] == ',' || afterMarker[0] == end) {
		s.rest = afterMarker
		return keycodec.Value{}, nil
	}
	return p.part(s, ","+string(end), "value")
}

func (p *Parser) describeField(i int) string {
	if p.kind == keycodec.KindTuple {
		return fmt.Sprintf("field %d", i+1)
	}
	return fmt.Sprintf("field %.64q", p.shape.Fields[i].Name)
}

// maxKnownNames bounds the memory of a file that spells its fields' names in ever new ways.
const maxKnownNames = 8192

// fieldName reads a name and its colon, and returns the index of that field.
func (p *Parser) fieldName(s *scanner) (int, error) {
	name, ok := p.name(s)
	if !ok || !s.accept(':') {
		return 0, p.refuse("each field must have a name and a colon")
	}
	if i, known := p.knownNames[string(name)]; known {
		return i, nil
	}
	i := FieldIndex(p.shape, string(name))
	if i < 0 {
		return 0, p.refuse(fmt.Sprintf("it has no field %.64q: add that to the type", name))
	}
	if len(p.knownNames) < maxKnownNames {
		p.knownNames[string(name)] = i
	}
	return i, nil
}

// name consumes a field's name, which may be bare or in either kind of quotes.
func (p *Parser) name(s *scanner) (name []byte, ok bool) {
	s.skipSpace()
	switch {
	case bytes.HasPrefix(s.rest, []byte("'")):
		return s.quoted('\'')
	case !bytes.HasPrefix(s.rest, []byte(`"`)):
		name = s.until(",:}")
		return name, len(name) > 0
	case !s.isJSON:
		// CQL doubles a quote where JSON has a backslash. A CSV file may have either.
		asCQL := *s
		name, ok = asCQL.quoted('"')
		if ok && (!bytes.Contains(name, []byte(`\`)) || p.shape.FieldNamed(string(name)) >= 0) {
			*s = asCQL
			return name, true
		}
	}
	name, err := s.json()
	return name, err == nil
}
