package record

import (
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/ringstone/ringstone/internal/tool/literal"
	"github.com/ringstone/ringstone/keycodec"
)

// Change is what a line of DynamoDB's incremental export says of its record.
type Change struct {
	// Key names the attributes of the item's key.
	Key []string
	// Deleted means that the record is only the key, of an item that is gone. Otherwise
	// it is the whole item, and what it lacks is gone.
	Deleted bool
	// Micros is when DynamoDB made the change, in microseconds since 1970.
	Micros int64
}

const plainJSONHint = "--format jsonl reads the file as plain JSON"

// attributeForms has the form of each of DynamoDB's types. AWS Data Pipeline begins them
// in lower case, and has nULLValue for NULL.
var attributeForms = map[string]Form{
	"S": String, "N": Decimal, "B": Blob, "BOOL": Boolean, "NULL": Null, "NULLVALUE": Null,
	"M": Nested, "L": Nested, "SS": TextSet, "NS": DecimalSet, "BS": BlobSet,
}

const attributePattern = `\{\s*"(?i:S|N|B|BOOL|NULL|NULLValue|M|L|SS|NS|BS)"\s*:`

var (
	beginsAsAttribute = regexp.MustCompile(`^` + attributePattern).Match
	beginsAsExport    = regexp.MustCompile(`^\{\s*"Item"\s*:\s*\{\s*"([^"\\]|\\.)*"\s*:\s*` + attributePattern).Match
	writeTime         = regexp.MustCompile(`^\{\s*"WriteTimestampMicros"\s*:\s*(?:\{\s*"N"\s*:\s*)?"?(\d+)`)
)

// looksLikeItems reports whether head, which may end anywhere, begins with an item in any
// of the ways that DynamoDB's tools write one.
func looksLikeItems(head []byte) bool {
	var p jsonParser
	if n, _ := p.pageStart(head); n > 0 && looksLikeBareItem(head[n:]) {
		return true
	}
	members, _, _ := p.parse(nil, head)
	isPage := valueOf(members, "Items") != nil && valueOf(members, "ScannedCount") != nil // perhaps an empty one
	isChange := writeTime.Match(valueOf(members, "Metadata"))
	return isPage || isChange || beginsAsExport(head) || looksLikeBareItem(head)
}

func looksLikeBareItem(head []byte) bool {
	members, _, _ := new(jsonParser).parse(nil, head)
	return len(members) > 0 && !slices.ContainsFunc(members, func(m member) bool { return !beginsAsAttribute(m.value) })
}

// valueOf returns the value of the member with a name, or nil.
func valueOf(members []member, name string) []byte {
	for _, m := range members {
		if string(m.name) == name {
			return m.value
		}
	}
	return nil
}

// readItem makes a record of the object that has been parsed: a change, an item within
// {"Item": ...}, or a bare one.
func (o *objects) readItem(r *Record) error {
	if found := writeTime.FindSubmatch(valueOf(o.members, "Metadata")); found != nil {
		if err := o.readChange(r, string(found[1])); err != nil {
			return err
		}
	} else if item := valueOf(o.members, "Item"); len(o.members) == 1 && item != nil {
		// A bare item's only attribute is its key, so that holds a string and no object.
		if inner, _, _ := o.parse(nil, item); len(inner) > 0 && inner[0].value[0] == '{' {
			o.members = inner
		}
	}
	for _, m := range o.members {
		start := len(o.scratch)
		plain, form, err := appendAttribute(o.scratch, o.start(m.value))
		if errors.Is(err, errNoAttribute) {
			err = fmt.Errorf("%.64q is %w; %s", m.value, err, plainJSONHint)
		}
		if err != nil {
			return fmt.Errorf("attribute %.64q: %w", m.name, err)
		}
		o.scratch = plain
		f := Field{Text: plain[start:], Form: form}
		switch form {
		case String, Blob:
			f.Text = o.unquote(f.Text)
		case Null:
			f.Text = nil
		}
		r.Fields = append(r.Fields, f)
	}
	return nil
}

