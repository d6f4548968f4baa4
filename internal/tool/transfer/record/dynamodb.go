package record

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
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
		a, err := readAttribute(o.start(m.value))
		if err == nil {
			o.scratch, err = a.AppendPlain(o.scratch)
		}
		if errors.Is(err, errNoAttribute) {
			err = fmt.Errorf("%.64q is %w; %s", m.value, err, plainJSONHint)
		}
		if err != nil {
			return fmt.Errorf("attribute %.64q: %w", m.name, err)
		}
		f := Field{Text: o.scratch[start:], Form: attributeForms[a.Tag]}
		switch f.Form {
		case String, Blob:
			f.Text = o.unquote(f.Text)
		case Null:
			f.Text = nil
		}
		r.Fields = append(r.Fields, f)
		r.Attributes = append(r.Attributes, a)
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
