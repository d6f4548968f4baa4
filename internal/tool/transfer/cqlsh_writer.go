package transfer

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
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
	header                    *matcher
	field                     []byte
	partIsLost                bool // COPY FROM would take a part of field for null
	staticRows, nullsInTuples int
}

func (w *cqlshWriter) WriteRow(row []keycodec.Value) error {
	return writeLine(w.Writer, w.layout, row, w.appendRow)
}

func (w *cqlshWriter) appendRow(line []byte, row engine.Row) ([]byte, error) {
	for i, v := range row {
		if i > 0 {
			line = append(line, ',')
		}
		if err := w.format(w.layout.shapes[i], v); err != nil {
			return nil, inField(w.layout.columns[i].Name, []byte(w.layout.columns[i].Type.Format(v)), err)
		}
		line = w.appendField(line, literal.IsText(v.Kind()))
	}
	w.header = nil
	if w.layout.isStaticRow(row) {
		w.staticRows++
	}
	return append(line, "\r\n"...), nil
}

func (w *cqlshWriter) Notes() (notes []string) {
	if w.staticRows > 0 {
		const note = "COPY FROM will refuse the partitions that have static values and no rows, of which there are %d"
		notes = append(notes, fmt.Sprintf(note, w.staticRows))
	}
	if w.nullsInTuples > 0 {
		const note = "COPY FROM will refuse the rows in which a tuple has a null before a value; there are %d such nulls"
		notes = append(notes, fmt.Sprintf(note, w.nullsInTuples))
	}
	return notes
}

// format puts the text of v in w.field.
func (w *cqlshWriter) format(s *literal.Shape, v keycodec.Value) (err error) {
	if v.IsNull() {
		w.field = append(w.field[:0], w.Null...)
		return nil
	}
	w.partIsLost = false
	if w.field, err = w.appendValue(w.field[:0], s, v, false); err != nil {
		return err
	}
	switch {
	case string(w.field) == w.Null && w.Null == "":
		return errors.New("cqlsh reads empty text as null: give --null a marker, and COPY the same as its NULL")
	case string(w.field) == w.Null:
		return errors.New("cqlsh would read it as null: give --null another marker")
	case w.partIsLost:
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
