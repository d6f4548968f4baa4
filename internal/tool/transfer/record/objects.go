package record

import (
	"bytes"
	"errors"
	"slices"
)

// objects reads JSON objects, which follow each other or are the elements of arrays.
type objects struct {
	*window
	jsonParser
	items bool // the objects are DynamoDB's items

	// A file that has begun with no array has none: a line in brackets is a bad row.
	begun, hadArray bool
	inArray         bool
	inPage          bool     // the array is the Items of a scan's page
	element         int      // how many records of the array have been read
	names           []string // of the last good record
	members         []member // of the record being read
}

// sniffJSON returns the format of a text that begins with head, if that is JSON.
func sniffJSON(head []byte) Format {
	at, _ := skipFiller(head, true)
	format := JSONL
	if bytes.HasPrefix(head[at:], []byte("[")) {
		n, _ := skipFiller(head[at+1:], true)
		format = JSON
		at += 1 + n
		if bytes.HasPrefix(head[at:], []byte("]")) {
			return JSON
		}
	}
	switch {
	case !bytes.HasPrefix(head[at:], []byte("{")):
		return ""
	case looksLikeItems(head[at:]):
		return DynamoDB
	}
	return format
}

// skipFiller returns the length of what means nothing between objects: space, commas,
// and lines that are comments or code fences. It fails if text may end within that.
func skipFiller(text []byte, whole bool) (at int, ok bool) {
	for {
		rest := bytes.TrimLeft(text[at:], jsonSpace)
		at = len(text) - len(rest)
		switch {
		case len(rest) < len("```") && !whole:
			return at, false
		case bytes.HasPrefix(rest, []byte(",")), bytes.HasPrefix(rest, []byte("\x1a")):
			at++
		case bytes.HasPrefix(rest, []byte(byteOrderMark)): // where files were joined
			at += len(byteOrderMark)
		case bytes.HasPrefix(rest, []byte("//")), bytes.HasPrefix(rest, []byte("```")):
			_, next, ok := lineEnd(rest, whole)
			if !ok {
				return at, false
			}
			at += next
		default:
			return at, true
		}
	}
}

func (o *objects) next(r *Record) error {
	for {
		done, err := o.step(r)
		if done || err != nil {
			return err
		}
		if o.more() {
			continue
		}
		if o.whole() && o.inArray {
			return &Error{Line: o.line, Err: errors.New("the array is never closed")}
		}
		return o.end()
	}
}

// seek moves past filler and the brackets of arrays to where a record begins. Found is
// false if the window ends first.
func (o *objects) seek() (found bool, err error) {
	for {
		n, ok := skipFiller(o.rest(), o.whole())
		if !ok {
			return false, nil
		}
		o.take(n)
		text := o.rest()
		if len(text) == 0 {
			return false, nil
		}
		switch {
		case o.inPage && text[0] == ']':
			n, err = o.pageEnd(text)
			if err != nil && !o.whole() && len(text) < maxPageEnd {
				return false, nil
			}
			if err != nil {
				return false, &Error{Line: o.line, Err: err}
			}
			o.inPage = false
		case o.inArray && text[0] == ']', !o.inArray && text[0] == '[' && (o.hadArray || !o.begun):
			n = 1
		case o.items && !o.inArray:
			n, ok = o.pageStart(text)
			if n == 0 {
				return ok || o.whole(), nil
			}
			o.inPage = true
		default:
			return true, nil
		}
		o.inArray = !o.inArray
		o.hadArray = true
		o.element = 0
		o.take(n)
	}
}

// step reads a record. Done is false if the window ends first.
func (o *objects) step(r *Record) (done bool, err error) {
	if found, err := o.seek(); !found {
		return false, err
	}
	o.begun = true
	text := o.rest()
	n, err := o.read(r, text)
	// What looks wrong just before the window's end may be a word that goes on after it.
	failsNearEnd := err != nil && len(text)-n <= len("-Infinity")
	if !o.whole() && (n == len(text) || failsNearEnd) {
		return false, nil
	}
	if err != nil {
		// Only a line of its own can be set aside: after anything else, there is no
		// telling where the next record begins.
		length, _, ok := lineEnd(text, o.whole())
		spansLines := ok && string(bytes.TrimSpace(text[:length])) == "{"
		switch {
		case o.inArray || spansLines:
			return false, &Error{Line: o.line + countLines(text[:n]), Err: err}
		case !ok:
			return false, nil
		case n > length:
			err = errShortJSON
		}
		n = length
		r.Problem = err
	}
	if o.inArray {
		o.element++
	}
	r.Line = o.line
	r.Element = o.element
	r.Raw = text[:n]
	if r.Problem == nil {
		o.name(r)
	}
	o.take(n)
	return true, nil
}

// read takes the value that text begins with apart. Its error is one of syntax.
func (o *objects) read(r *Record, text []byte) (n int, err error) {
	r.Problem = nil
	r.Change = nil
	r.Fields = r.Fields[:0]
	r.Attributes = r.Attributes[:0]
	o.scratch = o.scratch[:0]
	if text[0] != '{' && !o.inArray {
		return 0, errNoObject
	}
	o.members, n, err = o.parse(o.members[:0], text)
	switch {
	case err != nil:
	case text[0] != '{':
		r.Problem = errNoObject
	case o.items:
		r.Problem = o.readItem(r)
	default:
		for _, m := range o.members {
			r.Fields = append(r.Fields, o.fieldOf(m.value))
		}
	}
	return n, err
}

var errNoObject = errors.New("a row must be a JSON object")

func (o *objects) fieldOf(value []byte) Field {
	switch value[0] {
	case '"':
		return Field{Text: o.unquote(value), Form: String}
	case 'n':
		return Field{Form: Null}
	case 't', 'f':
		return Field{Text: value, Form: Boolean}
	case '{', '[':
		return Field{Text: o.compact(value), Form: Nested}
	}
	return Field{Text: value, Form: Number}
}

// name gives r its names, which are mostly those of the record before.
func (o *objects) name(r *Record) {
	same := slices.EqualFunc(o.names, o.members, func(name string, m member) bool { return name == string(m.name) })
	if !same {
		o.names = make([]string, len(o.members))
		for i, m := range o.members {
			o.names[i] = string(m.name)
		}
	}
	r.Names = o.names
}
