package transfer

import (
	"slices"
	"strings"

	"github.com/ringstone/ringstone/internal/tool/literal"
	"github.com/ringstone/ringstone/internal/tool/transfer/parse"
	"github.com/ringstone/ringstone/internal/tool/transfer/record"
	"github.com/ringstone/ringstone/keycodec"
)

// DynamoDB has no schema, so its items need two things that a table's own types lack.
const (
	// anyValueType holds a value of any type, as DynamoDB's JSON. It is a struct so that an
	// export can tell it from text that only looks like such JSON.
	anyValueType keycodec.Type = "frozen<struct dynamodb_value<json text>>"

	// nullsColumn names those of a row's columns whose attribute was NULL, and not absent.
	nullsColumn               = "_dynamodb_nulls"
	nullsType   keycodec.Type = "set<text>"
)

// isAnyValue reports whether s is anyValueType, frozen or not, and in any keyspace.
func isAnyValue(s *literal.Shape) bool {
	hasItsField := len(s.Fields) == 1 && s.Fields[0].Name == "json" && s.Fields[0].Type == keycodec.Text
	return hasItsField && strings.HasSuffix("."+s.Type.Name(), "."+anyValueType.Name())
}

// hasAnyValue reports whether anyValueType is s, or lies within it.
func hasAnyValue(s *literal.Shape) bool {
	inField := slices.ContainsFunc(s.Fields, func(f literal.FieldShape) bool { return hasAnyValue(f.Shape) })
	return isAnyValue(s) || inField || s.Elem != nil && hasAnyValue(s.Elem)
}

// appendAttributeFor appends a valid attribute as the JSON that a parser of the shape s reads. That is
// plain JSON, except that a part which goes into anyValueType keeps its types.
func appendAttributeFor(dst []byte, s *literal.Shape, a record.Attribute) ([]byte, error) {
	switch {
	case s == nil: // the parser will say what does not fit
	case isAnyValue(s):
		dst = append(dst, `{"json":`...)
		dst = literal.AppendJSONString(dst, string(a.AppendTyped(nil)))
		return append(dst, '}'), nil
	case a.Value == nil:
		return a.AppendParts(dst, func(dst []byte, i int) ([]byte, error) {
			return appendAttributeFor(dst, shapeOfPart(s, a, i), a.Parts[i])
		})
	}
	return a.AppendPlain(dst)
}

// shapeOfPart returns the part of s that part i of a goes into, or nil if there is none.
func shapeOfPart(s *literal.Shape, a record.Attribute, i int) *literal.Shape {
	if !s.Kind.HasFields() {
		return s.Elem
	}
	if s.Kind == keycodec.KindStruct {
		i = parse.FieldIndex(s, a.Parts[i].Name())
	}
	if i < 0 || i >= len(s.Fields) {
		return nil
	}
	return s.Fields[i].Shape
}

// nullsIndex returns the index of nullsColumn among l's columns, or -1.
func nullsIndex(l *layout) int {
	for i, c := range l.columns {
		if c.Name == nullsColumn && c.Type == nullsType {
			return i
		}
	}
	return -1
}

// nullAttributes returns the value of nullsColumn for an item, whose other values are in m's row.
func (s *source) nullAttributes(m *mapping, r *record.Record) (keycodec.Value, error) {
	var names []keycodec.Value
	for i, f := range r.Fields {
		if slot := m.slots[i]; f.Form == record.Null && slot >= 0 && m.row[slot].IsNull() {
			names = append(names, textValue([]byte(s.columns[m.columns[slot]].Name)))
		}
	}
	return nullsType.Collect(names)
}
