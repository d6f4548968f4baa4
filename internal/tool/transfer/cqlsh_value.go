package transfer

import (
	"bytes"
	"errors"
	"strconv"
	"strings"

	"github.com/ringstone/ringstone/internal/tool/literal"
	"github.com/ringstone/ringstone/internal/tool/transfer/parse"
	"github.com/ringstone/ringstone/keycodec"
)

// appendValue appends v as cqlsh shows it, but with every digit of a float, and a
// timestamp in milliseconds. IsPart says that v lies within another value.
func (w *cqlshWriter) appendValue(dst []byte, s *literal.Shape, v keycodec.Value, isPart bool) ([]byte, error) {
	switch k := v.Kind(); {
	case k == keycodec.KindStruct:
		return w.appendStruct(dst, s, v)
	case k == keycodec.KindTuple:
		return w.appendTuple(dst, s, v)
	case k.IsNested():
		return w.appendCollection(dst, s, v)
	case k == keycodec.KindBoolean && v.Bool():
		return append(dst, "True"...), nil
	case k == keycodec.KindBoolean:
		return append(dst, "False"...), nil
	case k == keycodec.KindTimestamp || k == keycodec.KindInstant:
		stamp, err := keycodec.Timestamp.ValueOf(v.Time())
		if err != nil {
			return dst, errors.New("Cassandra's timestamp, of 64-bit milliseconds, cannot hold it") //nolint:staticcheck // a name
		}
		// COPY FROM takes a date and time through a float, which can lose a millisecond.
		return strconv.AppendInt(dst, stamp.Int64(), 10), nil
	case k == keycodec.KindDate && (v.Time().UTC().Year() < 1 || v.Time().UTC().Year() > 9999):
		return dst, errors.New("cqlsh reads only dates of the years 1 to 9999")
	case isPart && isQuotedInCQLSH(k):
		return appendSingleQuoted(dst, v.String()), nil
	}
	return literal.Append(dst, v), nil
}

func isQuotedInCQLSH(k keycodec.Kind) bool {
	return literal.IsText(k) || k == keycodec.KindDate || k == keycodec.KindTime || k == keycodec.KindInet
}

func appendSingleQuoted(dst []byte, text string) []byte {
	return append(dst, "'"+strings.ReplaceAll(text, "'", "''")+"'"...)
}

// appendPart appends a part of a nested value, and sets w.partIsLost if COPY FROM would take it for
// null, which it does even within quotes. It spares only text in a place that mayBeNull is false for.
func (w *cqlshWriter) appendPart(dst []byte, s *literal.Shape, v keycodec.Value, mayBeNull bool) ([]byte, error) {
	start := len(dst)
	dst, err := w.appendValue(dst, s, v, true)
	isMarker := string(dst[start:]) == w.Null
	if isQuotedInCQLSH(v.Kind()) {
		isMarker = v.String() == w.Null
	}
	if isMarker && (mayBeNull || v.Kind() != keycodec.KindText) {
		w.partIsLost = true
	}
	return dst, err
}

const cqlshSeparator = ", "

// closeCQLSH ends a nested value, each of whose parts has a separator after it.
func closeCQLSH(dst []byte, bracket byte) []byte {
	return append(bytes.TrimSuffix(dst, []byte(cqlshSeparator)), bracket)
}

func (w *cqlshWriter) appendCollection(dst []byte, s *literal.Shape, v keycodec.Value) (_ []byte, err error) {
	brackets := "{}"
	if v.Kind() == keycodec.KindList || v.Kind() == keycodec.KindVector {
		brackets = "[]"
	}
	dst = append(dst, brackets[0])
	for element, value := range v.Elements() {
		if s.Key == nil {
			dst, err = w.appendPart(dst, s.Elem, element, false)
		} else if dst, err = w.appendPart(dst, s.Key, element, false); err == nil {
			dst, err = w.appendPart(append(dst, ": "...), s.Elem, value, true)
		}
		if err != nil {
			return dst, err
		}
		dst = append(dst, cqlshSeparator...)
	}
	return closeCQLSH(dst, brackets[1]), nil
}

// appendStruct leaves out the null fields. COPY FROM takes a name in its exact case, and
// strips only single quotes from it.
func (w *cqlshWriter) appendStruct(dst []byte, s *literal.Shape, v keycodec.Value) (_ []byte, err error) {
	dst = append(dst, '{')
	for i, value := range v.Fields() {
		if value.IsNull() {
			continue
		}
		field := s.Fields[i]
		if strings.ContainsFunc(field.Name, func(r rune) bool { return r != '_' && !parse.IsWordRune(r) }) {
			dst = appendSingleQuoted(dst, field.Name)
		} else {
			dst = append(dst, field.Name...)
		}
		if dst, err = w.appendPart(append(dst, ": "...), field.Shape, value, true); err != nil {
			return dst, inNestedField(s, i, err)
		}
		dst = append(dst, cqlshSeparator...)
	}
	return closeCQLSH(dst, '}'), nil
}

// appendTuple leaves out the nulls at the end. COPY FROM has no way to read any other: it
// refuses the marker, or in a text field stores it.
func (w *cqlshWriter) appendTuple(dst []byte, s *literal.Shape, v keycodec.Value) (_ []byte, err error) {
	dst = append(dst, '(')
	for i, value := range v.Fields() {
		switch field := s.Fields[i]; {
		case !value.IsNull():
			dst, err = w.appendPart(dst, field.Shape, value, false)
		case field.Kind == keycodec.KindText:
			err = errors.New("cqlsh would read a tuple's null as text, unless only nulls follow it: use --format jsonl")
		default:
			dst = append(dst, w.Null...)
			w.nullsInTuples++
		}
		if err != nil {
			return dst, inNestedField(s, i, err)
		}
		dst = append(dst, cqlshSeparator...)
	}
	return closeCQLSH(dst, ')'), nil
}
