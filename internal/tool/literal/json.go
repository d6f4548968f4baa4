package literal

import (
	"bytes"
	"cmp"
	"fmt"
	"unicode"
	"unicode/utf8"

	"github.com/ringstone/ringstone/keycodec"
)

// AppendJSON appends v, a value of type t, as JSON. Numbers are numbers, with all their
// digits, but NaN and the infinities are strings. Lists, sets, vectors and tuples are arrays.
// Maps are objects, and so are structs, by the names of their fields. Null fields are there too.
// A map's key, and anything else but null and a boolean, is a string of what [keycodec.Type.Format] gives.
//
// If v is not of type t, which may be "", a struct is an array, since its names are not known.
func AppendJSON(dst []byte, t keycodec.Type, v keycodec.Value) []byte {
	if !v.Kind().IsNested() {
		return appendJSON(dst, unknownShape, v)
	}
	return appendJSON(dst, ShapeOf(t), v)
}

// unknownShape stands for the type of a value, and of all its parts, where that is not known.
var unknownShape = new(Shape)

func appendJSON(dst []byte, s *Shape, v keycodec.Value) []byte {
	k := v.Kind()
	if s.Kind != k {
		s = unknownShape
	}
	switch {
	case v.IsNull(), k == keycodec.KindBoolean, IsNumber(k) && IsFinite(v):
		return Append(dst, v)
	case k.HasFields():
		return appendJSONFields(dst, s, v)
	case k.IsNested():
		return appendJSONElements(dst, s, v)
	}
	return AppendJSONString(dst, v.String())
}

func appendJSONElements(dst []byte, s *Shape, v keycodec.Value) []byte {
	elem := cmp.Or(s.Elem, unknownShape)
	if v.Kind() != keycodec.KindMap {
		dst = append(dst, '[')
		for element := range v.Elements() {
			dst = append(appendJSON(dst, elem, element), ',')
		}
		return CloseJSON(dst, ']')
	}
	keyType := cmp.Or(s.Key, unknownShape).Type
	dst = append(dst, '{')
	for key, value := range v.Elements() {
		dst = appendJSONName(dst, keyType.Format(key))
		dst = append(appendJSON(dst, elem, value), ',')
	}
	return CloseJSON(dst, '}')
}

func appendJSONFields(dst []byte, s *Shape, v keycodec.Value) []byte {
	start := len(dst)
	byName := s.Kind == keycodec.KindStruct
	brackets := "[]"
	if byName {
		brackets = "{}"
	}
	dst = append(dst, brackets[0])
	for i, value := range s.FieldValues(v) {
		field := FieldShape{Shape: unknownShape}
		if i < len(s.Fields) {
			field = s.Fields[i]
		} else if byName { // v was written after a field was added
			return appendJSONFields(dst[:start], unknownShape, v)
		}
		if byName {
			dst = appendJSONName(dst, field.Name)
		}
		dst = append(appendJSON(dst, field.Shape, value), ',')
	}
	return CloseJSON(dst, brackets[1])
}

// appendJSONName appends the name of an object's member, and a colon.
func appendJSONName(dst []byte, name string) []byte {
	return append(AppendJSONString(dst, name), ':')
}

// CloseJSON ends an array or object, each of whose items has a comma after it.
func CloseJSON(dst []byte, bracket byte) []byte {
	return append(bytes.TrimSuffix(dst, []byte(",")), bracket)
}

// AppendJSONObject appends a row as an object, with a member for each of columns.
func AppendJSONObject(dst []byte, columns []Column, row []keycodec.Value) []byte {
	dst = append(dst, '{')
	for i, c := range columns {
		dst = appendJSONName(dst, c.Name)
		dst = append(AppendJSON(dst, c.Type, row[i]), ',')
	}
	return CloseJSON(dst, '}')
}

// AppendJSONString appends text as a JSON string. It escapes every control character
// and line separator, so the result is one line and is safe on a terminal.
func AppendJSONString(dst []byte, text string) []byte {
	dst = append(dst, '"')
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			dst = append(dst, '\\', byte(r))
		case r == '\n':
			dst = append(dst, `\n`...)
		case r == '\r':
			dst = append(dst, `\r`...)
		case r == '\t':
			dst = append(dst, `\t`...)
		case unicode.IsControl(r) || r == '\u2028' || r == '\u2029':
			dst = fmt.Appendf(dst, `\u%04x`, r)
		default:
			dst = utf8.AppendRune(dst, r)
		}
	}
	return append(dst, '"')
}
