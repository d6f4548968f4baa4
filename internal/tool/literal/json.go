package literal

import (
	"bytes"
	"fmt"
	"unicode"
	"unicode/utf8"

	"github.com/ringstone/ringstone/keycodec"
)

// AppendJSON appends v as JSON. Numbers are numbers, with all their digits, but NaN and
// the infinities are strings. Lists and sets are arrays, and maps are objects. A map's
// key, and anything else but null and a boolean, is a string of what
// [keycodec.Value.String] gives.
func AppendJSON(dst []byte, v keycodec.Value) []byte {
	switch k := v.Kind(); {
	case v.IsNull(), k == keycodec.KindBoolean, IsNumber(k) && IsFinite(v):
		return Append(dst, v)
	case k == keycodec.KindMap:
		dst = append(dst, '{')
		for key, value := range v.Elements() {
			dst = appendJSONMember(dst, key.String(), value)
		}
		return CloseJSON(dst, '}')
	case k.IsCollection():
		dst = append(dst, '[')
		for element := range v.Elements() {
			dst = append(AppendJSON(dst, element), ',')
		}
		return CloseJSON(dst, ']')
	}
	return AppendJSONString(dst, v.String())
}

// appendJSONMember appends one member of an object, and a comma.
func appendJSONMember(dst []byte, name string, v keycodec.Value) []byte {
	dst = AppendJSONString(dst, name)
	dst = append(dst, ':')
	dst = AppendJSON(dst, v)
	return append(dst, ',')
}

// CloseJSON ends an array or object, each of whose items has a comma after it.
func CloseJSON(dst []byte, bracket byte) []byte {
	return append(bytes.TrimSuffix(dst, []byte(",")), bracket)
}

// AppendJSONObject appends a row as an object, with a member for each of names.
func AppendJSONObject(dst []byte, names []string, row []keycodec.Value) []byte {
	dst = append(dst, '{')
	for i, name := range names {
		dst = appendJSONMember(dst, name, row[i])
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
