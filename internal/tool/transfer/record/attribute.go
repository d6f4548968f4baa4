package record

import (
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/ringstone/ringstone/internal/tool/literal"
	"github.com/ringstone/ringstone/keycodec"
)

// An Attribute is a value of DynamoDB, with its type. Its bytes are those of the JSON that it was read from.
type Attribute struct {
	// Tag is the type, as DynamoDB's API spells it: S, N, B, BOOL, NULL, M, L, SS, NS or BS.
	Tag string
	// Value is the JSON of a single value.
	Value []byte
	// Parts has the members of an M, or the elements of an L or a set.
	Parts []Attribute
	// QuotedName is the JSON string that names a member of an M.
	QuotedName []byte
}

// attributeForms has the form of each of DynamoDB's types.
var attributeForms = map[string]Form{
	"S": String, "N": Decimal, "B": Blob, "BOOL": Boolean, "NULL": Null,
	"M": Nested, "L": Nested, "SS": Nested, "NS": Nested, "BS": Nested,
}

var errNoAttribute = errors.New(`not a value with one of DynamoDB's types, such as {"S":"text"}`)

// ParseAttribute reads the whole of text as one valid value, such as {"L":[{"N":"1"}]}.
func ParseAttribute(text []byte) (Attribute, error) {
	if !jsontext.Value(text).IsValid(jsonOptions...) {
		return Attribute{}, errNoAttribute
	}
	a, err := readAttribute(new(jsonParser).start(text))
	if err == nil {
		_, err = a.AppendPlain(nil)
	}
	return a, err
}

// readAttribute reads {type: value}. It leaves single values for AppendPlain to check.
func readAttribute(d *jsontext.Decoder) (Attribute, error) {
	if !accept(d, '{') {
		return Attribute{}, errNoAttribute
	}
	name, err := d.ReadToken()
	if err != nil {
		return Attribute{}, errNoAttribute
	}
	// AWS Data Pipeline begins the types in lower case, and has nULLValue for NULL.
	tag := strings.Replace(strings.ToUpper(name.String()), "NULLVALUE", "NULL", 1)
	if _, known := attributeForms[tag]; !known {
		return Attribute{}, errNoAttribute
	}
	a, err := readValue(d, tag)
	if err == nil && !accept(d, '}') {
		err = errNoAttribute
	}
	return a, err
}

// accept reads the next token if it is of a kind.
func accept(d *jsontext.Decoder, kind jsontext.Kind) bool {
	if d.PeekKind() != kind {
		return false
	}
	_, err := d.ReadToken()
	return err == nil
}

// readValue reads a value of the type tag.
func readValue(d *jsontext.Decoder, tag string) (a Attribute, err error) {
	a.Tag = tag
	switch {
	case tag == "M" && accept(d, '{'):
		for err == nil && !accept(d, '}') {
			var member Attribute
			member, err = readMember(d)
			a.Parts = append(a.Parts, member)
		}
	case tag == "L" && accept(d, '['):
		for err == nil && !accept(d, ']') {
			var element Attribute
			element, err = readAttribute(d)
			a.Parts = append(a.Parts, element)
		}
	case a.IsSet() && accept(d, '['):
		for err == nil && !accept(d, ']') {
			var element Attribute
			element, err = readValue(d, tag[:1])
			a.Parts = append(a.Parts, element)
		}
	default:
		a.Value, err = d.ReadValue()
	}
	return a, err
}

func readMember(d *jsontext.Decoder) (Attribute, error) {
	name, err := d.ReadValue()
	if err != nil {
		return Attribute{}, err
	}
	member, err := readAttribute(d)
	member.QuotedName = name
	return member, err
}

// IsSet reports whether a is an SS, an NS or a BS.
func (a Attribute) IsSet() bool { return a.Tag == "SS" || a.Tag == "NS" || a.Tag == "BS" }

// Name returns the name of a member of an M.
func (a Attribute) Name() string { return unquoted(a.QuotedName) }

// Text returns the string that an S, an N or a B is written as.
func (a Attribute) Text() string { return unquoted(a.Value) }

// unquoted gives U+FFFD for a broken escape.
func unquoted(quoted []byte) string {
	if quoted == nil {
		return ""
	}
	text, _ := jsontext.AppendUnquote(nil, quoted)
	return string(text)
}

// AppendParts appends an M as an object, or an L or a set as an array. It calls appendPart for each
// part's value, and adds that part's place to its error.
func (a Attribute) AppendParts(dst []byte, appendPart func(dst []byte, index int) ([]byte, error)) (_ []byte, err error) {
	brackets := "[]"
	if a.Tag == "M" {
		brackets = "{}"
	}
	dst = append(dst, brackets[0])
	for i, part := range a.Parts {
		if a.Tag == "M" {
			dst = append(append(dst, part.QuotedName...), ':')
		}
		dst, err = appendPart(dst, i)
		switch {
		case err != nil && a.Tag == "M":
			return nil, fmt.Errorf("field %.64q: %w", part.Name(), err)
		case err != nil:
			return nil, fmt.Errorf("element %d: %w", i+1, err)
		}
		dst = append(dst, ',')
	}
	return literal.CloseJSON(dst, brackets[1]), nil
}

// AppendTyped appends a valid attribute as DynamoDB's JSON, with no spaces.
func (a Attribute) AppendTyped(dst []byte) []byte {
	dst = append(dst, `{"`+a.Tag+`":`...)
	if a.Value != nil {
		return append(append(dst, a.Value...), '}')
	}
	dst, _ = a.AppendParts(dst, func(dst []byte, i int) ([]byte, error) {
		if a.IsSet() {
			return append(dst, a.Parts[i].Value...), nil
		}
		return a.Parts[i].AppendTyped(dst), nil
	})
	return append(dst, '}')
}

// jsonNumber matches the numbers that can stand in JSON as they are.
var jsonNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$`)

// AppendPlain appends a as JSON without the types, in which a blob is a string of 0x and hex. It
// fails for a value that is not of its type.
func (a Attribute) AppendPlain(dst []byte) ([]byte, error) {
	if a.Value == nil {
		return a.AppendParts(dst, func(dst []byte, i int) ([]byte, error) { return a.Parts[i].AppendPlain(dst) })
	}
	switch kind := jsontext.Value(a.Value).Kind(); {
	case a.Tag == "NULL" && kind == 't':
		return append(dst, "null"...), nil
	case a.Tag == "BOOL" && (kind == 't' || kind == 'f'), a.Tag == "S" && kind == '"':
		return append(dst, a.Value...), nil
	case a.Tag == "N" && kind == '"':
		text := a.Text()
		if jsonNumber.MatchString(text) {
			return append(dst, text...), nil
		}
		if v, err := keycodec.Decimal.Parse(text); err == nil { // such as +.5
			return append(dst, v.String()...), nil
		}
	case a.Tag == "B" && kind == '"':
		if blob, err := base64.StdEncoding.DecodeString(a.Text()); err == nil {
			dst = hex.AppendEncode(append(dst, `"0x`...), blob)
			return append(dst, '"'), nil
		}
	}
	return nil, fmt.Errorf("%.64q is not a value of the type %s", a.Value, a.Tag)
}