// readChange leaves as the members those of the new item, or of the deleted one's key.
func (o *objects) readChange(r *Record, micros string) (err error) {
	change := &Change{Deleted: true}
	if change.Micros, err = strconv.ParseInt(micros, 10, 64); err != nil {
		return fmt.Errorf("WriteTimestampMicros: %w", err)
	}
	var key, item []member
	for _, m := range o.members {
		switch string(m.name) {
		case "Keys", "Key": // AWS's guide has both
			key, _, _ = o.parse(nil, m.value)
		case "NewImage":
			item, _, _ = o.parse(nil, m.value)
			change.Deleted = false
		case "Metadata", "OldImage":
		default:
			return fmt.Errorf("%.64q is no part of a change in DynamoDB's incremental export", m.name)
		}
	}
	if len(key) == 0 {
		return errors.New("a change in DynamoDB's incremental export must have Keys")
	}
	for _, m := range key {
		change.Key = append(change.Key, string(m.name))
	}
	if change.Deleted {
		item = key
	}
	o.members = item
	r.Change = change
	return nil
}

var errNoAttribute = errors.New(`not a value with one of DynamoDB's types, such as {"S":"text"}`)

// appendAttribute reads {type: value}, and appends the value as plain JSON.
func appendAttribute(dst []byte, d *jsontext.Decoder) ([]byte, Form, error) {
	if !accept(d, '{') {
		return nil, 0, errNoAttribute
	}
	name, err := d.ReadToken()
	if err != nil {
		return nil, 0, errNoAttribute
	}
	tag := strings.ToUpper(name.String())
	form, known := attributeForms[tag]
	if !known {
		return nil, 0, errNoAttribute
	}
	dst, err = appendPlain(dst, tag, d)
	if err == nil && !accept(d, '}') {
		err = errNoAttribute
	}
	return dst, form, err
}

// accept reads the next token if it is of a kind.
func accept(d *jsontext.Decoder, kind jsontext.Kind) bool {
	if d.PeekKind() != kind {
		return false
	}
	_, err := d.ReadToken()
	return err == nil
}

// appendPlain reads a value of the type tag, and appends it as plain JSON.
func appendPlain(dst []byte, tag string, d *jsontext.Decoder) (_ []byte, err error) {
	switch {
	case tag == "M" && accept(d, '{'):
		dst = append(dst, '{')
		for !accept(d, '}') {
			name, err := d.ReadValue()
			if err != nil {
				return nil, err
			}
			dst = append(append(dst, name...), ':')
			if dst, _, err = appendAttribute(dst, d); err != nil {
				return nil, err
			}
			dst = append(dst, ',')
		}
		return literal.CloseJSON(dst, '}'), nil
	case (tag == "L" || tag == "SS" || tag == "NS" || tag == "BS") && accept(d, '['):
		dst = append(dst, '[')
		for err == nil && !accept(d, ']') {
			if tag == "L" {
				dst, _, err = appendAttribute(dst, d)
			} else {
				dst, err = appendPlain(dst, tag[:1], d)
			}
			dst = append(dst, ',')
		}
		return literal.CloseJSON(dst, ']'), err
	}
	value, err := d.ReadValue()
	if err != nil {
		return nil, err
	}
	return appendSingle(dst, tag, value)
}

// jsonNumber matches the numbers that can stand in JSON as they are.
var jsonNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$`)

// appendSingle appends a value that is no collection, as plain JSON.
func appendSingle(dst []byte, tag string, value jsontext.Value) ([]byte, error) {
	switch kind := value.Kind(); {
	case attributeForms[tag] == Null && kind == 't':
		return append(dst, "null"...), nil
	case tag == "BOOL" && (kind == 't' || kind == 'f'), tag == "S" && kind == '"':
		return append(dst, value...), nil
	case tag == "N" && kind == '"':
		text, _ := jsontext.AppendUnquote(nil, value) // a broken string is no number either
		if jsonNumber.Match(text) {
			return append(dst, text...), nil
		}
		if v, err := keycodec.Decimal.Parse(string(text)); err == nil { // such as +.5
			return append(dst, v.String()...), nil
		}
	case tag == "B" && kind == '"':
		text, _ := jsontext.AppendUnquote(nil, value) // nor is it base64
		if blob, err := base64.StdEncoding.AppendDecode(nil, text); err == nil {
			dst = hex.AppendEncode(append(dst, `"0x`...), blob)
			return append(dst, '"'), nil
		}
	}
	return nil, fmt.Errorf("%.64q is not a value of the type %s", []byte(value), tag)
}
