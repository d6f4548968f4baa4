package parquet

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"

	"github.com/ringstone/ringstone/internal/tool/literal"
	"github.com/ringstone/ringstone/internal/tool/transfer/record"
)

// assembler takes one row's values from their leaf columns, and writes them as JSON.
type assembler struct {
	json []byte
	// problem is the first value's error that spoils only this row.
	problem error
}

// topValue appends the next value of one of the file's own fields, or null if f is nil.
// The result's text is valid until the next row.
func (a *assembler) topValue(f *field) (record.Field, error) {
	if f == nil {
		a.json = append(a.json, "null"...)
		return record.Field{Form: record.Null}, nil
	}
	start := len(a.json)
	isNull, err := a.value(f)
	switch {
	case isNull:
		return record.Field{Form: record.Null}, err
	case f.shape == scalarShape:
		return record.Field{Text: f.text, Form: f.scalar.form()}, err
	}
	return record.Field{Text: a.json[start:], Form: record.Nested}, err
}

// value appends the next value of f.
func (a *assembler) value(f *field) (isNull bool, err error) {
	first, err := f.cursors[0].peek()
	if err != nil {
		return false, err
	}
	if first.DefinitionLevel() < f.levels.definition {
		f.hadNull = true
		a.json = append(a.json, "null"...)
		return true, skip(f)
	}
	isEmpty := first.DefinitionLevel() == f.levels.definition
	switch f.shape {
	case listShape:
		return false, a.collection(f, isEmpty, "[]")
	case mapShape:
		return false, a.collection(f, isEmpty, "{}")
	case structShape:
		return false, a.structure(f)
	case tupleShape:
		return false, a.tuple(f)
	}
	return false, a.scalar(f)
}

// skip passes over a null or an empty collection, for which each leaf has one placeholder.
func skip(f *field) error {
	for _, c := range f.cursors {
		placeholder, err := c.take()
		if err != nil {
			return err
		}
		if !placeholder.IsNull() {
			return errUneven
		}
	}
	return nil
}

func (a *assembler) scalar(f *field) error {
	v, err := f.cursors[0].take()
	if err != nil {
		return err
	}
	var problem error
	f.text, problem = f.scalar.appendText(f.text[:0], v)
	a.problem = cmp.Or(a.problem, problem)
	if f.scalar.form() == record.String || isNotFinite(f.text) {
		a.json = appendQuoted(a.json, f.text)
	} else {
		a.json = append(a.json, f.text...)
	}
	return nil
}

func isNotFinite(number []byte) bool {
	return string(number) == "NaN" || bytes.HasSuffix(number, []byte("Infinity"))
}

func (a *assembler) collection(f *field, isEmpty bool, brackets string) error {
	if isEmpty {
		a.json = append(a.json, brackets...)
		return skip(f)
	}
	a.json = append(a.json, brackets[0])
	for {
		if err := a.entry(f); err != nil {
			return err
		}
		more, err := f.cursors[0].repeats(f.levels.repeated().repetition)
		if !more {
			a.json = append(a.json, brackets[1])
			return err
		}
		a.json = append(a.json, ',')
	}
}

func (a *assembler) entry(f *field) error {
	if f.shape == mapShape {
		if err := a.key(f.children[0]); err != nil {
			return err
		}
	}
	_, err := a.value(f.children[len(f.children)-1])
	return err
}

// key appends a map's key as a string, whatever its type, and a colon.
func (a *assembler) key(f *field) error {
	start := len(a.json)
	isNull, err := a.value(f)
	if err != nil {
		return err
	}
	if isNull {
		a.problem = cmp.Or(a.problem, errors.New("a map's key is null"))
	}
	if a.json[start] != '"' {
		bare := string(a.json[start:])
		a.json = appendQuoted(a.json[:start], bare)
	}
	a.json = append(a.json, ':')
	return nil
}

func (a *assembler) structure(f *field) error {
	a.json = append(a.json, '{')
	for _, child := range f.children {
		a.member(child.name)
		if _, err := a.value(child); err != nil {
			return err
		}
	}
	a.json = append(a.json, '}')
	return nil
}

func (a *assembler) tuple(f *field) error {
	a.json = append(a.json, '[')
	for _, child := range f.children {
		if _, err := a.value(child); err != nil {
			return err
		}
		a.json = append(a.json, ',')
	}
	a.json = literal.CloseJSON(a.json, ']')
	return nil
}

// member begins a member of the object that is open.
func (a *assembler) member(name string) {
	if a.json[len(a.json)-1] != '{' {
		a.json = append(a.json, ',')
	}
	a.json = appendQuoted(a.json, name)
	a.json = append(a.json, ':')
}

// appendQuoted appends a JSON string. Bytes that are not UTF-8 stay as they are, so a row
// that is set aside for them can be mended.
func appendQuoted[Text string | []byte](dst []byte, text Text) []byte {
	dst = append(dst, '"')
	for i := range len(text) {
		switch c := text[i]; {
		case c == '"' || c == '\\':
			dst = append(dst, '\\', c)
		case c < ' ':
			dst = fmt.Appendf(dst, `\u%04x`, c)
		default:
			dst = append(dst, c)
		}
	}
	return append(dst, '"')
}
