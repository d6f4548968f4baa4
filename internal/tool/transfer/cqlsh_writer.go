package transfer

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/literal"
	"github.com/ringstone/ringstone/internal/tool/transfer/record"
	"github.com/ringstone/ringstone/keycodec"
)

// cqlshWriter writes what cqlsh's COPY FROM reads with its default options.
//
// COPY TO escapes text twice, and COPY FROM undoes only the outer layer. An import undoes
// both, since that gives the text which Cassandra had. So this writer has one layer, and
// refuses the text that undoing a second would change.
type cqlshWriter struct {
	*bufio.Writer
	Export
	layout *layout
	// header finds the texts that could be taken for a header. It is nil after the first row.
	header     *matcher
	field      []byte
	staticRows int
}

func (w *cqlshWriter) WriteRow(row []keycodec.Value) error {
	return writeLine(w.Writer, w.layout, row, w.appendRow)
}

func (w *cqlshWriter) appendRow(line []byte, row engine.Row) ([]byte, error) {
	for i, v := range row {
		if i > 0 {
			line = append(line, ',')
		}
		if err := w.format(v); err != nil {
			return nil, inField(w.layout.columns[i].Name, []byte(v.String()), err)
		}
		line = w.appendField(line, literal.IsText(v.Kind()))
	}
	w.header = nil
	if w.layout.isStaticRow(row) {
		w.staticRows++
	}
	return append(line, "\r\n"...), nil
}

func (w *cqlshWriter) Notes() []string {
	if w.staticRows == 0 {
		return nil
	}
	const note = "COPY FROM will refuse the partitions that have static values and no rows, of which there are %d"
	return []string{fmt.Sprintf(note, w.staticRows)}
}

// format puts the text of v in w.field.
func (w *cqlshWriter) format(v keycodec.Value) (err error) {
	if v.IsNull() {
		w.field = append(w.field[:0], w.Null...)
		return nil
	}
	if w.field, err = appendCQLSH(w.field[:0], v, false); err != nil {
		return err
	}
	switch {
	case string(w.field) == w.Null && w.Null == "":
		return errors.New("cqlsh reads empty text as null: give --null a marker, and COPY the same as its NULL")
	case string(w.field) == w.Null:
		return errors.New("cqlsh would read it as null: give --null another marker")
	case w.holdsNullMarker(v):
		return errors.New("cqlsh would take a part of it for the null marker: give --null another, and COPY the same as its NULL")
	case utf8.RuneCount(w.field) > cqlshFieldLimit:
		return errors.New("cqlsh reads no field of over 131,072 characters: use --format jsonl")
	case bytes.ContainsAny(w.field, "\r\n\x00"):
		return errors.New("cqlsh does not read line breaks or NUL back as they were: use --format jsonl")
	case record.HasCQLSHEscape(w.field):
		return errors.New("its backslash cannot be told from one of cqlsh's escapes: use --format jsonl")
	}
	return nil
}

// cqlshFieldLimit is the most characters that Python's CSV reader takes in a field.
const cqlshFieldLimit = 131_072

// holdsNullMarker reports whether v is a collection with a part that COPY FROM would take
// for null, which it does even within quotes. It spares only text that is an element or a key.
func (w *cqlshWriter) holdsNullMarker(v keycodec.Value) bool {
	for element, value := range v.Elements() {
		elementIsLost := element.Kind() != keycodec.KindText && w.readsAsNull(element)
		valueIsLost := !value.IsNull() && w.readsAsNull(value)
		if elementIsLost || valueIsLost {
			return true
		}
	}
	return false
}

func (w *cqlshWriter) readsAsNull(part keycodec.Value) bool {
	text, _ := appendCQLSH(nil, part, false) // the whole has been formatted without an error
	return string(text) == w.Null || w.holdsNullMarker(part)
}

// appendField appends w.field. Before a formula it puts a backslash, which readers drop.
func (w *cqlshWriter) appendField(dst []byte, isText bool) []byte {
	looksLikeHeader := w.header != nil && w.header.find(string(w.field)) != unknown
	quoted := looksLikeHeader || bytes.ContainsAny(w.field, ",;|\t\x1a") || len(bytes.TrimSpace(w.field)) < len(w.field)
	if quoted {
		dst = append(dst, '"')
	}
	guarded := isText && !w.RawText && needsGuard(w.field)
	if guarded || bytes.HasPrefix(w.field, byteOrderMark) {
		dst = append(dst, '\\')
	}
	for _, c := range w.field {
		if c == '"' || c == '\\' {
			dst = append(dst, '\\')
		}
		dst = append(dst, c)
	}
	if quoted {
		dst = append(dst, '"')
	}
	return dst
}

// appendCQLSH appends v as cqlsh shows it, but with every digit of a float, and a
// timestamp in milliseconds.
func appendCQLSH(dst []byte, v keycodec.Value, inCollection bool) ([]byte, error) {
	var text string
	switch k := v.Kind(); {
	case k.IsCollection():
		return appendCQLSHCollection(dst, v)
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
	case literal.IsText(k) || k == keycodec.KindDate || k == keycodec.KindTime || k == keycodec.KindInet:
		text = v.String()
	default:
		return literal.Append(dst, v), nil
	}
	if inCollection {
		text = "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	return append(dst, text...), nil
}

func appendCQLSHCollection(dst []byte, v keycodec.Value) (_ []byte, err error) {
	brackets := "{}"
	if v.Kind() == keycodec.KindList {
		brackets = "[]"
	}
	dst = append(dst, brackets[0])
	for element, value := range v.Elements() {
		dst, err = appendCQLSH(dst, element, true)
		if err == nil && !value.IsNull() {
			dst, err = appendCQLSH(append(dst, ": "...), value, true)
		}
		if err != nil {
			return dst, err
		}
		dst = append(dst, ", "...)
	}
	return append(bytes.TrimSuffix(dst, []byte(", ")), brackets[1]), nil
}
